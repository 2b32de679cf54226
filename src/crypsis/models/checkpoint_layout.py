"""How the checkpoints of a paper's authors name their tensors."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class CheckpointLayout:
    """A description of the authors' checkpoint: how to know it, and how to rename its tensors to ours."""

    model: str  # the named model that such a checkpoint fills
    marker: str  # a key that only this layout has
    unused: str  # a regular expression for the keys that the authors' code never uses
    renames: list[tuple[str, str]]  # regular expressions and their replacements, applied in order

    def renamed(self, key: str) -> str:
        """Our name for one of their keys."""
        for pattern, replacement in self.renames:
            key = re.sub(pattern, replacement, key)
        return key

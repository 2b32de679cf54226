"""Model files of formats 1 and 2, which hold no graph: PyTorch makes a copy that does."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from crypsis.common.extras import require
from crypsis.common.files import file_hash
from crypsis.common.progress import note
from crypsis.models.card import read_card


@contextmanager
def current(original: Path) -> Iterator[Path]:
    """A model file in the current format: the original, or a temporary copy. The original is never changed."""
    if read_card(original).graphs:
        yield original
        return
    require("train", f"{original} is from Crypsis 0.2.0 or earlier, and converting it")
    from crypsis.models import modelfile

    note(f"Converting a copy of {original} to the current format")
    with tempfile.TemporaryDirectory() as scratch:
        network, card, ranges = modelfile.load(original)
        copy = Path(scratch, original.name)
        modelfile.save(copy, network, replace(card, origin=file_hash(original)), ranges)
        del network
        yield copy

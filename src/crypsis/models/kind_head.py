"""The part of a model that names kinds. It is small, and lives in the model's card, so every export carries it."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class KindHead:
    """A linear classifier on an object's description, as `inference.kinds` makes it."""

    names: Sequence[str]
    packed: str = field(repr=False)  # the `weights`, as little-endian float32 in Base64

    @classmethod
    def of(cls, names: Sequence[str], weights: np.ndarray) -> "KindHead":
        """The head with these `weights`."""
        return cls(list(names), base64.b64encode(weights.astype("<f4").tobytes()).decode())

    @cached_property
    def weights(self) -> np.ndarray:
        """K×(D + 1) float32: for each kind, a weight for each of a description's D values, and then a constant."""
        return np.frombuffer(base64.b64decode(self.packed), "<f4").reshape(len(self.names), -1)

    def name(self, description: np.ndarray) -> tuple[str, float]:
        """The likeliest kind, and the chance that it is right."""
        if len(self.names) == 1:
            return self.names[0], 1.0
        logits = self.weights[:, :-1] @ description + self.weights[:, -1]
        best = int(logits.argmax())
        return self.names[best], round(1 / float(np.exp(logits - logits[best]).sum()), 4)

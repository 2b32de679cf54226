"""A photo with its label, as training changes and shows it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from crypsis.data.datasets import Kind
from crypsis.data.labels import BACKGROUND, OBJECT, UNLABELLED, resize_scribbles
from crypsis.inference.regions import Box
from crypsis.models.preprocessing import Preprocessing, Shape


@dataclass(frozen=True)
class Scene:
    """A photo and its label, at one size."""

    rgb: np.ndarray  # h×w×3 uint8
    label: np.ndarray  # h×w uint8: a soft mask on 0..255, scribbles, or zeros
    kind: Kind
    unlabelled: np.ndarray | None = None  # h×w uint8 on 0..255: how much of each pixel a mask leaves open

    @classmethod
    def of_filled(cls, rgb: np.ndarray, label: np.ndarray) -> "Scene":
        """A scene with a mask, from an h×w label in the values of scribbles."""
        objects, unlabelled = ((label == value) * np.uint8(255) for value in (OBJECT, UNLABELLED))
        return cls(rgb, objects, "mask", unlabelled if unlabelled.any() else None)

    @property
    def object_pixels(self) -> np.ndarray:
        """h×w bool."""
        return self.label == OBJECT if self.kind == "scribble" else self.label > 128

    @property
    def is_complete(self) -> bool:
        """Whether the label says of every pixel if it is object."""
        return self.kind in ("mask", "empty") and self.unlabelled is None

    @property
    def says_something(self) -> bool:
        """False for scribbles without a stroke."""
        return self.kind != "scribble" or bool(self.label.any())

    def settled(self) -> "Scene":
        """The scene as what its label shows it to be: a mask without an object is an empty scene."""
        if self.kind != "mask" or self.label.max() > 128:
            return self
        if self.unlabelled is None or not self.unlabelled.any():
            return Scene(self.rgb, self.label, "empty")
        # An object may hide in what is unlabelled, so this says no more than strokes on the background do.
        return Scene(self.rgb, (self.unlabelled == 0) * np.uint8(BACKGROUND), "scribble")

    def within(self, box: Box) -> "Scene":
        """The part of the scene in a box."""
        return self.transformed(lambda pixels: pixels[box.window])

    def transformed(self, change: Callable[[np.ndarray], np.ndarray]) -> "Scene":
        """The scene with one change of geometry made to all its arrays."""
        unlabelled = None if self.unlabelled is None else change(self.unlabelled)
        return Scene(change(self.rgb), change(self.label), self.kind, unlabelled)

    def resized(self, preprocessing: Preprocessing, shape: Shape) -> "Scene":
        """The scene in this shape."""

        def resize(pixels: np.ndarray) -> np.ndarray:
            return np.rint(preprocessing.resized(pixels, shape)).astype(np.uint8)

        if self.label.shape == shape:
            return self
        if self.kind == "scribble":
            return Scene(resize(self.rgb), resize_scribbles(self.label, shape.width, shape.height), self.kind)
        return self.transformed(resize)

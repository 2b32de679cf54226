"""The example photo."""

from importlib.metadata import distribution
from pathlib import Path


def example_photo() -> Path:
    """A cat, by Stefan van der Walt (CC0), which comes with scikit-image."""
    return Path(str(distribution("scikit-image").locate_file("skimage/data/chelsea.png")))

"""Crypsis finds camouflaged things in pictures.

found = crypsis.load().predict("photo.jpg")
print(found.score, found.objects)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crypsis.batch.run import predict as predict
    from crypsis.common.errors import CrypsisError as CrypsisError
    from crypsis.inference.detector import Detector as Detector
    from crypsis.inference.detector import load as load
    from crypsis.inference.found import Found as Found
    from crypsis.results.evaluating import evaluate as evaluate
    from crypsis.results.view import Results as Results
    from crypsis.results.view import open_results as open_results
    from crypsis.training.start import train as train

# Imported on first use, so that predicting does not pay for Numba, nor evaluating for OpenVINO.
_HOMES = {
    "CrypsisError": "common.errors",
    "Detector": "inference.detector",
    "Found": "inference.found",
    "Results": "results.view",
    "evaluate": "results.evaluating",
    "load": "inference.detector",
    "open_results": "results.view",
    "predict": "batch.run",
    "train": "training.start",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'crypsis' has no attribute {name!r}")
    return getattr(import_module(f"crypsis.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

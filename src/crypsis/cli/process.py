"""Changes to the whole process, which a command may make and a library may not."""

import ctypes
import gc
import logging
import os
import platform
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # glibc's numbers for these options of mallopt
NEVER = 2**31 - 1  # bytes


@contextmanager
def starting_and_ending_quickly() -> Iterator[None]:
    """Spares a command some waits and memory. It must be entered before NumPy is imported."""
    # NumPy's and OpenCV's own threads would take 90 MB of address space each, and spin while the model starts.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]  # OpenVINO's converter is optional
    try:
        yield
    finally:
        if "onnx" not in sys.modules:  # it would report its frozen objects as leaks
            gc.freeze()  # or Python would search all objects for garbage as it ends


def quieten_decoders() -> None:
    """Silences the image libraries' warnings, as a damaged or oversized file gets Crypsis's own message."""
    warnings.filterwarnings("ignore", module=r"PIL\.")
    for name in ("tifffile", "imagecodecs"):
        logging.getLogger(name).disabled = True
    Image.MAX_IMAGE_PIXELS = None


def keep_freed_memory() -> None:
    """Stops glibc from handing large tensors back to the system, as each training step would fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        for option in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, NEVER)


def keep_freed_memory_in_children() -> None:
    """Does what `keep_freed_memory` does, for the processes that this one starts."""
    for name in ("MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"):
        os.environ.setdefault(name, str(NEVER))

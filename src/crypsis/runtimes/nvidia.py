"""NVIDIA's driver, asked without PyTorch."""

import ctypes
import sys


def has_nvidia_driver() -> bool:
    """Whether the driver sees a card. It is asked first, as importing PyTorch takes longer than a prediction."""
    try:
        return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False

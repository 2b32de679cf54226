"""The runtimes' libraries, imported with their usage reporting off. Import them from here and nowhere else.

Both read their switch only as they start, so it is put back afterwards and the host program sees no change.
"""

import os
import sys
import threading
from functools import cache
from typing import Any

_importing = threading.Lock()


@cache
def onnxruntime() -> Any:
    """The module `onnxruntime`."""
    with _importing:
        was_set = "ORT_DISABLE_TELEMETRY" in os.environ
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        try:
            import onnxruntime

            onnxruntime.disable_telemetry_events()  # this starts the library, and covers Windows' own tracing
        finally:
            if not was_set:
                del os.environ["ORT_DISABLE_TELEMETRY"]
    return onnxruntime


@cache
def openvino() -> Any:
    """The module `openvino`."""
    # OpenVINO's own kernels ignore oneDNN's cap on instruction sets, and then fail to compile; so cap them too.
    if cap := os.environ.get("ONEDNN_MAX_CPU_ISA"):
        os.environ.setdefault("OV_CPU_MAX_ISA", cap)
    with _importing:
        # With its telemetry package out of reach, OpenVINO uses its own do-nothing stand-in.
        sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
        try:
            import openvino
        finally:
            if sys.modules["openvino_telemetry"] is None:
                del sys.modules["openvino_telemetry"]
    return openvino

"""OpenVINO, imported with its usage reporting off. Import it from here and nowhere else."""

import os
import sys

# With its telemetry package out of reach, OpenVINO uses its own do-nothing stand-in.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

# OpenVINO's own kernels ignore oneDNN's cap on instruction sets, and then fail to compile; so cap them too.
if cap := os.environ.get("ONEDNN_MAX_CPU_ISA"):
    os.environ.setdefault("OV_CPU_MAX_ISA", cap)

import openvino  # noqa: E402

__all__ = ["openvino"]

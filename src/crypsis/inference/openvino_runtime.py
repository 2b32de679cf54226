"""OpenVINO, imported with its usage reporting off. Import it from here and nowhere else."""

import sys

# With its telemetry package out of reach, OpenVINO uses its own do-nothing stand-in.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

import openvino  # noqa: E402

__all__ = ["openvino"]

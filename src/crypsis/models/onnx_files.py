"""Reading ONNX files."""

from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from crypsis.common.errors import CrypsisError


def read_onnx(path: Path) -> onnx.ModelProto:
    """The model in an ONNX file. Other files that it may point to are not read."""
    try:
        return onnx.load(path, load_external_data=False)
    except DecodeError:
        raise CrypsisError(f"{path} is not an ONNX file, or is damaged") from None

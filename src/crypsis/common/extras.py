"""The optional parts of the install, and what to tell a user who lacks one."""

from importlib.metadata import distribution
from importlib.util import find_spec
from typing import Literal

from crypsis.common.errors import CrypsisError

Extra = Literal["train", "ray", "openvino"]
MODULES: dict[Extra, tuple[str, ...]] = {
    "train": ("torch", "timm", "accelerate", "onnxscript"),
    "ray": ("ray", "pyarrow"),
    "openvino": ("openvino",),
}


def installed(extra: Extra) -> bool:
    """Whether the extra's libraries are there. It imports none of them."""
    return all(map(find_spec, MODULES[extra]))


def require(extra: Extra, task: str) -> None:
    """Stops a task, such as "Training", with the command that installs what it lacks."""
    if not installed(extra):
        by_uv = (distribution("crypsis").read_text("INSTALLER") or "").strip() == "uv"  # its environments have no pip
        command = "uv pip install" if by_uv else "python -m pip install"
        raise CrypsisError(f'{task} needs an extra that is not installed; type: {command} "crypsis[{extra}]"')

"""timm encoders, with weights from the Hugging Face hub."""

from pathlib import Path
from typing import Any

import timm

from crypsis.common.errors import CrypsisError

PYRAMID_STRIDES = (4, 8, 16, 32)


def hub_repository(encoder: str) -> str:
    """The name of the encoder's weights on the hub."""
    repository = timm.models.get_pretrained_cfg_value(_known(encoder), "hf_hub_id") if "." in encoder else None
    if not repository:
        raise CrypsisError(f"the encoder {encoder} needs the tag of its weights, as in resnet50.a1_in1k")
    return str(repository)


def _known(encoder: str) -> str:
    if not timm.is_model(encoder) or ("." in encoder and encoder not in timm.list_pretrained()):
        raise CrypsisError(f"timm has no encoder named {encoder}")
    return encoder


def create_encoder(encoder: str, weights: Path | None, **arguments: Any) -> Any:
    """The timm model of this name, with the weights in this file or else random ones. `arguments` go to timm."""
    overlay = {"file": str(weights)} if weights else None
    return timm.create_model(_known(encoder), pretrained=bool(weights), pretrained_cfg_overlay=overlay, **arguments)


def create_pyramid(encoder: str, weights: Path | None, drop_path: float) -> Any:
    """A timm encoder that gives a list of four N×C×h×w maps, at strides 4, 8, 16 and 32."""
    arguments = {"drop_path_rate": drop_path} if drop_path else {}
    try:
        pyramid = create_encoder(encoder, weights, features_only=True, out_indices=(-4, -3, -2, -1), **arguments)
        fits = tuple(pyramid.feature_info.reduction()) == PYRAMID_STRIDES
    except (RuntimeError, IndexError, AssertionError):
        fits = False
    if not fits:
        raise CrypsisError(f"the encoder {encoder} does not give four scales at strides 4, 8, 16 and 32")
    if getattr(pyramid, "output_fmt", "NCHW") == "NHWC":
        pyramid.register_forward_hook(lambda _, __, levels: [maps.permute(0, 3, 1, 2) for maps in levels])
    return pyramid

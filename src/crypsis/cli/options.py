"""Options that several commands share."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from crypsis.common.errors import CrypsisError
from crypsis.models import search_rules
from crypsis.runtimes import runtime

Model = Annotated[str, Option("--model", "-m", help="A shipped model's name, a model file or an export.")]
Threshold = Annotated[
    float | None, Option(help="The score from which a photo counts as holding something. Default: the model's.")
]
Effort = Annotated[
    search_rules.Effort,
    Option(help="fast: two quick looks. standard: more where needed, and tiles on large photos. thorough: finer ones."),
]
Backend = Annotated[runtime.Backend, Option(help="auto: the fastest on this machine.")]
Precision = Annotated[runtime.Precision, Option(help="auto: the fastest that keeps the accuracy here.")]
Device = Annotated[str, Option(help="auto, cpu, mps, cuda (all GPUs), cuda:1, or a list with commas.")]
Megapixels = Annotated[float, Option(min=0, help="Larger photos are refused before they are decoded.")]
PixelsPerMm = Annotated[
    float | None, Option(help="The photos' scale, for sizes in millimetres. By default, or with 0, they are in pixels.")
]
Recipe = Annotated[Path | None, Option(help="A TOML file of settings.")]
Overrides = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="One training setting. Repeatable.")]
Port = Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")]


def parse_overrides(overrides: list[str] | None) -> dict[str, Any]:
    """Each is KEY=VALUE, the value being TOML or else a bare word."""
    settings = {}
    for text in overrides or []:
        key, equals, value = text.partition("=")
        if not equals:
            raise CrypsisError(f"--set takes KEY=VALUE, as in tuned.epochs=5, not {text!r}")
        try:
            settings[key.strip()] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            settings[key.strip()] = value
    return settings

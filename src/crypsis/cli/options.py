"""Options that several commands share."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from crypsis.common.errors import CrypsisError
from crypsis.models import search_rules
from crypsis.runtimes import runtime

Model = Annotated[
    str, Option("--model", "-m", help="A shipped model's name, a model file, a training run's folder, or an export.")
]
Threshold = Annotated[
    float | None, Option(help="The score from which a candidate counts as an object. By default the model's.")
]
Effort = Annotated[
    search_rules.Effort,
    Option(help="How hard to search. More effort finds smaller objects, above all in large photos, and takes longer."),
]
Backend = Annotated[
    runtime.Backend, Option(help="The library that runs the model. auto takes the fastest on this machine.")
]
Precision = Annotated[
    runtime.Precision, Option(help="The number format. auto takes the fastest that keeps the accuracy.")
]
Device = Annotated[
    str, Option(help="Where the model runs: auto, cpu, mps, cuda (all GPUs), cuda:1, or a list with commas.")
]
Megapixels = Annotated[float, Option(min=0, help="Larger photos are refused before they are decoded.")]
PixelsPerMm = Annotated[
    float | None, Option(help="The photos' scale, for sizes in millimetres. By default, or with 0, they are in pixels.")
]
Recipe = Annotated[Path | None, Option(help="A TOML file of settings.")]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="One training setting, as KEY=VALUE. It can be repeated."),
]
Port = Annotated[int, Option(min=0, max=65535, help="The port to listen on. 0 picks a free one.")]


def parse_overrides(overrides: list[str] | None) -> dict[str, Any]:
    """The settings that `--set` gave. Each is KEY=VALUE, the value being TOML or else a bare word."""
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

"""Checking users' settings against their types."""

from typing import Any

from pydantic import BaseModel, ValidationError

from crypsis.common.errors import CrypsisError


def validated[Model: BaseModel](model: type[Model], values: dict[str, Any], prefix: str = "") -> Model:
    """The values as a checked `model`. The error names each unknown or bad setting, with `prefix` before it."""
    try:
        return model(**values)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            name = prefix + ".".join(map(str, fault["loc"]))
            unknown = fault["type"] == "extra_forbidden"
            faults.append(f"unknown setting {name}" if unknown else f"{name} = {fault['input']!r}: {fault['msg']}")
        raise CrypsisError("; ".join(faults)) from None

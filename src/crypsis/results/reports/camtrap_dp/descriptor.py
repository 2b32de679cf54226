"""`datapackage.json`, which tells a reader what the tables are."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from crypsis.results.events.deployments import PROJECT_COLUMNS, Deployment

STANDARD = "https://raw.githubusercontent.com/tdwg/camtrap-dp/1.0.2"


def lacking_of_project(deployments: Sequence[Deployment]) -> list[str]:
    """The columns about the project that no row fills."""
    return [name for name in PROJECT_COLUMNS if not any(getattr(one, name) for one in deployments)]


def descriptor(deployments: Sequence[Deployment]) -> dict[str, Any]:
    """The content of the file. What the user has not said of the project is left out."""
    resources = [
        {"name": name, "path": f"{name}.csv", "profile": "tabular-data-resource", "format": "csv"}
        | {"mediatype": "text/csv", "encoding": "utf-8", "schema": f"{STANDARD}/{name}-table-schema.json"}
        for name in ("deployments", "media", "observations")
    ]
    project = {
        "title": "; ".join(_distinct(one.project for one in deployments)),
        "samplingDesign": next(iter(_distinct(one.sampling_design for one in deployments)), None),
        "captureMethod": _distinct(one.capture_method for one in deployments),
    }
    return {
        "resources": resources,
        "profile": f"{STANDARD}/camtrap-dp-profile.json",
        "created": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "contributors": [{"title": name, "role": "contact"} for name in _distinct(one.contact for one in deployments)],
        "sources": [{"title": "Crypsis", "version": version("crypsis")}],
        "project": {key: value for key, value in project.items() if value}
        | {"individualAnimals": False, "observationLevel": ["media", "event"]},
        "spatial": _extent(deployments),
        "temporal": {
            "start": min(one.start for one in deployments if one.start).date().isoformat(),
            "end": max(one.end for one in deployments if one.end).date().isoformat(),
        },
        "taxonomic": [],
    }


def _extent(deployments: Sequence[Deployment]) -> dict[str, Any]:
    """The rectangle around all cameras, as GeoJSON."""
    longitudes = [one.longitude for one in deployments if one.longitude is not None]
    latitudes = [one.latitude for one in deployments if one.latitude is not None]
    west, south, east, north = min(longitudes), min(latitudes), max(longitudes), max(latitudes)
    ring = [[west, south], [east, south], [east, north], [west, north], [west, south]]
    return {"type": "Polygon", "bbox": [west, south, east, north], "coordinates": [ring]}


def _distinct(values: Iterable[str | None]) -> list[str]:
    return [value for value in dict.fromkeys(values) if value]

"""`crypsis.predict`: prediction over files, folders and videos, into an output folder that a later run picks up."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from crypsis.batch.execution import Runner
from crypsis.batch.update import Request, predict_into
from crypsis.batch.worker import Worker
from crypsis.common.errors import CrypsisError
from crypsis.common.extras import require
from crypsis.common.words import words
from crypsis.data.photos import MAX_MEGAPIXELS, PHOTO_SUFFIXES
from crypsis.inference.cameras.shots import parse_camera
from crypsis.inference.detector import check_threshold, load
from crypsis.models.card import model_identity, read_card
from crypsis.models.registry import DEFAULT_MODEL, NAMED, locate
from crypsis.models.search_rules import DEFAULT_EFFORT, Effort, check_effort
from crypsis.results.pictures import Kind, parse_kinds
from crypsis.results.records import Method
from crypsis.results.report_options import ReportChoices
from crypsis.results.reports import parse_reports
from crypsis.results.settings import Settings
from crypsis.results.survey import Input
from crypsis.results.view import Results

PathLike = str | os.PathLike[str]


def predict(
    sources: PathLike | Iterable[PathLike | Input],
    out: PathLike = "crypsis-out",
    *,
    model: PathLike = DEFAULT_MODEL,
    effort: Effort = DEFAULT_EFFORT,
    save: str | Iterable[str] = "masks,overlays",
    threshold: float | None = None,
    report: str | Iterable[str] = "",
    event_gap: float | None = None,
    deployments: PathLike | None = None,
    pixels_per_mm: float | None = None,
    stride: int = 1,
    camera: str = "auto",
    iterations: int | None = None,
    backend: str = "auto",
    precision: str = "auto",
    device: str = "auto",
    max_megapixels: float = MAX_MEGAPIXELS,
    ray: str | None = None,
    overwrite: bool = False,
    prune: bool = False,
) -> Results:
    """Finds what is hidden in photos and videos, writes it to the folder `out`, and returns that folder's results.

    It is the command `crypsis predict`. The same call again goes on where it was stopped, and predicts only what is
    new. An input that cannot be read gets a record with its error; a bad option raises `CrypsisError`.

    Args:
        sources: A photo, a video or a folder, or several of them.
        out: The output folder. The results of other sources and cards in it stay.
        model: A shipped model's name, a model file, or a training run's folder.
        effort: How hard to search: "fast", "standard" or "thorough".
        save: Any of masks, probs, overlays, cutouts, crops, stills and iterations, as a list or with commas.
        threshold: The score from which a candidate is an object. By default the folder's, or else the model's.
        report: Any of html, csv, coco, megadetector, objects, events and camtrap-dp. The folder remembers them and
            the next three options, and keeps them up to date.
        event_gap: The minutes without an object after which an event ends; at first 30.
        deployments: A CSV file with each camera's place, times and clock, for events and camtrap-dp.
        pixels_per_mm: The photos' scale, for sizes in millimetres in objects.csv; 0 goes back to pixels.
        stride: Take every Nth frame of a video.
        camera: "auto" finds fixed cameras and compares their frames; "fixed" takes each folder for one camera; with
            "moving", every photo and frame stands alone.
        iterations: How often a decoder that iterates runs; by default as it was trained.
        backend: The library that runs the model, as for `crypsis.load`.
        precision: The number format, likewise.
        device: Where the model runs, likewise.
        max_megapixels: Larger photos are refused before they are decoded.
        ray: Run on a Ray cluster: "local", "auto" or an address.
        overwrite: Replace the sources' results of another model or other options.
        prune: Remove the results, and the pictures, of every photo that is not at its path.
    """
    given = [sources] if isinstance(sources, str | os.PathLike) else sources
    paths = [source if isinstance(source, Input) else Path(source) for source in given]
    folder, model_file = Path(out), locate(model)
    card, kinds = read_card(model_file), parse_kinds(words(save))
    if not paths:
        raise CrypsisError("give a photo, a video or a folder")
    if stride < 1:
        raise CrypsisError(f"the stride is at least 1, not {stride}")
    if (iterations is not None or Kind.ITERATIONS in kinds) and "iterations" not in card.options:
        raise CrypsisError(f"{os.fspath(model)} has no iterations: its decoder runs once, or it is an export")
    if ray:
        require("ray", "Predicting on a cluster")
    request = Request(
        sources=paths,
        method=Method(
            os.fspath(model),
            model_identity(model_file),
            iterations,
            stride,
            backend,
            precision,
            check_effort(effort),
            camera=parse_camera(camera).value,
        ),
        save=kinds,
        reports=parse_reports(words(report)),
        threshold=None if threshold is None else check_threshold(threshold),
        default_threshold=card.threshold,
        max_megapixels=max_megapixels,
        overwrite=overwrite,
        prune=prune,
        uses_change=card.change is not None,
        report_choices=ReportChoices(event_gap, Path(deployments) if deployments else None, pixels_per_mm),
    )
    choices: dict[str, Any] = {"backend": backend, "precision": precision, "device": device, "iterations": iterations}
    # A cluster's workers have their own copy of a shipped model, and another working directory.
    opener = partial(load, model if model in NAMED else model_file.absolute(), effort=effort, **choices)

    with ExitStack() as stack:

        def start(settings: Settings, inputs: list[Input]) -> Runner:
            many = len(inputs) > 2 or any(Path(entry.file).suffix.lower() not in PHOTO_SUFFIXES for entry in inputs)
            open_model = partial(opener, threshold=settings.threshold, many=many)
            if not ray:
                return Worker(open_model(), folder, settings).run
            from crypsis.batch.cluster import connected, on_cluster

            return partial(
                on_cluster, stack.enter_context(connected(ray)), open_model, device, backend, folder, settings
            )

        return predict_into(folder, request, start)

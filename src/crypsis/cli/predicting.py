"""`crypsis predict` and `crypsis report`."""

import time
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from crypsis.cli.options import Backend, Device, Effort, Megapixels, Model, PixelsPerMm, Precision
from crypsis.common.errors import CrypsisError, name_some
from crypsis.common.words import words
from crypsis.data.example import EXAMPLE_PHOTO
from crypsis.models.registry import DEFAULT_MODEL
from crypsis.models.search_rules import DEFAULT_EFFORT
from crypsis.results.reports import REPORTS, parse_reports

REPORT_NAMES = ", ".join(REPORTS)
EventGap = Annotated[
    float | None,
    Option(metavar="MINUTES", help="The minutes without an object that end an event. By default the folder's, or 30."),
]
Deployments = Annotated[
    Path | None,
    Option(
        metavar="FILE", help="A CSV file of each camera's place, times and clock. The events report writes a template."
    ),
]


def predict(
    sources: Annotated[list[Path] | None, Argument(help="Photos, videos and folders of them.")] = None,
    model: Model = DEFAULT_MODEL,
    effort: Effort = DEFAULT_EFFORT,
    out: Annotated[Path, Option("--out", "-o", help="The output folder.")] = Path("crypsis-out"),
    save: Annotated[
        str, Option(help="The pictures to write: any of masks, probs, overlays, cutouts, crops, stills, iterations.")
    ] = "masks,overlays",
    threshold: Annotated[
        float | None, Option(help="The score from which a candidate is an object. By default the folder's, or 0.5.")
    ] = None,
    report: Annotated[str, Option(help=f"Reports to keep up to date: any of {REPORT_NAMES}.")] = "",
    event_gap: EventGap = None,
    deployments: Deployments = None,
    pixels_per_mm: PixelsPerMm = None,
    stride: Annotated[int, Option(min=1, help="Take every Nth frame of a video.")] = 1,
    camera: Annotated[
        Literal["auto", "fixed", "moving"],
        Option(
            help="auto finds fixed cameras and compares their frames, fixed takes each folder for one, moving none."
        ),
    ] = "auto",
    iterations: Annotated[
        int | None, Option(min=1, help="How often HitNet's decoder runs. By default, as trained.")
    ] = None,
    backend: Backend = "auto",
    precision: Precision = "auto",
    device: Device = "auto",
    max_megapixels: Megapixels = 250,
    ray: Annotated[str | None, Option(help="Run on a Ray cluster: local, auto or an address.")] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace results that another model or other options made.")
    ] = False,
    prune: Annotated[
        bool, Option("--prune", help="Remove the results of photos that are no longer at their paths.")
    ] = False,
    example: Annotated[bool, Option("--example", help="Try it on a photo of a cat.")] = False,
) -> None:
    """Find what is hidden in photos and videos. The same command again resumes."""
    from crypsis.batch import run

    started = time.monotonic()
    sources = [*(sources or []), *([EXAMPLE_PHOTO] if example else [])]
    if not sources:
        raise CrypsisError("give a photo, a video or a folder; or try --example")
    summary = run.predict(
        sources,
        out,
        model=model,
        effort=effort,
        save=save,
        threshold=threshold,
        report=report,
        event_gap=event_gap,
        deployments=deployments,
        pixels_per_mm=pixels_per_mm,
        stride=stride,
        camera=camera,
        iterations=iterations,
        backend=backend,
        precision=precision,
        device=device,
        max_megapixels=max_megapixels,
        ray=ray,
        overwrite=overwrite,
        prune=prune,
    ).summary
    assert summary
    print(
        f"{summary.with_objects} with objects, {summary.empty} empty, {len(summary.errors)} failed "
        f"in {time.monotonic() - started:.1f} s. Results are in {out}{name_some(summary.errors)}"
    )
    if prune:
        print(f"Pruned: removed the results of {summary.pruned} photos and videos that were not at their paths.")
    for path in summary.reports:
        print(path)
    if summary.errors:
        raise Exit(1 if summary.with_objects + summary.empty else 2)


def report(
    out: Annotated[Path, Argument(help="An output folder of crypsis predict.")],
    to: Annotated[str, Option(help=f"The reports to write: any of {REPORT_NAMES}.")] = "html,csv,coco,megadetector",
    threshold: Annotated[float | None, Option(help="Apply another threshold to the results and their files.")] = None,
    event_gap: EventGap = None,
    deployments: Deployments = None,
    pixels_per_mm: PixelsPerMm = None,
) -> None:
    """Write a gallery and tables of earlier results, or change their threshold, without the model."""
    from crypsis.batch.update import report_on
    from crypsis.inference.detector import check_threshold
    from crypsis.results.report_options import ReportChoices

    threshold = None if threshold is None else check_threshold(threshold)
    choices = ReportChoices(event_gap, deployments, pixels_per_mm)
    for path in report_on(out, parse_reports(words(to)), threshold, choices):
        print(path)

"""`crypsis predict` and `crypsis report`."""

import time
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from crypsis.cli.options import Backend, Device, Megapixels, Model, Precision, Threshold, words
from crypsis.common.errors import CrypsisError, name_some

REPORTS = "html, csv, coco, megadetector"


def predict(
    sources: Annotated[list[Path] | None, Argument(help="Photos, videos and folders of them.")] = None,
    model: Model = "lynx-small",
    out: Annotated[Path, Option("--out", "-o", help="The output folder.")] = Path("crypsis-out"),
    save: Annotated[str, Option(help="Any of masks, probs, overlays, cutouts, iterations.")] = "masks,overlays",
    threshold: Threshold = 0.5,
    report: Annotated[str, Option(help=f"Reports to write at the end: any of {REPORTS}.")] = "",
    stride: Annotated[int, Option(min=1, help="Take every Nth frame of a video.")] = 1,
    iterations: Annotated[int | None, Option(min=1, help="Of HitNet's decoder.")] = None,
    backend: Backend = "auto",
    precision: Precision = "auto",
    device: Device = "auto",
    max_megapixels: Megapixels = 250,
    ray: Annotated[str | None, Option(help="Run on a Ray cluster: local, auto or an address.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace results of another model or options.")] = False,
    example: Annotated[bool, Option("--example", help="Try it on scikit-image's photo of a cat.")] = False,
) -> None:
    """Find what is hidden in photos and videos. The same command again resumes."""
    from crypsis.batch.journal import RunOptions
    from crypsis.batch.reports import check_reports, write_reports
    from crypsis.batch.run import predict_sources
    from crypsis.inference.detector import load
    from crypsis.models.card import NAMED

    started = time.monotonic()
    sources = [*(sources or []), *([_example_photo()] if example else [])]
    if not sources:
        raise CrypsisError("give a photo, a video or a folder; or try --example")
    reports = check_reports(words(report))
    saves = words(save) + ["thumbnails"] * ("html" in reports)
    options = RunOptions(threshold, saves, backend, precision, iterations, stride, max_megapixels)
    choices: dict[str, Any] = {"backend": backend, "precision": precision, "device": device, "iterations": iterations}
    opener = partial(load, model if model in NAMED else Path(model).absolute(), threshold=threshold, **choices)
    summary = predict_sources(sources, out, model, options, opener, overwrite, ray)
    print(
        f"{summary.with_objects} with objects, {summary.empty} empty, {len(summary.errors)} failed "
        f"in {time.monotonic() - started:.1f} s. Results are in {out}{name_some(summary.errors)}"
    )
    for path in write_reports(out, reports):
        print(path)
    if summary.errors:
        raise Exit(1 if summary.with_objects + summary.empty else 2)


def _example_photo() -> Path:
    from importlib.metadata import distribution

    return Path(str(distribution("scikit-image").locate_file("skimage/data/chelsea.png")))


def report(
    out: Annotated[Path, Argument(help="An output folder of crypsis predict.")],
    to: Annotated[str, Option(help=f"Any of {REPORTS}.")] = "html,csv,coco,megadetector",
    threshold: Annotated[float | None, Option(help="Apply another threshold to the results and their files.")] = None,
) -> None:
    """Write a gallery and tables of earlier results, or change their threshold, without the model."""
    from crypsis.batch.reports import check_reports, write_reports
    from crypsis.batch.run import revise_results

    reports = check_reports(words(to))
    revise_results(out, threshold, ["thumbnails"] * ("html" in reports))
    for path in write_reports(out, reports):
        print(path)

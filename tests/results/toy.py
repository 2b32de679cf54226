"""Tiny photos and videos whose colour tells which they are, and a made-up detector that drives the real store."""

import io
import os
from dataclasses import replace
from fractions import Fraction
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
from PIL import Image

from crypsis.batch.update import Request, predict_into, report_on
from crypsis.batch.worker import Worker
from crypsis.data.photos import Photo, read_photo
from crypsis.inference.found import Found
from crypsis.results.pictures import parse_kinds
from crypsis.results.records import Method, Verdict
from crypsis.results.report_options import ReportChoices
from crypsis.results.reports import parse_reports
from crypsis.results.verdicts import Judgement, Subject, add_judgement
from crypsis.results.view import open_results

WIDTH, HEIGHT, FRAMES = 48, 32, 3
MODIFIED = 1_600_000_000  # as from a camera whose clock was reset, every file has the same time


def pixels(number):
    """Photo 0 to 63: a colour of its own, and a white animal at a place of its own, in the right half."""
    rgb = np.full((HEIGHT, WIDTH, 3), [20 + 60 * (number >> shift & 3) for shift in (0, 2, 4)], np.uint8)
    left, top = 26 + 2 * (number % 8), 4 + 2 * (number // 8)
    rgb[top : top + 6, left : left + 6] = 255
    return rgb


def number_of(rgb):
    """Which photo a picture shows, also after JPEG or H.264."""
    levels = np.rint((rgb[2, 2, :3] - 20.0) / 60).astype(int)
    return int(levels @ [1, 4, 16])


def score(number):
    return (0.3, 0.6, 0.9)[number % 3]


def animal(number, model="a"):
    """The mask that a model finds. Model b's is upside down."""
    mask = (pixels(number) == 255).all(axis=2)
    return mask if model == "a" else mask[::-1]


@cache
def video_bytes(number, frames=FRAMES):
    file = io.BytesIO()
    with av.open(file, "w", "avi") as container:
        stream = container.add_stream("png", rate=Fraction(10))
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = WIDTH, HEIGHT, "rgb24"
        for _ in range(frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels(number), "rgb24")))
        container.mux(stream.encode())
    return file.getvalue()


def put(path, number, **options):
    """Writes a photo or, for `.avi`, a video. All `.bmp` files have the same size."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".avi":
        path.write_bytes(video_bytes(number, **options))
    else:
        Image.fromarray(pixels(number)).save(path)
    os.utime(path, (MODIFIED, MODIFIED))
    return path


def read(path):
    """The pixels of a picture, or of a video's first frame."""
    if Path(path).suffix == ".mp4":
        with av.open(str(path)) as container:
            return next(container.decode(video=0)).to_ndarray(format="rgb24")
    with Image.open(path) as image:
        return np.asarray(image)


class ToyDetector:
    def __init__(self, model, threshold, backend, before):
        self.model, self.threshold, self.before = model, threshold, before
        self.runtime = SimpleNamespace(name=backend, precision="fp32", concurrency=2)
        self.card = SimpleNamespace(change=None)

    def read(self, file, max_megapixels, guide):
        return read_photo(file, None, max_megapixels)

    def predict(self, photo: Photo, guide):
        number = number_of(photo.rgb)
        self.before(number)
        return Found.from_logits(
            np.where(animal(number, self.model), 4, -4).astype(np.float32), score(number), self.threshold
        )


def predict(
    *sources,
    out="out",
    model="a",
    save="masks,overlays",
    report="",
    threshold=None,
    stride=1,
    backend="auto",
    camera="auto",
    before=lambda number: None,
    opened=lambda: None,
    runner=None,
    **flags,
):
    """As `crypsis.predict`. `before` is called with the number of each photo that is predicted.

    `runner` is given the folder and its settings, and stands in for the worker with the made-up detector.
    """
    request = Request(
        sources=[Path(source) for source in sources],
        method=Method(model, model, None, stride, backend, "auto", "standard", camera=camera),
        save=parse_kinds(filter(None, save.split(","))),
        reports=parse_reports(filter(None, report.split(","))),
        threshold=threshold,
        default_threshold=0.5,
        max_megapixels=250,
        **flags,
    )

    def start(settings, _):
        opened()
        if runner:
            return runner(Path(out), settings)
        detector = ToyDetector(model, settings.threshold, backend.replace("auto", "toy"), before)
        return Worker(detector, Path(out), settings).run

    return predict_into(Path(out), request, start)


def report(to="", threshold=None, out="out", **choices):
    return report_on(Path(out), parse_reports(filter(None, to.split(","))), threshold, ReportChoices(**choices))


def judge(name, verdict, frame=None, out="out", **changes):
    """Gives a verdict as the review page does. `changes` are to the fields of the objects."""
    (result,) = (one for one in open_results(out) if one.source.name == name and one.frame == frame)
    parts = result.objects + result.candidates if verdict in (Verdict.CONFIRMED, Verdict.CORRECTED) else []
    objects = [replace(part, score=1.0, **changes) for part in parts]
    add_judgement(Path(out), Judgement(Subject.of(result.source), frame, verdict, objects, "2025-01-01T00:00:00Z"))


def never(*_):
    raise SystemExit("this must not be called")  # no Exception, which would become an error line


def shown(out="out"):
    """Which photo the overlay under each output name shows."""
    overlays = Path(out, "overlays")
    return {
        path.relative_to(overlays).with_suffix("").as_posix(): number_of(read(path)) for path in overlays.rglob("*.*")
    }

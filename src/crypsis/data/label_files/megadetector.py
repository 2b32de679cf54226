"""MegaDetector's batch output: boxes with confidences. They are a model's, so the doubtful ones count as unlabelled."""

from pathlib import Path

from pydantic import NonNegativeFloat

from crypsis.common.errors import CrypsisError
from crypsis.data.label_files.files import KindName, Labels, Schema, SetFiles, read_json
from crypsis.data.labels.drawings import Drawing, Rectangle, Role, Shape

SURE_CLASS = 0.5  # the confidence from which a classifier's species is the kind


class Detection(Schema):
    """One box of a photo."""

    category: str
    conf: float
    bbox: tuple[float, float, NonNegativeFloat, NonNegativeFloat]  # x, y, width and height, as shares of the photo
    classifications: list[tuple[str, float]] | None = None


class Image(Schema):
    """One of the file's `images`. Only a video has a frame rate."""

    file: str
    detections: list[Detection] | None = None
    failure: str | None = None
    frame_rate: float | None = None


class Thresholds(Schema):
    """The defaults are those of MegaDetector 5."""

    typical_detection_threshold: float = 0.2
    conservative_detection_threshold: float = 0.05


class Info(Schema):
    """What the file says of the detector."""

    detector_metadata: Thresholds = Thresholds()


class BatchFile(Schema):
    """A whole file of MegaDetector's output."""

    info: Info = Info()
    detection_categories: dict[str, KindName]
    classification_categories: dict[str, KindName] = {}
    images: list[Image]


def read(files: SetFiles) -> Labels:
    """Every MegaDetector file of a set. A photo's folder is taken for its camera."""
    labels = Labels()
    for path in files.json_with("detection_categories"):
        with labels.noting_faults():
            _read_file(path, labels)
    return labels


def _read_file(path: Path, labels: Labels) -> None:
    document = read_json(path, BatchFile)
    least = document.info.detector_metadata.conservative_detection_threshold
    photos = {
        f"images[{number}]": image
        for number, image in enumerate(document.images)
        if image.detections is not None and not image.failure and image.frame_rate is None
    }
    for place, image in photos.items():
        shapes = tuple(
            _shape(path, f"{place}.detections[{number}]", detection, document)
            for number, detection in enumerate(image.detections or [])
            if detection.conf >= least
        )
        camera = image.file.replace("\\", "/").rpartition("/")[0] or None
        labels.drawings.append(Drawing(path, (image.file,), shapes, place=place, camera=camera))
    if others := len(document.images) - len(photos):
        labels.remarks.append(f"{path}: {others} images are failures or videos, and are not read")


def _shape(path: Path, place: str, detection: Detection, document: BatchFile) -> Shape:
    def name(key: str, names: dict[str, str]) -> str:
        if key not in names:
            raise CrypsisError(f"{path}, {place}: its category {key} is not among the file's categories")
        return names[key]

    kind: str | None = name(detection.category, document.detection_categories)
    if kind == "animal" and document.classification_categories:  # beside species, "animal" is no kind of its own
        species, confidence = max(detection.classifications or [("", 0.0)], key=lambda guess: guess[1])
        kind = name(species, document.classification_categories) if confidence >= SURE_CLASS else None
    left, top, width, height = detection.bbox
    box = Rectangle(left, top, left + width, top + height, relative=True)
    if detection.conf < document.info.detector_metadata.typical_detection_threshold:
        return Shape((box,), None, place, Role.UNLABELLED)
    return Shape((box,), kind, place)

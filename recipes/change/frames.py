"""The labelled frames of fixed cameras, each with the company that a prediction gives it."""

import hashlib
import json
import os
import tempfile
import tomllib
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from crypsis.inference.cameras.change import Company, Compared
from crypsis.inference.cameras.neighbours import Neighbours, choose_references
from crypsis.inference.cameras.shots import Shot, SketchFolder, header_of

DATA = Path(os.environ.get("CRYPSIS_DATA", "data"))
HELD_OUT = 1  # the fold that no shipped network is trained on


@dataclass(eq=False)
class Frame:
    """A frame with its labels. A box is x0, y0, x1, y1 as shares of the frame."""

    path: Path
    camera: str
    boxes: list[tuple[float, float, float, float]]
    company: Company = field(init=False)
    burst: list["Frame"] = field(init=False)  # in order, itself among them

    @property
    def fold(self):
        """0, 1 or 2 by its camera's name; None for the card, which is always trained on."""
        return None if self.path.is_relative_to(DATA / "card") else fold_of(self.camera)


def fold_of(camera):
    """0, 1 or 2."""
    return int(hashlib.sha256(camera.encode()).hexdigest(), 16) % 3


def network_file(fold):
    """Where the change network that has not seen a fold is kept."""
    return Path(__file__).with_name(f"network-without-fold-{fold}.json")


def labelled_frames():
    """The frames of `bursts`, and those of the card's first camera."""
    labels = json.loads((DATA / "bursts/labels.json").read_bytes())
    boxes = defaultdict(list)
    for annotation in labels["annotations"]:
        if "bbox" in annotation:
            boxes[annotation["image_id"]].append(annotation["bbox"])
    cameras = defaultdict(list)
    for image in labels["images"]:
        width, height = image["width"], image["height"]
        shares = [(x / width, y / height, (x + w) / width, (y + h) / height) for x, y, w, h in boxes[image["id"]]]
        cameras[image["location"]].append(Frame(DATA / "bursts" / image["file_name"], image["location"], shares))
    card = tomllib.loads(Path(__file__).with_name("card-labels.toml").read_text())
    for path in sorted((DATA / "card/camera-1").iterdir()):
        if (number := int(path.stem[2:])) not in card["unsure"]:
            box = card["animals"].get(str(number))
            cameras["camera-1"].append(Frame(path, "camera-1", [tuple(box)] if box else []))
    for frames in cameras.values():
        _find_company(frames)
    return [frame for frames in cameras.values() for frame in frames]


def _find_company(frames):
    shots = {frame: Shot(str(frame.path), frame.path.stem, header_of(str(frame.path), 250)) for frame in frames}
    with tempfile.TemporaryDirectory() as scratch:
        folder = SketchFolder(Path(scratch))
        for shot in shots.values():
            folder.write(shot, shot.read_sketch())
        sketches = {shot.key: folder.read(shot.key) for shot in shots.values()}
    neighbours = Neighbours(shots.values(), lambda shot: sketches[shot.key])
    for frame, shot in shots.items():
        references = choose_references(neighbours.matches(shot))
        frame.company = Company(sketches[shot.key], [Compared(sketches[key], *when) for key, *when in references])
        frame.burst = [other for other in frames if abs(shots[other].header.seconds - shot.header.seconds) <= 60]

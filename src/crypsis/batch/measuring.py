"""`crypsis measure`: the table of `--report objects` for the masks of a data set, without a model."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import prod
from pathlib import Path

from crypsis.common.budget import PixelBudget
from crypsis.common.errors import CrypsisError, describe, name_some
from crypsis.common.parallel import threaded_map
from crypsis.common.progress import note, progress
from crypsis.data.catalogue import read_catalogue
from crypsis.data.datasets import Example, arrange
from crypsis.data.folders import RUN_FILE
from crypsis.data.labels.objects import Annotation, LabelledObject, joined, painted
from crypsis.data.photos import photo_size, read_photo
from crypsis.evaluation.measures.camouflage import measure_camouflage
from crypsis.evaluation.measures.shape import measure_shape
from crypsis.evaluation.measures.table import MeasuredObject, write_objects
from crypsis.inference.regions import find_regions
from crypsis.models.search_rules import ObjectRules


@dataclass
class Measured:
    """What came of some photos."""

    objects: list[MeasuredObject] = field(default_factory=list)
    photos: int = 0
    joined: int = 0  # pieces that became a part of a larger object
    boxes: int = 0  # objects that have no outline to measure
    errors: list[str] = field(default_factory=list)


def measure_set(data: Path, out: Path, pixels_per_mm: float | None, join: bool = True) -> Measured:
    """Measures the objects of every photo that has a mask, in whichever split, and writes the table to `out`.

    With `join`, the pieces of a mask that tells no objects apart are joined as those of a prediction are.
    """
    if out.is_dir():
        raise CrypsisError(f"{out} is a folder; name a file, such as {out / 'objects.csv'}")
    examples, budget, total = _examples(data), PixelBudget(), Measured()

    def on_example(example: Example) -> Measured:
        try:
            with budget.holding(prod(photo_size(example.photo))):
                return _measure_photo(example, join)
        except (CrypsisError, OSError) as error:
            return Measured(errors=[describe(error)])

    with progress("Measuring", len(examples)) as advance:
        for one in threaded_map(on_example, examples):
            total.objects += one.objects
            total.errors += one.errors
            total.photos += one.photos
            total.joined += one.joined
            total.boxes += one.boxes
            advance(1)
    if not total.photos:
        raise CrypsisError(f"no photo could be measured:{name_some(list(dict.fromkeys(total.errors)))}")
    write_objects(out, total.objects, pixels_per_mm)
    return total


def _examples(data: Path) -> list[Example]:
    """The photos of a set that have masks. All else in it is named."""
    if (data / RUN_FILE).is_file():
        raise CrypsisError(f"{data} holds predictions; measure those with crypsis report {data} --to objects")
    catalogue = read_catalogue(data)
    catalogue.refuse_faults()
    dataset = arrange(catalogue, "masks")
    labelled = dataset.examples + dataset.validation + dataset.test + dataset.outside
    examples = sorted((example for example in labelled if example.kind == "mask"), key=lambda example: example.photo)
    if not examples:
        raise CrypsisError(f"{data}: no photo has a mask or outlines; boxes and scribbles cannot be measured")
    known = {example.photo for example in labelled if example.kind in ("mask", "empty")}
    for what, names in (
        ("Photos without a mask", [str(photo) for photo in dataset.splits if photo not in known]),
        ("Labels without a photo", [*map(str, dataset.orphans), *(one.missing for one in catalogue.homeless)]),
    ):
        if names:
            note(f"{what}, which are not measured: {len(names):,}{name_some(names)}")
    for line in dataset.faults + catalogue.remarks:
        note(line)
    return examples


def _measure_photo(example: Example, join: bool) -> Measured:
    photo = read_photo(example.photo)
    annotation = example.read_objects((photo.width, photo.height))
    outlined = [one for one in annotation.objects if one.mask is not None]
    objects = list(_with_pieces_joined(annotation)) if join and annotation.in_pieces else outlined
    occupied = painted(annotation.objects, photo.width, photo.height)
    if annotation.unlabelled is not None:
        occupied |= annotation.unlabelled
    rows = [
        MeasuredObject(
            path=str(example.photo),
            number=number,
            kind=one.kind,
            box=one.box,
            shape=measure_shape(one.pixels),
            camouflage=measure_camouflage(photo.rgb, *one.box[:2], one.pixels, occupied),
        )
        for number, one in enumerate(sorted(objects, key=lambda one: -one.area), 1)
    ]
    return Measured(rows, photos=1, joined=len(outlined) - len(objects), boxes=len(annotation.objects) - len(outlined))


def _with_pieces_joined(annotation: Annotation) -> Iterator[LabelledObject]:
    """Pieces of different kinds or values stay apart."""
    alike = defaultdict(list)
    for piece in annotation.objects:
        alike[piece.kind, piece.value].append(piece)
    for pieces in alike.values():
        whole = joined(pieces)
        for region in find_regions(whole.pixels, ObjectRules.reach):
            yield LabelledObject(region.box.moved(*whole.box[:2]), region.inside, whole.kind)

"""Deciding, from the surveys of all its files, what the values in a set of masks mean."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from crypsis.data.labels.pixels import ALPHA, BLACK, VOC_BORDER, WHITE, Colour, colour_name, is_grey
from crypsis.data.labels.survey import BRIGHT, DIM, NOISE, Survey

PLAIN_FIX = "save them with 0 for the background and 255 for every object"


class AmbiguousError(Exception):
    """The set allows more than one reading. The message says which, and the fix."""

    def __init__(self, message: str, witness: Survey) -> None:
        super().__init__(message)
        self.witness = witness  # a file that shows it


@dataclass(frozen=True)
class Reading:
    """How to turn one file's pixels into a mask. Equal readings give equal masks."""

    background: Colour | None  # None if the object fills the picture
    unlabelled: Colour | None = None
    full: int | None = None  # of a soft file: the distance from the background at which a pixel is all object
    has_brighter_classes: bool = False  # than `full`


@dataclass(frozen=True)
class Encoding:
    """What the values in a set of masks mean."""

    background: Colour = BLACK
    white_is_unlabelled: bool = False
    full: int = 255
    has_brighter_classes: bool = False
    has_cut_outs: bool = False

    def reading(self, file: Survey) -> Reading | None:
        """How to read one file of the set; None if it is a photo."""
        if file.is_photo:
            return Reading(None) if self.has_cut_outs and file.storage.endswith("A") else None
        # A thin object inside its border can pass for a soft edge.
        is_ids = self.white_is_unlabelled and not file.lossy and max(file.other_greys, default=255) < DIM
        if file.soft and not is_ids:
            return Reading(self.background, None, self.full, self.has_brighter_classes)
        # Alpha, plots and single bits have no value to spare: their white is the object, unless it is an outline.
        can_spare_white = file.white_is_outline or not (file.taken_from or file.storage.endswith(" 1"))
        unlabelled = (VOC_BORDER, WHITE) if self.white_is_unlabelled and can_spare_white else (VOC_BORDER,)
        return Reading(self.background, next((colour for colour in unlabelled if colour in file.colours), None))

    def describe(self, file: Survey) -> str:
        """The reading of one file in words, which are the same for all files that are read alike."""
        reading = self.reading(file)
        origin = {None: "", ALPHA: ", its alpha"}.get(file.taken_from, f", plotted in {file.taken_from}")
        if reading is None or reading.background is None:
            return f"{file.storage}: " + ("a photo" if reading is None else "a cut-out that fills the picture")
        parts = [f"{colour_name(reading.background)} is background"]
        if reading.unlabelled:
            parts.append(f"{colour_name(reading.unlabelled)} is unlabelled")
        if reading.full:
            parts.append(f"soft-edged, and object where more than {round(128 * reading.full / 255)} away from it")
        else:
            parts.append("every other value is object")
        return f"{file.storage}{origin}: {'; '.join(parts)}"


def decide(surveys: Sequence[Survey], values_are_classes: bool = False) -> Encoding:
    """The encoding of a set. `values_are_classes` says that the set declares its values to be class numbers."""
    files = [file for file in surveys if not file.is_photo]
    photos = [file for file in surveys if file.is_photo]
    if len(photos) > len(files):
        raise AmbiguousError("these are photos, not masks; give the folder that holds the masks", photos[0])
    if not files:
        return Encoding()
    background = _background(files)
    white_is_unlabelled = background == BLACK and _white_is_unlabelled(files, values_are_classes)
    levels = _object_levels([file for file in files if _alike(file.base, background)], white_is_unlabelled)
    several = levels[0] < 0.65 * levels[-1]
    full = levels[0] if several else 255 if levels[-1] >= BRIGHT else levels[-1]
    return Encoding(background, white_is_unlabelled, full, several, any(f.taken_from == ALPHA for f in files))


def _alike(first: Colour | None, second: Colour) -> bool:
    return first is not None and all(abs(a - b) <= NOISE // 4 for a, b in zip(first, second, strict=True))


def _is_id(colour: Colour) -> bool:
    return is_grey(colour) and colour[0] < DIM


def _background(files: list[Survey]) -> Colour:
    """Black; or in a set without black, the colour that surrounds the objects in nearly every file."""
    drawn = [file for file in files if len(file.colours) != 1]
    frames = Counter(file.frame for file in drawn if file.frame and not file.white_is_thin)
    frame = frames.most_common(1)[0][0] if frames else BLACK
    framed = [file for file in drawn if _alike(file.frame, frame)]
    surrounds = bool(frames) and len(framed) >= 0.8 * len(drawn)
    if any(file.has_black for file in files):
        if surrounds and len(framed) > 1 and max(frame) >= DIM:
            raise AmbiguousError(
                f"{colour_name(frame)} surrounds black in these masks, so they may be inverted; save them "
                "with 0 for the background and 1 for the object",
                framed[0],
            )
        return BLACK
    colours = frozenset().union(*(file.colours for file in files))
    if not drawn and all(_is_id(colour) or colour == WHITE for colour in colours):
        return BLACK  # every object fills its picture
    numbered = bool(colours) and all(_is_id(colour) or colour == frame == WHITE for colour in colours)
    if surrounds and not numbered:
        return frame
    named = ", ".join(colour_name(colour) for colour in sorted(colours)[:5]) or "their colours"
    raise AmbiguousError(f"these masks hold no 0, and any of {named} may be the background; {PLAIN_FIX}", files[0])


def _white_is_unlabelled(files: list[Survey], values_are_classes: bool) -> bool:
    """255 is an object, unless it lies in lines beside other objects, as VOC's border does."""
    sharp = [file for file in files if not file.soft]
    mixed = [file for file in sharp if WHITE in file.colours and file.colours - {BLACK, WHITE, VOC_BORDER}]
    ids = set().union(*(file.other_greys for file in sharp if file.taken_from is None))
    numbered = bool(ids) and max(ids) < 254 and (max(ids) < DIM or len(ids) >= max(ids) / 2)
    if numbered and (values_are_classes or any(file.white_is_thin for file in mixed)):
        return True
    if not mixed:
        return False
    if 2 * sum(file.white_is_outline for file in mixed) > len(mixed):
        return True
    if numbered and (doubtful := [file for file in mixed if file.other_greys]):
        raise AmbiguousError(
            f"these masks hold regions of 255 beside ids up to {max(ids)}, so 255 may be an object or unlabelled; "
            "give that object an id, or if it is unlabelled, name the values from 0 in a classes.txt beside the folder",
            doubtful[0],
        )
    if len(ids) == 1 and all(file.grey_is_outline for file in mixed):
        raise AmbiguousError(
            f"{max(ids)} runs round 255 in these masks, so it may be an object or an unlabelled border; save them "
            "with 0 for the background, 1 for the object and 255 for a border",
            mixed[0],
        )
    return False


def _object_levels(files: list[Survey], white_is_unlabelled: bool) -> list[int]:
    """The rising levels at which the soft files' objects lie."""
    soft = [file for file in files if file.soft and file.peak]
    if not soft or (white_is_unlabelled and not any(file.lossy for file in soft)):
        return [255]
    levels = set().union(*(file.plateaus for file in soft))
    levels |= {file.peak for file in files if not file.soft and file.peak >= BRIGHT}
    brightest = max(soft, key=lambda file: file.peak)
    if brightest.peak > 1.5 * max(levels, default=0):  # objects that are too small to have a plateau
        levels.add(brightest.peak)
    if min(levels) < DIM:
        raise AmbiguousError(
            f"JPEG or resizing has blurred these masks, so objects of the value {min(levels)} cannot be told from "
            "noise; save them as PNG from their source, and resize them by the nearest neighbour",
            next((file for file in soft if min(levels) in file.plateaus), brightest),
        )
    return sorted(levels)

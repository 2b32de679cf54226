"""Deciding, from the surveys of all its files, what the values in a set of masks mean."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from crypsis.data.labels.pixels import ALPHA, BLACK, VOC_BORDER, WHITE, Colour, colour_name, is_grey
from crypsis.data.labels.survey import BRIGHT, DIM, NOISE, Survey

PLAIN_FIX = "save them with 0 for the background and 255 for every object"
CLASSES_FIX = "or if 255 is unlabelled, name the values from 0 in a classes.txt beside the folder"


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
    has_ids: bool = False  # most files with several values hold them in regions
    colours: frozenset[Colour] = frozenset([BLACK, WHITE])  # of all files that are not soft

    def reading(self, file: Survey) -> Reading | None:
        """How to read one file of the set; None if it is a photo."""
        if file.is_photo:
            return Reading(None) if self.has_cut_outs and file.storage.endswith("A") else None
        if self.is_soft(file):
            return Reading(self.background, None, self.full, self.has_brighter_classes)
        unlabelled = (VOC_BORDER, WHITE) if self.white_is_unlabelled and _can_spare_white(file) else (VOC_BORDER,)
        return Reading(self.background, next((colour for colour in unlabelled if colour in file.colours), None))

    def is_soft(self, file: Survey) -> bool:
        """Whether a file's values are levels. In a set of ids, tiny or thin objects can pass for a soft edge."""
        if file.lossy or not file.soft:
            return file.soft
        inside_border = self.white_is_unlabelled and max(file.other_greys, default=255) < DIM
        return not (inside_border or (self.has_ids and file.peak < BRIGHT))

    def describe(self, file: Survey) -> str:
        """The reading of one file in words, which are the same for all files that are read alike."""
        reading = self.reading(file)
        origin = {None: "", ALPHA: ", cut out by its alpha"}.get(file.taken_from, f", plotted in {file.taken_from}")
        if reading is None or reading.background is None:
            return f"{file.storage}: " + ("a photo" if reading is None else "a cut-out that fills the picture")
        parts = [f"{colour_name(reading.background)} is background"]
        if reading.unlabelled:
            parts.append(f"{colour_name(reading.unlabelled)} is an unlabelled border")
        if reading.full:
            parts.append(f"edges are soft, and the object is over {round(128 * reading.full / 255)} away from that")
        else:
            parts.append(self._describe_objects(file))
        return f"{file.storage}{origin}: {'; '.join(parts)}"

    def _describe_objects(self, file: Survey) -> str:
        unlabelled = {VOC_BORDER, WHITE} if self.white_is_unlabelled and _can_spare_white(file) else {VOC_BORDER}
        values = sorted(self.colours - unlabelled - {self.background})
        names = [colour_name(colour) for colour in values]
        if len(values) < 2:
            return f"{names[0]} is object" if names else "there is no object"
        if all(map(is_grey, values)):
            return f"all {len(values)} ids or class values from {names[0]} to {names[-1]} are object"
        return f"all {len(values)} class colours are object ({', '.join(names[:5])}{', ...' * (len(names) > 5)})"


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
    graded = [file for file in files if len(file.colours) > 2 and not file.lossy]
    has_ids = 2 * sum(file.soft for file in graded) < len(graded)
    has_cut_outs = any(file.taken_from == ALPHA for file in files)
    colours = frozenset().union(*(file.colours for file in files if not file.soft))
    encoding = Encoding(background, white_is_unlabelled, has_cut_outs=has_cut_outs, has_ids=has_ids, colours=colours)
    levels = _object_levels([file for file in files if _alike(file.base, background)], encoding)
    if levels[0] < 0.65 * levels[-1]:
        return replace(encoding, full=levels[0], has_brighter_classes=True)
    return encoding if levels[-1] >= BRIGHT else replace(encoding, full=levels[-1])


def _alike(first: Colour | None, second: Colour) -> bool:
    return first is not None and all(abs(a - b) <= NOISE // 4 for a, b in zip(first, second, strict=True))


def _can_spare_white(file: Survey) -> bool:
    """Alpha, plots and single bits have no value to spare: their white is the object, unless it is an outline."""
    return file.white_is_outline or not (file.taken_from or file.storage.endswith(" 1"))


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
    numbered = all(file.colours for file in files) and all(
        _is_id(colour) or colour == frame == WHITE for colour in colours
    )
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
    is_border = 2 * sum(file.white_is_outline for file in mixed) > len(mixed)
    if is_border or (numbered and (values_are_classes or any(file.white_is_thin for file in mixed))):
        only_white = [file for file in sharp if file.colours == {BLACK, WHITE} and _can_spare_white(file)]
        with_objects = sum(bool(file.colours - {BLACK, WHITE}) for file in sharp)
        if len(only_white) > max(1, with_objects / 4) and not (values_are_classes and mixed):
            raise AmbiguousError(
                f"255 seems unlabelled in some of these masks, but {len(only_white)} hold nothing else; save their "
                f"objects as 1, {CLASSES_FIX}",
                only_white[0],
            )
        return True
    if not mixed:
        return False
    if numbered and (doubtful := [file for file in mixed if file.other_greys]):
        raise AmbiguousError(
            f"these masks hold regions of 255 beside ids up to {max(ids)}, so 255 may be an object or unlabelled; "
            f"give that object an id, {CLASSES_FIX}",
            doubtful[0],
        )
    if len(ids) == 1 and all(file.grey_is_outline for file in mixed):
        raise AmbiguousError(
            f"{max(ids)} runs round 255 in these masks, so it may be an object or an unlabelled border; save them "
            "with 0 for the background, 1 for the object and 255 for a border",
            mixed[0],
        )
    return False


def _object_levels(files: list[Survey], encoding: Encoding) -> list[int]:
    """The rising levels at which the soft files' objects lie."""
    soft = [file for file in files if encoding.is_soft(file) and file.peak]
    if not soft:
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

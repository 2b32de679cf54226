"""What one mask file shows about its encoding. The surveys of a whole set then decide it."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from crypsis.common.errors import CrypsisError
from crypsis.data.labels.pixels import BLACK, WHITE, Colour, Pixels, histogram, is_grey, read_pixels, source_name

DIM = 32  # levels below this look black: they are ids, or the noise of compression
BRIGHT = 224  # levels from this on look white
NOISE = 16  # how far compression moves a level
SPECK = 4  # pixels
SQUARE_3, SQUARE_5 = np.ones((3, 3), np.uint8), np.ones((5, 5), np.uint8)


@dataclass(frozen=True)
class Survey:
    """The evidence in one mask file."""

    storage: str
    taken_from: str | None
    lossy: bool
    colours: frozenset[Colour]  # none if there are more than 256
    frame: Colour | None  # the colour that holds most of the outermost pixels
    has_black: bool
    base: Colour  # what the levels below are measured from: black, or the frame if there is no black
    peak: int
    soft: bool = False  # values blend into each other, through soft edges or compression
    plateaus: frozenset[int] = frozenset()  # of a soft file: the levels at which whole regions lie
    is_photo: bool = False
    white_is_thin: bool = False  # white lies in lines, beside objects of other values
    white_is_outline: bool = False  # and those lines run round the objects
    grey_is_outline: bool = False  # the only other value runs round the white objects

    @property
    def other_greys(self) -> set[int]:
        """The grey values other than 0 and 255."""
        return {colour[0] for colour in self.colours if is_grey(colour)} - {0, 255}


def read_mask_pixels(source: Path | bytes) -> Pixels:
    """A mask's pixels as uint8. Deeper values are scaled if they are levels, and renumbered if they are ids."""
    pixels = read_pixels(source)
    if pixels.values.dtype == np.uint8:
        return pixels
    if not np.isfinite(pixels.values).all():
        raise CrypsisError(f"{source_name(source)}: holds values that are not finite; save the background as 0")
    return replace(pixels, values=_in_8_bits(pixels.values))


def _in_8_bits(values: np.ndarray) -> np.ndarray:
    distinct = np.unique(values)
    low, high = float(distinct[0]), float(distinct[-1])
    whole = bool((distinct == np.rint(distinct)).all())
    if low >= 0 and high <= 255:
        return np.rint(values * (1 if whole or high > 1 else 255)).astype(np.uint8)
    top = next((2**bits - 1 for bits in (10, 12, 14, 16) if high < 2**bits), high)
    scaled = np.rint(values.clip(0) * (255 / top)).astype(np.uint8)
    spread_out = high == 65535 and low >= 0 and distinct[distinct > 0][0] > 255
    if spread_out or (len(distinct) > 16 and _blends(scaled, histogram(scaled))):
        return scaled
    ids = (np.arange(len(distinct)) % 254 + (low != 0)).clip(1).astype(np.uint8)
    ids[distinct == 0] = 0
    ids[np.isin(distinct, (-1, 65535))] = 255  # as 255 does in 8 bits, these may mark what is unlabelled
    return ids[np.searchsorted(distinct, values)]


def survey(pixels: Pixels) -> Survey:
    """Surveys uint8 pixels. A clean file of two values, the usual case, costs one histogram."""
    colours, frame = pixels.colours, _frame(pixels)
    has_black = BLACK in colours
    if pixels.lossy or not colours:
        has_black = bool(cv2.dilate(pixels.distance(BLACK), SQUARE_5).min() <= NOISE // 4)  # a patch, not ringing
    base = BLACK if has_black or frame is None else frame
    peak = max((abs(a - b) for colour in colours for a, b in zip(colour, base, strict=True)), default=0)
    found = Survey(pixels.storage, pixels.taken_from, pixels.lossy, colours, frame, has_black, base, peak)
    if 0 < len(colours) <= 2 and not pixels.lossy:
        return found

    levels = pixels.distance(base)
    counts = histogram(levels)
    found = replace(found, peak=int(np.flatnonzero(counts)[-1]))
    if pixels.lossy or _blends(levels, counts):
        plateaus = _plateaus(levels, counts)
        # A wide blur turns a thin white limb into a dim, flat band, which is no class.
        is_steep = cv2.morphologyEx(levels, cv2.MORPH_GRADIENT, SQUARE_3).max() > 0.4 * found.peak
        classes = plateaus if is_steep else frozenset(level for level in plateaus if level >= BRIGHT)
        return replace(found, soft=True, plateaus=classes, is_photo=_is_photo(levels, counts, plateaus))
    if WHITE not in colours or not has_black:
        return found
    white = pixels.where(WHITE)
    others = (levels > 0) & ~white
    if len(found.other_greys) >= 8 and _runs_round(others, white) and _is_thin(others):
        return replace(found, soft=True, plateaus=frozenset([255]))  # a soft edge, enlarged pixel by pixel
    thin = _is_thin(white)
    return replace(
        found,
        white_is_thin=thin,
        white_is_outline=thin and _runs_round(white, others),
        grey_is_outline=len(colours) == 3 and bool(found.other_greys) and _runs_round(others, white),
    )


def _frame(pixels: Pixels) -> Colour | None:
    values = pixels.values
    outermost = np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]]).astype(np.int16)
    outermost = outermost.reshape(len(outermost), -1)
    middle = np.sort(outermost, axis=0)[len(outermost) // 2]
    gaps = np.abs(outermost - middle).max(axis=1)
    if (gaps == 0).mean() < 0.5 or (gaps <= NOISE * pixels.lossy).mean() < 0.75:
        return None
    red, green, blue = np.resize(middle, 3).tolist()
    return red, green, blue


def _blends(levels: np.ndarray, counts: np.ndarray) -> bool:
    """Whether most levels below the peak are edges or specks of noise, rather than regions of their own."""
    *between, peak = np.flatnonzero(counts[1:]) + 1 if counts[1:].any() else [0]
    if not between or (peak < DIM and len(between) < 8):
        return False
    if peak == 255 and between[-1] < DIM:  # no edge is soft: these are ids, however thin, or else stray pixels
        dim = (levels > 0) & (levels < 255)
        return bool(np.count_nonzero(dim) < SPECK * (cv2.connectedComponents(dim.view(np.uint8))[0] - 1))
    highest = cv2.dilate(levels, SQUARE_3)
    lowest_marked = cv2.erode(levels - np.uint8(1), SQUARE_3) + np.uint8(1)  # 0 wraps round, and so is passed over
    has_core = histogram(levels, highest == cv2.erode(levels, SQUARE_3)) > 0.1 * counts
    beside_others = histogram(levels, highest != lowest_marked) > 0.5 * counts
    is_noise = (np.arange(256) < NOISE) & (peak >= BRIGHT)
    return bool((~has_core & (beside_others | is_noise))[between].mean() > 0.5)


def _plateaus(levels: np.ndarray, counts: np.ndarray) -> frozenset[int]:
    flat = histogram(levels, cv2.dilate(levels, SQUARE_5) == cv2.erode(levels, SQUARE_5))
    plateaus = np.flatnonzero((flat >= 16) & (flat > 0.3 * counts))
    return frozenset(plateaus[plateaus > 3].tolist())  # the tail of a wide blur is flat too


def _is_photo(levels: np.ndarray, counts: np.ndarray, plateaus: frozenset[int]) -> bool:
    """A mask is black, white or flat, with smooth slopes between. A photo is mostly none of these, or has texture."""
    every_level = np.arange(256)
    unexplained = (every_level >= NOISE // 2) & (every_level < 256 - NOISE // 2)
    for plateau in plateaus if len(plateaus) <= 8 else ():
        unexplained &= np.abs(every_level - plateau) > NOISE
    share = counts[unexplained].sum() / levels.size
    if not 0.02 < share < 0.7:
        return bool(share >= 0.7)
    # Texture goes up and down. So does the ringing of a JPEG, but only in the blocks that an edge crosses.
    block = np.ones((13, 13), np.uint8)
    inside = (unexplained[levels] & (cv2.erode(levels, block) >= NOISE // 2))[:, 1:-1]
    steps = np.sign(np.diff(levels.astype(np.int16), axis=1))
    turns = steps[:, 1:] * steps[:, :-1] < 0
    return bool(inside.mean() > 0.02 and turns[inside].mean() > 0.12)


def _is_thin(region: np.ndarray) -> bool:
    width = 2 * cv2.distanceTransform(np.pad(region, 1).view(np.uint8), cv2.DIST_L2, 3).max()
    return bool(np.count_nonzero(region) > 8 * width**2)


def _runs_round(outline: np.ndarray, objects: np.ndarray) -> bool:
    rim = cv2.dilate(objects.view(np.uint8), SQUARE_3).view(bool) & ~objects
    return bool(np.count_nonzero(rim & outline) > 0.5 * np.count_nonzero(rim))

"""How strokes and boxes change a photo's mask.

A stroke beside all objects gets close looks of the network. For the others, each place of a coarse grid is described
by its encoder features, colour and position. Kernel regression then finds the smallest change to the logits that
satisfies the strokes, so a stroke also moves the places that look like it.
"""

from functools import lru_cache

import cv2
import numpy as np

from crypsis.data.labels import BACKGROUND, OBJECT
from crypsis.data.photos import Photo
from crypsis.inference.boxes import Glance, outline, spans_its_box
from crypsis.inference.drawing import fitted
from crypsis.inference.growing import grow
from crypsis.inference.kernels import gaussian_kernel
from crypsis.inference.pointing import object_under
from crypsis.inference.regions import Box, find_regions, frame_of
from crypsis.inference.search import Seen
from crypsis.inference.search.merge import resized

GRID = 112
COMPONENTS = 48
KEPT_SIDE, COLOUR_SIDE = 3000, 1500  # of the copies of the photo, for close looks and for its colours
KEPT_LOOKS = 256  # each new stroke replays the earlier ones
BOX_SIDE = 800  # a box is outlined with no more pixels across
STROKE_GAP = 2.0  # strokes that are no further apart than this, against the root of their area, mark one object
CLICK_FILL = 0.5  # of the square around it; a disc fills 0.79
CLOSE_LOOKS = 4  # whose features are used
MAX_SAMPLES = 160  # of each class
ANCHORS = 10  # per side: unmarked places that weakly hold the prediction as it is
# How far apart two places may be, in each respect, and still move together.
FEATURE_REACH, COLOUR_REACH, PLACE_REACH, LOGIT_REACH = 0.6, 40.0, 0.8, 8.0
CEILING = 8.0  # surer logits count as this sure, so that strokes can overturn them
MARGIN = 6.0  # the logit that a wrong stroke is pulled to
STROKE_NOISE, ANCHOR_NOISE = 0.1, 7.0
STROKE_LOGIT = 10.0


class Corrector:
    """Follows strokes and boxes on one photo, at any size of map. Threads may share it."""

    def __init__(self, photo: Photo, seen: Seen, glance: Glance) -> None:
        kept = fitted(photo.rgb, KEPT_SIDE)
        self.rgb, self.glance = kept, glance
        self._logits_of = lru_cache(KEPT_LOOKS)(lambda box: glance(kept[box.window]).logits)
        rgb = fitted(kept, COLOUR_SIDE)
        self.map, self.features, self.colours = seen.logits, _features(seen), cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB)
        colours = cv2.cvtColor(_on_grid(rgb), cv2.COLOR_RGB2LAB)
        aspect = np.sqrt(photo.width / photo.height)
        places = np.mgrid[:GRID, :GRID].transpose(1, 2, 0) / GRID * (1 / aspect, aspect)
        parts = [self.features / FEATURE_REACH, colours / COLOUR_REACH, places / PLACE_REACH]
        self.points = np.dstack(parts).reshape(GRID * GRID, -1).astype(np.float32)

    def spread(self, scribbles: np.ndarray, start: np.ndarray, quick: bool = False) -> np.ndarray:
        """Corrects an h×w bool mask by h×w uint8 strokes, and returns h×w float32 logits.

        Where the model agrees with the mask, the mask is as sure as the model. Elsewhere it is firm. A stroke that
        does not touch the mask makes a new object. With `quick`, the network looks only at those that are clicks.
        """
        logits = cv2.resize(self.map, start.shape[::-1], interpolation=cv2.INTER_LINEAR)
        differs = start != (logits > 0)
        logits[differs] = np.where(start[differs], CEILING, -CEILING)
        frame = frame_of(start)

        def look_at(box: Box) -> np.ndarray:
            return resized(self._logits_of(box.rescaled(frame, frame_of(self.rgb))), box)

        for stroke in find_regions(scribbles == OBJECT, STROKE_GAP):
            if not start[stroke.box.window][stroke.inside].any():
                is_click = stroke.area >= CLICK_FILL * max(stroke.box.width, stroke.box.height) ** 2
                seen = object_under(stroke, frame, look_at) if is_click or not quick else None
                window, grown = seen or grow(stroke, scribbles, self.features, self.colours)
                np.maximum(logits[window.window], grown, out=logits[window.window])
                logits[stroke.box.window][stroke.inside] = STROKE_LOGIT
        logits[(scribbles == BACKGROUND) & ~start] = -STROKE_LOGIT
        return self._obeyed(logits, scribbles)

    def outline(self, box: Box, frame: Box) -> np.ndarray:
        """The object in a box of a photo with this frame, as bool of the box's shape."""
        known = resized(self.map[box.rescaled(frame, frame_of(self.map)).window], box) > 0
        if spans_its_box(known):  # the search has taken more and larger looks than a box gets
            return known
        rgb = self.rgb
        if (longer := max(frame.width, frame.height) * BOX_SIDE // max(box.width, box.height)) < max(rgb.shape):
            rgb = fitted(rgb, longer)
        marked = outline(self.glance, rgb, box.rescaled(frame, frame_of(rgb)))
        return resized(marked.astype(np.float32), box) >= 0.5

    def _obeyed(self, logits: np.ndarray, scribbles: np.ndarray) -> np.ndarray:
        """The h×w float32 logits, changed as little as the h×w uint8 strokes allow."""
        on_object, on_background = scribbles == OBJECT, scribbles == BACKGROUND
        if (logits[on_object] <= 0).any() or (logits[on_background] > 0).any():
            logits = self._corrected(logits, on_object, on_background)
        logits[on_object], logits[on_background] = STROKE_LOGIT, -STROKE_LOGIT
        return logits

    def _corrected(self, logits: np.ndarray, on_object: np.ndarray, on_background: np.ndarray) -> np.ndarray:
        """Surer logits move further. It works in place, as each copy of a large photo's map delays a stroke."""
        scratch = np.clip(logits, -CEILING, CEILING)
        change = self._change(scratch, on_object, on_background) / CEILING
        corrected = cv2.resize(change, logits.shape[::-1], interpolation=cv2.INTER_LINEAR)
        corrected *= np.maximum(np.abs(logits, out=scratch), CEILING, out=scratch)
        corrected += logits
        return corrected

    def _change(self, logits: np.ndarray, on_object: np.ndarray, on_background: np.ndarray) -> np.ndarray:
        coarse = _on_grid(logits).ravel()
        points = np.column_stack([self.points, coarse / LOGIT_REACH])
        stroked, wanted = [], []
        for sign, strokes in ((1, on_object), (-1, on_background)):
            cells, needs = _needs(strokes, logits, sign)
            stroked.append(cells)
            wanted.append(needs)
        spaced = np.linspace(0, GRID, 2 * ANCHORS + 1)[1::2].astype(int)
        anchors = (spaced[:, None] * GRID + spaced).ravel()
        samples = points[np.concatenate([*stroked, anchors])]
        noise = np.repeat([STROKE_NOISE, ANCHOR_NOISE], [len(samples) - len(anchors), len(anchors)])
        targets = np.concatenate([*wanted, np.zeros(len(anchors))])
        signs = np.repeat([1, -1, 0], [*map(len, stroked), len(anchors)])
        system = gaussian_kernel(samples, samples) + np.diag(noise)

        # A stroke only asks for "at least this sure". One that would pull the other way is let go.
        active = np.ones(len(samples), bool)
        for _ in range(4):
            weights = np.zeros(len(samples), np.float32)
            weights[active] = np.linalg.solve(system[np.ix_(active, active)], targets[active])
            active = (signs == 0) | np.where(active, signs * weights > 0, signs * (system @ weights - targets) < 0)
        used = weights != 0
        return (gaussian_kernel(points, samples[used]) @ weights[used]).reshape(GRID, GRID)


def _on_grid(pixels: np.ndarray) -> np.ndarray:
    return cv2.resize(pixels, (GRID, GRID), interpolation=cv2.INTER_AREA)


def _features(seen: Seen) -> np.ndarray:
    """GRID×GRID×COMPONENTS unit vectors; the close looks sharpen them inside their boxes."""
    looks = [seen.wide[0], *(looks[-1] for looks in seen.close[:CLOSE_LOOKS])]
    maps = [look.features for look in looks if look.features is not None]
    tokens = [features.reshape(len(features), -1).T for features in maps]
    mean = tokens[0].mean(axis=0)
    centred = np.concatenate(tokens) - mean
    axes = np.linalg.eigh(centred.T @ centred)[1][:, -COMPONENTS:]
    grid = np.zeros((GRID, GRID, axes.shape[1]), np.float32)
    for look, features, rows in zip(looks, maps, tokens, strict=True):
        box = look.view.box.rescaled(seen.frame, Box(0, 0, GRID, GRID))
        reduced = (rows - mean).dot(axes).reshape(*features.shape[1:], -1)
        grid[box.window] += cv2.resize(reduced, (box.width, box.height), interpolation=cv2.INTER_LINEAR)
    return grid / (np.linalg.norm(grid, axis=2, keepdims=True) + 1e-6)


def _needs(strokes: np.ndarray, logits: np.ndarray, sign: int) -> tuple[np.ndarray, np.ndarray]:
    """Some of the grid cells under the strokes, and the change that each one needs."""
    rows, columns = np.divmod(pixels := np.flatnonzero(strokes), strokes.shape[1])
    cells = rows * GRID // strokes.shape[0] * GRID + columns * GRID // strokes.shape[1]
    counts = np.bincount(cells, minlength=GRID * GRID)
    agreement = np.bincount(cells, sign * logits.ravel()[pixels], GRID * GRID) / np.maximum(counts, 1)
    # Wrong and right cells are thinned apart, so that one dab is not lost among long strokes.
    groups = [np.flatnonzero((counts > 0) & side) for side in (agreement <= 0, agreement > 0)]
    chosen = np.concatenate([group[:: 2 * len(group) // MAX_SAMPLES + 1] for group in groups])
    return chosen, sign * (MARGIN - agreement[chosen])

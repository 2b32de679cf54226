"""The sources of views: the tiles of a large photo, and close looks at the candidates on a map."""

from math import ceil, sqrt

import numpy as np

from crypsis.inference.regions import Box, find_regions, frame_of
from crypsis.inference.search.views import View
from crypsis.models.search_rules import EffortRules, SearchRules

PEAK_DROP = 1.0  # where nothing is marked, a candidate is made of the logits this close to the peak
LEAST_CELLS = 64  # across the map on which candidates are found


def tiles(frame: Box, effort: EffortRules, rules: SearchRules) -> list[View]:
    """Overlapping tiles that cover the photo, for each sweep that would show much more than the glance."""
    views = []
    for sweep in effort.sweeps:
        if sqrt(frame.area) / effort.glance < effort.least_zoom * sweep:
            continue
        side = effort.tile * sweep
        rows = _spans(frame.height, side, rules.overlap)
        columns = _spans(frame.width, side, rules.overlap)
        for y0, y1 in rows:
            for x0, x1 in columns:
                box = Box(x0, y0, x1, y1)
                views.append(View(box, round(sqrt(box.area) / sweep), keeps_features=False))
    return views


def _spans(length: int, side: float, overlap: float) -> list[tuple[int, int]]:
    """Equal stretches of about `side` pixels, and seldom more, that cover a length."""
    count = max(ceil((length / side - overlap) / (1 - overlap) - 0.15), 1)
    span = ceil(length / (count - (count - 1) * overlap))
    return [(start, start + span) for start in np.linspace(0, length - span, count).round().astype(int).tolist()]


def candidates(logits: np.ndarray, faint: float, reach: float) -> list[Box]:
    """The places on a map that are worth a close look, likeliest first, in the map's pixels."""
    peaks_and_boxes = [(region.peak(logits), region.box) for region in find_regions(logits > 0, reach)]
    for region in find_regions(logits > faint, reach):
        if (peak := region.peak(logits)) <= 0:
            top = Box.around(region.inside & (logits[region.box.window] > peak - PEAK_DROP))
            peaks_and_boxes.append((peak, top.moved(region.box.x0, region.box.y0)))
    return [box for _, box in sorted(peaks_and_boxes, reverse=True)]


def surroundings(candidate: Box, frame: Box, widest: float, rules: SearchRules) -> Box:
    """The box of a close look. `widest` is the side of the look that found the candidate, in the photo's pixels."""
    least = rules.min_side * widest
    margins = (max(rules.margin * length, (least - length) / 2) for length in (candidate.width, candidate.height))
    return candidate.grown(*margins).within(frame)


def close_views(
    logits: np.ndarray,
    frame: Box,
    wide: list[View],
    places: list[Box],
    effort: EffortRules,
    rules: SearchRules,
    reach: float,
) -> list[View]:
    """A view of each candidate on the map of the wide views, and of each further place in the photo."""
    # The map has more pixels than the network saw, and labelling them all would cost a tenth of a fast search.
    finest = min(sqrt(view.box.rescaled(frame, frame_of(logits)).area) / view.size for view in wide)
    step = max(min(int(finest), min(logits.shape) // LEAST_CELLS), 1)
    coarse = np.ascontiguousarray(logits[step // 2 :: step, step // 2 :: step])
    found = [box.rescaled(frame_of(coarse), frame) for box in candidates(coarse, effort.faint, reach)]
    widest = sqrt(min(view.box.area for view in wide))
    tile_count = sum(view.box != frame for view in wide)
    boxes: list[Box] = []
    for candidate in [*found[: effort.candidates + ceil(effort.per_tile * tile_count)], *places]:
        box = surroundings(candidate, frame, widest, rules)
        if not any(_shows_as_well(other, candidate, box) for other in boxes):
            boxes.append(box)
    sizes = (effort.check if tile_count and box.area < widest**2 else effort.close for box in boxes)
    return [View(box, size, mirrored=True) for box, size in zip(boxes, sizes, strict=True)]


def _shows_as_well(other: Box, candidate: Box, own: Box) -> bool:
    """Whether another close look holds the candidate, and at more than half the magnification of its own."""
    return candidate.within(other) == candidate and other.area < 4 * own.area

"""The per-pixel work of the metrics, compiled by Numba. Maps are H×W uint8 and masks H×W bool."""

import numpy as np
from numba import njit

# Beyond this distance from the object, weighted F's penalty is within 1e-7 of its limit of 2.
REACH = 120
PENALTY = 2 - 0.5 ** (np.sqrt(np.arange(REACH * REACH + 1)) / 5)  # by squared distance
GAUSSIAN = np.exp(-(np.arange(-3, 4) ** 2) / 50) / np.exp(-(np.arange(-3, 4) ** 2) / 50).sum()
# Steps to the nearest object pixel of any pixel that the blur reads. Ties fall as in SciPy's transform.
NEAREST = np.array(sorted((x * x + y * y, x, y) for x in range(-4, 5) for y in range(-4, 5)))[:, 1:].copy()

compiled = njit(cache=True, nogil=True)


@compiled
def centroid(mask: np.ndarray) -> tuple[float, float]:
    """Row and column; the middle of an empty mask."""
    count = rows = columns = 0
    for y in range(mask.shape[0]):
        line, in_line = mask[y], 0
        for x in range(len(line)):
            in_line += line[x]
            columns += x * line[x]
        count += in_line
        rows += y * in_line
    return (rows / count, columns / count) if count else (mask.shape[0] / 2, mask.shape[1] / 2)


@compiled
def histograms(levels: np.ndarray, mask: np.ndarray, row: int, column: int) -> np.ndarray:
    """Pixel counts by quadrant (split before `row` and `column`), class and level: 4×2×256."""
    # Neighbours mostly share a level; four tallies in turn spare each from waiting for the last.
    counts = np.zeros((4, 4, 512), np.int64)
    for y in range(mask.shape[0]):
        for side in range(2):
            start, stop = (column, mask.shape[1]) if side else (0, column)
            tally, line, inside = counts[2 * (y >= row) + side], levels[y, start:stop], mask[y, start:stop]
            for x in range(len(line)):
                tally[x & 3, np.uint32(line[x]) + np.uint32(256) * np.uint32(inside[x])] += 1
    return counts.sum(axis=1).reshape(4, 2, 256)


@compiled
def missed_weight(levels: np.ndarray, mask: np.ndarray, values: np.ndarray) -> float:
    """Weighted F's error on the object: each pixel's own, or that of its neighbourhood if less.

    The arrays are cut to the object's box and 3 pixels around it. `values` maps levels to 0..1.
    """
    height, width = mask.shape
    near = np.zeros((height, width), np.bool_)
    for y in range(height):
        for other in range(max(y - 3, 0), min(y + 4, height)):
            target, source = near[y], mask[other]
            for x in range(width):
                target[x] |= source[x]
    across = np.zeros((height + 6, width))
    errors = np.zeros(width + 6)
    for y in range(height):
        for x in range(width):
            errors[x + 3] = 1 - values[levels[y, x]] if mask[y, x] else 0
        for x in range(width):
            if not mask[y, x] and (near[y, x] or _any_near(near[y], x)):
                for step in range(len(NEAREST)):
                    u, v = x + NEAREST[step, 0], y + NEAREST[step, 1]
                    if 0 <= u < width and 0 <= v < height and mask[v, u]:
                        errors[x + 3] = 1 - values[levels[v, u]]
                        break
        _add_blurred(across[y + 3], errors)
    total = 0.0
    for y in range(height):
        for x in range(width):
            own = 1 - values[levels[y, x]]
            if mask[y, x] and own > 0:
                around = 0.0
                for k in range(7):
                    around += GAUSSIAN[k] * across[y + k, x]
                total += min(own, around)
    return total


@compiled
def _any_near(line: np.ndarray, x: int) -> bool:
    found = False
    for other in range(max(x - 3, 0), min(x + 4, len(line))):
        found |= line[other]
    return found


@compiled
def _add_blurred(target: np.ndarray, padded: np.ndarray) -> None:
    for k in range(7):
        shifted = padded[k:]
        for x in range(len(target)):
            target[x] += GAUSSIAN[k] * shifted[x]


@compiled
def false_alarm_relief(levels: np.ndarray, mask: np.ndarray, values: np.ndarray) -> float:
    """How much less than 2 each the background's errors weigh, for being near the object.

    The arrays are cut to the object's box and `REACH` pixels around it.
    """
    height, width = mask.shape
    vertical = np.full((height + 2, width), REACH, np.uint8)  # distance to the object within each column
    for y in range(height):
        line, before, inside = vertical[y + 1], vertical[y], mask[y]
        for x in range(width):
            line[x] = 0 if inside[x] else min(before[x] + 1, REACH)
    for y in range(height, 0, -1):
        line, after = vertical[y], vertical[y + 1]
        for x in range(width):
            line[x] = min(line[x], after[x] + 1)

    squares, nearest = np.full(width + 2 * REACH, REACH * REACH, np.int16), np.empty(width, np.int16)
    total = 0.0
    for y in range(height):
        start, stop = 0, width  # the stretch of this row that holds any error
        while start < stop and (mask[y, start] or values[levels[y, start]] == 0):
            start += 1
        while start < stop and (mask[y, stop - 1] or values[levels[y, stop - 1]] == 0):
            stop -= 1
        if start == stop:
            continue
        for x in range(width):
            squares[x + REACH] = np.int16(vertical[y + 1, x]) ** 2
        best = nearest[start:stop]
        best[:] = REACH * REACH
        for shift in range(2 * REACH + 1):
            shifted, cost = squares[start + shift :], np.int16((shift - REACH) ** 2)
            for x in range(len(best)):
                best[x] = min(best[x], np.int16(shifted[x] + cost))
        for x in range(start, stop):
            if not mask[y, x]:
                total += values[levels[y, x]] * (2 - PENALTY[nearest[x]])
    return total

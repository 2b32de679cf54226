"""From deep pixels (16-bit, float, thermal) to the 8 bits that a scientific viewer would show."""

from dataclasses import dataclass
from math import isqrt

import numpy as np

WHITES = tuple(2**bits - 1 for bits in (1, 8, 10, 12, 14, 16))  # the full scales of floats and of sensors
# What mosaics put where they have no data, and sensors where a pixel is dead or stuck, often without saying so.
FILL_VALUES: tuple[int, ...] = (0, -99, -999, -9999, -10000, -99999, -32767, -32768, -(2**31), 1 - 2**31)
FILL_VALUES += (9999, 32767, 2**31 - 1, 2**32 - 1, *WHITES[1:])
HUGE = 1e30  # beyond it a float is infinite, or a fill value
SAMPLED_PIXELS = 1_000_000
PIXELS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Range:
    """The values of one band."""

    low: float  # to be shown as black, if the band is stretched
    high: float  # to be shown as white
    peak: float  # the highest value that is data


def tone_map(values: np.ndarray, no_data: float | None = None, true_colour: bool = True) -> np.ndarray:
    """Height×width×bands of any real type, as uint8 of that shape. NaN and `no_data` become black.

    A picture that uses enough of its sensor's range keeps its tones. Any other is stretched over its own range: the
    bands together if they are `true_colour`, and else each by itself.
    """
    if values.dtype == np.uint8:
        return values
    height, width, bands = values.shape
    step = max(1, isqrt(height * width // SAMPLED_PIXELS))
    sample = values[::step, ::step]
    black, white = _black_and_white(sample, no_data, true_colour)
    shown = np.empty(values.shape, np.uint8)
    rows = max(1, PIXELS_AT_ONCE // width)
    for top in range(0, height, rows):
        part = values[top : top + rows]
        levels = (np.clip(part.astype(np.float64), black, white) - black) * (255 / (white - black))
        levels[_is_missing(part, no_data)] = 0
        shown[top : top + rows] = np.rint(levels)
    return shown


def _is_missing(values: np.ndarray, no_data: float | None) -> np.ndarray:
    missing = ~(np.abs(values) < np.float64(HUGE))  # NaN too
    return missing if no_data is None else missing | (values == no_data)


def _black_and_white(sample: np.ndarray, no_data: float | None, true_colour: bool) -> tuple[np.ndarray, np.ndarray]:
    """For each band, the values to show as black and as white."""
    bands = sample.shape[2]
    valid = ~_is_missing(sample, no_data)
    if sample.dtype == np.uint16 and not (sample[valid] % 257).any():  # an 8-bit picture that was saved in 16
        return np.zeros(bands), np.full(bands, 65535.0)
    ranges = [_range(sample[..., band][valid[..., band]].astype(np.float64)) for band in range(bands)]
    low, high = np.array([r.low for r in ranges]), np.array([r.high for r in ranges])
    if true_colour:
        contrast = (high - low).max()
        low, high = np.full(bands, low.min()), np.full(bands, high.max())
    else:
        contrast = (high - low).min()
    overshoot = 0.05 if sample.dtype.kind == "f" else 0  # as resampling and sharpening leave it
    peak = max(r.peak for r in ranges)
    full_scale = next((white for white in WHITES if peak <= white * (1 + overshoot)), None)
    if full_scale and low.min() >= -overshoot * full_scale:
        # One band is more often a measurement than a photo, and has no colour to help a weak contrast.
        enough = full_scale / (2 if bands == 1 else 8)
        if contrast >= enough or (low == high).all():
            return np.zeros(bands), np.full(bands, float(full_scale))
    return low, np.where(high > low, high, low + np.abs(low) + 1)


def _range(values: np.ndarray) -> Range:
    """From lowest to highest, without fill values, and cut so that outliers leave the rest half of the tones."""
    if not values.size:
        return Range(0, 0, 0)
    is_fill = np.isin(values, FILL_VALUES)
    bulk_low, bulk_high = np.percentile(values if is_fill.all() else values[~is_fill], (0.5, 99.5))
    spread = bulk_high - bulk_low
    if not spread:  # a flat picture, with perhaps one small thing in it
        return Range(values.min(), values.max(), values.max())
    data = values[~is_fill | ((values >= bulk_low - spread) & (values <= bulk_high + spread))]
    return Range(max(data.min(), bulk_low - spread / 2), min(data.max(), bulk_high + spread / 2), data.max())


def to_8_bits(values: np.ndarray) -> np.ndarray:
    """Values that are not negative, as uint8: scaled by the least sensor depth that holds them, and never stretched."""
    if values.dtype == np.uint8:
        return values
    peak = float(values.max())
    white = next((white for white in WHITES if peak <= white), peak)
    return np.rint(values.astype(np.float32) * (255 / white)).astype(np.uint8)

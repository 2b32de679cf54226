"""Sketches: small copies of photos, by which their scenes are compared whatever the light."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import cv2
import numpy as np

WIDTH, HEIGHT = 192, 144  # of every sketch, whatever the photo's shape
BANNER = 1 / 9  # of the height, at the top and at the bottom: all cameras of a make print the same there
BLACK = 8  # grey levels that are added before a logarithm, so that the noise of shadows stays small
SAME_SCENE = 0.35  # the likeness of frames of one burst is above this, and that of unrelated photos is near 0
COPY_LEVELS = 6  # two encodings of one photo differ nowhere by more grey levels
MOST_SHIFT = 0.18  # of each side: how far a bump may move the view


class Alignment(NamedTuple):
    """How one sketch lies best on another."""

    right: float  # pixels by which it has to be moved
    down: float
    likeness: float  # the correlation of their fine textures there, from -1 to 1
    prominence: float  # how many standard deviations that is above other shifts; unrelated scenes stay below 6


@dataclass(frozen=True, eq=False)
class Sketch:
    """A photo or frame, reduced to `WIDTH`×`HEIGHT`."""

    rgb: np.ndarray  # HEIGHT×WIDTH×3 uint8

    @classmethod
    def of(cls, rgb: np.ndarray) -> Self:
        """The sketch of h×w×3 uint8 pixels."""
        while rgb.shape[0] >= 2 * HEIGHT and rgb.shape[1] >= 2 * WIDTH:  # halving is many times faster than any ratio
            height, width = rgb.shape[0] // 2, rgb.shape[1] // 2
            rgb = cv2.resize(rgb[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
        return cls(cv2.resize(rgb, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA))

    @cached_property
    def grey(self) -> np.ndarray:
        """HEIGHT×WIDTH uint8."""
        return cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY)

    @cached_property
    def is_infrared(self) -> bool:
        """Whether it has a single hue, as at night. Some cameras tint that pink or green."""
        colours = _without_banners(self.rgb)[::4, ::4].reshape(-1, 3)
        _, axes = np.linalg.eigh(np.cov(colours.T))
        _, hue, brightness = (colours @ axes).T
        spread_of_hue = np.median(np.abs(hue - np.median(hue)))  # a median, as a logo or a date may be in colour
        return bool(spread_of_hue <= 0.012 * brightness.std())

    def likeness(self, other: "Sketch") -> float:
        """The correlation of the two textures as they lie, from -1 to 1."""
        return float(np.dot(self._coarse_texture, other._coarse_texture))

    def is_copy_of(self, other: "Sketch") -> bool:
        """Whether nothing but an encoder's noise tells the two apart."""
        return bool(cv2.blur(cv2.absdiff(self.grey, other.grey), (3, 3)).max() <= COPY_LEVELS)

    def aligned_to(self, other: "Sketch") -> Alignment:
        """The shift that lays this sketch on the other."""
        product = cv2.mulSpectrums(other._spectrum, self._spectrum, 0, conjB=True)
        by_shift = cv2.idft(product, flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)
        reach_down, reach_right = round(MOST_SHIFT * HEIGHT), round(MOST_SHIFT * WIDTH)
        near = np.roll(by_shift, (reach_down, reach_right), (0, 1))[: 2 * reach_down + 1, : 2 * reach_right + 1]
        _, peak, _, (column, row) = cv2.minMaxLoc(near[1:-1, 1:-1])
        right = column + 1 - reach_right + _vertex(near[row + 1, column : column + 3])
        down = row + 1 - reach_down + _vertex(near[row : row + 3, column + 1])
        return Alignment(right, down, peak, peak / (float(by_shift.std()) + 1e-9))

    def turned(self, degrees: float) -> "Sketch":
        """The sketch, rotated about its centre."""
        matrix = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), degrees, 1)
        return Sketch(cv2.warpAffine(self.rgb, matrix, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT))

    @cached_property
    def _coarse_texture(self) -> np.ndarray:
        half = cv2.resize(self.grey, (WIDTH // 2, HEIGHT // 2), interpolation=cv2.INTER_AREA)
        return _texture(half, grain=1.0, noise=0.005).ravel()

    @cached_property
    def _spectrum(self) -> np.ndarray:
        return cv2.dft(_texture(self.grey, grain=1.5, noise=0.01))


def _without_banners(pixels: np.ndarray) -> np.ndarray:
    rows = round(len(pixels) * BANNER)
    return pixels[rows:-rows]


def _texture(grey: np.ndarray, grain: float, noise: float) -> np.ndarray:
    """The detail of a picture with the same contrast everywhere, as float32 of length 1."""
    levels = cv2.log(_without_banners(grey).astype(np.float32) + BLACK)
    detail = levels - cv2.GaussianBlur(levels, (0, 0), grain)
    detail /= np.sqrt(np.abs(cv2.blur(detail * detail, (13, 13)))) + noise
    # Borders and horizons make unrelated photos alike.
    detail -= detail.mean(axis=1, keepdims=True)
    detail -= detail.mean(axis=0, keepdims=True)
    return detail / np.float32(max(cv2.norm(detail), 1))


def _vertex(values: np.ndarray) -> float:
    """Where the parabola through three values peaks, measured from the middle one."""
    before, middle, after = map(float, values)
    curvature = before - 2 * middle + after
    return min(max((before - after) / (2 * curvature), -0.5), 0.5) if curvature < 0 else 0.0

"""Simulated wind, sun, rain and banners, on pictures of any size.

Each function takes the h×w×3 float32 frames of one burst, in levels from 0 to 255, and returns them changed.
"""

import cv2
import numpy as np


def field(random, shape, cells):
    """Smooth noise of standard deviation about 1, with so many bumps across."""
    coarse = random.standard_normal((max(cells * 3 // 4, 2), cells), np.float32)
    return cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC)


def wind(random, frames):
    """Patches of the scene sway, each frame in its own way."""
    height, width = shape = frames[0].shape[:2]
    reach = np.clip(field(random, shape, random.integers(3, 14)) + random.uniform(-1.3, 0.7), 0, 1)
    reach *= width / 192 * np.exp(random.uniform(-1.2, 0.9))
    columns, rows = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    cells = random.integers(10, 50)

    def swayed(frame):
        right, down = (reach * field(random, shape, cells) for _ in range(2))
        return cv2.remap(frame, columns + right, rows + down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

    return [swayed(frame) for frame in frames]


def sun(random, frames):
    """Flecks of warm light move and flicker, or a cloud passes."""
    shape, cells = frames[0].shape, random.integers(4, 50)
    lasting = field(random, shape, cells) + field(random, shape, 4) / 2 + random.uniform(-1.5, 0.3)
    unrest, sharpness, gain = np.exp(random.uniform((-3, -1, -1.8), (-0.3, 1.5, 0.4))).tolist()
    is_grey = np.abs(frames[0][..., 0] - frames[0][..., 2]).mean() < 2
    gain *= 0.4 if is_grey else 1  # infrared is for dusk and night
    tint = np.array([1, 1, 1] if is_grey else [1.1, 1, random.uniform(0.7, 1)], np.float32)

    def lit(frame):
        flecks = np.clip((lasting + unrest * field(random, shape, cells)) * sharpness, 0, 1)
        return frame * (1 + flecks[..., None] * (tint * gain * random.uniform(0.7, 1.2))) / (1 + gain / 4)

    return [lit(frame) for frame in frames]


def rain(random, frames):
    """Streaks and drops, snow or insects, lit by the flash and elsewhere in each frame."""
    height, width = frames[0].shape[:2]
    scale, count = width / 192, int(np.exp(random.uniform(0, 4.5)))
    step = np.array([random.uniform(-0.4, 0.4), 1]) * random.uniform(0, 18) * scale

    def wet(frame):
        drops = np.zeros((height, width), np.float32)
        for _ in range(random.poisson(count)):
            start = random.uniform(0, 1, 2) * (width, height)
            ends = (tuple(map(int, point)) for point in (start, start + step * random.uniform(0.4, 1)))
            cv2.line(drops, *ends, random.uniform(0.1, 0.7), max(round(scale * random.uniform(0.5, 1.8)), 1))
        if random.random() < 0.25:  # out of focus
            centre = tuple(map(int, random.uniform(0, 1, 2) * (width, height)))
            cv2.circle(drops, centre, round(scale * random.uniform(2, 12)), random.uniform(0.05, 0.25), -1)
        return frame + (255 - frame) * cv2.GaussianBlur(drops, (0, 0), 0.6 * scale)[..., None]

    return [wet(frame) for frame in frames]


def exposure(random, frames):
    """The camera meters each frame anew, and its sensor is noisy."""
    spread, noise = random.uniform(0, 0.15), random.uniform(0, 2)
    shape = frames[0].shape

    def exposed(frame):
        gain, gamma = np.exp(random.normal(0, spread, 2) * (1, 0.5)).tolist()
        grain = noise * random.standard_normal((*shape[:2], 1), np.float32)
        return cv2.pow(np.maximum(frame, 0) / 255, gamma) * (255 * gain) + grain

    return [exposed(frame) for frame in frames]


def shake(random, frames):
    """The tree that holds the camera sways."""
    height, width = frames[0].shape[:2]
    size = random.uniform(0.1, 0.8)

    def shaken(frame):
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), random.normal(0, size / 4), 1)
        matrix[:, 2] += random.normal(0, size * width / 192, 2)
        return cv2.warpAffine(frame, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)

    return [shaken(frame) for frame in frames]


def banner(random, frames):
    """A clock runs at the top or bottom, on a bar or on the picture."""
    height, width = frames[0].shape[:2]
    rows, left = round(height * random.uniform(0.03, 0.08)), random.integers(0, 500)
    place = np.s_[-rows:] if random.random() < 0.7 else np.s_[:rows]
    ink, has_bar, digits = random.choice([0.0, 255.0]), random.random() < 0.7, random.integers(1, 9)

    def stamped(frame):
        text = np.zeros((36, 768), np.uint8)
        clock = f"{random.integers(10**digits):08d}"
        cv2.putText(text, clock, (int(left), 30), cv2.FONT_HERSHEY_SIMPLEX, 1.1, 255, 3)
        share = cv2.resize(text, (width, rows), interpolation=cv2.INTER_AREA)[..., None] / np.float32(255)
        frame = frame.copy()
        frame[place] = (255 - ink if has_bar else frame[place]) * (1 - share) + ink * share
        return frame

    return [stamped(frame) for frame in frames]


def litter(random, frames):
    """A few leaves have fallen, and lie still."""
    height, width = frames[0].shape[:2]
    leaves = np.zeros((height, width), np.float32)
    for _ in range(random.integers(1, 12)):
        centre = tuple(map(int, random.uniform((0, 0.3), 1) * (width, height)))
        axes = tuple(map(int, np.exp(random.uniform(0, 2)) * width / 192 * np.array([1.5, 0.7]) + 0.5))
        cv2.ellipse(leaves, centre, axes, random.uniform(-50, 50), 0, 360, 1, -1)
    share = cv2.GaussianBlur(leaves, (0, 0), 0.6 * width / 192)[..., None]
    colours = cv2.blur(frames[0], (width // 10,) * 2) * np.exp(field(random, leaves.shape, 20) / 2)[..., None]
    return [frame * (1 - share) + colours * share for frame in frames]


CHANCES = {wind: 0.6, sun: 0.5, rain: 0.2, shake: 0.15, exposure: 0.6}


def weather(random, frames):
    """Some of the above, by chance."""
    for effect, chance in CHANCES.items():
        if random.random() < chance:
            frames = effect(random, frames)
    return frames


def another_hour(random, frame):
    """One frame as it may look hours or days later."""
    frames = [frame]
    for effect in (litter, wind, sun, shake, exposure):
        if random.random() < 0.75:
            frames = effect(random, frames)
    return frames[0]


def as_bytes(frame):
    """Back to uint8."""
    return np.clip(frame + 0.5, 0, 255).astype(np.uint8)

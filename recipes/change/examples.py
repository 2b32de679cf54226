"""Training examples: a labelled frame in other company and other weather than it really had."""

import cv2
import numpy as np
import weather

from crypsis.inference.cameras.change import Company, Compared
from crypsis.inference.cameras.sketches import HEIGHT, WIDTH, Sketch

BURST_LENGTHS, LENGTH_CHANCES = [None, 1, 2, 3, 5], [0.3, 0.08, 0.07, 0.45, 0.1]  # None keeps the real one


def varied(random, frame, donors=()):
    """A frame's company and boxes, as another camera's settings and another day might have made them.

    With `donors`, which are frames, it may get a made-up animal or stone that wears the texture of one.
    """
    near, far = _near(random, frame), _far(random, frame)
    if not (near or far):
        near = [other.sketch for other in frame.company.others]
    burst, boxes = [sketch.rgb.astype(np.float32) for sketch in (frame.company.sketch, *near)], frame.boxes
    if far and random.random() < 0.5:
        burst = weather.litter(random, burst)
    if donors and random.random() < 0.25:
        burst, box = _with_body(random, burst, donors[random.integers(len(donors))], moves=True)
        boxes = [*boxes, *box]
    if donors and not boxes and random.random() < 0.3:  # a stone: shape alone is for the model to judge
        pictures, _ = _with_body(random, burst + far, donors[random.integers(len(donors))], moves=False)
        pictures = weather.exposure(random, pictures)
        burst, far = pictures[: len(burst)], pictures[len(burst) :]
    if random.random() < (0.5 if boxes else 0.65):
        burst = weather.weather(random, burst)
    pictures = burst + far
    if random.random() < 0.3:
        pictures = weather.banner(random, pictures)
    own, *others = (Sketch(weather.as_bytes(picture)) for picture in pictures)
    return Company(own, [Compared(sketch, place < len(near)) for place, sketch in enumerate(others)]), boxes


def _near(random, frame):
    length = BURST_LENGTHS[random.choice(len(BURST_LENGTHS), p=LENGTH_CHANCES)]
    if length is None:
        return [other.sketch for other in frame.company.others if other.is_near]
    start = max(min(frame.burst.index(frame) - random.integers(length), len(frame.burst) - length), 0)
    return [other.company.sketch for other in frame.burst[start : start + length] if other is not frame]


def _far(random, frame):
    real = [other.sketch.rgb.astype(np.float32) for other in frame.company.others if not other.is_near]
    if real and random.random() < 0.8:
        return [real[place] for place in random.permutation(len(real))[: random.integers(1, 6)]]
    apart = [other for other in frame.burst if not any(_overlap(a, b) for a in frame.boxes for b in other.boxes)]
    if not apart or random.random() < 0.45:
        return []
    chosen = (apart[random.integers(len(apart))] for _ in range(random.integers(1, 5)))
    return [weather.another_hour(random, other.company.sketch.rgb.astype(np.float32)) for other in chosen]


def _overlap(first, second):
    return all(max(first[axis], second[axis]) < min(first[axis + 2], second[axis + 2]) for axis in (0, 1))


def _with_body(random, burst, donor, moves):
    """A body with a head, about as bright as the ground, walks through the burst or lies in it."""
    size = np.exp(random.uniform(np.log(2), np.log(22)))
    start = random.uniform((0, 0.15), (1, 1)) * (WIDTH, HEIGHT)
    step = random.normal(0, 1, 2) * (1, 0.3) * size * np.exp(random.uniform(-1.5, 0.7)) * moves
    tilt, head = random.uniform(-40, 40), random.uniform(-1, 1, 2) * size
    coat = cv2.GaussianBlur(donor.company.sketch.grey.astype(np.float32) + 8, (0, 0), random.uniform(0.5, 3))
    coat = np.sqrt(coat / cv2.blur(coat, (25, 25))) * np.exp(random.normal(0, 0.25))
    ground = cv2.blur(burst[0], (25, 25))[int(start[1]), int(start[0])]
    ground = ground + (ground.mean() - ground) * random.uniform(0, 1.2)  # few animals are green
    frames, boxes = [], []
    for frame, moment in zip(burst, random.permutation(len(burst)) - len(burst) // 2, strict=True):
        body, move = np.zeros((HEIGHT, WIDTH), np.uint8), step * moment
        centre = np.rint(start + move).astype(int)
        cv2.ellipse(body, centre.tolist(), (round(size), round(size * 0.6)), tilt, 0, 360, 1, -1)
        cv2.circle(body, np.rint(centre + head).astype(int).tolist(), round(size * 0.35), 1, -1)
        share = cv2.GaussianBlur(body.astype(np.float32), (0, 0), 0.6)[..., None]
        worn = np.roll(coat, np.rint(move[::-1]).astype(int), (0, 1))[..., None] * ground
        frames.append(frame * (1 - share) + worn * share)
        boxes.append(cv2.boundingRect(body))
    x, y, width, height = boxes[0]
    return frames, [(x / WIDTH, y / HEIGHT, (x + width) / WIDTH, (y + height) / HEIGHT)] if width else []

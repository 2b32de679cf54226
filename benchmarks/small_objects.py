"""Made-up spots of 20 pixels on a mottled ground of 6 megapixels, learnt from scratch from four photos.

Further arguments are settings, such as `tiles=false`.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from timing import scratch

import crypsis
from crypsis.cli.options import parse_overrides
from crypsis.data.photos import write_image

WIDTH, HEIGHT, RADIUS, SPOTS = 3000, 2000, 10, 6


def write_set(root: Path, seeds: range) -> Path:
    """Photos of noise at several scales, each with a few darker spots, and their masks."""
    for seed in seeds:
        random = np.random.default_rng(seed)
        layers = (random.normal(0, 10, (HEIGHT // step, WIDTH // step)).astype(np.float32) for step in (2, 8, 40, 200))
        ground = 130 + sum(cv2.resize(layer, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC) for layer in layers)
        mask = np.zeros((HEIGHT, WIDTH), np.uint8)
        for centre in random.integers(50, (WIDTH - 50, HEIGHT - 50), (SPOTS, 2)).tolist():
            cv2.circle(mask, centre, RADIUS, 255, -1)
        write_image(root / f"images/{seed}.jpg", (ground - mask * 0.25).clip(0, 255).astype(np.uint8))
        write_image(root / f"masks/{seed}.png", mask)
    return root


with scratch() as work:
    settings = {"tuned.epochs": 4, "tuned.sizes": [224]} | parse_overrides(sys.argv[1:])
    model = crypsis.train(write_set(work / "train", range(4)), work / "run", scratch=True, settings=settings)
    test = write_set(work / "test", range(4, 6))
    crypsis.predict(test / "images", work / "out", model=model)
    print(crypsis.evaluate(work / "out", test, stretch=False)["objects"])

"""Scores on the validation photos, and a sheet of the 30 worst: python benchmarks/validation.py MODEL [SHEET.jpg]"""

import sys
from pathlib import Path

import cv2
import numpy as np
from timing import data

import crypsis
from crypsis.common.parallel import threaded_map
from crypsis.data.charts import save_sheet
from crypsis.data.datasets import Example, read_dataset
from crypsis.data.photos import read_photo
from crypsis.evaluation.metrics import score_map
from crypsis.inference.drawing import overlay
from crypsis.training.splitting import held_out

SMALL = 0.07  # of the photo
detector = crypsis.load(sys.argv[1], many=True)


def judge(example: Example) -> tuple[list[float], np.ndarray]:
    """S, weighted F and the object's share; and the photo with the prediction tinted and the truth in green."""
    rgb, truth = read_photo(example.photo).rgb, example.read_mask().objects
    found = detector.predict(rgb)
    scores = score_map(cv2.convertScaleAbs(found.prob, alpha=255), truth).single
    outlines, _ = cv2.findContours(truth.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    picture = cv2.drawContours(overlay(rgb, found.mask), outlines, -1, (0, 255, 0), 2)
    return [scores["s_measure"], scores["weighted_f"], truth.mean()], picture


examples = held_out(read_dataset(data() / "cod/train", "masks").examples, 0.1)
rows, pictures = zip(*threaded_map(judge, examples, detector.runtime.concurrency), strict=True)
scores = np.array(rows)
for name, chosen in (("all", scores), ("small objects", scores[scores[:, 2] < SMALL])):
    print(f"{name}, {len(chosen)} photos: S {chosen[:, 0].mean():.4f}, weighted F {chosen[:, 1].mean():.4f}")
for sheet in sys.argv[2:]:
    save_sheet(Path(sheet), [pictures[place] for place in scores[:, 1].argsort()[:30]], columns=6)

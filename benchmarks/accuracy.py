"""A model's scores on test sets: python benchmarks/accuracy.py MODEL [SET...] [-- FLAGS FOR crypsis predict]"""

import json
import sys
from itertools import takewhile

from timing import data, scratch, whole_process

import crypsis

model, *sets = takewhile("--".__ne__, sys.argv[1:])
flags = sys.argv[len(sets) + 3 :]
for name in sets or ["cod/test-camo", "cod/test-chameleon"]:
    with scratch() as out:
        elapsed, _ = whole_process(
            "predict", data() / name / "images", "-m", model, "-o", out, "--save", "masks,probs", *flags
        )
        lines = [json.loads(line) for line in (out / "results.jsonl").read_text().splitlines()]
        print(
            f"{name}: objects in {sum(bool(line['objects']) for line in lines)} of {len(lines)} photos, {elapsed:.0f} s"
        )
        for kind in ("probs", "masks"):
            scores = crypsis.evaluate(out / kind, data() / name / "masks")
            shown = ("s_measure", "weighted_f", "e_mean", "mae", "iou", "dice")
            print(f"  {kind}: " + ", ".join(f"{key} {scores[key]:.4f}" for key in shown))

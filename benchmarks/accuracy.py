"""A model's scores on test sets: python benchmarks/accuracy.py MODEL [SET...] [-- FLAGS FOR crypsis predict]"""

import json
import sys
from itertools import takewhile

from timing import data, scratch, whole_process

import crypsis

model, *sets = takewhile("--".__ne__, sys.argv[1:])
flags = sys.argv[len(sets) + 3 :]
with scratch() as out:
    whole_process("predict", "--example", "-m", model, "-o", out, *flags)  # compiles it
for name in sets or ["cod/test-camo", "cod/test-chameleon"]:
    with scratch() as out:
        elapsed, _ = whole_process(
            "predict", data() / name / "images", "-m", model, "-o", out, "--save", "masks,probs", *flags
        )
        lines = [json.loads(line) for line in (out / "results.jsonl").read_text().splitlines()]
        found = sum(bool(line["objects"]) for line in lines)
        print(f"{name}: objects in {found} of {len(lines)} photos, {elapsed / len(lines) * 1000:.1f} ms each")
        for kind in ("probs", "masks"):
            scores = crypsis.evaluate(out / kind, data() / name / "masks")
            shown = ("s_measure", "weighted_f", "e_mean", "mae", "iou", "dice")
            print(f"  {kind}: " + ", ".join(f"{key} {scores[key]:.4f}" for key in shown))

"""Training with the default settings: python benchmarks/training.py [polyps] [eight] [-- FLAGS FOR crypsis train]"""

import shutil
import sys
from itertools import takewhile

from timing import baseline, data, scratch, whole_process

import crypsis

jobs = list(takewhile("--".__ne__, sys.argv[1:]))
flags, unit = sys.argv[len(jobs) + 2 :], baseline()

with scratch() as work:
    if not jobs or "polyps" in jobs:
        taken, _ = whole_process(
            "train", data() / "polyp/train", "--labels", "scribbles", "-o", work / "polyps", *flags
        )
        whole_process("predict", data() / "polyp/test/images", "-m", work / "polyps", "-o", work / "out")
        dice = crypsis.evaluate(work / "out/masks", data() / "polyp/test/masks")["dice"]
        print(f"100 polyps from simulated scribbles: {taken:.0f} s, {taken / unit:.0f} baselines, Dice {dice:.3f}")
    if not jobs or "eight" in jobs:
        for kind in ("images", "masks"):
            (work / "eight" / kind).mkdir(parents=True)
            for path in sorted(data().glob(f"cod/train/{kind}/COD10K*"))[:8]:
                shutil.copy(path, work / "eight" / kind)
        epochs = ["--set", "frozen.epochs=1", "--set", "tuned.epochs=1"]
        taken, _ = whole_process("train", work / "eight", "-o", work / "run", *epochs, *flags)
        print(f"eight photos, two epochs: {taken:.1f} s, {taken / unit:.1f} baselines")

"""Each way to run a model here, scored on CAMO against fp32: python benchmarks/runtimes.py MODEL [WORDS...]

With words such as "openvino in int8", only the ways whose names hold one are run. The first is the standard.
"""

import sys

from timing import data, scratch, whole_process

import crypsis
from crypsis.models.card import read_card
from crypsis.models.registry import locate
from crypsis.runtimes.choosing import candidates
from crypsis.runtimes.model import Model
from crypsis.runtimes.runtime import Wish

name, *words = sys.argv[1:]
path, test_set, standard = locate(name), data() / "cod/test-camo", None
ways = candidates(Model(path, read_card(path)), Wish())
for way in [way for word in words or [""] for way in ways if word in str(way)]:
    flags = ["-m", name, "--backend", way.runtime, "--precision", way.precision, "--save", "masks,probs"]
    with scratch() as out:
        whole_process("predict", "--example", "-o", out / "warm", *flags)
        elapsed, _ = whole_process("predict", test_set / "images", "-o", out / "camo", *flags)
        maps, masks = (crypsis.evaluate(out / "camo" / kind, test_set / "masks") for kind in ("probs", "masks"))
    standard = standard or maps
    gaps = ", ".join(f"{key} {maps[key]:.4f} ({maps[key] - standard[key]:+.4f})" for key in ("s_measure", "weighted_f"))
    others = ", ".join(f"{key} {maps[key]:.4f}" for key in ("e_mean", "mae", "iou"))
    binary = f"binary masks {masks['s_measure']:.4f} / {masks['weighted_f']:.4f}"
    print(f"{way}: {gaps}, {others}, {binary}, {elapsed / maps['count'] * 1000:.0f} ms a photo")

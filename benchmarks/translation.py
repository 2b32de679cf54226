"""The HitNet paper's comparison: no extra data, raw salient photos, translated ones. Three seeds each.

python benchmarks/translation.py TRANSLATED RUNS RECIPE
"""

import sys
from pathlib import Path

import numpy as np
from timing import data

import crypsis
from crypsis.common.parallel import threaded_map
from crypsis.data.datasets import read_dataset
from crypsis.data.photos import write_image
from crypsis.training.splitting import held_out

translated, runs, recipe = map(Path, sys.argv[1:])
examples = read_dataset(data() / "cod/train", "masks").examples
validation = held_out(examples, 0.1)
for part, members in (("validation", validation), ("training", [e for e in examples if e not in validation])):
    for example in members:
        for kind, path in (("images", example.photo), ("masks", example.label)):
            link = runs / part / kind / path.name
            link.parent.mkdir(parents=True, exist_ok=True)
            if not link.exists():
                link.symlink_to(path.absolute())

for arm, extra in {"none": [], "raw": [data() / "salient"], "translated": [translated]}.items():
    scores = []
    for seed in range(3):
        run = runs / f"{arm}-{seed}"
        model = crypsis.train([runs / "training", *extra], run, recipe=recipe, settings={"seed": seed, "validation": 0})
        detector = crypsis.load(model, backend="torch")
        maps = threaded_map(detector.predict, [example.photo for example in validation], 1)
        for example, found in zip(validation, maps, strict=True):
            write_image(run / "maps" / f"{example.name}.png", np.rint(255 * found.prob).astype(np.uint8))
        result = crypsis.evaluate(run / "maps", runs / "validation/masks")
        scores.append([result["s_measure"], result["weighted_f"]])
    (s, f), (s_spread, f_spread) = np.mean(scores, axis=0), np.std(scores, axis=0, ddof=1)
    print(f"{arm}: S {s:.4f} ± {s_spread:.4f}, weighted F {f:.4f} ± {f_spread:.4f}", flush=True)

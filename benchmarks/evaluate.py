"""`crypsis evaluate` on 600 maps, against a plain PySODMetrics loop over S, weighted F, E and MAE."""

import shutil
from itertools import cycle, islice

import cv2
import py_sod_metrics
from timing import data, scratch, seconds, whole_process

with scratch() as work:
    for kind, source in (("maps", "ainet"), ("masks", "masks")):
        (work / kind).mkdir()
        for number, path in enumerate(islice(cycle(sorted(data().glob(f"cod/test-camo/{source}/*"))), 600)):
            shutil.copyfile(path, work / kind / f"{number}.png")

    def plain_loop() -> None:
        metrics = [getattr(py_sod_metrics, name)() for name in ("Smeasure", "WeightedFmeasure", "Emeasure", "MAE")]
        for number in range(600):
            pair = [cv2.imread(str(work / kind / f"{number}.png"), cv2.IMREAD_GRAYSCALE) for kind in ("maps", "masks")]
            for metric in metrics:
                metric.step(*pair)

    ours = seconds(lambda: whole_process("evaluate", work / "maps", work / "masks", "--json"), repeats=1)
    theirs = seconds(plain_loop, repeats=1, warm_up=0)
    print(f"crypsis {ours:.1f} s, PySODMetrics {theirs:.1f} s: {theirs / ours:.1f}×")

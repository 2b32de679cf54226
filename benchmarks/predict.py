"""Speed and memory of prediction: python benchmarks/predict.py [FLAGS FOR crypsis predict]"""

import os
import sys

from timing import baseline, photos, predict, scratch, seconds

with scratch() as work:
    os.environ["CRYPSIS_CACHE"] = str(work / "cache")
    flags, folder = sys.argv[1:], photos(work / "photos", 200)
    first, memory = predict(folder / "0.jpg", *flags)
    print(f"first run: {first:.1f} s, {memory:.2f} GB")
    before = baseline()
    one = seconds(lambda: predict(folder / "0.jpg", *flags, save="masks,overlays"), repeats=5, warm_up=0)
    print(f"one photo: {one:.2f} s, {one / before:.2f} baselines")
    elapsed, memory = predict(folder, *flags)
    unit = (before + baseline()) / 2  # on both sides, as a shared machine's speed drifts
    print(f"200 photos: {elapsed * 5:.0f} ms each, throughput {unit * 200 / elapsed:.1f}×, {memory:.2f} GB")
    _, memory = predict(photos(work / "large", 8, 25), *flags, save="masks,probs,overlays,cutouts")
    print(f"25-megapixel photos, all outputs: {memory:.2f} GB")

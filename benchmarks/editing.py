"""What simulated scribbles and true boxes do to a prediction, and how long `update` takes."""

import cv2
import numpy as np
from timing import baseline, data, seconds

import crypsis
from crypsis.common.parallel import threaded_map
from crypsis.data.datasets import Example, read_dataset
from crypsis.data.labels import read_scribbles
from crypsis.data.photos import read_photo
from crypsis.inference.regions import find_regions
from crypsis.training.splitting import held_out

SMALL = 0.1  # of the photo
detector = crypsis.load(many=True)


def strokes_of(example: Example) -> np.ndarray:
    """Its simulated scribbles."""
    return read_scribbles(example.photo.parents[1] / "scribbles" / f"{example.name}.png")


def errors(example: Example) -> list[float]:
    """1 − IoU of the prediction, after the scribbles, and after a box around each sizeable object."""
    editor, truth = detector.edit(example.photo), example.read_mask().objects
    boxes = [region.box for region in find_regions(truth, 0.3) if region.area > 0.1 * truth.sum()]
    results = (editor.prediction, editor.update(strokes_of(example)), editor.update(boxes=boxes))
    return [1 - (found.mask & truth).sum() / (found.mask | truth).sum() for found in results]


validation = held_out(read_dataset(data() / "cod/train", "masks").examples, 0.1)
small = [one for one in validation if one.name.startswith("COD10K") or one.read_mask().objects.mean() < SMALL]
camo = read_dataset(data() / "cod/test-camo", "masks").examples
for name, examples in (("small validation objects", small), ("CAMO", camo)):
    before, *after = np.mean(list(threaded_map(errors, examples)), axis=0)
    gains = (
        f"{way} {1 - error:.3f} ({1 - error / before:.0%})"
        for way, error in zip(("scribbles", "boxes"), after, strict=True)
    )
    print(
        f"{name}, {len(examples)} photos: IoU {1 - before:.3f}; with the share of the error removed, {', '.join(gains)}"
    )

unit, times, detector = baseline(), [], crypsis.load()
for example in camo[::25]:
    editor = detector.edit(cv2.resize(read_photo(example.photo).rgb, (1200, 840)))
    scribbles = cv2.resize(strokes_of(example), (1200, 840), interpolation=cv2.INTER_NEAREST)
    wrong = (3 - scribbles) % 3  # strokes that contradict the prediction take the longest
    times.append(seconds(lambda editor=editor, wrong=wrong: editor.update(wrong).mask, repeats=1, warm_up=0))
print(f"update at 1 megapixel, slowest of {len(times)}: {max(times) * 1000:.0f} ms, {max(times) / unit:.3f} baselines")

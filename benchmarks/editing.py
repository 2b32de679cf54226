"""What one set of simulated scribbles does to a prediction, and how long `update` takes."""

import cv2
import numpy as np
from timing import baseline, data, seconds

import crypsis
from crypsis.common.parallel import threaded_map
from crypsis.data.datasets import Example, read_dataset
from crypsis.data.labels import read_scribbles
from crypsis.data.photos import read_photo

detector, dataset = crypsis.load(many=True), read_dataset(data() / "cod/test-camo")
strokes = {example.name: example.label for example in dataset.unused}


def errors(example: Example) -> list[float]:
    editor, truth = detector.edit(example.photo), example.read_mask().objects
    masks = (editor.prediction.mask, editor.update(read_scribbles(strokes[example.name])).mask)
    return [1 - (mask & truth).sum() / (mask | truth).sum() for mask in masks]


before, after = np.mean(list(threaded_map(errors, dataset.examples)), axis=0)
print(f"IoU {1 - before:.3f} to {1 - after:.3f}: the error falls by {1 - after / before:.0%}")

unit, times = baseline(), []
for example in dataset.examples[::25]:
    editor = detector.edit(cv2.resize(read_photo(example.photo).rgb, (1200, 840)))
    scribbles = cv2.resize(read_scribbles(strokes[example.name]), (1200, 840), interpolation=cv2.INTER_NEAREST)
    wrong = (3 - scribbles) % 3  # strokes that contradict the prediction take the longest
    times.append(seconds(lambda editor=editor, wrong=wrong: editor.update(wrong).mask))
print(f"update at 1 megapixel, slowest of {len(times)}: {max(times) * 1000:.0f} ms, {max(times) / unit:.3f} baselines")

"""Five kinds of defect on magnetic tiles, learnt from scratch. Give a finished run to score it without training."""

import sys

from timing import baseline, data, scratch, whole_process

import crypsis
from crypsis.data.datasets import read_dataset

with scratch() as work:
    run, test = sys.argv[1] if len(sys.argv) > 1 else work / "run", data() / "defects/test"
    if len(sys.argv) == 1:
        unit = baseline()
        taken, _ = whole_process("train", data() / "defects/train", "--scratch", "-o", run)
        print(f"training: {taken:.0f} s, {taken / unit:.0f} baselines")
    results = crypsis.predict(test / "images", work / "out", model=run)
    scores = crypsis.evaluate(work / "out", test, stretch=False)
    overall = scores["objects"]
    print(f"IoU on tiles with a defect: {overall['iou']:.3f}")
    print(f"clean tiles marked: {overall['empty_marked']} of {overall['empty_photos']}")
    print(f"objects: precision {overall['precision']:.3f}, recall {overall['recall']:.3f}")

    # A tile has defects of one kind. It counts as named right if its largest object is, so a miss counts as wrong.
    named = {result.source.name: result.objects[0].kind for result in results if result.objects}
    truths = {example.name: example.read_objects().objects for example in read_dataset(test).examples}
    right = [named.get(name) == objects[0].kind for name, objects in truths.items() if objects]
    print(f"kind right: on {sum(right)} of {len(right)} tiles, and for {overall['kind_accuracy']:.1%} of objects found")
    for kind, figures in scores["kinds"].items():
        print(f"  {kind}: {figures}")

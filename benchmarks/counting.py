"""Whether objects can be counted, and scores trusted: python benchmarks/counting.py [MODEL [EFFORT]]"""

import sys

import numpy as np
from scenes import crop_pairs, single_animals, two_animals

import crypsis
from crypsis.common.parallel import threaded_map

model = sys.argv[1] if len(sys.argv) > 1 else "lynx-small"
effort = sys.argv[2] if len(sys.argv) > 2 else "standard"
detector, random = crypsis.load(model, effort=effort, many=True), np.random.default_rng(0)


def predicted(scenes: list) -> list[crypsis.Found]:
    """The result for each scene."""
    return list(threaded_map(detector.predict, [scene.rgb for scene in scenes]))


singles = [len(found.objects) == 1 for found in predicted(single_animals())]
print(f"masks of one piece: {sum(singles)} of {len(singles)} give one object")

pairs = two_animals(random)
both = [scene.tally(found)[1] == 2 for scene, found in zip(pairs, predicted(pairs), strict=True)]
print(f"two animals: {sum(both)} of {len(both)} give both as objects of their own")

crops = crop_pairs(random, least=200) + crop_pairs(random, least=200)
scores = np.array([found.score for found in predicted(crops)])
occupied = np.array([scene.kind == "mask" for scene in crops])
shown = scores >= detector.threshold
print(
    f"crops: {shown[occupied].sum()} of {occupied.sum()} found, {shown[~occupied].sum()} of {(~occupied).sum()} false"
)
for low, high in ((0, 0.1), (0.1, 0.5), (0.5, 0.9), (0.9, 1.01)):
    if (chosen := (low <= scores) & (scores < high)).any():
        print(
            f"  {chosen.sum()} score {scores[chosen].mean():.2f} on average, and {occupied[chosen].mean():.0%} hold one"
        )

"""The measures of camouflage: python benchmarks/measures.py [agreement | time] [FLAGS FOR crypsis predict]

`agreement` is each measure's rank correlation between predicted and true masks on CAMO's test set, for the largest
object of each photo in which one is found. `time` is what `--report objects` adds to predicting masks.
"""

import csv
import sys
from pathlib import Path

from scipy.stats import spearmanr
from timing import data, photos, predict, scratch, whole_process

from crypsis.evaluation.measures.table import CAMOUFLAGE_COLUMNS, SHAPE_COLUMNS


def largest_objects(table: Path) -> dict[str, dict[str, str]]:
    with table.open(encoding="utf-8-sig", newline="") as file:
        return {Path(row["path"]).stem: row for row in csv.DictReader(file) if row["object"] == "1"}


def agreement(flags: list[str]) -> None:
    test_set = data() / "cod/test-camo"
    with scratch() as work:
        whole_process("predict", test_set / "images", "-o", work / "out", "--save", "", "--report", "objects", *flags)
        whole_process("measure", test_set, "-o", work / "true.csv")
        predicted, true = largest_objects(work / "out/objects.csv"), largest_objects(work / "true.csv")
    print(f"An object was found in {len(predicted)} of {len(true)} photos.")
    for column in (*SHAPE_COLUMNS, *CAMOUFLAGE_COLUMNS):
        cells = [(row[column], true[name][column]) for name, row in predicted.items() if name in true]
        pairs = [(float(first), float(second)) for first, second in cells if first and second]
        print(f"{column:<19} {spearmanr(pairs).statistic:.3f} on {len(pairs)} photos")


def added_time(flags: list[str]) -> None:
    """The two commands take turns, and the quickest of each counts, as a shared machine's speed drifts."""
    for count, megapixels in ((60, 1), (4, 24)):
        with scratch() as work:
            folder = photos(work / "photos", count, megapixels)
            runs = [(predict(folder, *flags)[0], predict(folder, "--report", "objects", *flags)[0]) for _ in range(2)]
        alone, measured = map(min, zip(*runs, strict=True))
        print(f"{count} photos of {megapixels} MP: {alone:.1f} s for masks, {measured / alone - 1:+.0%} with objects")


chosen = {"agreement": [agreement], "time": [added_time]}.get("".join(sys.argv[1:2]))
for benchmark in chosen or [agreement, added_time]:
    benchmark(sys.argv[2:] if chosen else sys.argv[1:])

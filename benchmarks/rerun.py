"""What the store costs: identifying photos, a rerun over finished work, and growth from 20,000 records to 200,000.

The large folders are made from one real prediction, which is stored again under many names for small files that
differ. Other numbers of records can be given as arguments.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from timing import photos, predict, scratch, seconds, whole_process

import crypsis
from crypsis.common.files import file_hash
from crypsis.data.photos import read_photo
from crypsis.data.video_writer import writing_video
from crypsis.results.lines import encode
from crypsis.results.records import Stamp

FILES_IN_A_FOLDER = 1000
FRAMES = 100


def multiply(original: Path, work: Path, count: int) -> None:
    """Fills `work/card` and `work/out` with `count` records like those of the photo or video `original`."""
    whole_process("predict", original, "-o", work / "out")
    results = list(crypsis.open_results(work / "out"))
    with (work / "out/results.jsonl").open("wb") as lines:
        for number in range(count // len(results)):
            name = f"{number // FILES_IN_A_FOLDER:04d}/{number:06d}"
            file = (work / "card" / name).with_suffix(original.suffix)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(name.encode())  # not a picture, so a run that decoded it would fail
            identity = {"stamp": Stamp.of(str(file)), "sha256": file_hash(file)}
            source = replace(results[0].source, path=str(file), file=str(file.resolve()), name=name, **identity)
            for result in results:
                copy = replace(result, source=source)
                lines.write(encode(copy))
                for kind in source.saved:
                    picture = work / "out" / copy.picture(kind)
                    picture.parent.mkdir(parents=True, exist_ok=True)
                    picture.touch()


def identifying(folder: Path) -> float:
    """The seconds to identify the photos as a first run does: three looks at the stamp, and one hash."""
    files = list(folder.iterdir())
    return seconds(lambda: [([Stamp.of(str(file)) for _ in range(3)], file_hash(file)) for file in files])


with scratch() as work:
    folder = photos(work / "photos", 200, 1)
    predict(folder / "0.jpg")
    spent, whole = identifying(folder), predict(folder)[0]
    print(f"identifying 200 photos of 1 megapixel: {spent:.3f} s, {spent / whole:.2%} of their prediction")

    with writing_video(work / "clip.mp4") as add:
        rgb = np.ascontiguousarray(read_photo(folder / "0.jpg").rgb[::4, ::4])
        for number in range(FRAMES):
            add(rgb, number / 25)
    multiply(work / "clip.mp4", work / "videos", 20_000)
    elapsed, memory = whole_process("predict", work / "videos/card", "-o", work / "videos/out")
    print(f"rerun over {20_000 // FRAMES} videos of {FRAMES} frames: {elapsed:.1f} s, {memory:.2f} GB")

    for count in map(int, sys.argv[1:] or (20_000, 200_000)):
        card, out = work / f"{count}/card", work / f"{count}/out"
        multiply(folder / "0.jpg", card.parent, count)
        figures = {"rerun": whole_process("predict", card, "-o", out)}
        figures["report"] = whole_process("report", out, "--to", "csv,megadetector")
        figures["renamed"] = whole_process("predict", card.rename(card.with_name("renamed")), "-o", out)
        assert len(crypsis.open_results(out)) == count
        print(f"{count} photos: " + "; ".join(f"{name} {s:.1f} s, {gb:.2f} GB" for name, (s, gb) in figures.items()))

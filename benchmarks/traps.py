"""Time and memory on a camera trap's card: python benchmarks/traps.py [FLAGS OF PREDICT]

It enlarges one camera's frames, with their capture times, and gives the time that each frame beyond six takes.
"""

import sys

from PIL import Image
from timing import data, predict, scratch

for size in ((960, 720), (3264, 2448)):
    with scratch() as card:
        sources = sorted(data().glob("card/camera-2/*.JPG"))
        for name, chosen in (("few", sources[:6]), ("all", sources)):
            (card / name).mkdir()
            for source in chosen:
                with Image.open(source) as image:
                    image.resize(size).save(card / name / source.name, quality=90, exif=image.getexif())
        (start, _), (seconds, gigabytes) = (predict(card / name, *sys.argv[1:]) for name in ("few", "all"))
        print(
            f"{size[0]}×{size[1]}: {(seconds - start) / (len(sources) - 6) * 1000:.0f} ms a frame, {gigabytes:.2f} GB"
        )

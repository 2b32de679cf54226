"""Animals in 24-megapixel scenes: python benchmarks/large.py [MODEL [EFFORT...]]

With CRYPSIS_RIVAL set to the Python of another version, its whole command is timed on the same scenes.
"""

import os
import subprocess
import sys

import numpy as np
from scenes import large_scene
from timing import predict, scratch, seconds

import crypsis
from crypsis.data.photos import write_image

SCENES, TIMED = 10, 6
model, *efforts = sys.argv[1:] or ["lynx-small"]
detector, efforts = crypsis.load(model), efforts or ["fast", "standard", "thorough"]

with scratch() as work:
    counts = {effort: np.zeros(3) for effort in efforts}
    for number in range(SCENES):
        scene = large_scene(np.random.default_rng(number))
        write_image(path := work / ("timed" if number < TIMED else "others") / f"{number}.jpg", scene.rgb)
        for effort in efforts:
            counts[effort] += scene.tally(detector.with_effort(effort).predict(path))
    for effort, (found, _, false) in counts.items():
        elapsed, _ = predict(work / "timed", "-m", model, "--effort", effort)
        print(
            f"{effort}: {found:.0f} of {6 * SCENES} animals found, {false / SCENES:.1f} false objects a scene, "
            f"{elapsed / TIMED:.2f} s a scene"
        )
    if rival := os.environ.get("CRYPSIS_RIVAL"):

        def run_rival() -> None:
            """Its whole command, into a new folder."""
            with scratch() as out:
                command = [rival, "-m", "crypsis", "predict", work / "timed", "-o", out, "--save", "masks"]
                subprocess.run(command, check=True, capture_output=True, env=os.environ | {"PYTHONPATH": ""})

        print(f"rival: {seconds(run_rival, repeats=1) / TIMED:.2f} s a scene")

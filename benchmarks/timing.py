"""What the benchmarks share: the baseline, whole-process timing and the photos. They run on Linux and macOS."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import psutil
from PIL import Image

sys.stdout.reconfigure(line_buffering=True)  # each figure shows as it is measured, also in a log
CRYPSIS = [sys.executable, "-m", "crypsis"]


def data() -> Path:
    return Path(os.environ.get("CRYPSIS_DATA") or sys.exit("set CRYPSIS_DATA; docs/benchmarks.md gives its layout"))


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def seconds(work: Callable[[], object], repeats: int = 3, warm_up: int = 1) -> float:
    """The median."""
    times = []
    for _ in range(warm_up + repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times[warm_up:])


def baseline() -> float:
    """Seconds for one pass of HitNet's encoder at 704 px in eager fp32, in a process of its own."""
    value = float(subprocess.check_output([sys.executable, __file__]))
    print(f"baseline: {value * 1000:.0f} ms")
    return value


def whole_process(*arguments: object, check: bool = True) -> tuple[float, float]:
    """The seconds and the peak GB of a `crypsis` command. It is not polled, as that would take from its cores."""
    started = time.perf_counter()
    process = subprocess.Popen([*CRYPSIS, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if check and status:
        sys.exit(f"crypsis {arguments} failed")
    return time.perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


@contextmanager
def serving(*arguments: object) -> Iterator[tuple[psutil.Popen, str]]:
    """Starts a `crypsis` server on a free port, and yields its process and address."""
    with psutil.Popen([*CRYPSIS, *map(str, arguments), "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, server.stdout.readline().split()[2]
        finally:
            server.terminate()


def photos(folder: Path, count: int, megapixels: float = 0.72) -> Path:
    """JPEGs with small objects: COD10K's, at about 1024×700 by default. Beyond 200 they repeat."""
    folder.mkdir()
    for number, source in enumerate(islice(cycle(sorted(data().glob("cod/train/images/COD10K*"))[:200]), count)):
        if number >= 200:
            (folder / f"{number}.jpg").hardlink_to(folder / f"{number % 200}.jpg")
            continue
        image = Image.open(source).convert("RGB")
        scale = (megapixels * 1e6 / image.width / image.height) ** 0.5
        image.resize([round(side * scale) for side in image.size]).save(folder / f"{number}.jpg", quality=92)
    return folder


def predict(source: Path, *flags: object, save: str = "masks") -> tuple[float, float]:
    with scratch() as out:
        return whole_process("predict", source, "-o", out, "--save", save, *flags)


if __name__ == "__main__":
    import timm
    import torch

    encoder, image = timm.create_model("pvt_v2_b2", features_only=True).eval(), torch.randn(1, 3, 704, 704)
    with torch.inference_mode():
        print(seconds(lambda: encoder(image), repeats=5))

"""Prediction at field scale, each figure against a folder of 200 photos in the same run."""

import time
from concurrent.futures import ThreadPoolExecutor

import httpx
from PIL import Image
from timing import photos, predict, scratch, serving, whole_process

from crypsis.data.photos import read_photo
from crypsis.data.video_writer import writing_video

with scratch() as work:
    folder = photos(work / "200", 200, 1)
    predict(folder / "0.jpg")
    unit, memory = predict(folder)
    print(f"200 photos of 1 megapixel: {unit:.1f} s, {memory:.2f} GB")

    elapsed, memory = predict(photos(work / "2000", 2000, 1))
    print(f"2,000 photos: {elapsed / unit:.1f}× the time, {memory:.2f} GB")

    elapsed, memory = predict(photos(work / "large", 100, 12))
    print(f"12 megapixels: {unit / 2 / elapsed:.0%} of the rate, {memory:.2f} GB")

    with writing_video(work / "clip.mp4") as add:
        for number in range(200):
            add(read_photo(Image.open(folder / f"{number}.jpg").resize((1200, 834))).rgb, number / 25)
    for save in ("masks", "masks,overlays"):
        elapsed, memory = predict(work / "clip.mp4", save=save)
        print(f"video, saving {save}: {unit / elapsed:.0%} of the rate, {memory:.2f} GB")

    with serving("serve") as (server, address):
        client, memories = httpx.Client(base_url=address, timeout=60), []

        def ask(number: int) -> None:
            client.post("/predict", content=(folder / f"{number}.jpg").read_bytes()).raise_for_status()

        started = time.perf_counter()
        with ThreadPoolExecutor(8) as pool:
            for _ in range(5):
                list(pool.map(ask, range(200)))
                memories.append(f"{server.memory_info().rss / 1e9:.2f}")
        rate = 5 * unit / (time.perf_counter() - started)
        print(f"server, 8 clients: {rate:.0%} of the rate; GB after each 200 requests: {', '.join(memories)}")

    Image.new("1", (20_000, 20_000)).save(work / "huge.png")
    elapsed, memory = whole_process("predict", work / "huge.png", "-o", work / "out", check=False)
    print(f"400 megapixels: refused in {elapsed:.2f} s, {memory:.2f} GB")

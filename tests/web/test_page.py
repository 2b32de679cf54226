"""The whole round in a real browser."""

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.timing import serving
from crypsis.data.labels import read_mask, read_scribbles
from tests.helpers import TINY_LYNX, as_flags, cat_in_grass, contents, crypsis_run, grass, records, save

pytestmark = pytest.mark.usefixtures("detector")
HOSTILE = "a <img src=x onerror=alert(1)>"
PIXELS = """(isWanted) => {
  const canvas = document.querySelector("canvas");
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  let [outline, strokes] = [0, 0];
  for (let i = 0; i < data.length; i += 4) {
    outline += data[i] > 235 && data[i + 1] > 190 && data[i + 2] < 50;
    strokes += data[i] > 210 && data[i + 1] < 90;
  }
  return (outline > 50) === isWanted && (strokes > 50) === isWanted;
}"""


def stroke(page, start, end, **button):
    page.mouse.move(*start)
    page.mouse.down(**button)
    page.mouse.move(*end, steps=5)
    page.mouse.up(**button)
    expect(page.locator("#saved")).to_have_text("Saved")


def shows_marks(page, wanted):
    for _ in range(100):
        if page.evaluate(PIXELS, wanted):
            return True
        page.wait_for_timeout(50)
    return False


def test_draw_reload_train_predict(tmp_path, page):
    save(tmp_path / f"{HOSTILE}.png", grass())
    save(tmp_path / "b.png", cat_in_grass()[0])
    save(tmp_path / "c.png", grass(300, 300))
    photos, labels, asked = contents(tmp_path), tmp_path / "crypsis-labels", []
    page.on("request", lambda request: asked.append(request.url))
    with serving("annotate", tmp_path, "--no-browser", *as_flags(TINY_LYNX)) as (_, address):
        page.goto(address)
        page.select_option("#order", "name")
        page.locator(".frame[title^='a <']").click()
        expect(page.locator("#name")).to_have_text(f"{HOSTILE}.png")
        expect(page.locator("#state")).to_contain_text("score")
        assert shows_marks(page, False)

        stroke(page, (600, 370), (680, 370))
        assert shows_marks(page, True)
        page.keyboard.press("z")
        assert shows_marks(page, False)
        page.keyboard.press("y")
        page.mouse.wheel(0, -300)
        stroke(page, (400, 200), (800, 200), button="right")
        scribbles = read_scribbles(labels / f"scribbles/{HOSTILE}.png")
        assert scribbles.shape == (384, 512) and scribbles[185:200, 256].max() == 1 and scribbles[:170].max() == 2

        page.reload()
        expect(page.locator("#state")).to_have_text("Scribbled")
        assert shows_marks(page, True)
        page.select_option("#order", "name")
        page.locator(".frame[title='b.png']").click()
        for name, key in (("b.png", "Enter"), ("c.png", "x")):
            expect(page.locator("#name")).to_have_text(name)
            expect(page.locator("#state")).not_to_have_text("Loading…")
            page.keyboard.press(key)
        expect(page.locator("#count")).to_have_text("3 of 3 labelled")
        assert [read_mask(labels / f"masks/{name}.png").any() for name in "bc"] == [True, False]

        page.click("#train")
        expect(page.locator("#training")).to_be_visible()
        expect(page.locator("#model")).to_contain_text("runs/1/model.safetensors", timeout=180_000)
        assert all(url.startswith((address, "data:")) for url in asked)

    assert photos.items() <= contents(tmp_path).items()
    crypsis_run("predict", tmp_path, "-m", labels / "runs/1/model.safetensors", "-o", tmp_path / "out")
    assert [line["status"] for line in records(tmp_path / "out")] == ["ok"] * 3


def test_only_its_own_page_is_answered_and_labels_survive_a_kill(tmp_path):
    save(tmp_path / "a.png", grass())
    with serving("annotate", tmp_path, "--no-browser") as (process, address), httpx.Client(base_url=address) as client:
        path = f"/api/photos/{client.get('/api/photos').json()['photos'][0][0]}"
        for headers in (
            {"Host": "other.example"},
            {"Origin": "http://other.example"},
            {"Sec-Fetch-Site": "cross-site"},
        ):
            assert client.post(f"{path}/mark_empty", headers=headers).status_code == 403
        for outside in ("/api/photos/..%2Fa/photo.jpg", "/page/..%2Fapp.py"):
            assert client.get(outside).status_code == 404
        assert client.post("/api/training").json()["detail"] == "label a few photos first"
        client.post(f"{path}/stroke", json={"label": 2, "width": 1, "points": [[3, 4]]}).raise_for_status()
        process.kill()
    assert np.argwhere(read_scribbles(tmp_path / "crypsis-labels/scribbles/a.png")).tolist() == [[4, 3]]

"""The page in a real browser, also over a network that delays, reorders and drops replies."""

import csv
import shlex
from pathlib import Path

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.timing import serving
from crypsis import open_results
from crypsis.data.datasets import read_dataset
from crypsis.data.labels import read_mask, read_scribbles
from tests.annotation.sitting import BLUE, FAINT, LEFT, RED, RIGHT, labelling, marked, predict, put, reviewing
from tests.cards import burst, place
from tests.helpers import TINY_LYNX, as_flags, contents, records
from tests.web.served import drag, on_screen, painted, saved, sees

HOSTILE = "Río <img src=x onerror=alert(1)>"


@pytest.fixture
def editing(served, page):
    """Three photos to label, of which the first is open."""
    put("a/1.png", RED, BLUE), put("a/2.png"), put("a/10.png", None, RED)
    open_first(page, served.start(labelling("a")))
    return page


def open_first(page, address):
    page.goto(f"{address}/?sort=name")
    expect(page.locator("#cards .card").first).to_be_visible()
    page.keyboard.press("Enter")
    sees(page, "1.png")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_the_main_round(page, served):
    put("a/1.png", RED, BLUE), put("a/2.png"), put(f"a/{HOSTILE}.png", None, RED)
    photos, asked = contents(Path("a")), []
    page.on("request", lambda request: asked.append(request.url))
    open_first(page, served.start(labelling("a")))
    assert painted(page, "canvas", LEFT)[3] and not painted(page, "canvas", (90, 56))[3]
    drag(page, (86, 48), (94, 48))
    drag(page, (10, 90), (100, 90), button="right")
    saved(page)
    assert painted(page, "canvas", (90, 56))[3]
    assert read_scribbles(Path("a/crypsis-labels/scribbles/1.png"))[[48, 90], 90].tolist() == [1, 2]
    page.reload()
    sees(page, "1.png", "Scribbled")
    press(page, "k")
    page.keyboard.type("<b>moth")
    press(page, "Enter")
    sees(page, "1.png", "Accepted")
    press(page, "Enter")
    sees(page, "2.png")
    press(page, "x")
    sees(page, HOSTILE)
    expect(page.locator("#editor-kinds")).to_contain_text("<b>moth")
    press(page, "4", "Enter", "x")
    expect(page.locator("#end")).to_contain_text("last of 3 photos. All of them are labelled")
    saved(page)
    kinds = [[one.kind for one in example.read_objects().objects] for example in read_dataset(Path("a")).examples]
    assert kinds == [["<b>moth"] * 2, [], ["<b>moth"]] and photos.items() <= contents(Path("a")).items()
    assert all(url.startswith(served.address) for url in asked)


def test_keys_typed_ahead_label_no_unseen_photo(editing, served):
    page = editing
    page.evaluate("for (const key of ['Enter', 'x']) dispatchEvent(new KeyboardEvent('keydown', { key }))")
    expect(page.locator("#remark")).to_contain_text("Not applied: 2.png")
    sees(page, "2.png")
    page.dblclick("#empty")
    sees(page, "10.png")
    saved(page)
    assert served.states() == {"1.png": "accepted", "2.png": "empty", "10.png": "new"}
    press(page, "z")
    sees(page, "2.png", "score")
    assert served.states()["2.png"] == "new"


def test_actions_apply_in_order_and_once_when_replies_are_late_or_lost(editing, served):
    page, held, calls = editing, [], []

    def unreliable(route):
        calls.append(route.fetch())  # the server has done it
        if len(calls) == 1:
            held.append(route)
        else:
            route.abort() if len(calls) == 3 else route.fulfill(response=calls[-1])

    page.route("**/actions", unreliable)
    drag(page, (86, 48), (94, 48))
    drag(page, (10, 90), (100, 90), button="right")
    press(page, "z", "Enter")
    sees(page, "2.png")
    press(page, "x")
    expect(page.locator("#saved")).to_have_text("Saving 5…")
    held[0].fulfill(response=calls[0])
    saved(page)
    collection = served.workspace.collection
    assert [one.action for one in collection.revisions(next(iter(collection.listing.items)))][1:] == [
        *("stroke", "stroke", "undo", "accept")
    ]
    assert marked(read_mask(Path("a/crypsis-labels/masks/1.png"))) == [True, True] and len(calls) == 6
    assert served.states() == {"1.png": "accepted", "2.png": "empty", "10.png": "new"}


def test_a_late_reply_is_never_drawn_on_another_photo(page, served):
    put("a/1.png"), put("a/2.png", RED), put("a/3.png", None, RED)
    address, held = served.start(labelling("a")), []
    slow = list(served.workspace.collection.listing.items)[1]
    page.route(f"**/photos/{slow}?*", lambda route: held.append(route))
    open_first(page, address)
    press(page, "ArrowRight", "Enter")
    expect(page.locator("#remark")).to_contain_text("2.png is not ready")
    press(page, "ArrowRight")
    sees(page, "3.png")
    with page.expect_response(f"**/photos/{slow}?*"):
        held[0].continue_()
    sees(page, "3.png")
    assert painted(page, "canvas", RIGHT)[3] and not painted(page, "canvas", LEFT)[3]
    assert set(served.states().values()) == {"new"}


def test_work_waits_for_its_own_folder_across_restarts(editing, served):
    page = editing
    served.stop()
    press(page, "Enter")
    expect(page.locator("#notices")).to_contain_text("1 change not saved yet, the first to 1.png")
    put("b/1.png", BLUE)
    address = served.start(labelling("b"))
    expect(page.locator("#notices")).to_contain_text("another folder")
    expect(page.locator("#saved")).to_have_text("Not saved")
    other = page.context.new_page()
    open_first(other, address)
    assert painted(other, "picture", LEFT)[2] > 150 and not Path("b/crypsis-labels").exists()
    other.close()
    served.start(labelling("a"))
    saved(page)
    sees(page, "2.png")
    expect(page.locator("#notices")).to_be_empty()
    assert served.states()["1.png"] == "accepted"


def test_a_failed_save_is_an_error_until_it_is_mended(editing, served):
    page = editing
    Path("a/crypsis-labels").write_text("a file where the folder belongs")
    press(page, "Enter")
    expect(page.locator("#saved")).to_have_text("Not saved")
    sees(page, "2.png")
    press(page, "x")
    expect(page.locator("#notices")).to_contain_text("2 changes not saved yet")
    Path("a/crypsis-labels").unlink()
    saved(page)
    assert served.states() == {"1.png": "accepted", "2.png": "empty", "10.png": "new"}


def test_a_second_tab_overwrites_nothing_and_history_has_every_label(editing, served):
    page, other = editing, editing.context.new_page()
    open_first(other, served.address)
    other.route("**/news?*", lambda route: route.abort())  # so that it does not learn of the change in time
    page.bring_to_front()
    press(page, "Enter")
    saved(page)
    other.bring_to_front()
    press(other, "x")
    expect(other.locator("#notices")).to_contain_text("1.png was not saved")
    sees(other, "2.png")
    press(other, "x")
    expect(other.locator("#count")).to_contain_text("2 of 3")
    expect(other.locator("#saved")).to_have_text("Not saved")
    other.get_by_role("button", name="Open").click()
    sees(other, "1.png", "Accepted")
    press(other, "x")
    saved(other)
    other.close()
    served.start(labelling("a"))
    press(page, "ArrowLeft")
    sees(page, "1.png", "Empty")
    press(page, "v")
    page.locator("#revisions li", has_text="Accepted").get_by_role("button").click()
    sees(page, "1.png", "Accepted")


def test_a_dragged_box_outlines_an_object_and_a_click_is_no_box(editing):
    page = editing
    press(page, "m")
    drag(page, RIGHT, RIGHT)
    expect(page.locator("#remark")).to_contain_text("corner to corner")
    drag(page, (74, 32), (106, 64))
    sees(page, "1.png", "Accepted")
    saved(page)
    assert marked(read_mask(Path("a/crypsis-labels/masks/1.png"))) == [True, True]
    press(page, "1")
    expect(page.locator("#box")).to_have_attribute("aria-pressed", "false")


def test_keys_on_any_layout_a_pen_beside_a_palm_and_a_resize(editing, served):
    page = editing

    def type_key(key, code):
        page.evaluate("([key, code]) => dispatchEvent(new KeyboardEvent('keydown', { key, code }))", [key, code])

    def touch(kind, name, pointer, point):
        x, y = on_screen(page, point)
        page.dispatch_event("#canvas", name, {"pointerType": kind, "pointerId": pointer, "clientX": x, "clientY": y})

    type_key("é", "Digit2")  # French
    expect(page.locator("#background")).to_have_attribute("aria-pressed", "true")
    press(page, "+", "d", "Shift+ArrowUp", "Shift+ArrowUp", "d", "1")
    saved(page)
    page.evaluate("document.getElementById('canvas').setPointerCapture = () => {}")  # made-up pointers have none
    touch("touch", "pointerdown", 7, (60, 70))
    touch("pen", "pointerdown", 8, RIGHT)
    touch("touch", "pointermove", 7, (10, 10))
    touch("pen", "pointerup", 8, RIGHT)
    saved(page)
    assert read_scribbles(Path("a/crypsis-labels/scribbles/1.png"))[[47, 48], [60, 90]].tolist() == [2, 1]

    page.set_viewport_size({"width": 360, "height": 700})
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")  # the repaint
    board = page.locator("#board").bounding_box()
    fitting = min(board["width"], board["height"] * 120 / 96)
    assert on_screen(page, (120, 0))[0] - on_screen(page, (0, 0))[0] > 1.2 * fitting  # it is still zoomed
    beyond = "[...document.querySelectorAll('button, input')].filter((e) => e.getBoundingClientRect().right > 360)"
    assert page.evaluate(f"{beyond}.map((e) => e.outerHTML)") == []
    assert page.evaluate("document.body.scrollWidth") == 360
    type_key("р", "KeyH")  # Russian
    expect(page.locator("#hide")).to_have_attribute("aria-pressed", "true")
    type_key("ч", "KeyX")
    sees(page, "2.png")
    expect(page.locator("#hide")).to_have_attribute("aria-pressed", "false")


def test_the_grid_finds_filters_and_decides_many_and_back_works(page, served):
    for number in range(1, 41):
        put(f"a/cam{number % 2}/{number}.png", RED if number < 5 else None)
    put(f"a/{HOSTILE}.png"), Path("a/broken.jpg").touch()
    page.goto(f"{served.start(labelling('a'))}/?sort=name")
    matches, names = page.locator("#matches"), page.locator("#cards .name")
    expect(names.nth(2)).to_have_text("cam0/4.png")
    press(page, "/")
    page.keyboard.type("ri\u0301o")
    expect(names).to_have_text([f"{HOSTILE}.png"])
    page.go_back()
    expect(page.locator("#search")).to_have_value("")
    page.select_option("#state", "failed")
    expect(names).to_have_text(["broken.jpg"])
    page.select_option("#state", "new")
    page.select_option("#camera", "cam1")
    expect(matches).to_have_text("20 of 42 photos")
    page.focus("#grid")
    press(page, "ArrowRight", "ArrowRight", "Shift+End", "x")
    expect(names).to_have_text(["cam1/1.png", "cam1/3.png"])
    press(page, "z")
    expect(page.locator("#count")).to_have_text("0 of 42 labelled")
    page.reload()
    expect(matches).to_have_text("20 of 42 photos")
    press(page, "End", "Enter")
    sees(page, "cam1/39.png")
    expect(page.locator("#position")).to_have_text("20 of 20")
    page.go_back()
    expect(page.locator("#cards .cursor")).to_contain_text("cam1/39.png")


def test_a_review_from_doubtful_frames_to_the_miss_rate_and_the_table(page, served):
    put("card/sure.png", RED), put("card/faint.png", FAINT), put("card/missed.png", None, BLUE)
    for number in range(2):
        burst(
            Path("card/camera"), 3 * number + 1, place(0) * np.array([0, 1, 1], np.uint8), 3600 * number, animal=False
        )
    predict("card", "out")
    page.goto(served.start(reviewing("out")))
    expect(page.locator("#cards .card").first).to_contain_text("faint.png")
    expect(page.locator("#cards .card").first.locator(".candidate")).to_have_count(1)
    press(page, "Enter")
    sees(page, "faint.png")
    press(page, "o", "r")
    sees(page, "faint.png", "Corrected")
    press(page, "Escape", "Escape")
    page.locator("#cards .card", has_text="sure.png").dblclick(delay=150)
    sees(page, "sure.png", "score")
    press(page, "x")
    saved(page)
    page.goto(f"{served.address}/?search=IMG")
    page.get_by_text("IMG_0001").click()
    sees(page, "IMG_0001")
    press(page, "ArrowUp")
    sees(page, "IMG_0003")
    press(page, "Shift+X")
    sees(page, "IMG_0004")
    press(page, "Shift+Enter", "m")
    page.get_by_role("button", name="Draw the sample").click()
    sees(page, "missed.png")
    drag(page, RIGHT, RIGHT)
    expect(page.locator("#sample-tally")).to_contain_text("8 of 8 checked, 2 missed")
    press(page, "m")
    expect(page.locator("#methods")).to_contain_text("2 held an object: a miss rate of 25.0 %")

    page.goto(f"{served.address}/?state=changed")
    expect(page.locator("#matches")).to_have_text("3 of 9 photos")
    press(page, "e")
    with page.expect_download() as download:
        press(page, "Enter")
    with download.value.path().open(encoding="utf-8-sig") as file:
        verdicts = {Path(row["path"]).stem: row["verdict"] for row in csv.DictReader(file)}
    assert verdicts == {"faint": "corrected", "missed": "corrected", "sure": "rejected"}
    page.click("#copying-start")
    expect(page.locator("#copying-message")).to_contain_text("Copied 3 files")
    served.stop()
    assert sum(bool(result.objects) for result in open_results("out")) == 2
    assert Path("out/results.csv").read_text("utf-8").count("corrected") == 2


@pytest.mark.usefixtures("detector")
def test_train_on_verdicts_compare_and_run_the_rest_again(page, tmp_path):
    for number in range(7):
        put(tmp_path / f"my card/{number}.png", RED)
    out = tmp_path / "out"
    predict(tmp_path / "my card", out)
    with serving("review", out, "--no-browser", *as_flags(TINY_LYNX)) as (_, address):
        page.goto(address)
        expect(page.locator("#matches")).to_have_text("7 photos")
        press(page, "ArrowRight", "Shift+End", "c")
        saved(page)
        press(page, "t", "Enter")
        page.click("#training-cancel")
        expect(page.locator("#training-message")).to_have_text("Training was cancelled.")
        page.click("#training-start")
        expect(page.locator("#training-message")).to_contain_text("has made runs/1", timeout=400_000)
        expect(page.locator("#verdict")).to_contain_text("of 1 held-out photo")
        run = str(out.resolve() / "crypsis-review/runs/1")
        assert shlex.split(page.inner_text("#command"))[2:5] == [str(tmp_path.resolve() / "my card"), "-m", run]
        page.select_option("#model", run)
        page.get_by_role("button", name="Run the rest again with runs/1").click()
        expect(page.locator("#predicting-message")).to_contain_text("0 failed", timeout=200_000)
    assert {line["method"]["model"] for line in records(out)} == {run}
    assert [result.verdict for result in open_results(out)].count("confirmed") == 6


@pytest.mark.usefixtures("detector")
def test_only_its_own_page_is_answered_and_labels_survive_a_kill(tmp_path):
    put(tmp_path / "a.png")
    with serving("annotate", tmp_path, "--no-browser") as (process, address), httpx.Client(base_url=address) as client:
        api = f"/api/{client.get('/api/folder').json()['id']}"
        (item,) = client.get(f"{api}/news").json()["items"]
        stroke = {"name": "stroke", "label": 2, "width": 1, "points": [[3, 4]]}
        actions = [{"id": "1", "key": item["key"], "version": item["version"], "threshold": 0.5, "change": stroke}]
        for headers in (
            {"Host": "other.example"},
            {"Origin": "http://other.example"},
            {"Sec-Fetch-Site": "cross-site"},
        ):
            assert client.post(f"{api}/actions", json=actions, headers=headers).status_code == 403
        for outside in (f"{api}/photos/..%2Fa/screen.jpg", "/page/..%2Fapp.py"):
            assert client.get(outside).status_code == 404
        assert client.post(f"{api}/training").json()["detail"] == "label a few photos first"
        assert client.post(f"{api}/actions", json=actions).json()[0]["item"]["state"] == "scribbled"
        process.kill()
    assert np.argwhere(read_scribbles(tmp_path / "crypsis-labels/scribbles/a.png")).tolist() == [[4, 3]]

"""The gallery, in a browser."""

import csv
import shutil
import unicodedata
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from crypsis.results.records import Verdict
from crypsis.results.reports.gallery.captions import LINE, folder_captions, shortened
from tests.results import toy

HOSTILE = "=<img src=x onerror=alert(1)> __SCRIPT__ #%"


def open_gallery(page, folder="out"):
    page.goto(Path(folder, "gallery.html").absolute().as_uri())
    return page.locator("main a")


@given(st.sets(st.tuples(*[st.sampled_from(["a", "b", "a" * 20, "a" * 19 + "b"])] * 4).map("".join)))
def test_captions_fit_and_differ(texts):
    captions = shortened(texts, LINE)
    assert len(set(captions.values())) == len(texts) and all(len(caption) <= LINE for caption in captions.values())


def test_a_folders_caption_starts_where_the_folders_part():
    folders = [Path("/season/north/DCIM"), Path("/season/south/DCIM")]
    assert folder_captions(folders) == dict(zip(folders, ["north/DCIM", "south/DCIM"], strict=True))


def test_checking_doubtful_frames_in_a_folder_that_was_sent(page):
    for path, number in {"a/IMG": 0, "b/IMG": 1, unicodedata.normalize("NFD", "Río/1"): 2, f"c/{HOSTILE}": 3}.items():
        toy.put(f"card/{path}.bmp", number)
    toy.put("card/c/clip.avi", 5), Path("card/c/broken.jpg").touch()
    toy.predict("card")
    toy.judge(f"c/{HOSTILE}", Verdict.CORRECTED, kind="</script>moth")
    toy.report("html")
    shutil.move("out", "sent"), shutil.rmtree("card")
    cards = open_gallery(page, "sent")
    expect(page.locator("#count")).to_have_text("8 of 8 shown, 6 with objects")
    assert len(set(cards.all_inner_texts())) == 8
    expect(cards.first).to_contain_text("✓ corrected")
    expect(cards.first).to_contain_text("</script>moth")
    page.wait_for_function("[...document.images].every(image => image.naturalWidth == 48)")
    expect(page.locator("path.candidate")).to_have_count(1)

    page.get_by_label("Threshold", exact=True).fill("0.95")
    expect(page.locator("path.candidate")).to_have_count(6)
    page.get_by_label("Threshold", exact=True).fill("0.7")
    page.get_by_label("Show").select_option("found")
    page.reload()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    rows = list(csv.DictReader(Path(download.value.path()).read_text("utf-8-sig").splitlines()))
    assert [(row["score"], row["verdict"]) for row in rows] == [("1", "corrected")] + [("0.9", "")] * 4

    page.get_by_label("Search").fill("Río")
    expect(cards).to_have_count(1)
    page.get_by_label("Search").fill("clip")
    cards.nth(2).click()
    page.wait_for_function("document.querySelector('video')?.readyState > 1 || document.querySelector('dialog img')")
    assert (
        page.evaluate("(video = document.querySelector('video')) ? video.paused && video.currentTime : 0.225") == 0.225
    )
    page.keyboard.press("ArrowLeft")
    expect(page.locator("dialog")).to_contain_text("frame 1")
    page.keyboard.press("Escape")
    expect(cards.nth(1)).to_be_focused()


def test_scrolling_tab_and_back_among_many_cards(page):
    toy.put("card/a.avi", 2, frames=60), toy.put("card/b.avi", 0, frames=60)
    toy.predict("card", save="", report="html,events")
    cards = open_gallery(page)
    expect(page.locator("main h2").first).to_contain_text("card, event 1")
    assert cards.count() < 40
    cards.first.focus()
    for _ in range(45):
        page.keyboard.press("Tab")
    expect(page.locator(":focus")).to_contain_text("frame 45,")
    expect(page.locator(":focus")).to_be_in_viewport(ratio=1)

    place = page.evaluate("scrollY")
    page.get_by_label("Show").select_option("empty")
    assert page.evaluate("scrollY") == 0 < place
    expect(page.locator("main h2").first).to_contain_text("in no event")
    page.go_back()
    expect(page.get_by_label("Show")).to_have_value("")
    expect(page.locator("#count")).to_contain_text("120 of 120")
    page.wait_for_function("place => scrollY == place", arg=place)

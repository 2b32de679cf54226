"""The page of `crypsis serve`, in a browser."""

import pytest
from playwright.sync_api import expect

from benchmarks.timing import serving
from tests.helpers import cat, grass, save


@pytest.fixture
def address(detector):
    with serving("serve", "--token", "sécret") as (_, address):
        yield address


def test_each_answer_is_drawn_on_its_own_photo_and_each_fault_is_told(address, page, tmp_path):
    status, again = page.get_by_role("status"), page.get_by_role("button", name="Send again")
    page.goto(address)
    expect(page.get_by_text("Above 64 MB or 250 megapixels")).to_be_visible()
    page.get_by_label("Photo", exact=True).set_input_files(save(tmp_path / "cat.tif", cat()))
    expect(status).to_contain_text("needs its token")
    page.get_by_label("Token").fill("sécret")
    again.click()
    expect(status).to_contain_text("cat.tif: 1 object", timeout=60_000)
    expect(page.locator("path.object")).to_be_visible()

    held = []
    page.route("**/predict*", lambda route: held.append(route))
    with page.expect_request("**/predict?*effort=fast*"):
        page.get_by_label("Effort").select_option("fast")
    page.get_by_label("Photo", exact=True).set_input_files(save(tmp_path / "grass.png", grass()))
    expect(status).to_contain_text("Searching grass.png")
    expect(page.locator("#result")).to_be_hidden()
    while len(held) < 2:
        page.wait_for_timeout(20)
    held[1].abort()
    expect(status).to_contain_text("grass.png: the server cannot be reached")
    page.unroute("**/predict*")
    again.click()
    expect(status).to_contain_text("score", timeout=60_000)
    expect(page.locator("#picture")).to_have_attribute("viewBox", "0 0 512 384")

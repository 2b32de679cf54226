"""The main round in the Firefox that people have, which Playwright cannot drive."""

import shutil
import socket
import time
from pathlib import Path

import pytest

from crypsis.data.labels import read_mask
from tests.annotation.sitting import BLUE, RED, labelling, marked, put
from tests.web.served import GLIMPSE


@pytest.fixture
def firefox(tmp_path):
    if not (program := shutil.which("firefox") or shutil.which("firefox-esr")):
        pytest.skip("Firefox is not on PATH")
    from marionette_driver.marionette import Marionette

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    browser = Marionette(
        app="fxdesktop", bin=program, port=port, headless=True, gecko_log=str(tmp_path / "firefox.log")
    )
    browser.start_session()
    yield browser
    browser.quit(in_app=False)
    browser.cleanup()


def test_the_main_round(firefox, served):
    from marionette_driver import By, Wait
    from marionette_driver.keys import Keys
    from marionette_driver.marionette import Actions

    def sees(element, text):
        Wait(firefox, timeout=30).until(lambda _: text in firefox.find_element(By.ID, element).text, message=text)
        time.sleep(2 * GLIMPSE / 1000)

    def press(key):
        Actions(firefox).sequence("key", "keyboard").key_down(key).key_up(key).perform()

    put("a/1.png", RED, BLUE), put("a/2.png")
    firefox.navigate(f"{served.start(labelling('a'))}/?sort=name")
    sees("matches", "2 photos")
    press(Keys.ENTER)
    sees("photo-state", "score")
    canvas = firefox.find_element(By.ID, "canvas")
    to_the_right = round(min(canvas.rect["width"], canvas.rect["height"] * 120 / 96) / 4)
    mouse = Actions(firefox).sequence("pointer", "mouse", {"pointerType": "mouse"})
    mouse.pointer_move(to_the_right - 20, 0, origin=canvas).pointer_down()
    mouse.pointer_move(to_the_right + 20, 0, origin=canvas).pointer_up().perform()
    sees("photo-state", "Scribbled")
    firefox.refresh()
    sees("photo-state", "Scribbled")
    press(Keys.ENTER)
    sees("photo-state", "score")
    press("x")
    sees("end-text", "All of them are labelled")
    firefox.go_back()
    sees("cards", "Empty")
    assert marked(read_mask(Path("a/crypsis-labels/masks/1.png"))) == [True, True]
    assert served.states() == {"1.png": "accepted", "2.png": "empty"}

"""The page on a server in this process, which a test can stop and start again on the same port."""

import threading

import uvicorn
from playwright.sync_api import expect

from crypsis.web.app import create_app, listen
from crypsis.web.prediction import Limits

GLIMPSE = 200  # milliseconds that a photo must have been on the screen


class Served:
    def __init__(self):
        self.port, self.workspace = 0, None

    def start(self, workspace):
        self.stop()
        listener, self.address = listen("127.0.0.1", self.port, None)
        self.port, self.workspace = listener.getsockname()[1], workspace
        self.server = uvicorn.Server(uvicorn.Config(create_app(workspace, Limits()), log_level="warning", ws="none"))
        self.thread = threading.Thread(target=self.server.run, args=([listener],))
        self.thread.start()
        workspace.start()
        return self.address

    def stop(self):
        if self.workspace:
            self.server.should_exit = True
            self.thread.join()
            self.workspace.close()
            self.workspace = None

    def states(self):
        return {item.name.rpartition("/")[2]: item.state for item in self.workspace.collection.listing.items.values()}


def sees(page, name, state=""):
    """Waits until a photo has been on the screen long enough to be judged."""
    expect(page.locator("#name")).to_contain_text(name)
    expect(page.locator("#photo-state")).not_to_have_text("Loading…")
    expect(page.locator("#photo-state")).to_contain_text(state)
    page.evaluate("new Promise((painted) => requestAnimationFrame(() => requestAnimationFrame(painted)))")
    page.wait_for_timeout(GLIMPSE)


def saved(page):
    expect(page.locator("#saved")).to_have_text("Saved")


def on_screen(page, point):
    """Where a pixel of the open photo is in the window."""
    script = """async (point) => {
      const { viewport } = await import("/page/labelling/board.js");
      const [x, y] = viewport.toScreen(point), { left, top } = viewport.frame.getBoundingClientRect();
      return [left + x, top + y];
    }"""
    return page.evaluate(script, list(point))


def drag(page, start, end, **button):
    page.mouse.move(*on_screen(page, start))
    page.mouse.down(**button)
    page.mouse.move(*on_screen(page, end), steps=2)
    page.mouse.up(**button)


def painted(page, canvas, point):
    """The red, green, blue and alpha that a canvas has at a pixel of the photo."""
    script = """([id, x, y]) => new Promise((done) => requestAnimationFrame(() => {
      const canvas = document.getElementById(id), { left, top } = canvas.getBoundingClientRect();
      done([...canvas.getContext("2d").getImageData(x - left, y - top, 1, 1).data]);
    }))"""
    return page.evaluate(script, [canvas, *on_screen(page, point)])

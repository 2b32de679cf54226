"""`gallery.html`: one page to browse the results, which needs no server and nothing outside the output folder."""

import json
import re
from pathlib import Path

from crypsis.common.files import write_file
from crypsis.results.reports.gallery.cards import gallery_data
from crypsis.results.store import Store

SCRIPTS = ("cards.js", "picture.js", "grid.js", "viewer.js", "download.js", "main.js")  # each after those it imports


def write(store: Store) -> list[str]:
    """Writes the page. Browsers load no module from a file, so the scripts are joined into it."""
    script = "\n".join(re.sub(r"(?m)^import .*\n", "", _read(name)) for name in SCRIPTS)
    page = _read("page.html").replace("__STYLE__", _read("style.css")).replace("__SCRIPT__", script)
    data = json.dumps(gallery_data(store)).replace("<", "\\u003c")
    write_file(store.folder / "gallery.html", page.replace("__DATA__", data))
    return []


def _read(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")

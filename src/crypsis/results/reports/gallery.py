"""`gallery.html`: a page to browse the results by score, with no server."""

import json
import os
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from crypsis.common.files import write_file
from crypsis.results.pictures import Kind
from crypsis.results.records import Record, Result, Whereabouts
from crypsis.results.store import Store

FAILED = -1  # as a score, it sorts last


class Card(NamedTuple):
    """A record as the page's script takes it."""

    path: str
    score: float
    objects: int
    detail: str
    thumbnail: str  # a relative address, as is the next; empty if there is no picture
    large: str


def write(store: Store) -> list[str]:
    """Writes the page. It links only to pictures that exist."""
    cards = sorted((_card(record, store.folder) for record in store), key=lambda card: -card.score)
    data = json.dumps({"threshold": store.settings.threshold, "cards": cards}).replace("<", "\\u003c")
    write_file(
        store.folder / "gallery.html",
        Path(__file__).with_name("gallery.html").read_text("utf-8").replace("__DATA__", data),
    )
    return []


def _card(record: Record, folder: Path) -> Card:
    if not isinstance(record, Result):
        return Card(record.path, FAILED, 0, record.error, "", "")
    # A photo that is away may lack a thumbnail. Its overlay then stands in, but a video's is no image.
    small = (Kind.THUMBNAILS, Kind.OVERLAYS, Kind.MASKS) if record.frame is None else (Kind.THUMBNAILS, Kind.MASKS)
    thumbnail = _address(record, small, folder)
    large = _address(record, (Kind.OVERLAYS,), folder)
    if large and record.frame is not None:
        large += f"#t={record.time}"
    details = (
        record.taken if record.time is None else f"at {record.time:.2f} s",
        None if record.source.whereabouts is Whereabouts.PRESENT else record.source.whereabouts,
        "old picture" if record.source.outdated.intersection(small) else None,
    )
    detail = "; ".join(filter(None, details))
    return Card(record.path, record.score, len(record.objects), detail, thumbnail, large or thumbnail)


def _address(result: Result, kinds: tuple[Kind, ...], folder: Path) -> str:
    """The address of its first picture among these kinds that exists."""
    pictures = (result.picture(kind) for kind in kinds if kind in result.source.saved)
    return next((quote(os.fsencode(picture)) for picture in pictures if picture and (folder / picture).is_file()), "")

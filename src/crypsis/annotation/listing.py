"""The photos of the page, with the little that its grid needs to know of each."""

import hashlib
import re
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple
from uuid import uuid4

from crypsis.common.errors import CrypsisError


class State(StrEnum):
    """How far a person has come with a photo. The last four are the verdicts of a review."""

    NEW = "new"
    BOXED = "boxed"  # its data set has boxes for it
    SCRIBBLED = "scribbled"
    ACCEPTED = "accepted"
    CHANGED = "changed"  # strokes have moved its accepted mask
    EMPTY = "empty"
    CONFIRMED = "confirmed"
    CORRECTED = "corrected"
    REJECTED = "rejected"


@dataclass(frozen=True)
class Item:
    """A photo, a video's frame, or an input that failed."""

    key: str  # requests know it by this, so that none ever supplies a path
    name: str
    version: str  # changes with the photo and with its label
    stamp: str  # changes with the photo
    state: State = State.NEW
    score: float | None = None  # the model's
    doubt: float | None = None  # from 0 to 1, while labelling
    kinds: tuple[str, ...] = ()
    camera: str | None = None
    burst: str | None = None  # the same for the frames of one burst
    taken: str | None = None
    fault: str | None = None
    serial: int = 0  # rises with every change to any item

    def holds_something(self, threshold: float) -> bool | None:
        """By its label, or else by its score; None if neither is known."""
        if self.state is not State.NEW:
            return self.state not in (State.EMPTY, State.REJECTED)
        return None if self.score is None else self.score >= threshold


class News(NamedTuple):
    """What a page lacks of a listing."""

    listing: str
    serial: int
    items: list[Item]


def token(*parts: object) -> str:
    """A short text that differs whenever the parts do."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def natural_order(name: str) -> list[str | int]:
    """A sort key by which `IMG_2` comes before `img_10`."""
    parts = re.split(r"([0-9]{1,30})", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


class Listing:
    """The items by key, in the natural order of their names. Safe for threads."""

    def __init__(self) -> None:
        self.items: dict[str, Item] = {}
        self._id = ""  # changes when items come or go
        self._serial = time.time_ns() // 1000  # so that it also rises across a restart
        self._lock = threading.Lock()

    def __getitem__(self, key: str) -> Item:
        if key not in self.items:
            raise CrypsisError("the photo is no longer in this folder")
        return self.items[key]

    def latest(self, item: Item) -> Item:
        """An item with all that has been learnt of its version since."""
        known = self.items.get(item.key, item)
        return known if known.version == item.version else item

    def fill(self, items: Iterable[Item]) -> None:
        """Makes these the items. Those that are as they were count as unchanged."""
        new = {item.key: item for item in items}
        with self._lock:
            self._serial += 1
            old = self.items
            for key, item in new.items():
                is_unchanged = key in old and replace(item, serial=old[key].serial) == old[key]
                new[key] = old[key] if is_unchanged else replace(item, serial=self._serial)
            if new.keys() == old.keys():
                old.update(new)
            else:
                self._id = uuid4().hex
                self.items = dict(sorted(new.items(), key=lambda pair: natural_order(pair[1].name)))

    def update(self, key: str, if_version: str | None = None, **fields: Any) -> Item:
        """Changes an item's fields, and returns it. What was learnt of an earlier version changes nothing."""
        with self._lock:
            item = self[key]
            if if_version in (None, item.version) and (changed := replace(item, **fields)) != item:
                self._serial += 1
                self.items[key] = replace(changed, serial=self._serial)
            return self.items[key]

    def news(self, listing: str, since: int) -> News:
        """The items that have changed after a serial number; all, if the page knows another listing."""
        with self._lock:
            if listing != self._id:
                return News(self._id, self._serial, list(self.items.values()))
            changed = [item for item in self.items.values() if item.serial > since] if since < self._serial else []
            return News(self._id, self._serial, changed)

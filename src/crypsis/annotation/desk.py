"""Where actions meet labels: each is checked against what its user saw, and is then saved or refused."""

import threading
from contextlib import suppress

from filelock import FileLock

from crypsis.annotation.actions import Action, Return, StaleError
from crypsis.annotation.assistant import Assistant
from crypsis.annotation.history import destination
from crypsis.annotation.listing import Item
from crypsis.annotation.sheet import Sheet
from crypsis.common.errors import CrypsisError
from crypsis.common.files import cache_folder

KEPT_SHEETS = 8


class Desk:
    """The photos that are being worked on. Safe for threads, and for other servers on the same folder.

    Attributes:
        assistant: The model in use, and through it the collection. It may be replaced at any time.
    """

    def __init__(self, assistant: Assistant) -> None:
        self.assistant, self.collection = assistant, assistant.collection
        self._sheets: dict[str, Sheet] = {}
        self._acting, self._keeping = threading.Lock(), threading.Lock()
        # One for all folders, as one may lie in another. It is held only while a label is written.
        self._writing = FileLock(cache_folder() / "locks" / "labels")

    def sheet(self, key: str) -> Sheet:
        """The photo with its label as the disk has it now."""
        while True:
            item, sheet = self.collection.look_again(key), self._sheets.get(key)
            if sheet and sheet.item.version == item.version and sheet.assistant is self.assistant:
                return sheet
            label = self.collection.read(item)
            if (item_now := self.collection.look_again(key)).version == item.version:
                return self._keep(Sheet(item_now, label, self.assistant))

    def _keep(self, sheet: Sheet) -> Sheet:
        with self._keeping:
            self._sheets.pop(sheet.item.key, None)
            self._sheets[sheet.item.key] = sheet
            for old in list(self._sheets)[:-KEPT_SHEETS]:
                del self._sheets[old]
        return sheet

    def act(self, action: Action) -> Item:
        """Saves what an action does, and returns the photo as it leaves it.

        Raises `StaleError` if the photo or its label is not what the user saw.
        """
        with self._acting:
            if self._is_done(action):
                item = self.collection.listing[action.key]
            elif isinstance(action.change, Return):
                item = self._bring_back(action, action.change)
            else:
                item = self._edit(action)
            with suppress(CrypsisError):  # it is saved, even if the photo has gone
                self.sheet(action.key)  # reading a label gives its item the exact state
            return self.collection.listing.latest(item)

    def _bring_back(self, action: Action, change: Return) -> Item:
        with self._writing:
            if not self._is_done(action) and (revision := destination(self.collection.revisions(action.key), change)):
                self.collection.bring_back(action, revision)
            return self.collection.look_again(action.key)

    def _edit(self, action: Action) -> Item:
        sheet = self.sheet(action.key)
        label = sheet.edited(action)  # this may wait for the model, so the version is checked once more
        with self._writing:
            if not self._is_done(action) and label is not sheet.label:
                label = self.collection.write(action, sheet.label, label)
                self._keep(Sheet(self.collection.look_again(action.key), label, self.assistant))
            return self.collection.look_again(action.key)

    def _is_done(self, action: Action) -> bool:
        """Whether the action came before, and its reply was lost. Raises if another has changed the photo."""
        if self.collection.look_again(action.key).version == action.version:
            return False
        if self.collection.revisions(action.key)[-1].id == action.id:
            return True
        raise StaleError(
            "the photo or its label has changed since you saw it, perhaps in another tab. Look at it again."
        )

"""Changes to an output folder, each made so that a kill at any moment loses and confuses nothing."""

from collections.abc import Mapping, Set
from dataclasses import replace
from uuid import uuid4

from crypsis.common.files import replacing
from crypsis.data.folders import RESULTS_FILE
from crypsis.results.lines import Ending, encode
from crypsis.results.names import folded
from crypsis.results.pictures import move_picture, remove_picture
from crypsis.results.records import Method, Record, Result, Source
from crypsis.results.reports import report_files
from crypsis.results.settings import Settings, write_settings
from crypsis.results.store import JOURNAL_FILE, Entry, Line, Store


class Writer:
    """Changes a store and its folder together. The caller holds the folder's lock."""

    def __init__(self, store: Store) -> None:
        self.store, self.folder = store, store.folder
        self.reports_withdrawn = False
        self.latest_new: str | None = None  # the input that the last line of `results.jsonl` is about, if new

    def settle(self) -> None:
        """Finishes what a killed run left undone, and brings a folder of 0.2.0 to today's format."""
        write_settings(self.folder, self.store.settings)
        if not self.store.tidy:
            self._rewrite()
        self._finish_moves()

    def change_settings(self, settings: Settings) -> None:
        """Stores the folder's choices."""
        earlier = self.store.settings
        other_options = settings.report_options != earlier.report_options
        if settings.threshold != earlier.threshold or settings.save != earlier.save or other_options:
            self.withdraw_reports()
        write_settings(self.folder, settings)
        self.store.settings = settings

    def note_runtime(self, method: Method) -> None:
        """Stores what really ran the model."""
        settings = self.store.settings
        ran = replace(settings.method, backend=method.backend, precision=method.precision)
        if ran != settings.method:
            self.change_settings(replace(settings, method=ran))

    def revise(self, sources: Mapping[str, Source], removed: Set[str]) -> None:
        """Gives entries new sources and the folder's threshold, and removes others. Keys are their stored names.

        Pictures follow: they are renamed with their source, and removed with it or if it no longer saves their kind.
        """
        entries, threshold = self.store.entries, self.store.settings.threshold
        flipped = any(line.contradicts(threshold) for entry in entries.values() for line in entry.lines.values())
        if not (sources or removed or flipped):
            return
        self.withdraw_reports()
        for name in removed:
            entry = entries.pop(name)
            self._remove_pictures(entry, name)
        # A move can be repeated after a kill only if its target is no one's origin. Else it goes by a third name.
        occupied = {folded(name) for name in (*entries, *removed)}
        onward: dict[str, Source] = {}
        for name, source in sources.items():
            if source.name != name:
                if folded(source.name) in occupied:
                    halfway = f"moving-{uuid4().hex}"
                    onward[halfway] = source
                    source = replace(source, name=halfway, displaced_from=source.plain_name)
                self._remove_pictures(entries[name], source.name)  # strays must not pass for this input's
                source = replace(source, moving_from=name)
            for picture in entries[name].pictures(entries[name].source.saved - source.saved):
                remove_picture(self.folder, picture)
            entries[name].source = source
        self._rewrite(threshold)
        self._finish_moves()
        if onward:
            self.revise(onward, set())

    def append(self, item: Record | Ending) -> None:
        """Stores a record, or the end of the work on an input."""
        self.withdraw_reports()
        name = item.source.name
        is_new = not isinstance(item, Ending) and (name not in self.store.entries or name == self.latest_new)
        self.latest_new = name if is_new else None
        target = RESULTS_FILE if is_new else JOURNAL_FILE
        self.store.tidy = False
        with (self.folder / target).open("ab") as file:
            offset = file.tell()
            file.write(encode(item))
        self.store.index(item, target, offset)

    def withdraw_reports(self) -> None:
        """Comes before any change, so that a report is up to date or missing. A missing one is written again."""
        if not self.reports_withdrawn:
            for file in report_files(self.store.settings.reports):
                (self.folder / file).unlink(missing_ok=True)
            self.reports_withdrawn = True

    def _remove_pictures(self, entry: Entry, name: str) -> None:
        for picture in entry.pictures(entry.source.saved, name):
            remove_picture(self.folder, picture)

    def _finish_moves(self) -> None:
        moving = [entry for entry in self.store.entries.values() if entry.source.moving_from]
        for entry in moving:
            kinds = sorted(entry.source.saved)
            origins = entry.pictures(kinds, entry.source.moving_from)
            for origin, target in zip(origins, entry.pictures(kinds), strict=True):
                move_picture(self.folder, origin, target)
            entry.source = replace(entry.source, moving_from=None)
        if moving:
            self._rewrite()

    def _rewrite(self, threshold: float | None = None) -> None:
        """Replaces `results.jsonl` by all that the store holds, in order, and ends the journal."""
        store = self.store
        entries = store.sorted_entries()
        store.entries = {entry.source.name: entry for entry in entries}
        with replacing(self.folder / RESULTS_FILE, durable=True) as partial, partial.open("wb") as file:
            for record in store.predicted(entries):
                if isinstance(record, Result):
                    record = record if threshold is None else record.at_threshold(threshold)
                    store.entries[record.source.name].lines[record.frame] = Line.of(record, RESULTS_FILE, file.tell())
                file.write(encode(record))
        (self.folder / JOURNAL_FILE).unlink(missing_ok=True)  # if it is read again after a kill, it changes nothing
        store.tidy, self.latest_new = True, None

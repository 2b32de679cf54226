"""Keeping the reports of an output folder up to date."""

from collections.abc import Collection, Iterable
from importlib import import_module
from pathlib import Path

from crypsis.common.progress import note
from crypsis.results.pictures import Kind
from crypsis.results.reports import REPORTS
from crypsis.results.store import Store


def pictures_for(reports: Iterable[str]) -> frozenset[Kind]:
    """The kinds of picture that these reports are made from."""
    return frozenset(Kind(kind) for name in reports for kind in REPORTS[name].needs)


def write_reports(store: Store, anew: Collection[str] = ()) -> list[Path]:
    """Writes those of the folder's reports that lack a file, and those in `anew`. Returns the files of all."""
    written = []
    for name, report in REPORTS.items():
        if name in store.settings.reports:
            paths = [store.folder / file for file in report.files]
            if name in anew or not all(path.is_file() for path in paths):
                for remark in import_module(f"crypsis.results.reports.{report.module}").write(store):
                    note(f"{Path(report.files[0]).parts[0]}: {remark}")
            written += [path for path in paths if path.is_file()]
    return written

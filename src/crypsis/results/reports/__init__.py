"""Results in the forms that people and other tools read: one file for each report, and their registry."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from crypsis.common.errors import CrypsisError
from crypsis.common.progress import note
from crypsis.results.pictures import Kind
from crypsis.results.reports.coco import write_coco
from crypsis.results.reports.gallery import write_gallery
from crypsis.results.reports.megadetector import write_megadetector
from crypsis.results.reports.spreadsheet import write_spreadsheet
from crypsis.results.settings import REPORT_FILES, Report
from crypsis.results.store import Store


@dataclass(frozen=True)
class Format:
    """How a report is made."""

    write: Callable[[Path, Store], list[str]]  # returns what the user should know about the report
    needs: frozenset[Kind] = frozenset()  # pictures that are saved for its sake


FORMATS = {
    Report.HTML: Format(write_gallery, frozenset([Kind.THUMBNAILS])),
    Report.CSV: Format(write_spreadsheet),
    Report.COCO: Format(write_coco),
    Report.MEGADETECTOR: Format(write_megadetector),
}


def parse_reports(names: Iterable[str]) -> frozenset[Report]:
    """The reports that `--report` or `--to` names."""
    chosen = set(names)
    if unknown := chosen - set(Report):
        raise CrypsisError(f"the reports are {', '.join(Report)}; not {', '.join(sorted(unknown))}")
    return frozenset(map(Report, chosen))


def pictures_for(reports: Iterable[Report]) -> frozenset[Kind]:
    """The kinds of picture that these reports show."""
    return frozenset(kind for report in reports for kind in FORMATS[report].needs)


def write_reports(store: Store, anew: Iterable[Report] = ()) -> list[Path]:
    """Writes those of the folder's reports that are missing, and those in `anew`. Returns the paths of all."""
    paths = []
    for report in Report:
        if report in store.settings.reports:
            path = store.folder / REPORT_FILES[report]
            if report in anew or not path.is_file():
                for remark in FORMATS[report].write(path, store):
                    note(f"{path.name}: {remark}")
            paths.append(path)
    return paths

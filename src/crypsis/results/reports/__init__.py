"""Results in the forms that people and other tools read: one file for each report, and their registry.

A report is a module in this folder with a function `write(store) -> list[str]`, which writes its files into the store's
folder and returns what the user should know about them. It is imported only when it is written.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from crypsis.common.errors import CrypsisError


@dataclass(frozen=True)
class Report:
    """What the rest of Crypsis knows of a report."""

    module: str
    files: tuple[str, ...]  # below the output folder
    needs: tuple[str, ...] = ()  # the kinds of picture that are saved for its sake


CAMTRAP_DP_FILES = ("datapackage.json", "deployments.csv", "media.csv", "observations.csv")
REPORTS = {
    "html": Report("gallery", ("gallery.html",), needs=("thumbnails",)),
    "csv": Report("spreadsheet", ("results.csv",)),
    "coco": Report("coco", ("coco.json",)),
    "megadetector": Report("megadetector", ("megadetector.json",)),
    "objects": Report("objects", ("objects.csv",), needs=("measures",)),
    "events": Report("events", ("events.csv", "cameras.csv")),
    "camtrap-dp": Report("camtrap_dp", tuple(f"camtrap-dp/{file}" for file in CAMTRAP_DP_FILES)),
}


def parse_reports(names: Iterable[str]) -> frozenset[str]:
    """The reports that `--report` or `--to` names."""
    chosen = frozenset(names)
    if unknown := chosen - REPORTS.keys():
        raise CrypsisError(f"the reports are {', '.join(REPORTS)}; not {', '.join(sorted(unknown))}")
    return chosen


def report_files(reports: Iterable[str]) -> list[str]:
    """The files of these reports, below the output folder."""
    return [file for name in reports for file in REPORTS[name].files]

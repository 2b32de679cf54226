"""The options that change a folder's reports, and none of its results."""

from contextlib import suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any

from crypsis.common.errors import CrypsisError
from crypsis.common.files import read_text
from crypsis.evaluation.measures.table import check_scale
from crypsis.results.events.deployments import parse_deployments

MOST_BYTES = 10_000_000  # of a deployments file


@dataclass(frozen=True)
class DeploymentsFile:
    """The file of `--deployments`. Its text is kept, so that the folder can be moved without it."""

    path: str  # absolute
    text: str

    @classmethod
    def read(cls, path: Path) -> "DeploymentsFile":
        """Raises `CrypsisError` if the file has a fault, and `OSError` if it cannot be read."""
        if path.stat().st_size > MOST_BYTES:
            raise CrypsisError(f"{path} is no table of deployments: it is above {MOST_BYTES / 1e6:g} MB")
        text = read_text(path)
        parse_deployments(text, str(path))
        return cls(str(path.absolute()), text)


@dataclass(frozen=True)
class ReportOptions:
    """What a folder remembers."""

    event_gap: float = 30.0  # minutes
    deployments: DeploymentsFile | None = None
    pixels_per_mm: float | None = None

    @classmethod
    def from_fields(cls, deployments: dict[str, str] | None = None, **numbers: Any) -> "ReportOptions":
        """The inverse of `dataclasses.asdict`."""
        return cls(deployments=DeploymentsFile(**deployments) if deployments else None, **numbers)


@dataclass(frozen=True)
class ReportChoices:
    """What one command asks for. None keeps the folder's."""

    event_gap: float | None = None
    deployments: Path | None = None
    pixels_per_mm: float | None = None  # 0 goes back to pixels

    def applied_to(self, earlier: ReportOptions) -> ReportOptions:
        """The folder's new options. Its deployments file is read again, if it is still there."""
        if self.event_gap is not None and not 0 <= self.event_gap < inf:
            raise CrypsisError(f"--event-gap is a number of minutes from 0 up, not {self.event_gap}")
        deployments = earlier.deployments
        if self.deployments:
            if not self.deployments.is_file():
                raise CrypsisError(f"{self.deployments}: no such file; --report events writes a template for it")
            deployments = DeploymentsFile.read(self.deployments)
        elif deployments:
            with suppress(FileNotFoundError, NotADirectoryError):
                deployments = DeploymentsFile.read(Path(deployments.path))
        return ReportOptions(
            event_gap=earlier.event_gap if self.event_gap is None else float(self.event_gap),
            deployments=deployments,
            pixels_per_mm=earlier.pixels_per_mm if self.pixels_per_mm is None else check_scale(self.pixels_per_mm),
        )

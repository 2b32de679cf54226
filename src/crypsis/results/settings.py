"""`run.json`: the choices that belong to an output folder."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from crypsis.common.errors import CrypsisError
from crypsis.common.files import write_file
from crypsis.data.folders import RUN_FILE
from crypsis.results.pictures import Kind
from crypsis.results.records import Method
from crypsis.results.report_options import ReportOptions
from crypsis.results.reports import REPORTS, parse_reports

FORMAT = 2
REPORTS_OF_FORMAT_1 = ("html", "csv", "coco", "megadetector")


@dataclass(frozen=True)
class Settings:
    """What an output folder is kept up to date with."""

    method: Method  # of new records; its backend and precision are those of the latest prediction
    threshold: float
    save: frozenset[Kind]
    reports: frozenset[str]
    max_megapixels: float
    report_options: ReportOptions = ReportOptions()


def read_settings(folder: Path) -> Settings | None:
    """The settings of an output folder, or None if it is none yet."""
    path = folder / RUN_FILE
    if not path.is_file():
        return None
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] > FORMAT:
            raise CrypsisError(f"{folder} was written by a newer Crypsis; upgrade to open it")
        if fields["format"] == 1:  # it did not list its reports
            fields["reports"] = [name for name in REPORTS_OF_FORMAT_1 if (folder / REPORTS[name].files[0]).is_file()]
        options = fields["options"]
        steering = {key: options[key] for key in ("iterations", "stride", "backend", "precision")}
        return Settings(
            method=Method(
                fields["model"],
                fields["model_hash"],
                **steering,
                effort=options.get("effort"),
                camera=options.get("camera", "auto"),
            ),
            threshold=float(options["threshold"]),
            save=frozenset(map(Kind, options["save"])),
            reports=parse_reports(fields["reports"]),
            max_megapixels=float(options["max_megapixels"]),
            report_options=ReportOptions.from_fields(**fields.get("report_options", {})),
        )
    except (ValueError, KeyError, TypeError):
        raise CrypsisError(f"{path} is damaged, or not from Crypsis; choose another output folder") from None


def write_settings(folder: Path, settings: Settings) -> None:
    """Writes `run.json`, unless it already says just this."""
    method = settings.method
    options = {
        "threshold": float(settings.threshold),
        "save": sorted(settings.save),
        "backend": method.backend,
        "precision": method.precision,
        "iterations": method.iterations,
        "effort": method.effort,
        "stride": method.stride,
        "camera": method.camera,
        "max_megapixels": float(settings.max_megapixels),
    }
    fields = {"format": FORMAT, "model": method.model, "model_hash": method.model_hash, "options": options}
    reports = {"reports": sorted(settings.reports), "report_options": asdict(settings.report_options)}
    content = json.dumps(fields | reports, indent=2).encode() + b"\n"
    path = folder / RUN_FILE
    if not (path.is_file() and path.read_bytes() == content):
        write_file(path, content, durable=True)

"""The template for `--deployments`."""

import csv
from collections.abc import Sequence
from pathlib import Path

from crypsis.common.tables import write_csv
from crypsis.results.events.deployments import HINT_COLUMNS, USER_COLUMNS, read_rows
from crypsis.results.events.timeline import Camera

TEMPLATE_FILE = "deployments-template.csv"
COLUMNS = ["camera", *USER_COLUMNS, *HINT_COLUMNS]


def write_template(folder: Path, cameras: Sequence[Camera]) -> Path:
    """Writes a row for each camera, unless the user has written into the file. Returns its path."""
    path = folder / TEMPLATE_FILE
    if not path.exists() or _is_blank(path):
        write_csv(path, COLUMNS, map(_row, cameras))
    return path


def _row(camera: Camera) -> list[object]:
    """The times are those on the camera's clock."""
    times = [
        shot.time - shot.deployment.correction if shot.deployment else shot.time for shot in camera.shots if shot.time
    ]
    return [
        camera.name,
        *[None] * len(USER_COLUMNS),
        min(times, default=None),
        max(times, default=None),
        len(camera.shots),
    ]


def _is_blank(path: Path) -> bool:
    try:
        rows = [cells for _, cells in read_rows(path.read_text("utf-8-sig"))]
    except (UnicodeDecodeError, csv.Error):
        return False
    is_ours = rows[:1] == [COLUMNS] and all(len(cells) == len(COLUMNS) and cells[-1].isdigit() for cells in rows[1:])
    return is_ours and not any(any(cells[1 : -len(HINT_COLUMNS)]) for cells in rows[1:])

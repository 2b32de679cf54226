"""`camtrap-dp/`: a Camera Trap Data Package 1.0.2, the exchange format of GBIF, Agouti and the R packages."""

import json
from collections.abc import Iterable, Sequence

from crypsis.common.errors import name_some
from crypsis.common.files import write_file
from crypsis.common.tables import write_csv
from crypsis.results.events.template import write_template
from crypsis.results.events.timeline import Camera, read_timeline
from crypsis.results.reports.camtrap_dp import columns
from crypsis.results.reports.camtrap_dp.descriptor import descriptor, lacking_of_project
from crypsis.results.reports.camtrap_dp.tables import Row, Tables
from crypsis.results.store import Store

REQUIRED = ("latitude", "longitude", "utc_offset", "start", "end")


def write(store: Store) -> list[str]:
    """Writes the package for the cameras of which the user has said all that it requires. Nothing is made up."""
    timeline = read_timeline(store)
    template = write_template(store.folder, timeline.cameras)
    if not store.settings.report_options.deployments:
        return [
            f"not written yet, as it needs each camera's {', '.join(REQUIRED)}. "
            f"Fill in {template}, and give it with --deployments."
        ]
    remarks = list(timeline.remarks)
    cameras = [camera for camera in timeline.cameras if not _lacking(camera)]
    if left_out := [f"{camera.name}: {_lacking(camera)}" for camera in timeline.cameras if _lacking(camera)]:
        outcome = "some cameras are left out" if cameras else "not written"
        remarks.append(f"{outcome}, as the deployments file lacks{name_some(left_out)}")
    if not cameras:
        return remarks

    folder, tables = store.folder / "camtrap-dp", Tables(store, cameras)

    def write_table(name: str, header: Sequence[str], rows: Iterable[Row]) -> None:
        cells = ([row.get(column) for column in header] for row in rows)
        write_csv(folder / f"{name}.csv", header, cells, encoding="utf-8")

    write_table("deployments", columns.DEPLOYMENTS, tables.deployments())
    write_table("media", columns.MEDIA, tables.media())
    write_table("observations", columns.OBSERVATIONS, tables.observations())
    deployments = [deployment for camera in cameras for deployment in camera.deployments]
    write_file(folder / "datapackage.json", json.dumps(descriptor(deployments), indent=2) + "\n")

    shots = [shot for camera in cameras for shot in camera.shots]
    if untimed := sorted({shot.path for shot in shots if not shot.time}):
        remarks.append(f"left out, as they have no capture time: {len(untimed):,}{name_some(untimed, 3)}")
    if failed := sum(not entry.lines for entry in store.entries.values()):
        remarks.append(f"left out, as they could not be read: {failed:,}")
    if outside := sum(shot.outside for shot in shots):
        remarks.append(f"frames outside their deployments, which are in no event: {outside:,}. Is a clock wrong?")
    if lacking := lacking_of_project(deployments):
        remarks.append(f"datapackage.json is complete only once the deployments file gives {', '.join(lacking)}")
    return remarks


def _lacking(camera: Camera) -> str:
    """What the standard requires and the user has not given, in words; empty if nothing."""
    if not camera.deployments:
        return "a row"
    return ", ".join(name for name in REQUIRED if any(getattr(one, name) is None for one in camera.deployments))

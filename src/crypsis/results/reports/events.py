"""`events.csv`, with a row for each visit, and `cameras.csv`, with each camera's effort."""

from crypsis.common.tables import write_csv
from crypsis.results.events.template import write_template
from crypsis.results.events.timeline import Camera, read_timeline
from crypsis.results.events.visits import Event, find_events
from crypsis.results.records import Verdict
from crypsis.results.store import Store

EVENT_COLUMNS = (
    *("camera", "event", "start", "end", "frames", "count", "score", "best_frame", "best_frame_number"),
    *("kind", "other_kinds", "static", "verdict", "reviewed_frames", "outside_deployment"),
)
CAMERA_COLUMNS = (
    *("camera", "start", "end", "trap_nights", "effort_from", "events", "frames", "frames_with_objects"),
    *("reviewed_frames", "frames_without_time", "frames_outside_deployment", "latitude", "longitude"),
)


def write(store: Store) -> list[str]:
    """Writes both tables, and the template for `--deployments`."""
    timeline = read_timeline(store)
    cameras = timeline.cameras
    events = {camera.name: find_events(camera, store.settings.report_options.event_gap) for camera in cameras}
    template = write_template(store.folder, cameras)
    write_csv(store.folder / "events.csv", EVENT_COLUMNS, (_event_row(one) for own in events.values() for one in own))
    write_csv(store.folder / "cameras.csv", CAMERA_COLUMNS, (_camera_row(one, events[one.name]) for one in cameras))

    remarks = list(timeline.remarks)
    if unbounded := sum(not _has_known_effort(camera) for camera in cameras):
        remarks.append(
            f"cameras whose trap-nights run only from their first photo to their last: {unbounded:,}. "
            f"For the true effort, fill in start and end in {template}, and give it with --deployments."
        )
    if untimed := sum(not shot.time for camera in cameras for shot in camera.shots):
        remarks.append(f"frames without a capture time, of which each burst or file is an event apart: {untimed:,}")
    if outside := sum(shot.outside for camera in cameras for shot in camera.shots):
        remarks.append(f"frames outside their deployments, whose events cameras.csv does not count: {outside:,}")
    return remarks


def _event_row(event: Event) -> list[object]:
    best, kinds, reviewed = event.best, event.kinds, sum(shot.reviewed for shot in event.shots)
    return [
        *(event.camera, event.number, event.start, event.end, len(event.shots), event.count),
        *(best.score, best.path, best.key.frame, kinds[0] if kinds else None, "|".join(kinds[1:])),
        *(all(shot.static for shot in event.shots), Verdict.CONFIRMED if reviewed else None, reviewed, event.outside),
    ]


def _camera_row(camera: Camera, events: list[Event]) -> list[object]:
    times = [shot.time for shot in camera.shots if shot.time and not shot.outside]
    first, last = (times[0], times[-1]) if times else (None, None)
    bounds = [(one.start or first, one.end or last) for one in camera.deployments] or [(first, last)]
    spans = [(start, end) for start, end in bounds if start and end and start <= end]
    nights = sum((end.date() - start.date()).days for start, end in spans) if spans else None
    effort_from = "deployments" if _has_known_effort(camera) else "photos" if spans else None
    places = {(deployment.latitude, deployment.longitude) for deployment in camera.deployments}
    return [
        *(camera.name, bounds[0][0], bounds[-1][1], nights, effort_from, sum(not event.outside for event in events)),
        len(camera.shots),
        sum(bool(shot.objects) for shot in camera.shots),
        sum(shot.reviewed for shot in camera.shots),
        sum(not shot.time for shot in camera.shots),
        sum(shot.outside for shot in camera.shots),
        *(places.pop() if len(places) == 1 else (None, None)),
    ]


def _has_known_effort(camera: Camera) -> bool:
    return bool(camera.deployments) and all(one.start and one.end for one in camera.deployments)

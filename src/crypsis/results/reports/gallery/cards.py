"""What the gallery's script is given. `cards.js` describes the fields."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from crypsis.inference.found import FoundObject
from crypsis.inference.outlines import box_ring, outline, svg_path
from crypsis.results.events.timeline import ShotKey, read_timeline
from crypsis.results.events.visits import Event, find_events
from crypsis.results.pictures import Kind
from crypsis.results.records import Record, Result, Source, Whereabouts
from crypsis.results.reports.by_path import without_nulls
from crypsis.results.reports.gallery.captions import TWO_LINES, folder_captions, shortened
from crypsis.results.store import Store

Fields = dict[str, Any]
FAINTEST = 0.02  # a fainter candidate is drawn only if the threshold is moved below it, and then as its box


def gallery_data(store: Store) -> Fields:
    """The threshold, the events, and a card for each record. A card names only pictures that exist."""
    files = {name: Path(entry.source.file) for name, entry in store.entries.items()}
    folders = folder_captions(file.parent for file in files.values())
    names = shortened((file.name for file in files.values()), TWO_LINES)
    events, places = _events(store)
    cards = []
    for record in store:
        file = files[record.source.name]
        card = {"path": record.path, "name": names[file.name], "folder": folders[file.parent]} | _findings(record)
        if isinstance(record, Result):
            card |= _pictures(record, store.folder) | places.get(ShotKey.of(record), {})
        cards.append(card)
    return {"threshold": store.settings.threshold, "faintest": FAINTEST, "events": events, "cards": cards}


def _events(store: Store) -> tuple[list[Fields], dict[ShotKey, Fields]]:
    """The events of `events.csv`, and each frame's camera, true time and place in that list.

    A frame without an object goes with the event of its burst, as that is where an animal is most often missed.
    """
    if "events" not in store.settings.reports and not any(entry.source.camera for entry in store.entries.values()):
        return [], {}
    events: list[Fields] = []
    places = {}
    for camera in read_timeline(store).cameras:
        by_shot: dict[ShotKey, int] = {}
        by_burst: dict[int, int] = {}
        for event in find_events(camera, store.settings.report_options.event_gap):
            by_shot |= {shot.key: len(events) for shot in event.shots}
            by_burst |= {shot.burst: len(events) for shot in event.shots if shot.burst}
            events.append(_heading(event))
        for shot in camera.shots:
            place = by_shot.get(shot.key, by_burst.get(shot.burst or 0))
            places[shot.key] = without_nulls(camera=camera.name, taken=shot.time and str(shot.time), event=place)
    return events, places


def _heading(event: Event) -> Fields:
    times = without_nulls(start=event.start and str(event.start), end=event.end and str(event.end))
    return {"camera": event.camera, "number": event.number, "count": event.count, "kinds": event.kinds} | times


def _findings(record: Record) -> Fields:
    if not isinstance(record, Result):
        return {"error": record.error, "parts": []}
    parts = [
        without_nulls(score=record.deciding_score(part), kind=part.kind, static=part.static or None)
        | {"outline": svg_path(_rings(part, record))}
        for part in record.objects + record.candidates
    ]
    return without_nulls(
        score=record.score,
        size=[record.width, record.height],
        parts=parts,
        taken=record.taken,
        frame=record.frame,
        time=record.time,
        verdict=record.verdict,
        absent=_absence(record.source),
    )


def _rings(part: FoundObject, result: Result) -> list[np.ndarray]:
    """Most frames of a card are blank, and tracing their likeliest places would take most of the time."""
    is_drawn = result.deciding_score(part) >= FAINTEST or part in result.objects
    return outline(part.mask, part.box) if is_drawn else [box_ring(part.box)]


def _absence(source: Source) -> str | None:
    """Several replaced photos may share a path, and the ends of their output names tell them apart."""
    if source.whereabouts is Whereabouts.PRESENT:
        return None
    return f"{source.whereabouts} {source.name.removeprefix(source.plain_name)}".strip()


def _pictures(result: Result, folder: Path) -> Fields:
    def address(*kinds: Kind, current: bool = True) -> str | None:
        """That of its first picture among these kinds that exists."""
        usable = result.source.saved - result.source.outdated if current else result.source.saved
        pictures = (result.picture(kind) for kind in kinds if kind in usable)
        return next((quote(os.fsencode(one)) for one in pictures if one and (folder / one).is_file()), None)

    # A photo that is away may lack a thumbnail, and another picture stands in. A video's overlay is no image.
    whole = Kind.OVERLAYS if result.frame is None else Kind.STILLS
    small = address(Kind.THUMBNAILS, whole)
    old = None if small else address(Kind.THUMBNAILS, whole, current=False)
    video = None if result.frame is None else address(Kind.OVERLAYS)
    if video and result.time is not None:
        # A player shows the frame before if it is sent to the very start of one.
        video += f"#t={result.time + (0.25 / result.frame_rate if result.frame_rate else 0.005):.4f}"
    thumbnail = small or old or address(Kind.MASKS)
    return without_nulls(thumbnail=thumbnail, large=address(whole), video=video, old=bool(old) or None)

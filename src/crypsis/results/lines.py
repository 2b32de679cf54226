"""Records as lines of JSON, and back."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from crypsis.data.sequences import may_be_sequence
from crypsis.inference.found import FoundObject
from crypsis.results.pictures import Kind
from crypsis.results.records import Failure, Method, Record, Result, Source, Stamp, Whereabouts
from crypsis.results.settings import Settings

Fields = dict[str, Any]


@dataclass(frozen=True)
class Ending:
    """The end of the work on an input: the state in which that leaves it. Only the journal holds such lines."""

    source: Source
    failure: Failure | None
    dropped: frozenset[int | None] = frozenset()  # frames whose earlier results have no successor


def encode(item: Record | Ending) -> bytes:
    """One line, with its end. It is ASCII, so that any file name survives, also one that is not UTF-8."""
    if isinstance(item, Ending):
        failure = item.failure and _record_fields(item.failure)
        fields = {"ending": _source_fields(item.source), "failure": failure, "dropped": list(item.dropped)}
    else:
        fields = _record_fields(item)
    return json.dumps(fields).encode() + b"\n"


def decode(line: bytes, settings: Settings) -> Record | Ending:
    """The inverse of `encode`. `settings` give what a line of 0.2.0 leaves out."""
    fields = json.loads(line)
    if "ending" in fields:
        failure = fields["failure"] and _record(fields["failure"], settings)
        assert not isinstance(failure, Result)
        return Ending(_source(fields["ending"]), failure, frozenset(fields["dropped"]))
    return _record(fields, settings)


def _record_fields(record: Record) -> Fields:
    fields: Fields = {"path": record.path, "status": record.status, "error": record.error}
    if isinstance(record, Result):
        if record.frame is not None:
            fields |= {"frame": record.frame, "time": record.time, "frame_rate": record.frame_rate}
        fields |= {"taken": record.taken, "width": record.width, "height": record.height, "score": record.score}
        fields["objects"] = [vars(part) for part in record.objects]
        fields["candidates"] = [vars(part) for part in record.candidates]
        fields |= {"mask": record.mask, "compared_with": record.compared_with}
    return fields | {"method": _method_fields(record.method)} | _source_fields(record.source)


def _source_fields(source: Source) -> Fields:
    details = {
        "file": source.file,
        "name": source.name,
        "stamp": source.stamp and [source.stamp.size, source.stamp.modified],
        "node": source.stamp and source.stamp.node,
        "sha256": source.sha256,
        "total": source.total,
        "saved": sorted(source.saved),
    }
    seldom = {"displaced_from": source.displaced_from, "moving_from": source.moving_from}
    seldom["verdicts_drawn"] = source.verdicts_drawn
    details |= {key: name for key, name in seldom.items() if name}
    place = {"path": source.path, "camera": source.camera, "burst": source.burst}
    return place | {"whereabouts": source.whereabouts, "outdated": sorted(source.outdated), "source": details}


def _record(fields: Fields, settings: Settings) -> Record:
    if "method" not in fields:
        fields = _upgraded(fields, settings)
    source, method = _source(fields), _method(**fields["method"])
    if fields["status"] != Result.status:
        return Failure(source=source, method=method, error=fields["error"])
    return Result(
        source=source,
        method=method,
        taken=fields.get("taken"),
        frame=fields.get("frame"),
        time=fields.get("time"),
        frame_rate=fields.get("frame_rate"),
        compared_with=fields.get("compared_with"),
        width=fields["width"],
        height=fields["height"],
        score=float(fields["score"]),
        objects=decode_objects(fields["objects"]),
        candidates=decode_objects(fields["candidates"]),
    )


def decode_objects(parts: Iterable[Fields]) -> list[FoundObject]:
    """Objects from their fields in a line."""
    return [FoundObject(**Fields(part, box=tuple(part["box"]))) for part in parts]


def _source(fields: Fields) -> Source:
    details = fields["source"]
    stamp = details["stamp"]
    return Source(
        path=fields["path"],
        file=details["file"],
        name=details["name"],
        stamp=Stamp(stamp[0], stamp[1], details["node"]) if stamp else None,
        sha256=details["sha256"],
        whereabouts=Whereabouts(fields["whereabouts"]),
        total=details["total"],
        saved=_kinds(*details["saved"]),
        outdated=_kinds(*fields["outdated"]),
        displaced_from=details.get("displaced_from"),
        moving_from=details.get("moving_from"),
        verdicts_drawn=details.get("verdicts_drawn"),
        camera=fields.get("camera"),
        burst=fields.get("burst"),
    )


def _upgraded(fields: Fields, settings: Settings) -> Fields:
    """A line of 0.2.0 in today's terms. Its model and options were the folder's."""
    succeeded = fields["status"] == Result.status
    # 0.2.0 did not note the end of a video, and read only the first page of a TIFF.
    finished = succeeded and "frame" not in fields and not may_be_sequence(Path(fields["source"]["file"]))
    details = {"node": None, "sha256": None, "total": 1 if finished else None, "saved": sorted(settings.save)}
    return fields | {
        "method": _method_fields(settings.method),
        "whereabouts": Whereabouts.PRESENT,
        "outdated": sorted(settings.save & {Kind.THUMBNAILS}),  # 0.2.0 tinted them
        "source": fields["source"] | details,
    }


# A folder has few methods and sets of kinds, and its many records share them.
@cache
def _kinds(*names: str) -> frozenset[Kind]:
    return frozenset(map(Kind, names))


@cache
def _method(**fields: Any) -> Method:
    return Method(**fields)


@cache
def _method_fields(method: Method) -> Fields:
    return asdict(method)

"""`verdicts.jsonl`: what people have said of the results of an output folder.

The file only grows, and the last line about a frame counts. No prediction writes to it. A line knows its photo by
content, so it still applies after the photo was renamed or predicted again.
"""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import Any, NamedTuple, Self

from crypsis.common.journal import extend_journal, read_journal
from crypsis.inference.found import FoundObject
from crypsis.results.lines import decode_objects
from crypsis.results.records import Result, Source, Verdict

VERDICTS_FILE = "verdicts.jsonl"


class Subject(NamedTuple):
    """The photo or video that a judgement is about."""

    name: str  # its output name
    file_name: str
    sha256: str | None
    size: int | None
    modified: int | None

    @classmethod
    def of(cls, source: Source) -> Self:
        """An input as it is stored now."""
        size, modified = source.stamp[:2] if source.stamp else (None, None)
        return cls(source.plain_name, PurePath(source.file).name, source.sha256, size, modified)

    def clues(self) -> list[Hashable]:
        """What it is known by, strongest first, so that identical copies keep their own verdicts."""
        by_content = [(self.sha256, self.name), (self.sha256, None, self.file_name), self.sha256]
        by_stamp = [(self.size, self.modified, self.name), (self.size, self.modified, None, self.file_name)]
        return [*(by_content if self.sha256 else []), *by_stamp]


@dataclass(frozen=True)
class Judgement:
    """What a person said of one photo or frame at one time."""

    subject: Subject
    frame: int | None
    verdict: Verdict | None  # None takes earlier ones back
    objects: list[FoundObject]
    time: str  # in UTC, as ISO 8601
    editing: dict[str, Any] = field(default_factory=dict)  # what the review page needs to undo it, or to go on from it

    def applied_to(self, result: Result) -> Result:
        """The result with this verdict in place of the model's answer."""
        return replace(
            result,
            objects=self.objects,
            candidates=[],
            score=float(bool(self.objects)),
            verdict=self.verdict,
            reviewed=self.time,
            model_score=result.score,
        )


Judgements = Mapping[int | None, Judgement]  # those that count for one input, by frame


def judged(result: Result, judgements: Judgements) -> Result:
    """The result as reports and pictures show it: a person's verdict comes before the model's answer."""
    judgement = judgements.get(result.frame)
    return judgement.applied_to(result) if judgement else result


def digest(judgements: Judgements) -> str | None:
    """A short text that changes whenever these judgements would change a picture or a report."""
    said = sorted(repr((frame, one.verdict, one.time, one.objects)) for frame, one in judgements.items())
    return hashlib.sha256("".join(said).encode()).hexdigest()[:12] if said else None


def read_judgements(folder: Path, sources: Iterable[Source]) -> dict[str, list[Judgement]]:
    """All that was ever said of these inputs, oldest first, by output name."""
    judgements = read_journal(folder / VERDICTS_FILE, _decode)
    if not judgements:
        return {}
    by_clue: dict[Hashable, Source] = {}
    for source in sources:
        for clue in Subject.of(source).clues():
            by_clue.setdefault(clue, source)
    by_name = defaultdict(list)
    for judgement in judgements:
        sha256 = judgement.subject.sha256
        fitting = (by_clue[clue] for clue in judgement.subject.clues() if clue in by_clue)
        # Two cards can agree in name, size and time, so those count only where a hash is lacking.
        if owner := next((one for one in fitting if not (sha256 and one.sha256) or sha256 == one.sha256), None):
            by_name[owner.name].append(judgement)
    return dict(by_name)


def standing(judgements: Iterable[Judgement]) -> Judgements:
    """The last judgement on each frame, unless it takes the verdict back."""
    last = {judgement.frame: judgement for judgement in judgements}
    return {frame: judgement for frame, judgement in last.items() if judgement.verdict}


def add_judgement(folder: Path, judgement: Judgement) -> None:
    """Stores a judgement for good. The caller keeps other writers away."""
    parts = {"subject": judgement.subject._asdict(), "objects": [vars(part) for part in judgement.objects]}
    extend_journal(folder / VERDICTS_FILE, [vars(judgement) | parts])


def _decode(fields: dict[str, Any]) -> Judgement:
    return Judgement(
        subject=Subject(**fields["subject"]),
        frame=fields["frame"],
        verdict=fields["verdict"] and Verdict(fields["verdict"]),
        objects=decode_objects(fields["objects"]),
        time=fields["time"],
        editing=fields["editing"],
    )

"""Every label that a photo has had. Undo and redo follow from that list alone, so they outlast a restart."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from crypsis.annotation.actions import Redo, Restore, Return, Undo
from crypsis.annotation.listing import State
from crypsis.common.errors import CrypsisError

FOUND = "found"  # in place of an action: the label was there, or came from outside the page
REPLACED = "replaced"  # it is a copy that an earlier sitting kept; Undo does not reach it


@dataclass(frozen=True)
class Revision:
    """One label of a photo, and how it came about."""

    action: str  # the name of a change, `FOUND` or `REPLACED`
    state: State
    content: Any  # what its collection needs to bring it back
    id: str | None = None  # of the action
    time: str | None = None  # in UTC, as ISO 8601


class Stacks(NamedTuple):
    """Where undo and redo lead."""

    done: list[Revision]  # the last is the present label
    undone: list[Revision]


def now() -> str:
    """The time as a revision holds it."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def replay(revisions: list[Revision]) -> Stacks:
    """The stacks that these revisions, oldest first, leave."""
    done, undone = list[Revision](), list[Revision]()
    for revision in revisions:
        if revision.action == "undo" and len(done) > 1:
            undone.append(done.pop())
        elif revision.action == "redo" and undone:
            done.append(undone.pop())
        elif revision.action != REPLACED:
            done.append(revision)
            undone.clear()
    return Stacks(done, undone)


def destination(revisions: list[Revision], change: Return) -> Revision | None:
    """The revision that a change brings back; None if there is nothing to undo or redo."""
    done, undone = replay(revisions)
    match change:
        case Undo():
            return done[-2] if len(done) > 1 and change.of in (None, done[-1].id) else None
        case Redo():
            return undone[-1] if undone else None
        case Restore():
            if change.revision >= len(revisions):
                raise CrypsisError("its history has no such label")
            return revisions[change.revision]

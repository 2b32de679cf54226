"""Which stored entry each file is, and which entry owns each path. All is pure: the survey stands for the disk."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath

from crypsis.data.sequences import may_be_sequence
from crypsis.results.names import Names, shortened
from crypsis.results.records import Source, Whereabouts
from crypsis.results.store import Entry
from crypsis.results.survey import Input, Survey


@dataclass
class Placement:
    """Where every input stands after a survey. Keys are the output names that entries have in the store."""

    sources: dict[str, Source]  # of each stored entry that stays
    added: list[Source] = field(default_factory=list)  # of the inputs that the store does not know
    listed: dict[str, str] = field(default_factory=dict)  # the entry of each other input, by absolute path
    obsolete: set[str] = field(default_factory=set)  # failures that no longer concern any file
    pruned: set[str] = field(default_factory=set)

    def everything(self) -> list[Source]:
        """The sources that the folder will hold."""
        return [*self.sources.values(), *self.added]


def place(entries: Mapping[str, Entry], survey: Survey, prune: bool) -> Placement:
    """Recognises the files, marks the entries whose file is not there, and gives out the output names."""
    placement = Placement({name: entry.source for name, entry in entries.items()})
    present = _find_at_own_path(placement, survey)
    wishes = _find_elsewhere(placement, survey, present)
    _mark_absent(placement, entries, survey, present, prune)
    _give_names(placement, present, wishes)
    return placement


def _find_at_own_path(placement: Placement, survey: Survey) -> dict[str, str]:
    """The entries whose file is as it was, by absolute path. One that cannot be read is taken to be unchanged."""
    present: dict[str, str] = {}
    for name, source in placement.sources.items():
        content = survey.contents.get(source.file)
        if content and source.file not in present and content.is_that_of(source):
            present[source.file] = name
            now = (content.stamp, content.sha256, Whereabouts.PRESENT)
            if now != (source.stamp, source.sha256, source.whereabouts):
                placement.sources[name] = replace(source, stamp=now[0], sha256=now[1], whereabouts=now[2])
        elif source.file in survey.unreadable and source.whereabouts is not Whereabouts.REPLACED:
            present.setdefault(source.file, name)
    return present


def _file_name(source: Source) -> str:
    return PurePath(source.file).name


# What shows that a file is an entry from elsewhere, strongest first, so that identical copies keep their own entries.
BY_CONTENT: list[Callable[[Source], Hashable]] = [
    lambda source: (source.sha256, source.plain_name),
    lambda source: (source.sha256, _file_name(source)),
    lambda source: source.sha256,
]
# For entries without a hash: those of 0.2.0, and files and folders that could not be read.
BY_STAMP: list[Callable[[Source], Hashable]] = [
    lambda source: (source.stamp and source.stamp[:2], source.plain_name),
    lambda source: (source.stamp and source.stamp[:2], _file_name(source)),
]


def _find_elsewhere(placement: Placement, survey: Survey, present: dict[str, str]) -> dict[str, str]:
    """Gives the other inputs the entries of files that were renamed. Returns the names that those entries wish for."""
    newcomers = {entry.file: _new_source(entry, survey) for entry in survey.inputs if entry.file not in present}
    staying = set(present.values())
    loose = {
        name: source
        for name, source in placement.sources.items()
        if name not in staying and source.file not in survey.unreadable and source.file not in survey.reopened
    }
    wishes = {}
    for clues, hashed in ((BY_CONTENT, True), (BY_STAMP, False)):
        for clue in clues:
            waiting: defaultdict[Hashable, deque[str]] = defaultdict(deque)
            for name, source in loose.items():
                if newcomers and bool(source.sha256) == hashed:
                    waiting[clue(source)].append(name)
            for file, new in list(newcomers.items()):
                if waiting and (names := waiting.get(clue(new))):
                    name = present[file] = names.popleft()
                    placement.sources[name] = replace(
                        loose.pop(name), file=file, stamp=new.stamp, sha256=new.sha256, whereabouts=new.whereabouts
                    )
                    wishes[name] = newcomers.pop(file).name
    placement.added = list(newcomers.values())
    for entry in survey.inputs:
        if entry.file in present:
            name = placement.listed[entry.file] = present[entry.file]
            if placement.sources[name].path != entry.path:
                placement.sources[name] = replace(placement.sources[name], path=entry.path)
            if placement.sources[name].displaced_from:
                wishes[name] = entry.wish
    return wishes


def _new_source(entry: Input, survey: Survey) -> Source:
    content = survey.contents.get(entry.file)
    if not content:
        return Source(entry.path, entry.file, entry.wish)
    return Source(entry.path, entry.file, entry.wish, content.stamp, content.sha256)


def _mark_absent(
    placement: Placement, entries: Mapping[str, Entry], survey: Survey, present: dict[str, str], prune: bool
) -> None:
    """Marks the entries whose file is not there, and makes one of them the owner of each path that has none."""
    staying = set(present.values())
    owned = {*present, *(source.file for source in placement.added)}
    absent = [(name, source) for name, source in placement.sources.items() if name not in staying]
    for name, source in sorted(absent, key=lambda pair: bool(pair[1].displaced_from)):  # the last owner comes first
        owner = source.file not in owned
        away = owner and source.file not in survey.contents and source.file not in survey.unreadable
        if not entries[name].lines and (not away or source.file in survey.reopened):
            placement.obsolete.add(name)
        elif prune and source.file not in survey.unreadable:
            placement.pruned.add(name)
        else:
            whereabouts = Whereabouts.AWAY if away else Whereabouts.REPLACED
            if whereabouts is not source.whereabouts:
                placement.sources[name] = replace(source, whereabouts=whereabouts)
            if owner:
                present[source.file] = name
                owned.add(source.file)
            continue
        del placement.sources[name]


def _give_names(placement: Placement, owners: dict[str, str], wishes: dict[str, str]) -> None:
    """The owner of a path has the plain name, and an entry that it displaced has the name with its hash."""
    sources, displaced = placement.sources, {}
    for name, source in sources.items():
        if owners.get(source.file) != name:
            if not source.displaced_from:
                displaced[name] = shortened(source.name, f"~{(source.sha256 or 'earlier')[:8]}")
        elif source.displaced_from:
            wishes.setdefault(name, source.displaced_from)
    renamed = {name: wish for name, wish in wishes.items() if wish != name or sources[name].displaced_from}
    if not (renamed or displaced or placement.added):
        return
    names = Names([*renamed.values(), *(new.name for new in placement.added)])
    for name, source in sources.items():
        if name not in renamed and name not in displaced:
            names.keep(name, _may_have_frames(source))
    for name, wish in renamed.items():
        new_name = names.give(wish, _may_have_frames(sources[name]))
        sources[name] = replace(sources[name], name=new_name, displaced_from=None)
    placement.added = [replace(new, name=names.give(new.name, _may_have_frames(new))) for new in placement.added]
    for name, wish in displaced.items():
        new_name = names.give(wish, _may_have_frames(sources[name]))
        sources[name] = replace(sources[name], name=new_name, displaced_from=name)


def _may_have_frames(source: Source) -> bool:
    return may_be_sequence(Path(source.file))

"""Finding the cameras, bursts and references of a run's files, with a cache in the output folder.

The answer for a folder of photos is a function of the files that it has held, and not of the order in which they
came. The cache keeps a sketch of each, so that those that are away still count, and each folder's latest answer.
"""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path, PurePath
from typing import NamedTuple

from crypsis.common.errors import NO_ROOM, CrypsisError
from crypsis.common.files import file_hash, write_file
from crypsis.common.parallel import threaded_map
from crypsis.common.progress import progress
from crypsis.inference.cameras.grouping import find_cameras, split_bursts
from crypsis.inference.cameras.neighbours import SKETCHES_IN_MEMORY, Neighbours, Reference, choose_references
from crypsis.inference.cameras.shots import CameraMode, Header, Shot, SketchFolder, header_of, site_of, worth_a_sketch
from crypsis.results.plan import Scene
from crypsis.results.records import Source, Stamp, Whereabouts
from crypsis.results.settings import Settings

CACHE = ".scenes"
VERSION = 1  # of the rules by which an answer was found


class Place(NamedTuple):
    """Where a sketched file stands among those of its folder."""

    sha256: str
    camera: int | None  # counted from 1 within the folder
    burst: int | None
    references: tuple[Reference, ...]


def sketches_of(folder: Path) -> SketchFolder:
    """The sketches of an output folder, whose keys are the SHA-256 of their files."""
    return SketchFolder(folder / CACHE)


def find_scenes(folder: Path, sources: Iterable[Source], settings: Settings, tidy: bool) -> dict[str, Scene]:
    """The scene of each source that has a sketch, by output name. `tidy` drops what no source needs from the cache."""
    mode = CameraMode(settings.method.camera)
    sites: defaultdict[PurePath, list[Source]] = defaultdict(list)
    for source in sorted(sources, key=lambda source: (source.file, source.name)):
        if source.stamp and mode is not CameraMode.MOVING:
            sites[site_of(source.file)].append(source)
    finder = _Finder(sketches_of(folder), mode, settings.max_megapixels)
    places = {site: finder.remembered(members) for site, members in sites.items()}
    unknown = [site for site, known in places.items() if known is None]
    if unknown:
        with progress("Finding cameras", sum(len(sites[site]) for site in unknown)) as advance:
            places |= {site: finder.find(sites[site], advance) for site in unknown}
    found = {site: known for site, known in places.items() if known}
    if tidy:
        finder.keep_only([sites[site] for site in found], [place for known in found.values() for place in known])
    names = _site_names({site: sites[site] for site, known in found.items() if any(p and p.camera for p in known)})
    return {
        name: scene for site, known in found.items() for name, scene in _scenes(sites[site], known, names.get(site, ""))
    }


def _scenes(sources: list[Source], places: list[Place | None], site_name: str) -> Iterator[tuple[str, Scene]]:
    """A folder's first camera has its plain name, which so stays when a second one turns up."""
    for source, place in zip(sources, places, strict=True):
        if place:
            camera = {None: None, 1: site_name}.get(place.camera, f"{site_name}#{place.camera}")
            yield source.name, Scene(place.sha256, camera, place.burst, place.references)


def _site_names(sites: Mapping[PurePath, list[Source]]) -> dict[PurePath, str]:
    """Each folder's path below its source, or its own name, with as many parents as tell it from the others."""

    def depth_below_source(source: Source, site: PurePath) -> int:
        card_folders = len(PurePath(source.file).parent.parts) - len(site.parts)
        return source.plain_name.count("/") - card_folders

    depths = {site: max(1, *(depth_below_source(source, site) for source in sites[site])) for site in sites}
    while True:
        names = {site: PurePath(*site.parts[-depth:]).as_posix() for site, depth in depths.items()}
        counts = Counter(names.values())
        if not (ambiguous := [site for site, name in names.items() if counts[name] > 1]):
            return names
        depths |= {site: depths[site] + 1 for site in ambiguous}


class _Finder:
    """Finds the places of one folder's files at a time. A file that has no sketch has None."""

    def __init__(self, sketches: SketchFolder, mode: CameraMode, max_megapixels: float) -> None:
        self.sketches, self.mode, self.max_megapixels = sketches, mode, max_megapixels
        self.interrupted = False  # whether a file of the present folder failed for a cause that may pass

    def remembered(self, sources: Sequence[Source]) -> list[Place | None] | None:
        """The answer that the cache holds for just these files, if all that it rests on is there."""
        if len(sources) == 1 and self.mode is CameraMode.AUTO:
            return []
        try:
            rows = json.loads(self._answer_file(sources).read_bytes())
            if not all(self.sketches.path(row[0]).stat().st_size for row in rows if row):
                return None
        except (OSError, ValueError):
            return None

        def place(sha256: str, camera: int | None, burst: int | None, references: list[list]) -> Place:
            return Place(sha256, camera, burst, tuple(Reference(rows[row][0], *when) for row, *when in references))

        return [place(*row) if row else None for row in rows]

    def find(self, sources: Sequence[Source], advance: Callable[[float], None]) -> list[Place | None]:
        """Sketches the files that need it, compares them, and remembers the answer."""
        self.interrupted = False
        headers = list(threaded_map(self._header, sources))
        formats = worth_a_sketch(filter(None, headers), self.mode, self.max_megapixels)

        def sketched(index: int) -> Shot | None:
            header = headers[index]
            return self._shot(sources[index], header) if header and header.format in formats else None

        shots = []
        for shot in threaded_map(sketched, range(len(sources))):
            shots.append(shot)
            advance(0.8)
        if not any(shots):
            return []
        places = self._arrange(list(dict.fromkeys(filter(None, shots))), lambda: advance(0.2))
        answer = [places[shot] if shot else None for shot in shots]
        if not self.interrupted:
            row_of = {shot.key: row for row, shot in enumerate(shots) if shot}
            rows = [place and [*place[:3], [(row_of[key], *when) for key, *when in place[3]]] for place in answer]
            write_file(self._answer_file(sources), json.dumps(rows, separators=(",", ":")))
        return answer

    def keep_only(self, sites: Iterable[Sequence[Source]], places: Iterable[Place | None]) -> None:
        """Removes all but the answers for these folders and the sketches of these places."""
        needed = {self._answer_file(sources).name for sources in sites}
        needed |= {self.sketches.path(place.sha256).name for place in places if place}
        cache = self.sketches.folder
        for pattern in ("answers/*.json", "??/*.sketch"):
            for file in cache.glob(pattern):
                if file.name not in needed:
                    file.unlink()
        for folder in [*cache.glob("*/"), cache]:
            with suppress(OSError):  # unless it is empty
                folder.rmdir()

    def _arrange(self, shots: Collection[Shot], advance: Callable[[], None]) -> dict[Shot, Place]:
        neighbours = Neighbours(shots, lru_cache(SKETCHES_IN_MEMORY)(lambda shot: self.sketches.read(shot.key)))
        references = {}

        def links() -> Iterator[tuple[Shot, Shot]]:
            for shot in neighbours.by_time:
                matches = neighbours.matches(shot)
                references[shot] = choose_references(matches)
                yield from ((shot, match.shot) for match in matches)
                advance()

        cameras = find_cameras(neighbours, links())
        places = {shot: Place(shot.key, None, None, references[shot]) for shot in shots}
        for camera, members in enumerate([shots] if self.mode is CameraMode.FIXED else cameras, 1):
            for number, burst in enumerate(split_bursts(members, neighbours), 1):
                places |= {shot: places[shot]._replace(camera=camera, burst=number) for shot in burst}
        return places

    def _header(self, source: Source) -> Header | None:
        if source.sha256 and (header := self.sketches.header(source.sha256)):
            return header
        with self._passing_over_faults():
            if source.whereabouts is Whereabouts.PRESENT:
                return header_of(source.file, self.max_megapixels)
        return None

    def _shot(self, source: Source, header: Header) -> Shot | None:
        with self._passing_over_faults():
            shot = Shot(source.file, source.sha256 or file_hash(Path(source.file)), header)
            if not self.sketches.header(shot.key):
                sketch = shot.read_sketch()
                if Stamp.of(source.file) != source.stamp:  # the worker will say so
                    self.interrupted = True
                    return None
                self.sketches.write(shot, sketch)
            return shot
        return None

    @contextmanager
    def _passing_over_faults(self) -> Iterator[None]:
        """A file that cannot be read gets no sketch. The worker meets the same fault, and gives it its error line."""
        try:
            yield
        except Exception as error:
            if isinstance(error, OSError) and error.errno in NO_ROOM:
                raise
            is_damaged = isinstance(error, CrypsisError) and not getattr(error.__cause__, "errno", None)
            self.interrupted |= not is_damaged

    def _answer_file(self, sources: Sequence[Source]) -> Path:
        files = [(source.file, source.stamp) for source in sources]
        question = json.dumps([VERSION, self.mode, float(self.max_megapixels), files])
        return self.sketches.folder / "answers" / f"{hashlib.sha256(question.encode()).hexdigest()}.json"

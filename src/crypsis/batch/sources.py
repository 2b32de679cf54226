"""From the command line's sources to inputs, each with an output name of its own."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PurePosixPath

from crypsis.common.errors import CrypsisError
from crypsis.data.folders import walk
from crypsis.data.photos import PHOTO_SUFFIXES
from crypsis.data.videos import VIDEO_SUFFIXES

Source = tuple[Path, str]  # a file, and the output name that it would like


@dataclass(frozen=True, slots=True)
class Input:
    path: str  # as found from the command line
    file: str  # absolute; it identifies the input from one run to the next
    name: str  # of its outputs, without a suffix


def is_video(file: str | Path) -> bool:
    return Path(file).suffix.lower() in VIDEO_SUFFIXES


def stamp(file: str) -> list[int] | None:
    """Size and modification time, by which a changed file is known; None if the file is gone."""
    try:
        status = Path(file).stat()
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns]


def find_files(sources: Sequence[Path]) -> list[Source]:
    found = [entry for source in sources for entry in _below(source)]
    if not found:
        raise CrypsisError(f"no photos or videos in {', '.join(map(str, sources))}")
    return found


def _below(source: Path) -> Iterator[Source]:
    if source.is_dir():
        for path in walk(source, PHOTO_SUFFIXES | VIDEO_SUFFIXES):
            yield path, path.relative_to(source).with_suffix("").as_posix()
    elif source.is_file():
        yield source, source.stem
    else:
        raise CrypsisError(f"{source}: no such file or folder")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()  # as macOS and Windows compare names


def name_inputs(found: list[Source], earlier: dict[str, Input]) -> list[Input]:
    """Inputs keep the names that an earlier run gave them. A name that is taken gets `~2`, `~3`, ..."""
    taken = {_folded(known.name) for known in earlier.values()}
    wanted = {_folded(name) for _, name in found}
    # A video's frames fill a folder of its name, which must not be a folder of photos too.
    folders = {str(parent) for name in taken | wanted for parent in PurePosixPath(name).parents}
    inputs: dict[str, Input] = {}
    for path, wish in found:
        file = str(path.parent.resolve() / path.name)
        if file in earlier:
            inputs.setdefault(file, Input(str(path), file, earlier[file].name))
        elif file not in inputs:
            for number in count(1):
                entry = Input(str(path), file, wish if number == 1 else f"{wish}~{number}")
                key = _folded(entry.name)
                if not (key in taken or (number > 1 and key in wanted) or (is_video(path) and key in folders)):
                    break
            taken.add(key)
            inputs[file] = entry
    return list(inputs.values())

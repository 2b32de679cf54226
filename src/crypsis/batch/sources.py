"""From the sources that a user names to the inputs of a run."""

import os
import stat
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from crypsis.common.errors import CrypsisError, name_some
from crypsis.common.progress import note
from crypsis.data.listing import list_media, unread_note
from crypsis.results.survey import Input


def find_inputs(sources: Sequence[Path | Input], out: Path) -> list[Input]:
    """The photos, videos and closed folders among and below the sources, each once. `out` is not searched."""
    real_folder = cache(os.path.realpath)
    unread: Counter[str] = Counter()
    inputs: dict[str, Input] = {}
    for source in sources:
        if isinstance(source, Input):  # it was found by an earlier run
            inputs.setdefault(source.file, source)
            continue
        for path, wish, error in _below(source, out, unread):
            folder, name = os.path.split(path)
            file = os.path.join(real_folder(folder), name)  # noqa: PTH118  # Path is slower
            inputs.setdefault(file, Input(str(path), file, wish, error))
    passed_over = unread_note(unread)
    if all(entry.error for entry in inputs.values()):
        causes = [entry.error for entry in inputs.values() if entry.error] + ([passed_over] if passed_over else [])
        raise CrypsisError(f"no photos or videos in {', '.join(map(str, sources))}{name_some(causes)}")
    if passed_over:
        note(passed_over)
    return list(inputs.values())


def _below(source: Path, out: Path, unread: Counter[str]) -> Iterator[tuple[Path, str, str | None]]:
    """Yields the path, the wished output name and the error of each input, and counts the media that are not read."""
    try:
        is_folder = stat.S_ISDIR(source.stat().st_mode)
    except (FileNotFoundError, NotADirectoryError):
        raise CrypsisError(f"{source}: no such file or folder") from None
    except OSError as error:
        yield source, source.name, f"{source}: {error.strerror}"
        return
    if not is_folder:
        yield source, source.stem, None if source.is_file() else f"{source}: not a regular file"
        return
    listing = list_media(source, skip=[out])
    unread.update(listing.unread)
    depth = len(source.parts)
    for path in listing.files:
        yield path, "/".join([*path.parts[depth:-1], path.stem]), None
    for closed in listing.closed:
        yield closed.path, "/".join(closed.path.parts[depth:]) or source.resolve().name or "folder", closed.error

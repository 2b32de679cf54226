"""Captions that fit under a thumbnail, and still tell photos apart."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

LINE = 32  # characters
TWO_LINES = 56


def folder_captions(folders: Iterable[Path]) -> dict[Path, str]:
    """A caption for each folder, without the folders above that they all share."""
    parts = {folder: folder.parts for folder in set(folders)}
    shared = len(os.path.commonprefix([own[:-1] for own in parts.values()]))
    names = {folder: Path(*own[shared:]).as_posix() for folder, own in parts.items()}
    captions = shortened(names.values(), LINE)
    return {folder: captions[name] for folder, name in names.items()}


def shortened(texts: Iterable[str], width: int) -> dict[str, str]:
    """Each text in at most `width` characters, which must be `LINE` or more. Different texts get different captions."""
    alike = defaultdict(list)
    for text in sorted(set(texts)):
        alike[text if len(text) <= width else f"{text[: width // 2 - 1]}…{text[-width // 2 :]}"].append(text)
    captions: dict[str, str] = {}
    for caption, group in alike.items():
        captions |= {group[0]: caption} if len(group) == 1 else _by_their_middles(group)
    return captions


def _by_their_middles(texts: list[str]) -> dict[str, str]:
    """For texts that start and end alike: where they first differ, and a number if that is not enough."""
    start = max(len(os.path.commonprefix(texts)) - 4, 0)
    middles = [text[start : start + 12] for text in texts]
    if len(set(middles)) < len(middles):
        middles = [f"{middle[:6]} #{number}" for number, middle in enumerate(middles, 1)]
    return {text: f"{text[:9]}…{middle}…{text[-9:]}" for text, middle in zip(texts, middles, strict=True)}

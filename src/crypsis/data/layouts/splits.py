"""Which photos are for training, validation and testing: by their folders, and by listings such as `train.txt`."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from crypsis.common.files import read_text
from crypsis.common.words import normal

Split = Literal["train", "val", "test"]
SPLIT_WORDS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}
SPLIT_NAME = re.compile(rf"({'|'.join(SPLIT_WORDS)})([-_ \d].*|set|data|dataset|[ab])?", re.IGNORECASE | re.ASCII)


def name_splits(folder_names: Iterable[str]) -> dict[str, Split]:
    """The split that each of these sibling folders names, if any.

    A longer name such as `test-camo` counts only beside one for training, as it may otherwise be that of a site.
    """
    matches = {name: match for name in folder_names if (match := SPLIT_NAME.fullmatch(name))}
    splits = {name: SPLIT_WORDS[match[1].lower()] for name, match in matches.items()}
    return {name: split for name, split in splits.items() if "train" in splits.values() or not matches[name][2]}


def splits_among(folder_names: Iterable[str]) -> set[Split]:
    """The splits that the folders on one path name."""
    return {SPLIT_WORDS[match[1].lower()] for match in map(SPLIT_NAME.fullmatch, folder_names) if match}


def find_listings(root: Path, split_folders: dict[Path, Split], for_masks: bool) -> dict[Split, Path]:
    """Each split's listing: in the set, in that split's folder, or where Pascal VOC keeps those of masks or boxes."""
    listings: dict[Split, Path] = {}
    for word, split in SPLIT_WORDS.items():
        own = [folder for folder, named in split_folders.items() if named in (split, "train")]
        for folder in (root, *own, root / "ImageSets" / ("Segmentation" if for_masks else "Main")):
            if (folder / f"{word}.txt").is_file():
                listings.setdefault(split, folder / f"{word}.txt")
    return listings


def read_listing(listing: Path, photos: dict[str, Path], paths: dict[str, Path]) -> tuple[list[Path], list[str]]:
    """The photos that a listing names in its order, and the lines that name none.

    `photos` has every name that a line may use, and `paths` those that may follow the folders of another machine.
    """
    lines = [normal(line.strip()) for line in read_text(listing).splitlines() if line.strip()]
    folded = {name.casefold(): photo for name, photo in photos.items()}

    def find(line: str) -> Path | None:
        for column in (line, re.split(r"[\t,]", line)[0], line.split()[0]):  # a second column names the label
            path = column.strip('"').replace("\\", "/").removeprefix("./")
            for name in (path, path.rpartition(".")[0]):
                steps = name.split("/")
                tails = ("/".join(steps[start:]) for start in range(1, len(steps)))
                by_tail = next((paths[tail] for tail in tails if tail in paths), None)
                if photo := photos.get(name) or folded.get(name.casefold()) or by_tail:
                    return photo
        return None

    found = {line: find(line) for line in lines}
    return [photo for photo in found.values() if photo], [line for line, photo in found.items() if not photo]

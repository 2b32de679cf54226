"""`crypsis-labels/`, where the annotation page keeps the labels of the photos around it."""

import os
from dataclasses import dataclass
from pathlib import Path

from crypsis.data.folders import LABEL_FOLDER
from crypsis.data.layouts.paired import PHOTO_FOLDERS
from crypsis.data.layouts.pairing import NameIndex, Pairing, pair_labels
from crypsis.data.layouts.part import LabelFolder, is_below, stem_in, subfolders


@dataclass(frozen=True)
class PageFolder:
    """One `crypsis-labels/`. Its `masks/` and `scribbles/` mirror the folder that holds it."""

    path: Path
    prefix: str = ""  # where the set lies in that folder, such as "train/", if the set is only a part of it

    def owner_file(self, stem: str) -> Path:
        """Holds the file name of the photo that the labels with this stem were drawn on."""
        return self.path / "owners" / f"{stem}.txt"

    def owner(self, stem: str) -> str | None:
        """That file name, unless the label came from elsewhere or from 0.2.0."""
        file = self.owner_file(self.prefix + stem)
        return os.fsdecode(file.read_bytes()) if file.is_file() else None

    def pair(self, labels: LabelFolder, base: Path, photos: list[Path]) -> Pairing:
        """Pairs labels with the photos below `base`. One that was copied in may leave `images/` out of its path."""
        places = [base, *subfolders(base, PHOTO_FOLDERS)[:1]]
        indexes = [NameIndex(place, [photo for photo in photos if is_below(place, photo)]) for place in places]
        stems = {file: stem_in(labels.folder, file) for file in labels.files}
        own = {file: stem.removeprefix(self.prefix) for file, stem in stems.items() if stem.startswith(self.prefix)}
        return pair_labels(indexes, own, self.owner)


def find_page_folders(root: Path, photos: list[Path]) -> dict[Path, PageFolder]:
    """The page's folders in the set, outermost first, by the folder that holds each."""
    parents = {root, *(photo.parent for photo in photos)}
    holders = sorted({above for parent in parents for above in (parent, *parent.parents) if is_below(root, above)})
    return {holder: PageFolder(holder / LABEL_FOLDER) for holder in holders if (holder / LABEL_FOLDER).is_dir()}

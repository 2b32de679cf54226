"""Masks that lie among their photos, as `a_mask.png` beside `a.jpg`."""

from pathlib import Path

from crypsis.data.layouts.pairing import NameIndex, has_label_word
from crypsis.data.layouts.part import Part, label_folder, stem_in


def find_side_by_side(folder: Path, images: list[Path]) -> Part | None:
    """The part that these images below the folder make, if most of those named like masks have a photo."""
    masks = [image for image in images if has_label_word(image.stem)]
    photos = [image for image in images if not has_label_word(image.stem)]
    index = NameIndex(folder, photos if masks else [])
    if 2 * sum(bool(index.find(stem_in(folder, mask)).files) for mask in masks) <= len(masks):
        return None
    return Part(folder, photos, [label_folder("masks", folder, masks)], [])

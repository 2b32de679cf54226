"""A folder of photos beside a folder of masks or scribbles, under any of the names that data sets give them."""

from collections.abc import Collection
from pathlib import Path

from crypsis.data.layouts.part import LabelKind, Part, has_images, images_below, is_below, label_folder, subfolders

PHOTO_FOLDERS = ("images", "imgs", "image", "img", "jpegimages", "photos")
VOC_FOLDERS = ("segmentationclass", "segmentationclassaug", "segmentationobject")
# Of several that hold images, the first is read.
MASK_FOLDERS = (
    *("masks", "gt_object", "gt", "mask", "gts", "groundtruth", "ground_truth", "ground-truth"),
    *VOC_FOLDERS,
    *("labels", "label", "annotations", "segmentations"),
)
SCRIBBLE_FOLDERS = ("scribbles", "scribble")
UNREAD_FOLDERS = ("edge", "edges", "gt_edge", "gt_instance", "instance")
LABEL_FOLDERS: dict[LabelKind, tuple[str, ...]] = {"masks": MASK_FOLDERS, "scribbles": SCRIBBLE_FOLDERS}


def find_paired(folder: Path) -> Part | None:
    """The part whose photo and label folders lie directly in this folder."""
    photos = subfolders(folder, PHOTO_FOLDERS)
    found = {kind: find_label_folder(folder, kind) for kind in LABEL_FOLDERS}
    if not photos or not any(found.values()):
        return None
    labels = [label_folder(kind, place) for kind, place in found.items() if place]
    not_photos = subfolders(folder, MASK_FOLDERS + SCRIBBLE_FOLDERS + UNREAD_FOLDERS)
    return Part(photos[0], images_below(photos[0]), labels, not_photos)


def parts_holding(holders: list[Path], images: list[Path], labelled: Collection[Path]) -> list[Part]:
    """The parts for photos whose labels are text: the photo folders in `holders`, or else all of the first holder."""
    if not any(image in labelled for image in images):
        return []
    folders = [folder for holder in holders for folder in subfolders(holder, PHOTO_FOLDERS)[:1]]
    parts = [Part(folder, [image for image in images if is_below(folder, image)], [], []) for folder in folders]
    within = {photo for part in parts for photo in part.photos}
    if all(image in within for image in images if image in labelled):
        return parts
    return [Part(holders[0], images, [], [])]


def find_label_folder(folder: Path, kind: LabelKind) -> Path | None:
    """The subfolder with the labels of this kind. One without images, such as YOLO's `labels/`, does not count."""
    return next((place for place in subfolders(folder, LABEL_FOLDERS[kind]) if has_images(place)), None)

"""What a source folder holds: its photos and videos, and what could not be looked at."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from crypsis.data.folders import files_below
from crypsis.data.photos import PHOTO_SUFFIXES
from crypsis.data.videos import VIDEO_SUFFIXES

UNREAD_KINDS = {
    "RAW": ".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .fff .gpr .iiq .kdc .mef .mos .mrw .nef .nrw .orf .pef .raf .raw "
    ".rw2 .rwl .sr2 .srf .srw .x3f",
    "DICOM": ".dcm .dicom .ima",
    "JPEG 2000": ".jp2 .j2k .jpf .jpx",
    "JPEG XL": ".jxl",
    "microscope": ".czi .lif .lsm .nd2 .ndpi .oib .svs",
    "other image": ".exr .fit .fits .hdr .insp .jxr .nii .pbm .pcx .pgm .pnm .ppm .psb .psd .tga .xcf",
    "other video": ".264 .265 .braw .dav .h264 .h265 .hevc .insv .r3d .rm .rmvb .seq",
}
KIND_OF_SUFFIX = {suffix: kind for kind, suffixes in UNREAD_KINDS.items() for suffix in suffixes.split()}
TYPESCRIPT_SUFFIXES = (".ts", ".mts")  # MPEG streams have them too


@dataclass(frozen=True)
class ClosedFolder:
    """A folder that could not be listed. What it holds is unknown, not gone."""

    path: Path
    error: str  # one line that names the folder and the cause


@dataclass
class Listing:
    """The contents of a source folder."""

    files: list[Path] = field(default_factory=list)  # photos and videos, in a stable order
    closed: list[ClosedFolder] = field(default_factory=list)
    unread: Counter[str] = field(default_factory=Counter)  # media that Crypsis does not read, by kind: {"RAW": 12}


def list_media(folder: Path, skip: Collection[Path] = ()) -> Listing:
    """Lists the photos and videos below `folder`, but for those in the folders of `skip`. It decodes nothing."""
    listing = Listing()

    def note_closed(path: Path, error: OSError) -> None:
        listing.closed.append(ClosedFolder(path, f"{path}: the folder cannot be read ({error.strerror})"))

    for path in files_below(folder, note_closed, skip):
        suffix = path.suffix.lower()
        if path.suffix in TYPESCRIPT_SUFFIXES and _is_text(path):
            continue
        if suffix in PHOTO_SUFFIXES or suffix in VIDEO_SUFFIXES:
            listing.files.append(path)
        elif suffix in KIND_OF_SUFFIX:
            listing.unread[KIND_OF_SUFFIX[suffix]] += 1
    return listing


def unread_note(unread: Counter[str]) -> str | None:
    """One line on the media that were passed over, or None if there were none."""
    if not unread:
        return None
    counts = ", ".join(f"{count:,} {kind} file{'s' if count > 1 else ''}" for kind, count in unread.most_common())
    return f"not read: {counts}; convert them to JPEG, TIFF or MP4 to include them"


def _is_text(path: Path) -> bool:
    """Whether the file starts as text. A video's first kilobytes hold zero bytes."""
    try:
        with path.open("rb") as file:
            head = file.read(4096)
    except OSError:
        return False
    return bool(head) and b"\0" not in head

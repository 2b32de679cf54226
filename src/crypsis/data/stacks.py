"""Image files that hold several pictures: the pages of a TIFF, the views of an MPO and the frames of an animation."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from PIL import Image

from crypsis.common.errors import CrypsisError
from crypsis.data import jpeg
from crypsis.data.formats import TIFF_SIGNATURES, StoredPicture, open_picture, pillow_image, read_head, tiff_page
from crypsis.data.frames import Frame, LostFramesError, SequenceInfo, describe_frames
from crypsis.data.photos import decode_photo, naming_faults

STACK_SUFFIXES = frozenset([".tif", ".tiff", ".btf", ".mpo", ".gif", ".webp", ".png", ".apng", ".avif"])
PAGES_A_SECOND = 1.0  # where the file states no rate


@dataclass(frozen=True)
class Stack:
    """The pictures of an open image file."""

    count: int
    picture: Callable[[int], StoredPicture]  # by number, from 0
    frame_rate: float = PAGES_A_SECOND
    is_cut_short: bool = False  # whether more pictures once followed


def is_stack(path: Path) -> bool:
    """Whether the file holds several pictures, or did before it was cut. False if it cannot be opened."""
    try:
        with naming_faults(path), path.open("rb") as file:
            stack = _open_stack(file)
    except CrypsisError:
        return False
    return stack.count > 1 or stack.is_cut_short


def stack_info(path: Path) -> SequenceInfo:
    """The number of pictures, and their rate."""
    with naming_faults(path), path.open("rb") as file:
        stack = _open_stack(file)
    return SequenceInfo(stack.count, stack.frame_rate)


def read_pictures(path: Path, stride: int, max_megapixels: float) -> Iterator[Frame]:
    """As `sequences.read_frames`."""
    faults: dict[int, CrypsisError] = {}
    with naming_faults(path), path.open("rb") as file:
        stack = _open_stack(file)
        numbers = range(0, stack.count, stride)
        for number in numbers:
            try:
                with naming_faults(path):
                    photo = decode_photo(stack.picture(number), path, None, max_megapixels)
            except CrypsisError as error:
                faults[number] = type(error)(str(error))  # without the traceback, which holds pixels
                continue
            yield Frame(number, round(number / stack.frame_rate, 6), photo.rgb, photo.taken)
    if len(faults) == len(numbers):
        raise faults[0]
    losses = [f"truncated after frame {stack.count - 1}"] if stack.is_cut_short else []
    if faults:
        cause = str(faults[min(faults)]).removeprefix(f"{path}: ")
        losses.insert(0, f"{describe_frames(list(faults))} could not be read: {cause}")
    if losses:
        raise LostFramesError(f"{path}: {'; '.join(losses)}")


def _open_stack(file: IO[bytes]) -> Stack:
    head = read_head(file)
    if head.startswith(TIFF_SIGNATURES):
        from crypsis.data.tiff import Tiff

        tiff = Tiff(file)
        rate = tiff.frame_rate() or PAGES_A_SECOND
        return Stack(tiff.count, lambda number: tiff_page(tiff, number), rate, tiff.is_cut_short)
    if head.startswith(jpeg.SIGNATURE):
        return _views(file)
    return _animation(pillow_image(file))


def _views(file: IO[bytes]) -> Stack:
    """The views of a stereo or multi-angle camera. A picture of another size than the first is a preview."""
    from PIL.MpoImagePlugin import MpoImageFile

    image = MpoImageFile(file)
    full_size, offsets, is_cut_short = image.size, [], False
    for index in range(image.n_frames):
        try:
            image.seek(index)
        except (OSError, ValueError, SyntaxError, EOFError):
            is_cut_short = True
            break
        if image.size == full_size:
            offsets.append(image.offset)

    def view(number: int) -> StoredPicture:
        file.seek(offsets[number])
        return open_picture(io.BytesIO(file.read()))

    return Stack(len(offsets), view, is_cut_short=is_cut_short)


def _animation(image: Any) -> Stack:
    count = 1 if image.format == "HEIF" else getattr(image, "n_frames", 1)
    if count > 1 and image.format in ("WEBP", "AVIF"):
        image.load()  # these tell a frame's duration only then
    milliseconds = image.info.get("duration")
    rate = 1000 / milliseconds if milliseconds else PAGES_A_SECOND
    return Stack(count, lambda number: _pillow_frame(image, number), rate)


def _pillow_frame(image: Image.Image, index: int) -> StoredPicture:
    def decode(_: int | None) -> Image.Image:
        image.seek(index)
        return image

    return StoredPicture(*image.size, decode)

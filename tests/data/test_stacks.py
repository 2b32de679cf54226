import numpy as np
import pytest
import tifffile
from PIL import Image

from crypsis.data.frames import LostFramesError
from crypsis.data.photos import TooLargeError, read_photo
from crypsis.data.sequences import is_sequence, read_frames, sequence_info

PAGES = np.stack([np.full((48, 64), 40 * number, np.uint8) for number in range(5)])


def levels(frames):
    """By frame number, which of the pages it shows."""
    return {frame.number: round(frame.rgb.mean() / 40) for frame in frames}


def read_damaged(path, cause):
    frames = []
    with pytest.raises(LostFramesError, match=cause):
        frames.extend(read_frames(path))
    return levels(frames)


def save_all(path, pictures, **options):
    first, *others = (Image.fromarray(picture) for picture in pictures)
    first.save(path, save_all=True, append_images=others, **options)
    return path


@pytest.mark.parametrize(
    "options",
    [{}, {"compression": "lzw"}, {"bigtiff": True}, {"ome": True}, {"imagej": True}, {"metadata": None}]
    + [{"imagej": True, "truncate": True}, {"truncate": True}],
    ids=str,
)
def test_each_page_of_a_tiff_is_a_frame(tmp_path, options):
    tifffile.imwrite(path := tmp_path / "a.TIF", PAGES, **options)
    assert is_sequence(path)
    assert (sequence_info(path).frame_count, sequence_info(path).frame_rate) == (5, 1)
    assert levels(read_frames(path)) == {0: 0, 1: 1, 2: 2, 3: 3, 4: 4}
    assert levels(read_frames(path, stride=2)) == {0: 0, 2: 2, 4: 4}


def test_pages_have_their_own_times_and_sizes(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PAGES, imagej=True, metadata={"axes": "TYX", "finterval": 0.5})
    assert [frame.time for frame in read_frames(tmp_path / "a.tif")] == [0, 0.5, 1, 1.5, 2]
    with tifffile.TiffWriter(tmp_path / "b.tif") as tiff:
        tiff.write(PAGES[0], datetime="2021:05:31 08:25:38")
        tiff.write(PAGES[1, :24, :32])
    described = [(frame.rgb.shape, frame.taken) for frame in read_frames(tmp_path / "b.tif")]
    assert described == [((48, 64, 3), "2021-05-31 08:25:38"), ((24, 32, 3), None)]


FULL, SMALL = (PAGES[1], {}), (PAGES[2, ::2, ::2], {"subfiletype": 1})


@pytest.mark.parametrize(
    "pages",
    [
        [FULL, SMALL, SMALL],
        [SMALL, FULL],
        [FULL, (PAGES[1] > 0, {"subfiletype": 4, "photometric": "mask"})],
        [(PAGES[1], {"subifds": 1}), SMALL],
        [(SMALL[0], {"subfiletype": 1, "subifds": 1}), FULL],
    ],
    ids=["pyramid", "thumbnail first", "mask", "pyramid below", "picture below its thumbnail"],
)
def test_thumbnails_levels_and_masks_are_not_pages(tmp_path, pages):
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as tiff:
        for pixels, options in pages:
            tiff.write(pixels, **options)
    assert not is_sequence(path)
    assert np.array_equal(read_photo(path).rgb[..., 0], PAGES[1])


def test_a_bad_page_loses_no_other(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", PAGES, compression="zlib")
    with tifffile.TiffFile(path) as tiff:
        offset = tiff.pages[2].dataoffsets[0]
    content = path.read_bytes()
    path.write_bytes(content[:offset] + bytes(8) + content[offset + 8 :])
    assert read_damaged(path, "a.tif: frame 2 could not be read") == {0: 0, 1: 1, 3: 3, 4: 4}


@pytest.mark.parametrize("writer", ["tifffile", "imagej", "pillow"])
def test_a_cut_stack_gives_its_whole_pages(tmp_path, writer):
    path = tmp_path / "a.tif"
    save_all(path, PAGES) if writer == "pillow" else tifffile.imwrite(path, PAGES, imagej=writer == "imagej")
    path.write_bytes(path.read_bytes()[: PAGES[0].size * 7 // 2])
    assert is_sequence(path)
    assert read_damaged(path, "truncated") == {0: 0, 1: 1, 2: 2}


def test_pages_above_the_limit_are_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PAGES)
    with pytest.raises(TooLargeError):
        next(read_frames(tmp_path / "a.tif", max_megapixels=0.001))


@pytest.mark.parametrize("suffix", ["gif", "webp", "png", "avif"])
def test_an_animation_is_a_sequence_and_a_still_is_not(tmp_path, suffix):
    path = save_all(tmp_path / f"a.{suffix}", PAGES, duration=200)
    assert is_sequence(path)
    assert sequence_info(path).frame_rate == 5
    assert levels(read_frames(path, stride=2)) == {0: 0, 2: 2, 4: 4}
    assert not is_sequence(save_all(path, PAGES[:1]))


def test_the_views_of_an_mpo_are_frames_but_previews_are_not(tmp_path):
    stereo = save_all(tmp_path / "a.mpo", [PAGES[1], PAGES[2, :24, :32], PAGES[3]])
    assert is_sequence(stereo)
    assert levels(read_frames(stereo)) == {0: 1, 1: 3}
    for pictures in ([PAGES[1], PAGES[2, :24, :32]], [PAGES[1]]):
        assert not is_sequence(save_all(tmp_path / "b.mpo", pictures))
        assert read_photo(tmp_path / "b.mpo").rgb.shape == (48, 64, 3)
    content = stereo.read_bytes()
    for cut, cause in ((30, "frame 1 could not be read"), (300, "truncated after frame 0")):
        stereo.write_bytes(content[:-cut])
        assert read_damaged(stereo, cause) == {0: 1}


@pytest.mark.parametrize("content", [b"", b"II*\0\x08", b"text"])
def test_an_unreadable_image_is_left_to_the_photo_reader(tmp_path, content):
    (tmp_path / "a.tif").write_bytes(content)
    assert not is_sequence(tmp_path / "a.tif")
    assert not is_sequence(tmp_path / "gone.tif")

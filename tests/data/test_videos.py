from fractions import Fraction

import av
import numpy as np
import pytest

from crypsis.common.errors import CrypsisError
from crypsis.data.frames import LostFramesError
from crypsis.data.photos import TooLargeError
from crypsis.data.sequences import is_sequence, read_frames, sequence_info
from crypsis.data.video_writer import writing_video

pytestmark = [pytest.mark.smoke, pytest.mark.filterwarnings("error")]

COUNT = 20
COLOURS = np.array([[(220, 30, 30), (30, 200, 40)], [(30, 40, 220), (230, 220, 40)]], np.uint8)
CHART = COLOURS.repeat(48, 0).repeat(64, 1)
NOISE = np.random.default_rng(0).integers(0, 40, CHART.shape, np.uint8)
SOUND = {"mp4": "aac", "mkv": "aac", "avi": "pcm_s16le", "wmv": "wmav2", "flv": "aac"}


def numbered(number):
    """A frame whose brightness tells its number."""
    return np.roll(NOISE, number, 1) + np.uint8(10 * number)


def shown(frames):
    """By frame number, the number that its pixels show."""
    return {frame.number: round((frame.rgb.mean() - NOISE.mean()) / 10) for frame in frames}


def colour_gap(rgb):
    height, width = rgb.shape[:2]
    return np.abs(rgb[height // 4 :: height // 2, width // 4 :: width // 2].astype(int) - COLOURS).max()


def make_video(path, codec="libx264", pictures=None, prepare=None, bad=(), sound_seconds=0, stamps=None, **convert):
    """`prepare` may change the stream before it starts. The frames numbered in `bad` are stored as zeros."""
    pictures = [numbered(number) for number in range(COUNT)] if pictures is None else pictures
    options = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(
            codec, 25, options={"x264-params": "bframes=2:b-adapt=0:scenecut=0"} if codec == "libx264" else {}
        )
        encoder = stream.cctx
        encoder.height, encoder.width = pictures[0].shape[:2]
        encoder.pix_fmt, encoder.gop_size, encoder.thread_count = "yuvj420p" if codec == "mjpeg" else "yuv420p", 5, 1
        if prepare:
            prepare(stream)
        if sound_seconds:
            sound = container.add_stream(SOUND[path.suffix[1:]], 16000, layout="mono", bit_rate=32000)
            silence = av.AudioFrame.from_ndarray(np.zeros((1, int(16000 * sound_seconds)), "i2"), layout="mono")
            silence.sample_rate, silence.pts = 16000, 0
            container.mux(sound.encode(silence) + sound.encode())
        packets = []
        for stamp, rgb in zip(stamps or range(len(pictures)), pictures, strict=True):
            frame = av.VideoFrame.from_ndarray(rgb, "rgb24")
            frame.color_trc, frame.color_primaries = 13, 1  # sRGB
            frame = frame.reformat(format=encoder.pix_fmt, **convert)
            frame.pts, frame.time_base = stamp, Fraction(1, 25)
            packets += stream.encode(frame)
        container.mux(packets + stream.encode())
    if bad:
        with av.open(path) as container:
            spoilt = [(p.pos, bytes(p)) for p in container.demux(video=0) if p.size and p.pts * p.time_base * 25 in bad]
        content = bytearray(path.read_bytes())
        for position, stored in spoilt:
            start = content.index(stored, position)
            content[start : start + len(stored)] = bytes(len(stored))
        path.write_bytes(content)
    return path


def read_damaged(path, cause, stride=1):
    frames = []
    with pytest.raises(LostFramesError, match=cause):
        frames.extend(read_frames(path, stride))
    return frames


FILES = [
    *[(suffix, "libx264") for suffix in ("mp4", "mov", "mkv", "avi", "m2ts", "MTS", "ts", "3gp", "flv")],
    *[("avi", "mjpeg"), ("avi", "mpeg4"), ("3gp", "h263"), ("wmv", "wmv2"), ("webm", "libvpx"), ("ogv", "libvpx")],
    *[(suffix, "mpeg2video") for suffix in ("mpg", "vob", "m2v", "mxf")],
]


@pytest.mark.parametrize(("suffix", "codec"), FILES)
def test_every_frame_is_read_in_order_and_on_time(tmp_path, suffix, codec):
    path = make_video(tmp_path / f"é 猫.{suffix}", codec)
    frames = list(read_frames(path))
    assert is_sequence(path)
    assert sequence_info(path).frame_rate == 25
    assert shown(frames) == {number: number for number in range(COUNT)}
    assert [frame.time for frame in frames] == pytest.approx([number / 25 for number in range(COUNT)])
    assert {frame.taken for frame in frames} == {None}


@pytest.mark.parametrize(("suffix", "codec"), [("mp4", "libx264"), ("mkv", "libx264"), ("avi", "mjpeg")])
def test_a_varying_rate_is_no_damage(tmp_path, suffix, codec):
    path = make_video(tmp_path / f"a.{suffix}", codec, [CHART] * 4, stamps=[0, 1, 30, 80])
    assert [(frame.number, frame.time) for frame in read_frames(path)] == [(0, 0), (1, 0.04), (2, 1.2), (3, 3.2)]


@pytest.mark.parametrize("suffix", SOUND)
def test_sound_that_outlasts_the_picture_is_no_damage(tmp_path, suffix):
    path = make_video(tmp_path / f"a.{suffix}", "wmv2" if suffix == "wmv" else "libx264", sound_seconds=3)
    assert len(list(read_frames(path))) == COUNT


def test_frames_trimmed_from_the_start_are_no_damage(tmp_path):
    path = make_video(tmp_path / "a.mp4", stamps=range(-7, COUNT - 7))
    assert shown(read_frames(path)) == {number: number + 7 for number in range(COUNT - 7)}


@pytest.mark.parametrize("bad", [[0], [3], [COUNT - 1], [4, 5, 11]], ids=str)
@pytest.mark.parametrize("suffix", ["avi", "mov", "mkv"])
def test_bad_frames_lose_no_others(tmp_path, suffix, bad):
    path = make_video(tmp_path / f"a.{suffix}", "mjpeg", bad=bad)
    frames = read_damaged(path, rf"a.{suffix}: frames? {bad[0]}[^;]* could not be read$")
    assert shown(frames) == {number: number for number in range(COUNT) if number not in bad}
    assert [frame.time for frame in frames] == pytest.approx([frame.number / 25 for frame in frames])
    assert list(shown(read_damaged(path, "frame", stride=3))) == [n for n in range(0, COUNT, 3) if n not in bad]


@pytest.mark.parametrize("bad", [5, 6, 9])
@pytest.mark.parametrize(("suffix", "codec"), [("mp4", "libx264"), ("mkv", "libx264"), ("avi", "mpeg4")])
def test_frames_keep_their_numbers_after_one_that_others_build_on(tmp_path, suffix, codec, bad):
    frames = shown(read_damaged(make_video(tmp_path / f"a.{suffix}", codec, bad=[bad]), f"frames? .*{bad}"))
    assert bad not in frames
    assert all(frames[number] == number for number in [*range(5), *range(10, COUNT)])


@pytest.mark.parametrize(("suffix", "codec"), [("avi", "mjpeg"), ("ts", "libx264")])
def test_frames_keep_their_times_after_a_hole_in_the_file(tmp_path, suffix, codec):
    path = make_video(tmp_path / f"a.{suffix}", codec)
    with av.open(path) as container:
        positions = [packet.pos for packet in container.demux(video=0)]
    start, end = (positions[number] - 8 * (suffix == "avi") for number in (7, 10))
    content = path.read_bytes()
    path.write_bytes(content[:start] + bytes(end - start) + content[end:])
    frames = read_damaged(path, "frames 7, 8 and 9 could not be read$" if suffix == "avi" else "missing")
    assert len(frames) == COUNT - 3
    assert [round(frame.time * 25) for frame in frames[-10:]] == list(shown(frames).values())[-10:]


@pytest.mark.parametrize("sound_seconds", [0, 0.8])
@pytest.mark.parametrize(("suffix", "codec"), [("mp4", "mpeg4"), ("mkv", "mjpeg"), ("avi", "mjpeg")])
def test_a_cut_video_gives_its_frames_and_then_says_so(tmp_path, suffix, codec, sound_seconds):
    path = make_video(tmp_path / f"a.{suffix}", codec, sound_seconds=sound_seconds * (suffix != "avi"))
    with av.open(path) as container:
        packet = list(container.demux(video=0))[12]
    path.write_bytes(path.read_bytes()[: packet.pos + packet.size // 2])
    frames = shown(read_damaged(path, "truncated after 0.[56] of 0.[89] seconds"))
    assert [frames[number] for number in range(12)] == list(range(12))


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"text", "not a readable video"), (b"ffconcat version 1.0\nfile b.avi\n", "not a readable")],
)
def test_what_is_no_video_is_named(tmp_path, content, cause):
    make_video(tmp_path / "b.avi", "mjpeg")
    (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(CrypsisError, match=f"a.mp4: .*{cause}"):
        next(read_frames(tmp_path / "a.mp4"))


def test_a_video_without_a_good_frame_or_above_the_limit_gives_none(tmp_path):
    with pytest.raises(CrypsisError, match="no readable frame") as raised:
        next(read_frames(make_video(tmp_path / "a.avi", "mjpeg", bad=range(COUNT))))
    assert not isinstance(raised.value, LostFramesError)
    with pytest.raises(TooLargeError):
        next(read_frames(make_video(tmp_path / "a.mp4"), max_megapixels=0.01))


@pytest.mark.parametrize("suffix", ["avi", "mkv", "mp4"])
def test_metadata_need_not_be_utf8(tmp_path, suffix):
    def name(stream):
        stream.container.metadata["title"] = stream.metadata["title"] = stream.metadata["handler_name"] = "CafXX"

    path = make_video(tmp_path / f"a.{suffix}", "mpeg4", prepare=name)
    path.write_bytes(path.read_bytes().replace(b"CafXX", "Café ".encode("latin-1")))
    assert len(list(read_frames(path))) == COUNT


@pytest.mark.parametrize(
    ("suffix", "tags", "taken"),
    [
        ("mp4", {"creation_time": "2021-05-31T23:59:59Z"}, ["2021-05-31 23:59:59", "2021-06-01 00:00:01"]),
        ("avi", {"date": "2021/05/31 08:25:38"}, ["2021-05-31 08:25:38", "2021-05-31 08:25:40"]),
        (
            "mkv",
            {"creation_time": "2021-05-31T06:25:38Z", "com.apple.quicktime.creationdate": "2021-05-31T08:25:38+0200"},
            ["2021-05-31 08:25:38", "2021-05-31 08:25:40"],
        ),
        ("mp4", {"date": "2021", "creation_time": "1970-01-01T00:00:00Z"}, [None, None]),
    ],
)
def test_frames_are_taken_at_the_videos_own_time(tmp_path, suffix, tags, taken):
    path = tmp_path / f"a.{suffix}"
    make_video(path, "mpeg4", [CHART] * 2, lambda stream: stream.container.metadata.update(tags), stamps=[0, 60])
    assert [frame.taken for frame in read_frames(path)] == taken


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
@pytest.mark.parametrize("mirrored", [False, True])
def test_frames_are_upright_with_square_pixels(tmp_path, degrees, mirrored):
    def turn(stream):
        stream.cctx.sample_aspect_ratio = Fraction(3, 2)
        stream.set_display_rotation(degrees, hflip=mirrored)

    stored = np.rot90(np.fliplr(CHART) if mirrored else CHART, -degrees // 90).copy()
    (frame,) = read_frames(make_video(tmp_path / "a.mp4", pictures=[stored], prepare=turn))
    assert frame.rgb.shape[:2] == ((144, 128) if degrees % 180 else (96, 192))
    assert colour_gap(frame.rgb) < 6


COLOUR_SPACES = {
    "BT.601": ({"colorspace": 6}, {"dst_colorspace": "ITU601"}),
    "BT.709": ({"colorspace": 1}, {"dst_colorspace": "ITU709"}),
    "full range": ({"colorspace": 1, "color_range": 2}, {"dst_colorspace": "ITU709", "dst_color_range": "JPEG"}),
    "HDR": (
        {"colorspace": 9, "color_trc": 18, "color_primaries": 9, "pix_fmt": "yuv420p10le"},
        {"dst_colorspace": "BT2020", "dst_color_trc": 18, "dst_color_primaries": 9},
    ),
}


@pytest.mark.parametrize("space", COLOUR_SPACES)
def test_colours_survive_reading_and_writing(tmp_path, space):
    tags, convert = COLOUR_SPACES[space]

    def tag(stream):
        for name, value in tags.items():
            setattr(stream.cctx, name, value)

    (frame,) = read_frames(make_video(tmp_path / "a.mp4", pictures=[CHART], prepare=tag, **convert))
    allowed = 25 if space == "HDR" else 8  # making the HDR clip has already shifted saturated colours
    assert colour_gap(frame.rgb) < allowed
    with writing_video(tmp_path / "overlay.mp4") as add:
        add(frame.rgb, 0)
    with av.open(tmp_path / "overlay.mp4") as container:
        written = next(container.decode(video=0))
    assert (written.colorspace, written.color_range) == (6, 1)  # stated, or a player guesses by the size
    assert colour_gap(written.to_ndarray(format="rgb24")) < allowed


@pytest.mark.parametrize("rate", [0.0001, 1, 29.97, 1e6])
def test_a_written_video_keeps_times_and_shapes(tmp_path, rate):
    with writing_video(tmp_path / "a.mp4", rate) as add:
        add(CHART[:-1, :-1], 0)
        add(np.full((200, 100, 3), 255, np.uint8), 1.5)
    first, second = read_frames(tmp_path / "a.mp4")
    assert (first.rgb.shape, second.time) == (CHART.shape, 1.5)
    assert colour_gap(first.rgb) < 6
    assert (second.rgb[..., 1] > 128).sum() == 96 * 48


def test_no_file_is_left_without_a_frame_or_after_a_fault(tmp_path):
    with writing_video(tmp_path / "a.mp4"):
        pass
    with pytest.raises(KeyboardInterrupt), writing_video(tmp_path / "b.mp4") as add:
        add(CHART, 0)
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())

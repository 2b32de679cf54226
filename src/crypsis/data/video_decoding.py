"""Decoding a video from start to end, past any damage, with an account of what was lost."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import av

from crypsis.data.frames import describe_frames
from crypsis.data.video_order import AviIndex, ShowingOrder

USUAL_RATE = 25.0  # frames a second, where a file states none
LEAST_STEP = 1e-5  # seconds from one frame to the next
MISSING_FRAMES = 1.5  # a video that ends this much before its stated length is truncated
SOUND_DELAY = 0.15  # seconds more, where the length counts what a sound encoder adds
ROUGH_LENGTH = 0.5  # seconds more, in containers whose length need not be exact
READ_ATTEMPTS = 100  # in a row without a packet, before the rest of the file is given up


@dataclass(frozen=True)
class DecodedFrame:
    """A frame as the decoder gives it, and its place in the video."""

    number: int
    time: float  # seconds from frame 0
    picture: av.VideoFrame


def frame_rate(stream: Any) -> float:
    """Frames a second, above 0."""
    return float(stream.guessed_rate or stream.average_rate or USUAL_RATE)


class VideoDecoder:
    """Gives the readable frames of a stream. Afterwards, `losses` tells of the others."""

    def __init__(self, container: Any, stream: Any) -> None:
        self._container, self._stream = container, stream
        self._period = 1 / frame_rate(stream)
        self._has_showing_times = container.format.name != "avi"  # its stamps are in the order of decoding
        self._lost: list[int] = []  # frames that could not be decoded
        self._patched: list[int] = []  # frames of which the decoder had to make up a part
        self._read_error: str | None = None
        self._ends: dict[int, float] = {}  # by stream, the second at which its packets end
        self._has_gap = self._has_corrupt_packet = False  # either alone may be harmless

    def frames(self) -> Iterator[DecodedFrame]:
        """The frames in the order in which they are shown. One that is lost leaves a gap in the numbers."""
        previous: DecodedFrame | None = None
        origin = None
        for number, picture in enumerate(self._pictures()):
            if picture is None:
                self._lost.append(number)
                continue
            if picture.is_corrupt:
                self._patched.append(number)
            time = previous.time + (number - previous.number) * self._period if previous else number * self._period
            if (ticks := picture.pts if self._has_showing_times else picture.dts) is not None:
                stamp = ticks * float(self._stream.time_base)
                origin = stamp - time if origin is None else origin
                if previous and stamp - origin > previous.time + LEAST_STEP:  # a broken clock gives way to the rate
                    self._has_gap |= stamp - origin > time + self._period / 2
                    time = stamp - origin
            previous = DecodedFrame(number, time, picture)
            yield previous

    def losses(self) -> list[str]:
        """A phrase for each kind of damage that `frames` met."""
        losses = []
        if self._lost:
            losses.append(f"{describe_frames(self._lost)} could not be read")
        if self._patched:
            losses.append(f"{describe_frames(self._patched)} could be read only in part")
        if truncation := self._truncation():
            losses.append(truncation)
        elif self._read_error:
            losses.append(f"part of the file could not be read ({self._read_error})")
        elif self._has_gap and self._has_corrupt_packet and not losses:
            losses.append("part of the stream is missing")
        return losses

    def _pictures(self) -> Iterator[av.VideoFrame | None]:
        """The decoded frames, with None in the place of each that is lost."""
        order = ShowingOrder()
        index = None if self._has_showing_times else AviIndex(self._stream)
        for packet in self._read_packets():
            if packet and index:
                yield from [None] * index.place(packet)
            if packet:
                self._note_end(packet)
            pictures = self._decode(packet)
            if packet and not packet.is_discard:
                if self._has_showing_times and packet.pts is not None:
                    order.expect(packet.pts, failed=pictures is None)
                elif pictures is None:
                    yield None
            for picture in pictures or []:
                yield from order.add(picture)
        yield from order.finish()

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame] | None:
        """The frames that are ready after this packet, or None if it is bad."""
        decoder = self._stream.cctx
        if packet and packet.is_corrupt and decoder.codec.intra_only:  # half a JPEG decodes without complaint
            return None
        try:
            return decoder.decode(packet)
        except MemoryError:
            raise
        except av.FFmpegError:
            return None

    def _read_packets(self) -> Iterator[av.Packet | None]:
        """The stream's packets, and last None, at which the decoder gives up the frames that it holds."""
        attempts = 0
        while attempts < READ_ATTEMPTS:
            try:
                for packet in self._container.demux():
                    if not packet.size:
                        continue
                    attempts = 0
                    if packet.stream_index == self._stream.index:
                        self._has_corrupt_packet |= packet.is_corrupt
                        yield packet
                    else:
                        self._note_end(packet)
                break
            except MemoryError:
                raise
            except (av.FFmpegError, OSError) as error:
                self._read_error = error.strerror
                attempts += 1
        yield None

    def _note_end(self, packet: av.Packet) -> None:
        stamp = packet.pts if self._has_showing_times and packet.pts is not None else packet.dts
        if stamp is not None:
            tick = float(packet.time_base)
            end = stamp * tick + ((packet.duration or 0) * tick or self._period)
            self._ends[packet.stream_index] = max(end, self._ends.get(packet.stream_index, end))

    def _truncation(self) -> str | None:
        """Compares what was read with the length that the file states. MPEG streams state none."""
        container, stream = self._container, self._stream
        tick, kind = float(stream.time_base), container.format.name
        read, slack = self._ends.get(stream.index, 0), MISSING_FRAMES * self._period
        if kind.startswith("mov"):
            read, stated = read - (stream.start_time or 0) * tick, (stream.duration or 0) * tick
            is_cut = any(entry.pos + entry.size > container.size for entry in stream.index_entries[-1:])
        elif kind == "avi":
            stated = stream.frames * tick
            is_cut = read + slack < stated
        else:
            read, stated = max(self._ends.values(), default=0), (container.duration or 0) / av.time_base
            if not kind.startswith("matroska"):
                slack += ROUGH_LENGTH
            elif len(container.streams) > 1:
                slack += SOUND_DELAY
            is_cut = container.duration_estimation_method == "stream" and read + slack < stated
        return f"truncated after {read:.1f} of {stated:.1f} seconds" if is_cut else None

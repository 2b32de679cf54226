"""Decoding a video from start to end, past any damage, with an account of what was lost."""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import av

from crypsis.data.frames import describe_frames

USUAL_RATE = 25.0  # frames a second, where a file states none
MISSING_FRAMES = 1.5  # a video that ends this much before its stated length is truncated
SOUND_DELAY = 0.15  # seconds more, where the length counts what a sound encoder adds
ROUGH_LENGTH = 0.5  # seconds more, in containers whose length need not be exact
REORDERED_FRAMES = 16  # the most that an H.264 decoder holds back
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


class ShowingOrder:
    """Finds the places of lost frames among the decoded ones, by the time stamps of their packets.

    From a bad packet to the next key frame, a decoder may drop more frames, and give the others out of order. At other
    times a packet without a frame is no loss: it may be the second field of an interlaced one.
    """

    def __init__(self) -> None:
        self._awaited: list[int] = []  # a heap of the stamps that no frame has answered yet
        self._held: list[av.VideoFrame] = []
        self._failed_at: int | None = None  # the latest stamp that failed, until a key frame has mended the video

    def expect(self, stamp: int, failed: bool) -> None:
        """Notes a packet that went to the decoder."""
        heapq.heappush(self._awaited, stamp)
        if failed:
            self._failed_at = stamp if self._failed_at is None else max(stamp, self._failed_at)

    def add(self, picture: av.VideoFrame) -> Iterator[av.VideoFrame | None]:
        """Takes a decoded frame, and yields those whose turn has come, with None for each lost one."""
        self._held.append(picture)
        while len(self._held) > (0 if self._failed_at is None else REORDERED_FRAMES):
            yield from self._release()

    def finish(self) -> Iterator[av.VideoFrame | None]:
        """Yields what is left at the end of the video."""
        while self._held:
            yield from self._release()
        if self._failed_at is not None:
            yield from [None] * len(self._awaited)

    def _release(self) -> Iterator[av.VideoFrame | None]:
        self._held.sort(key=lambda picture: -math.inf if picture.pts is None else picture.pts)
        picture = self._held.pop(0)
        if picture.pts is not None:
            while self._awaited and self._awaited[0] <= picture.pts:
                if heapq.heappop(self._awaited) < picture.pts and self._failed_at is not None:
                    yield None
            if picture.key_frame and self._failed_at is not None and picture.pts > self._failed_at:
                self._failed_at = None
        yield picture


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
        self._packets = 0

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
                if previous and stamp - origin > previous.time:  # a broken clock gives way to the frame rate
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
        return losses

    def _pictures(self) -> Iterator[av.VideoFrame | None]:
        """The decoded frames, with None in the place of each that is lost."""
        order = ShowingOrder()
        for packet in self._read_packets():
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
                    self._note_end(packet)
                    if packet.stream_index == self._stream.index:
                        self._packets += 1
                        yield packet
                break
            except MemoryError:
                raise
            except (av.FFmpegError, OSError) as error:
                self._read_error = error.strerror
                attempts += 1
        yield None

    def _note_end(self, packet: av.Packet) -> None:
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is not None:
            tick = float(packet.time_base)
            end = stamp * tick + ((packet.duration or 0) * tick or self._period)
            self._ends[packet.stream_index] = max(end, self._ends.get(packet.stream_index, end))

    def _truncation(self) -> str | None:
        """Compares what was read with the length that the file states. MPEG streams state none."""
        container, stream = self._container, self._stream
        tick, kind = float(stream.time_base), container.format.name
        read, slack = self._ends.get(stream.index, 0), MISSING_FRAMES * self._period
        if kind == "avi":
            stated = stream.frames * tick
        elif kind.startswith("mov"):
            read -= (stream.start_time or 0) * tick
            stated = (stream.duration or 0) * tick
            if stream.frames and self._packets >= stream.frames:
                return None
        elif container.duration_estimation_method == "stream":
            read, stated = max(self._ends.values(), default=0), (container.duration or 0) / av.time_base
            if not kind.startswith("matroska"):
                slack += ROUGH_LENGTH
            elif len(container.streams) > 1:
                slack += SOUND_DELAY
        else:
            return None
        return f"truncated after {read:.1f} of {stated:.1f} seconds" if read + slack < stated else None

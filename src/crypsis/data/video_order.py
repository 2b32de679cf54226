"""Keeping the frames of a damaged video in their places."""

import heapq
import math
from collections.abc import Iterator
from typing import Any

import av

REORDERED_FRAMES = 16  # the most that an H.264 decoder holds back
AVI_CHUNK_HEADER = 8  # bytes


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


class AviIndex:
    """FFmpeg numbers an AVI's packets as it finds them, so that one hidden by damage would move all later ones up."""

    def __init__(self, stream: Any) -> None:
        entries = enumerate(stream.index_entries)
        self._by_position = {entry.pos + AVI_CHUNK_HEADER: (place, entry.timestamp) for place, entry in entries}
        self._expected = 0

    def place(self, packet: av.Packet) -> int:
        """Gives the next packet its time stamp from the index, and returns how many are missing before it."""
        place, stamp = self._by_position.get(packet.pos, (self._expected, packet.dts))
        missing = max(0, place - self._expected)
        packet.dts, self._expected = stamp, place + 1
        return missing

"""The index of a compressed file, which maps frames to the bytes that decode to them.

A file is a sequence of links, each with one set of codec parameters. A link is a sequence of segments, each of which
decodes independently from a new decoder state. So the samples do not depend on the order of the reads, and a library
never has to seek, to measure a length or to parse a container. Only Opus in speech mode also carries its state from one
segment to the next (see opus.py).
"""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import Any, BinaryIO, NamedTuple

import msgpack

CHUNK_FRAMES = 8192  # the frames that a decoder produces in one step
SEARCH_BYTES = 1 << 14


class Segment(NamedTuple):
    """A range of packets.

    Attributes:
        offset: The byte offset of the first packet, or of the Ogg page on which it starts.
        size_bytes: The distance from `offset` to the end of the last packet, or of its page.
        skipped_packets: The number of packets that start on the first page before the first packet.
        packet_count: The number of packets to decode.
        skipped_frames: The number of decoded frames to discard: the pre-roll and the encoder's delay.
        frame_count: The number of frames to output after those.
    """

    offset: int
    size_bytes: int
    skipped_packets: int
    packet_count: int
    skipped_frames: int
    frame_count: int


class Link(NamedTuple):
    """A part of a file that has constant codec parameters.

    Attributes:
        codec: The codec's name.
        rate: The sample rate in Hz.
        speakers: The speaker of each channel, in the notation of `speakers`.
        setup: The codec's own parameters, as values that msgpack can serialise.
        bits: The bits per sample of a lossless codec, or else 16.
        serial: The serial number of the logical stream in an Ogg file, or None in other files.
        segments: The segments, in playback order.
    """

    codec: str
    rate: int
    speakers: str
    setup: Any = None
    bits: int = 16
    serial: int | None = None
    segments: tuple[Segment, ...] = ()

    @property
    def channels(self) -> int:
        return len(self.speakers)

    @property
    def sample_bytes(self) -> int:
        """The size of a decoded sample: 2 for int16, or 4 for float32."""
        return 4 if self.bits > 16 else 2

    def count_frames(self, rate: int) -> int:
        """Returns the length in frames after a conversion to `rate`."""
        frame_count = sum(segment.frame_count for segment in self.segments)
        return frame_count if rate == self.rate else -(-frame_count * rate // self.rate)


def pack_links(links: Iterable[Link]) -> bytes:
    return msgpack.packb(list(links))


def unpack_links(data: bytes) -> list[Link]:
    links = (Link(*fields) for fields in msgpack.unpackb(data, use_list=False))
    return [link._replace(segments=tuple(map(Segment._make, link.segments))) for link in links]


class PacketTable:
    """The start offset, end offset and duration in frames of each packet of a link."""

    def __init__(self) -> None:
        self.starts, self.ends, self.durations = array("q"), array("q"), array("q")

    def append(self, start: int, end: int, duration: int) -> None:
        self.starts.append(start)
        self.ends.append(end)
        self.durations.append(duration)

    def create_segments(
        self,
        segment_frames: int,
        *,
        delay_frames: int = 0,
        padding_frames: int = 0,
        find_preroll: Callable[[int], int] = lambda packet_index: packet_index,
        lookahead_packets: int = 0,
    ) -> tuple[Segment, ...]:
        """Divides the packets into segments.

        Args:
            segment_frames: The approximate length of a segment.
            delay_frames: The number of frames to remove from the start of the link.
            padding_frames: The number of frames to remove from its end.
            find_preroll: Returns the index of the packet from which to decode, so that a given packet is correct.
            lookahead_packets: The number of packets that the decoder requires after the last one that it outputs.
        """
        positions = array("q", accumulate(self.durations, initial=0))
        start_frame, total_frames = delay_frames, positions[-1] - padding_frames
        segments = []
        while start_frame < total_frames:
            first = max(0, find_preroll(bisect_right(positions, start_frame) - 1))
            stop = bisect_left(positions, min(total_frames, start_frame + segment_frames))
            end_frame, stop = min(total_frames, positions[stop]), min(len(self.starts), stop + lookahead_packets)
            offset = self.starts[first]
            segments.append(
                Segment(
                    offset,
                    size_bytes=self.ends[stop - 1] - offset,
                    skipped_packets=first - bisect_left(self.starts, offset),
                    packet_count=stop - first,
                    skipped_frames=start_frame - positions[first],
                    frame_count=end_frame - start_frame,
                )
            )
            start_frame = end_frame
        return tuple(segments)


def find_pattern(file: BinaryIO, pattern: re.Pattern[bytes], offset: int) -> int | None:
    """Returns the offset of the first match at or after `offset`, or None. A match may have at most 16 bytes."""
    while True:
        file.seek(offset)
        data = file.read(SEARCH_BYTES + 16)
        if match := pattern.search(data):
            return offset + match.start()
        if len(data) < SEARCH_BYTES + 16:
            return None
        offset += SEARCH_BYTES

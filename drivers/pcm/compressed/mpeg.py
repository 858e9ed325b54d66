"""Indexes MPEG audio (MP3, and Layers I and II) by its frame headers, and decodes it with dr_mp3."""

import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from _miniaudio import ffi, lib

from chiplane.drivers.pcm.compressed.index import Link, PacketTable, Segment, find_pattern
from chiplane.drivers.pcm.compressed.mpeg_headers import (
    FRAME_SYNC,
    FrameHeader,
    StreamFormat,
    confirm_sync,
    parse_header,
)
from chiplane.drivers.pcm.signatures import measure_tag
from chiplane.drivers.pcm.speakers import get_wave_speakers

SEGMENT_FRAMES = 1 << 17
DECODER_DELAY_FRAMES = 529
MAX_RESERVOIR_BYTES = 511
MAX_SIDE_INFO_END = 38
INFO_TAG_BYTES = 192  # a frame header, side information, and a Xing header with its LAME extension
ID3V1_BYTES = 128
FRAME_OR_TAG = re.compile(FRAME_SYNC.pattern + rb"|ID3[\2-\4]\0|APETAGEX")


class _InfoTag(NamedTuple):
    """The content of a Xing, Info or VBRI frame, which starts a file and has no audio."""

    packet_count: int = 0
    delay_frames: int = 0
    padding_frames: int = 0


def _parse_info_tag(frame: bytes, header: FrameHeader) -> _InfoTag | None:
    if frame[36:40] == b"VBRI":
        return _InfoTag()
    start = header.side_info_end - header.side_info_start + 4  # LAME does not move the tag for a checksum
    if not frame.startswith((b"Xing", b"Info"), start):
        return None
    flags = int.from_bytes(frame[start + 4 : start + 8])
    packet_count = int.from_bytes(frame[start + 8 : start + 12]) * (flags & 1)
    extension = frame[start + 8 + sum(size for bit, size in enumerate((4, 4, 100, 4)) if flags >> bit & 1) :]
    if not extension.startswith((b"LAME", b"L3.9", b"Lavf", b"Lavc")):
        return _InfoTag()
    delay_frames, padding_frames = divmod(int.from_bytes(extension[21:24]), 1 << 12)
    return _InfoTag(packet_count, delay_frames + DECODER_DELAY_FRAMES, max(0, padding_frames - DECODER_DELAY_FRAMES))


class _LinkIndexer:
    """Collects consecutive frames of one format. `gaps` has the start and end of each range of bytes between them."""

    def __init__(self, stream_format: StreamFormat, free_format_bytes: int, info_tag: _InfoTag | None) -> None:
        self.format, self.free_format_bytes, self._info_tag = stream_format, free_format_bytes, info_tag or _InfoTag()
        self.table = PacketTable()
        self.gaps: list[tuple[int, int]] = []

    def _find_preroll(self, packet_index: int) -> int:
        """The filter banks depend on the two previous frames, whose main data may start in earlier ones."""
        packet_index, reservoir_bytes = packet_index - 2, 0
        while packet_index > 0 and reservoir_bytes < MAX_RESERVOIR_BYTES:
            packet_index -= 1
            frame_bytes = self.table.ends[packet_index] - self.table.starts[packet_index]
            reservoir_bytes += max(1, frame_bytes - MAX_SIDE_INFO_END)
        return packet_index

    def create_link(self) -> Link:
        packet_count, delay_frames, padding_frames = self._info_tag
        missing_frames = (packet_count - len(self.table.starts)) * self.format.duration
        segments = self.table.create_segments(
            SEGMENT_FRAMES,
            delay_frames=delay_frames,
            padding_frames=max(0, padding_frames - missing_frames) if missing_frames >= 0 else 0,
            find_preroll=self._find_preroll,
        )
        codec, speakers = f"MPEG Layer {'I' * self.format.layer}", get_wave_speakers(self.format.channels)
        return Link(codec, self.format.rate, speakers, (self.free_format_bytes, self.gaps), segments=segments)


def _find_sync(file: BinaryIO, start: int, end: int) -> tuple[int, int]:
    """Returns the offset of the next frame, or `end` if there is none, and the result of `confirm_sync`."""
    offset: int | None = start
    while offset is not None and offset < end:
        if (free_format_bytes := confirm_sync(file, offset, end)) is not None:
            return offset, free_format_bytes
        file.seek(offset)
        offset = find_pattern(file, FRAME_OR_TAG, offset + max(1, measure_tag(file.read(32))))
    return end, 0


def index_mpeg(file: BinaryIO, start: int, end: int) -> Iterator[Link]:
    """Yields the links between the offsets `start` and `end`. An info tag or a change of format starts a link."""
    file.seek(max(start, end - ID3V1_BYTES))
    end -= ID3V1_BYTES * (file.read(3) == b"TAG")
    indexer = None
    offset, free_format_bytes = _find_sync(file, start, end)
    is_confirmed = True
    while offset < end:
        file.seek(offset)
        frame = file.read(INFO_TAG_BYTES)
        header = parse_header(frame[:4])
        is_same_format = indexer and header and header.format == indexer.format
        if not header or not (is_same_format or is_confirmed):
            (offset, free_format_bytes), is_confirmed = _find_sync(file, offset + is_confirmed, end), True
            continue
        frame_end, info_tag = offset + header.size_bytes + free_format_bytes, _parse_info_tag(frame, header)
        if frame_end > end:
            break
        if not indexer or info_tag or not is_same_format or free_format_bytes != indexer.free_format_bytes:
            if indexer:
                yield indexer.create_link()
            indexer = _LinkIndexer(header.format, free_format_bytes, info_tag)
        if not info_tag:
            if is_confirmed and indexer.table.ends:
                indexer.gaps.append((indexer.table.ends[-1], offset))
            indexer.table.append(offset, frame_end, header.format.duration)
        offset, is_confirmed = frame_end, False
    if indexer:
        yield indexer.create_link()


def _silence_frame(frame: bytes, header: FrameHeader, reservoir_bytes: int) -> bytes:
    """Returns a Layer III frame that decodes to silence, and keeps `reservoir_bytes` and its own main data."""
    pointer_bits = 9 if header.format.duration == 1152 else 8
    pointer = min(reservoir_bytes, (1 << pointer_bits) - 1) << 16 - pointer_bits
    side_info = pointer.to_bytes(2).ljust(header.side_info_end - header.side_info_start, b"\0")
    return frame[: header.side_info_start] + side_info + frame[header.side_info_end :]


def _join_frames(link: Link, segment: Segment, data: bytes) -> bytes:
    """Returns the frames of `segment` without gaps.

    dr_mp3 outputs nothing for a frame whose main data starts before the first frame, so silence replaces such a frame.
    """
    free_format_bytes, gap_ends = link.setup[0], dict(link.setup[1])
    frames: list[bytes] = []
    position = reservoir_bytes = 0
    while header := parse_header(data[position : position + 4]):
        frame = data[position : position + header.size_bytes + free_format_bytes]
        if not frame:
            break
        position += len(frame)
        position = gap_ends.get(segment.offset + position, segment.offset + position) - segment.offset
        if header.format.layer == 3 and reservoir_bytes < MAX_RESERVOIR_BYTES:
            pointer = int.from_bytes(frame[header.side_info_start : header.side_info_start + 2])
            if pointer >> (7 if header.format.duration == 1152 else 8) > reservoir_bytes:
                frame = _silence_frame(frame, header, reservoir_bytes)
            reservoir_bytes += max(0, len(frame) - header.side_info_end)
        frames.append(frame)
    # dr_mp3 checks each frame against the next header, and measures the free format from three of them.
    return b"".join(frames + [frame[:4].ljust(len(frame), b"\0") for frame in frames[-1:]] * 2)


def decode_mpeg(link: Link, segment: Segment, data: bytes, chunk_frames: int) -> Iterator[bytearray]:
    """Yields the 16-bit frames of `segment`, given its bytes, at most `chunk_frames` at a time."""
    data, handle = _join_frames(link, segment, data), ffi.new("ma_dr_mp3 *")
    if not lib.ma_dr_mp3_init_memory(handle, data, len(data), ffi.NULL):
        return
    with ffi.gc(handle, lib.ma_dr_mp3_uninit):
        if handle.channels != link.channels:
            return
        for _ in range(0, segment.skipped_frames + segment.frame_count, chunk_frames):
            frames = bytearray(2 * link.channels * chunk_frames)
            with ffi.from_buffer("short[]", frames) as pointer:
                frame_count = lib.ma_dr_mp3_read_pcm_frames_s16(handle, chunk_frames, pointer)
            del frames[2 * link.channels * frame_count :]
            yield frames

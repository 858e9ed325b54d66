"""Indexes FLAC (RFC 9639) by its frame headers, and decodes it with dr_flac.

STREAMINFO's length is not used, because it is absent from a file that was written to a pipe, and wrong in one that was
cut or joined.
"""

import os
import re
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import BinaryIO

from _miniaudio import ffi, lib

from chiplane.base.errors import FileError
from chiplane.drivers.pcm.compressed.flac_headers import MAX_HEADER_BYTES, find_headers
from chiplane.drivers.pcm.compressed.index import Link, PacketTable
from chiplane.drivers.pcm.speakers import get_wave_speakers

CODEC_NAME = "FLAC"
SEGMENT_FRAMES = 1 << 16
SCAN_BYTES = 1 << 18
STREAMINFO, VORBIS_COMMENT, LAST_BLOCK = 0, 4, 0x80
STREAMINFO_BYTES, MAX_BLOCK_SIZE = 34, 65_535
HEADER_PADDING = bytes(MAX_HEADER_BYTES)
CHANNEL_MASK_TAG = re.compile(rb"WAVEFORMATEXTENSIBLE_CHANNEL_MASK=0x([0-9a-f]{1,8})", re.IGNORECASE)

type SampleFormat = tuple[int, int, int]  # the rate, the channel count and the bit depth
type FrameHeader = tuple[int, int, int, SampleFormat]  # as `find_headers` returns it


class FlacParser:
    """Reads the metadata blocks of a FLAC stream. It is also the PacketParser of FLAC in Ogg."""

    initial_frames = 0

    def __init__(self, packet: bytes = b"") -> None:
        self._default_format: SampleFormat = 0, 0, 0
        self._channel_mask = 0
        self.add_header(packet.partition(b"fLaC")[2])

    def add_header(self, packet: bytes) -> bool:
        """`packet` is a metadata block with its 4-byte header."""
        block_type = packet[0] & ~LAST_BLOCK if packet else None
        if block_type == STREAMINFO:
            fields = int.from_bytes(packet[14:18])
            self._default_format = fields >> 12, (fields >> 9 & 7) + 1, (fields >> 4 & 31) + 1
        elif block_type == VORBIS_COMMENT and (tag := CHANNEL_MASK_TAG.search(packet)):
            self._channel_mask = int(tag[1], 16)
        return not packet.startswith(b"\xff")

    def get_durations(self, packets: list[bytes]) -> list[int]:
        all_headers = (find_headers(packet[:MAX_HEADER_BYTES].ljust(MAX_HEADER_BYTES, b"\0")) for packet in packets)
        return [headers[0][2] if headers else 0 for headers in all_headers]

    def get_overhang(self, packet: bytes) -> int:
        return 0

    def create_link(self, table: PacketTable, leading_frames: int, padding_frames: int) -> Link:
        return self.describe_link((0, 0, 0))._replace(segments=table.create_segments(SEGMENT_FRAMES))

    def describe_link(self, frame_format: SampleFormat) -> Link:
        """Returns a link without segments. STREAMINFO supplies each value that is 0 in `frame_format`."""
        rate, channel_count, bits = (
            value or default for value, default in zip(frame_format, self._default_format, strict=True)
        )
        if bits < 4 or not channel_count:
            raise FileError("the FLAC stream has no valid STREAMINFO block")
        return Link(CODEC_NAME, rate, get_wave_speakers(channel_count, self._channel_mask), bits=bits)


def _read_metadata(file: BinaryIO, start: int) -> tuple[FlacParser, int]:
    """Returns a parser that has read the metadata blocks, and the offset of their end."""
    file.seek(start)
    parser, offset = FlacParser(), start + 4 * (file.read(4) == b"fLaC")  # a captured stream may start at a frame
    while True:
        file.seek(offset)
        header = file.read(4)
        if len(header) < 4 or header[0] == 0xFF:
            return parser, offset
        size = int.from_bytes(header[1:])
        if header[0] & ~LAST_BLOCK in (STREAMINFO, VORBIS_COMMENT):
            parser.add_header(header + file.read(size))
        offset += 4 + size
        if header[0] & LAST_BLOCK or not any(header):
            return parser, offset


def _scan_headers(file: BinaryIO, offset: int) -> Iterator[FrameHeader]:
    while True:
        file.seek(offset)
        data = file.read(SCAN_BYTES + MAX_HEADER_BYTES - 1)
        if len(data) < SCAN_BYTES + MAX_HEADER_BYTES - 1:
            yield from find_headers(data + HEADER_PADDING, offset)
            return
        yield from find_headers(data, offset)
        offset += SCAN_BYTES


def _is_successor(header: FrameHeader, previous: FrameHeader) -> bool:
    """Whether the frame numbers, or the sample numbers of a variable block size, are consecutive."""
    return header[1] - previous[1] in (1, previous[2]) and header[3] == previous[3]


def _select_frames(headers: Iterator[FrameHeader]) -> Iterator[tuple[FrameHeader, bool]]:
    """Yields each header that may start a frame, and whether it continues the sequence of those before it."""
    previous = None
    for header, following in pairwise(chain(headers, [None])):
        assert header
        is_continuation = previous is not None and _is_successor(header, previous)
        if is_continuation or not (previous and following and _is_successor(following, previous)):
            previous = header
            yield header, is_continuation


def index_flac(file: BinaryIO, start: int) -> Iterator[Link]:
    """Yields a link for each run of consecutive frames in the FLAC file at offset `start`. Raises FileError."""
    parser, offset = _read_metadata(file, start)
    file_size = file.seek(0, os.SEEK_END)
    table, frame_format = PacketTable(), (0, 0, 0)
    for header, is_continuation in _select_frames(_scan_headers(file, offset)):
        if table.ends:
            table.ends[-1] = header[0]
        if not is_continuation:
            yield from _finish_link(file, parser, frame_format, table)
            table, frame_format = PacketTable(), header[3]
        table.append(header[0], file_size, header[2])
    yield from _finish_link(file, parser, frame_format, table)


def _finish_link(file: BinaryIO, parser: FlacParser, frame_format: SampleFormat, table: PacketTable) -> Iterator[Link]:
    """Omits the last frame if it does not decode, which means that it is truncated or is not a frame."""
    if not table.starts:
        return
    link = parser.describe_link(frame_format)
    max_frame_bytes = 64 + 5 * link.channels * table.durations[-1]
    table.ends[-1] = min(table.ends[-1], table.starts[-1] + max_frame_bytes)
    file.seek(table.starts[-1])
    is_complete = _decode_frames(link, file.read(table.ends[-1] - table.starts[-1]), table.durations[-1])
    padding_frames = 0 if is_complete else table.durations[-1]
    yield link._replace(segments=table.create_segments(SEGMENT_FRAMES, padding_frames=padding_frames))


def _decode_frames(link: Link, data: bytes, frame_count: int) -> bytearray | None:
    """Returns `frame_count` frames, or None if `data` does not contain that many with a correct checksum."""
    fields = link.rate << 44 | link.channels - 1 << 41 | link.bits - 1 << 36
    block_sizes = (16).to_bytes(2) + MAX_BLOCK_SIZE.to_bytes(2)
    streaminfo = (block_sizes + bytes(6) + fields.to_bytes(8)).ljust(STREAMINFO_BYTES, b"\0")
    data = b"".join((b"fLaC", bytes([LAST_BLOCK | STREAMINFO]), STREAMINFO_BYTES.to_bytes(3), streaminfo, data))
    handle = lib.ma_dr_flac_open_memory(data, len(data), ffi.NULL)
    if not handle:
        return None
    frames = bytearray(link.sample_bytes * link.channels * frame_count)
    with ffi.gc(handle, lib.ma_dr_flac_close):
        if link.bits > 16:
            decoded_count = lib.ma_dr_flac_read_pcm_frames_f32(handle, frame_count, ffi.from_buffer("float[]", frames))
        else:
            decoded_count = lib.ma_dr_flac_read_pcm_frames_s16(handle, frame_count, ffi.from_buffer("short[]", frames))
    return frames if decoded_count == frame_count else None


def decode_flac(link: Link, data: bytes, frame_count: int) -> Iterator[bytes | bytearray]:
    """Yields the `frame_count` frames of `data`, as floats if `link.bits` exceeds 16. A damaged block gives silence."""
    if frames := _decode_frames(link, data, frame_count):
        yield frames
        return
    headers = [header for header, _ in _select_frames(iter(find_headers(data + HEADER_PADDING)))]
    ends = [*(header[0] for header in headers[1:]), len(data)]
    for (start, _, block_size, _), end in zip(headers, ends, strict=False):
        yield _decode_frames(link, data[start:end], block_size) or bytes(link.sample_bytes * link.channels * block_size)

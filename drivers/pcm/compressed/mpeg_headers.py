"""Parses the frame headers of MPEG audio (ISO/IEC 11172-3 and 13818-3), and finds where a sequence of frames starts."""

import re
from functools import lru_cache
from typing import BinaryIO, NamedTuple

FRAME_SYNC = re.compile(rb"\xff[\xe2\xe3\xf2-\xf7\xfa-\xff][\x00-\xeb]")
MAX_FREE_FORMAT_BYTES = 2304  # the limit of dr_mp3
TAG_SIGNATURES = b"TAG", b"APETAGEX", b"ID3"
MPEG_1 = 3
RATES_BY_VERSION = {0: (11_025, 12_000, 8000), 2: (22_050, 24_000, 16_000), MPEG_1: (44_100, 48_000, 32_000)}
# In kbit/s, by whether the version is MPEG-1 and by layer. 0 is the free format, in which the encoder chooses a size.
BIT_RATES = {
    (True, 1): tuple(range(0, 449, 32)),
    (True, 2): (0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384),
    (True, 3): (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
    (False, 1): (0, 32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256),
    **dict.fromkeys([(False, 2), (False, 3)], (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)),
}


class StreamFormat(NamedTuple):
    """The values that are constant in a stream. `duration` is the number of decoded frames in one MPEG frame."""

    layer: int
    rate: int
    channels: int
    duration: int
    is_free_format: bool


class FrameHeader(NamedTuple):
    """A parsed header.

    Attributes:
        format: The format of the stream.
        size_bytes: The size of the frame. In the free format, it is only the size of the padding.
        side_info_start: The offset of the Layer III side information, which follows the header and its checksum.
        side_info_end: The offset of its end, where the main data starts.
    """

    format: StreamFormat
    size_bytes: int
    side_info_start: int
    side_info_end: int


@lru_cache(maxsize=1024)
def parse_header(header: bytes) -> FrameHeader | None:
    """Parses 4 bytes. Returns None if they are not a frame header."""
    if len(header) < 4 or not FRAME_SYNC.match(header) or header[2] & 12 == 12:
        return None
    version, layer = header[1] >> 3 & 3, 4 - (header[1] >> 1 & 3)
    is_mpeg_1, channel_count = version == MPEG_1, 1 if header[3] >> 6 == 3 else 2
    rate, bit_rate = RATES_BY_VERSION[version][header[2] >> 2 & 3], BIT_RATES[is_mpeg_1, layer][header[2] >> 4]
    duration, slot_bytes = (384, 4) if layer == 1 else (1152 if is_mpeg_1 or layer == 2 else 576, 1)
    size_bytes = (125 * bit_rate * duration // (rate * slot_bytes) + (header[2] >> 1 & 1)) * slot_bytes
    side_info_start = 4 if header[1] & 1 else 6
    side_info_bytes = ((9, 17), (17, 32))[is_mpeg_1][channel_count - 1]
    stream_format = StreamFormat(layer, rate, channel_count, duration, not bit_rate)
    return FrameHeader(stream_format, size_bytes, side_info_start, side_info_start + side_info_bytes)


def read_header(file: BinaryIO, offset: int) -> FrameHeader | None:
    file.seek(offset)
    return parse_header(file.read(4))


def confirm_sync(file: BinaryIO, offset: int, end: int | None) -> int | None:
    """Checks that the bytes at `offset` start four frames of one format, or fewer that end at a tag or at `end`.

    Returns:
        None if they do not. Otherwise the size of an unpadded frame in the free format, or 0 in any other format.
    """
    if not (first := read_header(file, offset)):
        return None
    free_format_sizes = [0]
    if first.format.is_free_format:
        file.seek(offset)
        data = file.read(MAX_FREE_FORMAT_BYTES)
        matches = re.compile(re.escape(data[:2]) + rb"[\x00-\x0b]").finditer(data, first.side_info_end + 4)
        free_format_sizes = [match.start() - first.size_bytes for match, _ in zip(matches, range(4), strict=False)]
    for free_format_bytes in free_format_sizes:
        position = offset
        for _ in range(4):
            header = read_header(file, position)
            if not header or header.format != first.format:
                break
            position += header.size_bytes + free_format_bytes
            file.seek(position)
            if position == end or file.read(8).startswith(TAG_SIGNATURES):
                return free_format_bytes
        else:
            return free_format_bytes
    return None

"""Parses the header of a CRI ADX file. The field layout is the one that vgmstream reads."""

import math
import struct
from typing import NamedTuple

from chiplane.base.errors import FileError

MAGIC, END_MARKER, SIGNATURE = b"\x80\x00", b"\x80\x01", b"(c)CRI"
FIXED_FIELDS = struct.Struct(">2xH4B2IH2B")
LOOP_FIELDS = struct.Struct(">4x2I4xI4x")
FRAME_BYTES, FRAME_SAMPLES = 18, 32
MAX_HEADER_BYTES = 0xFFFF + 4
STANDARD_CUTOFF_HZ = 500
UNKNOWN_FILE_SIZE = 2**62  # a `file_size` that disables the truncation check

type Histories = tuple[tuple[int, int], ...]  # the last two samples of each channel, most recent first


class Header(NamedTuple):
    """A parsed ADX header.

    Attributes:
        channels: The channel count, 1 to 8.
        rate: The sample rate in Hz.
        samples: The sample count of one channel.
        version: The header version, 3 to 5.
        coefficients: The predictor's two coefficients, in units of 1/4,096.
        histories: The initial predictor history of each channel.
        start: The byte offset of the first ADX frame.
        loop: The loop's start and exclusive end in samples, or None.
    """

    channels: int
    rate: int
    samples: int
    version: int
    coefficients: tuple[int, int]
    histories: Histories
    start: int
    loop: tuple[int, int] | None

    @property
    def frames(self) -> int:
        """The number of ADX frames in one channel."""
        return -(-self.samples // FRAME_SAMPLES)


def coefficients(rate: int, cutoff: int = STANDARD_CUTOFF_HZ) -> tuple[int, int]:
    """Computes the predictor's coefficients, in units of 1/4,096, from the sample rate and high-pass cutoff in Hz."""
    a, b = math.sqrt(2) - math.cos(2 * math.pi * cutoff / rate), math.sqrt(2) - 1
    c = (a - math.sqrt((a + b) * max(0, a - b))) / b
    return int(8192 * c), int(-4096 * c * c)


def is_adx(head: bytes) -> bool:
    return head.startswith(MAGIC) and head[5:7] in (b"\x12\x04", b"\x00\x00") and head[4:5] in b"\x02\x03\x04\x10\x11"


def _parse_loop(header: bytes, offset: int, samples: int) -> tuple[int, int] | None:
    """Parses the loop block, which exists only if it fits before the signature and before any AINF chunk."""
    available_bytes = len(header) - len(SIGNATURE)
    if header[offset + 4 : offset + 8] == b"AINF":
        available_bytes -= int.from_bytes(header[offset + 8 : offset + 12])
    if offset + LOOP_FIELDS.size > available_bytes:
        return None
    is_enabled, start, end = LOOP_FIELDS.unpack_from(header, offset)
    return (start, end) if is_enabled and start < end <= samples else None


def parse_header(head: bytes, file_size: int) -> Header:
    """Parses and validates the first bytes of a file (MAX_HEADER_BYTES always suffice). Raises FileError."""
    if len(head) < FIXED_FIELDS.size or not head.startswith(MAGIC):
        raise FileError("not an ADX file")
    offset, encoding_type, frame_bytes, bits, channels, rate, samples, cutoff, version, flags = (
        FIXED_FIELDS.unpack_from(head)
    )
    start = offset + 4
    if start < FIXED_FIELDS.size + len(SIGNATURE) or head[start - len(SIGNATURE) : start] != SIGNATURE:
        raise FileError("not an ADX file, or truncated: its header does not end in (c)CRI")
    if (encoding_type, frame_bytes, bits) != (3, FRAME_BYTES, 4) or version not in (3, 4, 5):
        raise FileError(f"ADX of type {encoding_type}, version {version}; chiplane decodes type 3, versions 3 to 5")
    if flags in (8, 9):
        raise FileError("this ADX is encrypted")
    if channels and not samples:  # an encoder that writes to a pipe cannot fill in the count
        samples = max(0, file_size - start) // (channels * FRAME_BYTES) * FRAME_SAMPLES
    if not (1 <= channels <= 8 and rate and samples):
        raise FileError(f"the ADX header specifies {channels} channels, {rate} Hz and {samples} samples")
    histories, loop_offset = ((0, 0),) * channels, FIXED_FIELDS.size
    if version == 4:
        loop_offset += 4 + max(8, 4 * channels)
        if loop_offset <= start - len(SIGNATURE):
            histories = tuple(struct.iter_unpack(">2h", head[FIXED_FIELDS.size + 4 :][: 4 * channels]))
    loop = None if version == 5 else _parse_loop(head[:start], loop_offset, samples)
    header = Header(channels, rate, samples, version, coefficients(rate, cutoff), histories, start, loop)
    if (size := start + header.frames * channels * FRAME_BYTES) > file_size:
        raise FileError(f"truncated: the ADX header specifies {size:,} bytes, but the file has {file_size:,}")
    return header

"""Finds the frame headers in FLAC data (RFC 9639, section 9.1)."""

from typing import Any

import cython
from cython.cimports.libc.stdint import int64_t, uint8_t
from cython.cimports.libc.string import memchr

MAX_HEADER_BYTES = 16
# Indexed by the header's codes. 0 means that the value is in STREAMINFO.
RATES = (0, 88_200, 176_400, 192_000, 8000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000, 96_000)
BIT_DEPTHS = (0, 8, 12, 0, 16, 20, 24, 32)


@cython.cfunc
def parse_header(header: cython.pointer[cython.const[uint8_t]], offset: int64_t) -> object:
    """Returns the fields of the header that follows a sync code, or None if it is invalid. It reads 16 bytes."""
    size_code: cython.int = header[2] >> 4
    rate_code: cython.int = header[2] & 15
    channel_code: cython.int = header[3] >> 4
    if not size_code or rate_code == 15 or channel_code > 10 or header[3] & 1 or header[3] & 14 == 6:
        return None
    leading_ones: cython.int = 0  # the frame number is coded like UTF-8
    while leading_ones < 8 and header[4] << leading_ones & 128:
        leading_ones += 1
    if leading_ones in (1, 8):
        return None
    number: int64_t = header[4] & 127 >> leading_ones
    position: cython.int = 4 + max(1, leading_ones)
    i: cython.int
    for i in range(5, position):
        if header[i] >> 6 != 2:
            return None
        number = number << 6 | header[i] & 63
    block_size: cython.int
    if size_code in (6, 7):
        block_size = 1 + (header[position] if size_code == 6 else header[position] << 8 | header[position + 1])
        position += size_code - 5
    else:
        block_size = 192 if size_code == 1 else 144 << size_code if size_code < 6 else 1 << size_code
    rate: cython.int
    if rate_code >= 12:
        rate = 1000 * header[position] if rate_code == 12 else header[position] << 8 | header[position + 1]
        rate *= 10 if rate_code == 14 else 1
        position += 1 if rate_code == 12 else 2
    else:
        rate = RATES[rate_code]
    checksum: cython.int = 0
    for i in range(position):
        checksum ^= header[i]
        for _ in range(8):
            checksum = checksum << 1 ^ 0x107 * (checksum >> 7)
    if checksum != header[position]:
        return None
    channel_count: cython.int = channel_code + 1 if channel_code < 8 else 2
    return offset, number, block_size, (rate, channel_count, BIT_DEPTHS[header[3] >> 1 & 7])


def find_headers(data: bytes, data_offset: int64_t = 0) -> list[tuple[int, int, int, tuple[int, int, int]]]:
    """Returns each byte sequence that is a valid header and starts at least MAX_HEADER_BYTES before the end of `data`.

    Each result is the offset plus `data_offset`, the frame or sample number, the block size, and a tuple of the rate,
    the channel count and the bit depth. About one sequence in 50 MB of audio is valid by chance.
    """
    start: cython.pointer[cython.const[uint8_t]] = data
    end: cython.Py_ssize_t = len(data) - MAX_HEADER_BYTES + 1
    position: cython.Py_ssize_t = 0
    headers: list[Any] = []
    while position < end:
        match = cython.cast(cython.pointer[uint8_t], memchr(start + position, 0xFF, end - position))
        if not match:
            break
        position = match - start + 1
        if match[1] & 0xFE == 0xF8 and (header := parse_header(match, data_offset + position - 1)):
            headers.append(header)
    return headers

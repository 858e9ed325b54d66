"""Reads and writes the pages of an Ogg file (RFC 3533)."""

import io
import re
import struct
import zlib
from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple

from chiplane.drivers.pcm.compressed.index import Segment, find_pattern

CAPTURE_PATTERN = b"OggS\0"
PAGE_HEADER = struct.Struct("<5sBq3IB")
CHECKSUM_START, CHECKSUM_END = 22, 26
CONTINUED, FIRST_PAGE, LAST_PAGE = 1, 2, 4  # the header's flags
NO_GRANULE = -1
MAX_LACING = 255  # both the largest lacing value and the most lacing values on a page
REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class Page(NamedTuple):
    """A page whose checksum is correct. `start` and `end` are byte offsets."""

    start: int
    end: int
    flags: int
    granule: int
    serial: int
    sequence: int
    lacing: bytes
    body: bytes


def _compute_checksum(page: bytes) -> bytes:
    """Ogg's CRC has zlib's polynomial, with the opposite bit order and no inversion."""
    data = b"".join((page[:CHECKSUM_START], bytes(4), page[CHECKSUM_END:])).translate(REVERSED_BITS)
    return (zlib.crc32(data, 0xFFFFFFFF) ^ 0xFFFFFFFF).to_bytes(4).translate(REVERSED_BITS)


def read_pages(file: BinaryIO, start: int) -> Iterator[Page]:
    """Yields the pages from offset `start` on, and skips damaged pages and all other bytes."""
    offset: int | None = start
    while offset is not None:
        file.seek(offset)
        header = file.read(PAGE_HEADER.size)
        if len(header) < PAGE_HEADER.size:
            return
        pattern, flags, granule, serial, sequence, _, lacing_count = PAGE_HEADER.unpack(header)
        if pattern == CAPTURE_PATTERN:
            lacing = file.read(lacing_count)
            body = file.read(sum(lacing))
            page = header + lacing + body
            if _compute_checksum(page) == header[CHECKSUM_START:CHECKSUM_END]:
                yield Page(offset, offset + len(page), flags, granule, serial, sequence, lacing, body)
                offset += len(page)
                continue
        offset = find_pattern(file, re.compile(CAPTURE_PATTERN), offset + 1)


class PacketAssembler:
    """Joins the pages of one logical stream into packets. It discards a packet of which any page is missing."""

    def __init__(self) -> None:
        self._fragments: list[bytes] = []
        self._fragment_start = 0
        self._next_sequence: int | None = None

    def add_page(self, page: Page) -> tuple[list[bytes], int]:
        """Returns the packets that end on `page`, and the offset of the page on which the first of them starts."""
        if page.sequence != self._next_sequence or not page.flags & CONTINUED:
            self._fragments = []
        self._next_sequence = page.sequence + 1
        packets, body, start, end = [], page.body, 0, 0
        for size in page.lacing:
            end += size
            if size < MAX_LACING:
                packets.append(body[start:end])
                start = end
        first_start = page.start
        if page.flags & CONTINUED:
            if not packets:
                self._fragments += [body] if self._fragments else []
                return [], first_start
            if self._fragments:
                packets[0], first_start = b"".join([*self._fragments, packets[0]]), self._fragment_start
            else:
                del packets[0]
        self._fragments, self._fragment_start = [body[start:]] if start < end else [], page.start
        return packets, first_start


def extract_packets(data: bytes, serial: int, segment: Segment) -> list[bytes]:
    """Returns the packets of `segment`, given its bytes."""
    assembler, packets = PacketAssembler(), []
    for page in read_pages(io.BytesIO(data), 0):
        if page.serial == serial:
            packets += assembler.add_page(page)[0]
    return packets[segment.skipped_packets :][: segment.packet_count]


class PageWriter:
    """Builds an Ogg file with one logical stream in `pages`."""

    def __init__(self) -> None:
        self.pages: list[bytes] = []

    def write_packets(self, packets: Sequence[bytes], granule: int = NO_GRANULE, flags: int = 0) -> None:
        """Writes `packets` on new pages. The last of those pages gets `granule` and `flags`."""
        all_lacing = bytearray()
        for packet in packets:
            if len(packet) >= MAX_LACING:
                all_lacing += b"\xff" * (len(packet) // MAX_LACING)
            all_lacing.append(len(packet) % MAX_LACING)
        bodies = io.BytesIO(b"".join(packets))
        for first in range(0, len(all_lacing), MAX_LACING):
            lacing, is_last = all_lacing[first : first + MAX_LACING], first + MAX_LACING >= len(all_lacing)
            page_flags = flags * is_last | CONTINUED * (first > 0 and all_lacing[first - 1] == MAX_LACING)
            page_granule = granule if is_last else NO_GRANULE
            page = PAGE_HEADER.pack(CAPTURE_PATTERN, page_flags, page_granule, 0, len(self.pages), 0, len(lacing))
            page += lacing + bodies.read(sum(lacing))
            self.pages.append(page[:CHECKSUM_START] + _compute_checksum(page) + page[CHECKSUM_END:])

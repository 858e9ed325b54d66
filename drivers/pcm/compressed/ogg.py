"""Indexes an Ogg file: the first Vorbis, Opus or FLAC stream of each chain link.

Lengths come from the packets, because cutting and remuxing leave granule positions offset or rounded. The granule
positions only trim the two ends of a link.
"""

from collections.abc import Callable, Iterator
from typing import BinaryIO, Protocol

from chiplane.base.errors import FileError
from chiplane.drivers.pcm.compressed.flac import FlacParser
from chiplane.drivers.pcm.compressed.index import Link, PacketTable
from chiplane.drivers.pcm.compressed.ogg_pages import FIRST_PAGE, LAST_PAGE, PacketAssembler, Page, read_pages
from chiplane.drivers.pcm.compressed.opus import OpusParser
from chiplane.drivers.pcm.compressed.vorbis import VorbisParser


class PacketParser(Protocol):
    """Reads the headers and the packet durations of one codec. It is created from the stream's first packet.

    Attributes:
        initial_frames: The number of frames that the first audio packet decodes to before granule position 0.
    """

    initial_frames: int

    def add_header(self, packet: bytes) -> bool:
        """Consumes `packet` and returns True if it is a header. Otherwise the audio starts with it."""

    def get_durations(self, packets: list[bytes]) -> list[int]:
        """Returns the number of frames that each packet decodes to, which is 0 for an invalid one."""

    def get_overhang(self, packet: bytes) -> int:
        """Returns the number of frames that `packet` decodes to beyond its granule position."""

    def create_link(self, table: PacketTable, leading_frames: int, padding_frames: int) -> Link:
        """Returns the link. `leading_frames` is the decoded frame at which the granule position is 0."""


PARSERS: dict[bytes, Callable[[bytes], PacketParser]] = {
    b"\x01vorbis": VorbisParser,
    b"OpusHead": OpusParser,
    b"\x7fFLAC": FlacParser,
}


class _LinkIndexer:
    """Collects the packets of one logical stream."""

    def __init__(self, serial: int, parser: PacketParser) -> None:
        self.serial, self._parser = serial, parser
        self._assembler, self._table = PacketAssembler(), PacketTable()
        self._is_in_headers = True
        self._total_frames = self._leading_frames = self._padding_frames = 0
        self._granule_origin: int | None = None  # the decoded frame of granule position 0, by the latest page

    def add_page(self, page: Page) -> None:
        packets, first_start = self._assembler.add_page(page)
        header_count = 0
        while self._is_in_headers and header_count < len(packets):
            self._is_in_headers = self._parser.add_header(packets[header_count])
            header_count += self._is_in_headers
        if not packets:
            return
        # The table includes the headers, so that a segment's `skipped_packets` counts those on its page.
        durations = [0] * header_count
        if not self._is_in_headers:
            durations += self._parser.get_durations(packets[header_count:])
        self._table.starts.extend([first_start] + [page.start] * (len(packets) - 1))
        self._table.ends.extend([page.end] * len(packets))
        self._table.durations.extend(durations)
        if page_frames := sum(durations):
            self._total_frames += page_frames
            self._update_trimming(page, page_frames, self._parser.get_overhang(packets[-1]))

    def _update_trimming(self, page: Page, page_frames: int, overhang_frames: int) -> None:
        origin = self._total_frames - overhang_frames - page.granule
        self._padding_frames = overhang_frames
        if page.flags & LAST_PAGE:
            if self._granule_origin is None:
                self._granule_origin = self._parser.initial_frames
            if 0 < origin - self._granule_origin <= page_frames:
                self._padding_frames += origin - self._granule_origin
        elif self._granule_origin is None:
            self._leading_frames = origin
        self._granule_origin = origin

    def create_link(self) -> Iterator[Link]:
        """Yields the link, unless it has no audio."""
        if self._total_frames:
            link = self._parser.create_link(self._table, self._leading_frames, self._padding_frames)
            yield link._replace(serial=self.serial)


def index_ogg(file: BinaryIO, start: int) -> Iterator[Link]:
    """Yields the links of the Ogg file at offset `start`. Raises FileError."""
    indexer, is_in_first_pages = None, False
    for page in read_pages(file, start):
        if page.flags & FIRST_PAGE:
            if indexer and not is_in_first_pages:
                yield from indexer.create_link()
                indexer = None
            for signature, create_parser in PARSERS.items():
                if not indexer and page.body.startswith(signature):
                    indexer = _LinkIndexer(page.serial, create_parser(page.body))
        elif not indexer:
            raise FileError(f"the Ogg stream at offset {page.start:,} has no Vorbis, Opus or FLAC header")
        elif page.serial == indexer.serial:
            indexer.add_page(page)
        is_in_first_pages = bool(page.flags & FIRST_PAGE)
    if indexer:
        yield from indexer.create_link()

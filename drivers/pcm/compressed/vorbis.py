"""Measures Vorbis packets, and decodes them with stb_vorbis or libvorbis.

A packet decodes to the frames from the start of its left window slope to the start of its right one. Its granule
position is the centre of its window, which is earlier if a long block precedes a short one.
"""

__lazy_modules__ = ["chiplane.drivers.pcm.library_decoder"]

import struct
from collections.abc import Iterator

from _miniaudio import ffi, lib

from chiplane.base.errors import FileError
from chiplane.drivers.pcm import samples
from chiplane.drivers.pcm.compressed.index import Link, PacketTable
from chiplane.drivers.pcm.compressed.ogg_pages import FIRST_PAGE, LAST_PAGE, PageWriter
from chiplane.drivers.pcm.library_decoder import decode_bytes
from chiplane.drivers.pcm.speakers import get_vorbis_speakers

CODEC_NAME = "Vorbis"
SEGMENT_FRAMES = 1 << 18
IDENTIFICATION = struct.Struct("<11xBI12xBx")
EMPTY_COMMENTS = b"\x03vorbis" + bytes(8) + b"\x01"
MODE_BITS, MAX_MODES = 41, 32  # up to 32 modes, the mode and the window flags fit in a packet's first byte
SILENT_PACKET_BYTES = 64
DAMAGED_HEADER_MESSAGE = "the Vorbis headers are damaged"


def _parse_block_flags(setup: bytes) -> list[int]:
    """Returns whether each mode uses the long block size.

    The setup header ends with the mode count minus 1 (6 bits), the modes and a framing bit. A mode is a block flag, 32
    zero bits and a mapping number (8 bits). Reading backwards avoids parsing the codebooks.
    """
    bits = int.from_bytes(setup.rstrip(b"\0")[-(MODE_BITS * MAX_MODES // 8 + 3) :], "little")
    flags: list[int] = []
    result = None
    for position in range(bits.bit_length() - 1 - MODE_BITS, 5, -MODE_BITS):
        if bits >> position + 1 & 0xFFFFFFFF:
            break
        flags.insert(0, bits >> position & 1)
        if (bits >> position - 6 & 63) + 1 == len(flags):
            result = flags.copy()
    if not result:
        raise FileError(DAMAGED_HEADER_MESSAGE)
    return result


class _WindowTable:
    """The frames that a packet decodes to before and after its window's centre, indexed by its first byte."""

    def __init__(self, identification: bytes, setup: bytes) -> None:
        exponents, block_flags = IDENTIFICATION.unpack_from(identification)[2], _parse_block_flags(setup)
        short, long = sizes = 1 << (exponents & 15), 1 << (exponents >> 4)
        if not 64 <= short <= long <= 8192:
            raise FileError(DAMAGED_HEADER_MESSAGE)
        mode_bits = (len(block_flags) - 1).bit_length()
        self.before, self.after = [0] * 256, [0] * 256
        for mode, is_long in enumerate(block_flags):
            for upper_bits in range(128 >> mode_bits):
                byte = (upper_bits << mode_bits | mode) << 1
                self.before[byte] = (long + sizes[upper_bits & 1]) // 4 if is_long else short // 2
                self.after[byte] = (long - sizes[upper_bits >> 1 & 1]) // 4 if is_long else 0
        self.durations = [before + after for before, after in zip(self.before, self.after, strict=True)]
        mode = block_flags.index(min(block_flags))
        self.silent_packet = bytes([(3 * block_flags[mode] << mode_bits | mode) << 1]) + bytes(SILENT_PACKET_BYTES)


class VorbisParser:
    """The PacketParser of Vorbis."""

    _windows: _WindowTable

    def __init__(self, packet: bytes) -> None:
        if len(packet) < IDENTIFICATION.size:
            raise FileError(DAMAGED_HEADER_MESSAGE)
        self._identification, self._setup, self.initial_frames = packet[: IDENTIFICATION.size], b"", 0

    def add_header(self, packet: bytes) -> bool:
        if packet.startswith(b"\x05vorbis"):
            self._setup = packet
        if not packet or packet[0] & 1:
            return True
        self._windows = _WindowTable(self._identification, self._setup)
        self.initial_frames = self._windows.before[packet[0]]
        return False

    def get_durations(self, packets: list[bytes]) -> list[int]:
        durations = self._windows.durations
        return [durations[packet[0]] if packet else 0 for packet in packets]

    def get_overhang(self, packet: bytes) -> int:
        return self._windows.after[packet[0]] if packet else 0

    def create_link(self, table: PacketTable, leading_frames: int, padding_frames: int) -> Link:
        channel_count, rate, _ = IDENTIFICATION.unpack(self._identification)
        segments = table.create_segments(
            SEGMENT_FRAMES,
            delay_frames=max(self.initial_frames, leading_frames),
            padding_frames=padding_frames,
            find_preroll=lambda packet_index: packet_index - 1,
            lookahead_packets=1,  # libvorbis outputs up to the centre of the last packet
        )
        setup = self._identification, self._setup
        return Link(CODEC_NAME, rate, get_vorbis_speakers(channel_count), setup, segments=segments)


def _write_headers(link: Link) -> PageWriter:
    writer = PageWriter()
    writer.write_packets([link.setup[0]], 0, FIRST_PAGE)
    writer.write_packets([EMPTY_COMMENTS, link.setup[1]], 0)
    return writer


def decode_vorbis(link: Link, packets: list[bytes], chunk_frames: int) -> Iterator[bytes | bytearray]:
    """Yields the 16-bit frames of `packets`. stb_vorbis decodes `chunk_frames` at a time. Raises FileError."""
    windows, writer = _WindowTable(*link.setup), _write_headers(link)
    packets = [packet for packet in packets if packet and windows.durations[packet[0]]]
    # The first packet produces no output. If it is a long block, stb_vorbis also discards frames of the next ones.
    writer.write_packets([windows.silent_packet, *packets])
    data = b"".join(writer.pages)
    handle = lib.stb_vorbis_open_memory(data, len(data), ffi.NULL, ffi.NULL) if link.channels <= 2 else None
    if not handle:
        yield from _decode_with_libvorbis(link, windows, packets)
        return
    with ffi.gc(handle, lib.stb_vorbis_close):
        floats = bytearray(4 * link.channels * chunk_frames)
        pointer = ffi.from_buffer("float[]", floats)
        while frame_count := lib.stb_vorbis_get_samples_float_interleaved(handle, link.channels, pointer, len(pointer)):
            yield samples.convert_floats(floats, link.channels * frame_count)


def _decode_with_libvorbis(link: Link, windows: _WindowTable, packets: list[bytes]) -> Iterator[bytes | bytearray]:
    """Decodes floor type 0, which stb_vorbis lacks, and more than two channels, whose residues it truncates."""
    if not packets:
        return
    initial_frames = windows.before[packets[0][0]]
    writer, position = _write_headers(link), -initial_frames
    for number, packet in enumerate(packets, 1):
        position += windows.durations[packet[0]]
        writer.write_packets([packet], position - windows.after[packet[0]], LAST_PAGE * (number == len(packets)))
    yield bytes(2 * link.channels * initial_frames)
    yield from decode_bytes(b"".join(writer.pages))

"""Measures Opus packets (RFC 6716, section 3.1), and decodes them with libopus as RFC 7845 specifies."""

__lazy_modules__ = ["ctypes", "opuslib_next.api"]

import ctypes
import struct
from collections import deque
from collections.abc import Iterator

from opuslib_next.api import libopus

from chiplane.base.errors import FileError
from chiplane.drivers.pcm import samples
from chiplane.drivers.pcm.compressed.index import CHUNK_FRAMES, Link, PacketTable
from chiplane.drivers.pcm.speakers import get_unassigned_speakers, get_vorbis_speakers

CODEC_NAME = "Opus"
RATE = 48_000  # the rate in the header is only that of the encoder's input
# The length and the pre-roll of a segment. From a new state, CELT converges quickly: the error of its band energies
# halves every 20 ms. SILK's fixed-point predictors take seconds, or keep a small error, so its segments
# continue from the previous one's state, and its pre-roll serves only a seek.
CELT_SEGMENT_FRAMES, CELT_PREROLL_FRAMES = 1 << 18, RATE // 2
SILK_SEGMENT_FRAMES, SILK_PREROLL_FRAMES = 1 << 21, 5 * RATE
FIRST_CELT_BYTE = 16 << 3  # a packet whose first byte is lower uses SILK
MAX_PACKET_FRAMES = 5760
HEADER = struct.Struct("<9xBH4xhB")
SET_GAIN_REQUEST = 4034
# The duration of one Opus frame for each configuration number: SILK, hybrid, then CELT.
FRAME_DURATIONS = (480, 960, 1920, 2880) * 3 + (480, 960) * 2 + (120, 240, 480, 960) * 4


def _get_duration(packet: bytes) -> int:
    if not packet:
        return 0
    frame_count = (1, 2, 2, packet[1] & 63 if len(packet) > 1 else 0)[packet[0] & 3]
    duration = frame_count * FRAME_DURATIONS[packet[0] >> 3]
    return duration if duration <= MAX_PACKET_FRAMES else 0


class OpusParser:
    """The PacketParser of Opus."""

    initial_frames = 0

    def __init__(self, packet: bytes) -> None:
        channel_count, self._delay_frames, gain, family = HEADER.unpack_from(packet.ljust(HEADER.size, b"\0"))
        if family == 3:
            raise FileError("this Opus stream contains projected ambisonics, which chiplane cannot decode")
        # The stream count, the coupled stream count, and the decoded channel of each output channel.
        mapping = packet[HEADER.size :] if family else bytes([1, channel_count == 2, 0, 1])
        if not channel_count or len(mapping) < 2 + channel_count:
            raise FileError("the Opus header is damaged")
        speakers = (get_vorbis_speakers if family == 1 else get_unassigned_speakers)(channel_count)
        self._has_silk = False
        self._link = Link(CODEC_NAME, RATE, speakers, (gain, mapping[: 2 + channel_count]))

    def add_header(self, packet: bytes) -> bool:
        return packet.startswith(b"OpusTags")

    def get_durations(self, packets: list[bytes]) -> list[int]:
        self._has_silk = self._has_silk or any(packet and packet[0] < FIRST_CELT_BYTE for packet in packets)
        return list(map(_get_duration, packets))

    def get_overhang(self, packet: bytes) -> int:
        return 0

    def create_link(self, table: PacketTable, leading_frames: int, padding_frames: int) -> Link:
        segment_frames = SILK_SEGMENT_FRAMES if self._has_silk else CELT_SEGMENT_FRAMES
        min_preroll_frames = SILK_PREROLL_FRAMES if self._has_silk else CELT_PREROLL_FRAMES

        def find_preroll(packet_index: int) -> int:
            preroll_frames = 0
            while preroll_frames < min_preroll_frames and packet_index and table.durations[packet_index - 1]:
                packet_index -= 1
                preroll_frames += table.durations[packet_index]
            return packet_index

        segments = table.create_segments(
            segment_frames, delay_frames=self._delay_frames, padding_frames=padding_frames, find_preroll=find_preroll
        )
        return self._link._replace(setup=(*self._link.setup, self._has_silk), segments=segments)


def is_stateful(link: Link) -> bool:
    """Whether `link` is Opus that uses SILK, which is exact only if each segment continues from the previous one."""
    return link.codec == CODEC_NAME and link.setup[2]


def _create_state(link: Link) -> bytearray:
    """Returns a new decoder. libopus keeps all of its state in this one block of memory, which may be copied."""
    gain, (stream_count, coupled_count, *mapping), _ = link.setup
    state = bytearray(libopus["opus_multistream_decoder_get_size"](stream_count, coupled_count))
    if not state or libopus["opus_multistream_decoder_init"](
        _get_pointer(state), RATE, link.channels, stream_count, coupled_count, bytes(mapping)
    ):
        raise FileError("the Opus header is damaged")
    libopus["opus_multistream_decoder_ctl"](_get_pointer(state), SET_GAIN_REQUEST, gain)
    return state


def _get_pointer(buffer: bytearray) -> object:
    return ctypes.byref(ctypes.c_char.from_buffer(buffer))


def decode_opus(
    link: Link, segment_index: int, packets: list[bytes], checkpoints: dict[int, bytes]
) -> Iterator[bytes | bytearray]:
    """Yields the 16-bit frames of a segment's `packets`. One that libopus rejects gives silence. Raises FileError.

    `checkpoints` has the decoder's state at the start of segments, by index. The segment's own state replaces its
    pre-roll. If the link is stateful, the state for the next segment is added before the last frames are yielded.
    """
    timed_packets = deque((packet, duration) for packet in packets if (duration := _get_duration(packet)))
    if segment_index in checkpoints:
        state, preroll_frames = bytearray(checkpoints[segment_index]), 0
        while timed_packets and preroll_frames < link.segments[segment_index].skipped_frames:
            preroll_frames += timed_packets.popleft()[1]
        yield bytes(2 * link.channels * preroll_frames)
    else:
        state = _create_state(link)
    # The binding's own wrapper copies the samples through a list of Python floats.
    decode_packet, decoder = libopus["opus_multistream_decode_float"], _get_pointer(state)
    frame_bytes, frame_count = 4 * link.channels, 0
    floats = bytearray(frame_bytes * (CHUNK_FRAMES + MAX_PACKET_FRAMES))
    buffer = ctypes.c_char.from_buffer(floats)
    for packet, duration in timed_packets:
        if frame_count >= CHUNK_FRAMES:
            yield samples.convert_floats(floats, link.channels * frame_count)
            frame_count = 0
        offset = frame_bytes * frame_count
        if decode_packet(decoder, packet, len(packet), ctypes.byref(buffer, offset), duration, 0) < 0:
            floats[offset : offset + frame_bytes * duration] = bytes(frame_bytes * duration)
        frame_count += duration
    if is_stateful(link):
        checkpoints[segment_index + 1] = bytes(state)
    yield samples.convert_floats(floats, link.channels * frame_count)

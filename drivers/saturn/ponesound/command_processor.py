"""Performs the main CPU's part of Ponésound inside the machine: it writes calls to sound RAM and refills streams.

Calls are deferred to the next vblank, when the driver is idle, so both drivers receive each call on the same tick.
"""

from typing import Any, TypedDict

import cython
from cython.cimports.chiplane.drivers.pcm.adx import FRAME_BYTES, FRAME_SAMPLES
from cython.cimports.chiplane.drivers.saturn.ponesound import protocol
from cython.cimports.chiplane.drivers.saturn.ponesound.protocol import (
    ENTRY_COUNT,
    NO_SLOT,
    STREAM_FIRST_FRAME,
    STREAM_FRAMES,
    Entry,
    SharedBlock,
)
from cython.cimports.libc.stdint import INT32_MAX

from chiplane.base.errors import ArgumentError
from chiplane.drivers.saturn.ponesound.file_region import FileRegion
from chiplane.drivers.saturn.ponesound.protocol import decode_pitch

if not cython.compiled:
    from chiplane.drivers.saturn.ponesound.protocol import read_big_endian, write_big_endian

# The method for each call. Banks store these names and their positional arguments in the `calls` option.
CALL_HANDLERS = {
    "load": "load_entry",
    "play": "play_entry",
    "change": "change_entry",
    "cease": "cease_entry",
    "forget": "release_entries",
    "stream": "start_stream",
    "cd_volume": "set_cd_volume",
    "cd_pan": "set_cd_pan",
}
# The driver has read every frame before this one whenever it marks the first half of the ring as consumed.
ADX_SPLIT_FRAME = STREAM_FRAMES // 2 - 2 * STREAM_FIRST_FRAME


class StreamState(TypedDict):
    region: list[Any] | tuple[Any, ...]  # the fields of a FileRegion
    copied_bytes: int
    start_frame: int | None  # None until the driver has started the stream


@cython.final
@cython.cclass
class CommandProcessor:
    """The machine sets `shared` and `table`. A call handler returns True to be retried after the next driver tick."""

    if not cython.compiled:
        shared: cython.pointer[SharedBlock]
        table: cython.pointer[Entry]

    def __init__(self, memory: memoryview) -> None:
        self.memory = memory
        self.calls: list[Any] = []
        self.streams: dict[int, StreamState] = {}  # by entry index
        self.cd_levels: list[int] = [0xFF, 0xEF]

    def get_entry(self, index: cython.int) -> cython.pointer[Entry]:
        if not 0 <= index < ENTRY_COUNT:
            raise ArgumentError(f"Ponésound has no entry {index}")
        return self.table + index

    def process_vblank(self, frame: int, last_vblank_frame: int) -> int:
        """Processes the vblank at `frame`, and returns the next frame at which there is work."""
        due_frames = [self._refill_stream(index, frame, last_vblank_frame) for index in list(self.streams)]
        completed_count = 0
        for name, *args in self.calls:
            if getattr(self, CALL_HANDLERS[name])(*args):
                break
            completed_count += 1
        del self.calls[:completed_count]
        has_pending_work = self._publish_cd_levels() or completed_count or self.calls
        return frame if has_pending_work else min(due_frames, default=1 << 62)

    def get_vblank_period(self) -> float | None:
        """Returns the vblank period, in frames, that synchronises the original driver's ADX stream with the SCSP.

        Returns None if no such stream is playing.
        """
        for index in self.streams:
            entry: cython.pointer[Entry] = self.get_entry(index)
            bytes_per_vblank: int = read_big_endian(entry.bytes_per_vblank, 2)
            if entry.encoding == protocol.ADX and protocol.get_adx_buffer_units(bytes_per_vblank):
                ring_samples: int = read_big_endian(entry.work_size, 2) // 2  # the SCSP plays all but one of them
                driver_count: float = (
                    bytes_per_vblank / 2 * (1 + 1.0 / protocol.get_adx_correction_interval(bytes_per_vblank))
                )
                return driver_count * (ring_samples - 1) / ring_samples / decode_pitch(read_big_endian(entry.pitch, 2))
        return None

    # Call handlers.

    def load_entry(
        self, index: int, address: int, data: bytes, start: int, fields: list[int] | tuple[int, ...]
    ) -> bool:
        """Copies `data` to `address`, and points the entry at the samples, which begin `start` bytes into it."""
        entry: cython.pointer[Entry] = self.get_entry(index)
        if self._stop_entry(index):
            return True
        self.memory[address : address + len(data)] = data
        entry.encoding, size, pitch, bytes_per_vblank, work_size = fields
        write_big_endian(entry.address, 4, address + start)
        write_big_endian(entry.size, 2, size)
        write_big_endian(entry.pitch, 2, pitch)
        write_big_endian(entry.bytes_per_vblank, 2, bytes_per_vblank)
        write_big_endian(entry.work_size, 2, work_size)
        entry.control, entry.volume, entry.pan = protocol.PROTECTED, 7, 0
        return False

    def play_entry(self, index: int, control: int, volume: int) -> bool:
        entry: cython.pointer[Entry] = self.get_entry(index)
        # These modes ignore a slot that the entry holds, so that slot must be released first or it would leak.
        if control in (protocol.VOLATILE, protocol.INSTANCED) and entry.slot != NO_SLOT:
            return self._stop_entry(index)
        entry.permit = min(30, entry.permit + 1) if control == entry.control == protocol.INSTANCED else 1
        entry.control, entry.volume = control, volume
        return False

    def change_entry(self, index: int, volume: int | None, pan: int | None) -> None:
        entry: cython.pointer[Entry] = self.get_entry(index)
        entry.volume = entry.volume if volume is None else volume
        entry.pan = entry.pan if pan is None else pan

    def cease_entry(self, index: int) -> None:
        """Stops a loop or a stream. Any other sound is muted and runs to its end, as the original driver requires."""
        entry: cython.pointer[Entry] = self.get_entry(index)
        if entry.control > 0 or entry.control == protocol.ADX_STREAM:
            entry.permit = 0
            self.streams.pop(index, None)
        else:
            entry.volume = 0

    def release_entries(self, first: int) -> bool:
        """Stops the entries from index `first` onward, whose memory is about to be reused."""
        return any([self._stop_entry(index) for index in range(first, ENTRY_COUNT)])  # noqa: C419 - all must be stopped

    def start_stream(self, index: int, region: list[Any] | tuple[Any, ...], volume: int, pan: int) -> None:
        """Plays a file region through the ring buffer that the entry was just loaded with."""
        entry: cython.pointer[Entry] = self.get_entry(index)
        stream = self.streams[index] = StreamState(region=region, copied_bytes=0, start_frame=None)
        if entry.encoding == protocol.ADX:
            self._copy_stream_data(
                stream, read_big_endian(entry.address, 4), (STREAM_FRAMES - STREAM_FIRST_FRAME) * FRAME_BYTES
            )
            # The original driver would truncate the stream, so `_refill_stream` stops it instead.
            write_big_endian(self.shared.stream_frames, 4, INT32_MAX)
        else:
            self._fill_ring(index, 0)
        entry.pan = pan
        self.play_entry(index, protocol.ADX_STREAM if entry.encoding == protocol.ADX else protocol.FORWARD_LOOP, volume)

    def set_cd_volume(self, left: int, right: int) -> None:
        self.cd_levels = [self.cd_levels[0] & 31 | left << 5, self.cd_levels[1] & 31 | right << 5]

    def set_cd_pan(self, left: int, right: int) -> None:
        self.cd_levels = [self.cd_levels[0] & 0xE0 | left, self.cd_levels[1] & 0xE0 | right]

    # Helpers.

    def _stop_entry(self, index: int) -> bool:
        """Turns the entry into a loop with `permit` 0, which both drivers end.

        Returns whether it may still be playing.
        """
        entry: cython.pointer[Entry] = self.get_entry(index)
        is_active: cython.bint = entry.slot != NO_SLOT or entry.control == protocol.INSTANCED
        entry.control, entry.permit, entry.volume = protocol.FORWARD_LOOP, 0, 0
        self.streams.pop(index, None)
        return is_active

    def _publish_cd_levels(self) -> bool:
        """Writes the CD sends, and returns True if they need a second write.

        The original driver detects only a change in their sum, so a change that keeps the sum goes through an
        intermediate value.
        """
        left, right = self.cd_levels
        is_undetectable = left + right == self.shared.cd[0] + self.shared.cd[1] and left != self.shared.cd[0]
        self.shared.cd[0], self.shared.cd[1] = left ^ is_undetectable, right
        return is_undetectable

    def _copy_stream_data(self, stream: StreamState, address: int, size: int) -> None:
        self.memory[address : address + size] = FileRegion(*stream["region"]).read(stream["copied_bytes"], size)
        stream["copied_bytes"] += size

    def _fill_ring(self, index: int, played: int) -> int:
        """Refills the quarters of a PCM ring that are well behind sample `played`.

        Returns the position of the next refill.
        """
        entry: cython.pointer[Entry] = self.get_entry(index)
        stream = self.streams[index]
        address: int = read_big_endian(entry.address, 4)
        width: int = 1 if entry.encoding == protocol.PCM_8 else 2
        quarter_samples: int = (read_big_endian(entry.size, 2) - 1) // 4
        while stream["copied_bytes"] // width <= played + 2 * quarter_samples:
            self._copy_stream_data(
                stream, address + stream["copied_bytes"] % (4 * quarter_samples * width), quarter_samples * width
            )
        # The SCSP interpolates toward the sample after the loop.
        self.memory[address + 4 * quarter_samples * width :][:width] = self.memory[address : address + width]
        return stream["copied_bytes"] // width - 2 * quarter_samples

    def _refill_stream(self, index: int, frame: int, last_vblank_frame: int) -> int:
        """Keeps a stream's ring ahead of the play position, which is computed from the elapsed frames.

        Returns the frame of the next refill.
        """
        entry: cython.pointer[Entry] = self.get_entry(index)
        stream = self.streams[index]
        region = FileRegion(*stream["region"])
        start_frame = stream["start_frame"]
        if start_frame is None:
            if entry.slot == NO_SLOT:
                if not entry.permit:
                    del self.streams[index]  # the driver dropped the stream because its ADX buffer is full
                return frame
            start_frame = stream["start_frame"] = last_vblank_frame
        step = decode_pitch(read_big_endian(entry.pitch, 2))
        length = region.size >> (entry.encoding == protocol.PCM_16)
        due_position = 1 << 50
        if entry.encoding == protocol.ADX:
            length = region.size // FRAME_BYTES * FRAME_SAMPLES
            address: int = read_big_endian(entry.address, 4)
            # Both flags together mark the start of the stream.
            if self.shared.is_half_consumed[0] and not self.shared.is_half_consumed[1]:
                self._copy_stream_data(stream, address, ADX_SPLIT_FRAME * FRAME_BYTES)
            elif self.shared.is_half_consumed[1] and not self.shared.is_half_consumed[0]:
                self._copy_stream_data(
                    stream, address + ADX_SPLIT_FRAME * FRAME_BYTES, (STREAM_FRAMES - ADX_SPLIT_FRAME) * FRAME_BYTES
                )
            self.shared.is_half_consumed[0] = self.shared.is_half_consumed[1] = 0
        else:
            due_position = self._fill_ring(index, int((frame - start_frame) * step))
        if not region.loop:
            due_position = min(due_position, length)
            # One vblank late, to allow for the driver's start latency.
            if (last_vblank_frame - start_frame) * step >= length:
                self.cease_entry(index)
        return start_frame + int(due_position / step)

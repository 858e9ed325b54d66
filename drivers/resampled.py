"""Converts the output of a machine from its native sample rate to the system's."""

from typing import Any

import cython
import msgpack
from cython.cimports.chiplane.drivers.machine import STEM_STRIDE
from cython.cimports.chiplane.drivers.resampled import HISTORY_FRAMES
from cython.cimports.chiplane.dsp.converter import Conversion
from cython.cimports.chiplane.dsp.source import Source
from cython.cimports.libc.stdint import int16_t, int64_t

if not cython.compiled:
    from chiplane.drivers.machine import Machine, get_next_plane, view_bytes
    from chiplane.dsp.converter import convert_frames, locate_output_frame, plan_conversion
    from chiplane.dsp.source import reset_source, set_play_count


@cython.final
@cython.cclass
class ResampledMachine(Machine):
    """Resamples the output of `inner` to `rate` Hz.

    The inner machine runs ahead by half of the filter's width, which delays its commands by less than 1 ms.
    """

    if not cython.compiled:
        conversion: Conversion
        mix_history: int16_t[2 * HISTORY_FRAMES]

    def __init__(self, inner: Machine, rate: int) -> None:
        super().__init__(rate)
        self.inner = inner
        self.channels, self.persistent_commands = tuple(inner.channels), tuple(inner.persistent_commands)
        self.conversion = plan_conversion(inner.rate, rate)
        self.history, self.ramps_mute = self.mix_history, inner.ramps_mute
        self.command_delay_frames = (inner.command_delay_frames + self.conversion.half_width + 2) * rate // inner.rate
        usable_frames: int64_t = HISTORY_FRAMES - 2 * self.conversion.half_width - 2
        self.max_block_frames = (usable_frames << 32) // self.conversion.step

    def enable_stems(self) -> int:
        if stem_count := self.inner.enable_stems():
            self.stem_history = bytearray(2 * STEM_STRIDE * (1 + stem_count))
            self.history = cython.cast(cython.pointer[int16_t], cython.cast(cython.p_char, self.stem_history))
        return stem_count

    def render_input(self, first: int64_t, last: int64_t) -> cython.void:
        """Runs the inner machine until `history` holds the input for the output frames `first` to `last`."""
        conversion = cython.address(self.conversion)
        input_frame: int64_t = locate_output_frame(conversion, first).index - conversion.half_width + 1
        if self.inner.frame < input_frame:
            self.inner.run(cython.NULL, input_frame - self.inner.frame)
        input_frame = locate_output_frame(conversion, last).index + conversion.half_width + 1
        while self.inner.frame < input_frame:
            index: int64_t = self.inner.frame % HISTORY_FRAMES
            self.inner.run(self.history + 2 * index, min(input_frame - self.inner.frame, HISTORY_FRAMES - index))

    def fill(self, out: cython.pointer[int16_t], count: cython.int) -> cython.void:
        source = cython.declare(Source)
        reset_source(cython.address(source), self.history, 2, False, HISTORY_FRAMES)
        set_play_count(cython.address(source), 0, 0)
        frame: int64_t = self.frame
        stop: int64_t = frame + count
        if not out:
            self.render_input(stop, stop)
        while out and frame < stop:
            size: cython.int = min(self.max_block_frames, stop - frame)
            self.render_input(frame, frame + size)
            self.stem_mask = self.inner.stem_mask
            plane: cython.int = 0
            while plane >= 0:
                source.samples = self.history + plane * STEM_STRIDE
                output = cython.cast(cython.p_char, out + plane * STEM_STRIDE)
                convert_frames(cython.address(self.conversion), cython.address(source), 0, frame, output, size)
                plane = get_next_plane(self.stem_mask, plane)
            out, frame = out + 2 * size, frame + size
        if self.inner.has_pending_events:
            with cython.gil:
                self.forward_events()

    def forward_events(self) -> None:
        """Separate from `fill`, because Python locals there would make it acquire the GIL on every call."""
        for input_frame, name, *args in self.inner.events():
            self.relay(-(-input_frame * self.rate // self.inner.rate), name, *args)

    def apply(self, name: str, *args: Any) -> None:
        self.inner.send(0, name, *args)

    def save_state(self) -> bytes:
        return msgpack.packb([self.inner.snapshot(), view_bytes(self.history, cython.sizeof(self.mix_history))])

    def load_state(self, state: bytes) -> None:
        snapshot, history = msgpack.unpackb(state)
        self.inner.restore(snapshot)
        view_bytes(self.history, cython.sizeof(self.mix_history))[:] = history

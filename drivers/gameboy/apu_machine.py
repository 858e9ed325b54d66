"""The base class of the Game Boy's machines: one to three APUs, rendered in chunks and summed."""

from collections.abc import Iterator
from typing import Any

import cython
from cython.cimports.chiplane.drivers.common.prefetch import CACHE_LINE_SIZE, PAGE_TABLE_LINE_SPAN
from cython.cimports.chiplane.drivers.gameboy.apu_machine import CHUNK_SAMPLES, UNITY_GAIN
from cython.cimports.chiplane.drivers.machine import STEM_STRIDE
from cython.cimports.chiplane.dsp.synthesizer import GROUP_FRAMES, LOOKAHEAD_GROUPS, Synthesizer
from cython.cimports.libc.stdint import int16_t, int64_t

from chiplane.drivers.gameboy.constants import CHANNEL_NAMES
from chiplane.drivers.state import StatePart

if not cython.compiled:
    from chiplane.drivers.common.prefetch import PrefetchingMachine
    from chiplane.drivers.gameboy.apu import Apu, create_apu
    from chiplane.drivers.gameboy.channel import advance_channel
    from chiplane.drivers.machine import view_bytes
    from chiplane.dsp.synthesizer import begin_chunk, convert_frame_to_tick, merge_edges, read_frames


@cython.cclass
class ApuMachine(PrefetchingMachine):
    """A subclass overrides `run_until` and extends `get_state_parts`. Muting a channel mutes it on every APU."""

    if not cython.compiled:
        apus: list[Apu]
        apu_pointers: list[cython.p_void]
        apu_count: int
        gains: list[int]
        synthesizer: cython.pointer[Synthesizer]

    channels = CHANNEL_NAMES

    def __init__(self, rate: int, apus: list[Apu]) -> None:
        super().__init__(rate)
        self.apus, self.apu_count = apus, len(apus)
        for index, apu in enumerate(apus):
            self.apu_pointers[index], self.gains[index] = cython.cast(cython.p_void, apu), UNITY_GAIN
        self.synthesizer = cython.address(cython.cast(Apu, apus[0]).synthesizer)

    def run_until(self, index: cython.int, end_tick: int64_t) -> cython.void:
        """Performs every write to APU `index` that is due before `end_tick` of that APU's clock."""

    def enable_stems(self) -> int:
        for apu in self.apus:
            apu.enable_stems()
        self.stem_mask = 0b1111
        return len(CHANNEL_NAMES)

    def list_hot_memory(self) -> cython.void:
        self.add_private_range(self.apu_pointers, CACHE_LINE_SIZE, 0)
        self.add_private_range(self.apu_pointers[0], cython.sizeof(Apu) - cython.sizeof(Synthesizer), 0)
        self.add_private_range(self.synthesizer, 4 * CACHE_LINE_SIZE, 8)  # its state, and the used part of `tails`
        self.add_private_range(self.synthesizer.response_storage, 4 * LOOKAHEAD_GROUPS * GROUP_FRAMES, 32)
        self.add_private_range(self.synthesizer.exact_levels, CACHE_LINE_SIZE, 8)
        self.add_private_range(self.synthesizer.levels.frames, CACHE_LINE_SIZE, 4)
        self.add_shared_range(cython.cast(cython.p_void, self.run_until), 0)
        self.add_shared_range(cython.cast(cython.p_void, create_apu), 0)
        self.add_shared_range(cython.cast(cython.p_void, Apu), 0)
        self.add_shared_range(cython.cast(cython.p_void, advance_channel), PAGE_TABLE_LINE_SPAN)
        self.add_shared_range(cython.cast(cython.p_void, read_frames), PAGE_TABLE_LINE_SPAN)
        self.add_shared_range(self.synthesizer.filter, cython.sizeof(self.synthesizer.filter[0]))

    def fill(self, out: cython.pointer[int16_t], count: cython.int) -> cython.void:
        chunk_frames: cython.int = 0
        i: cython.int
        channel: cython.int
        self.prefetch_hot_memory(out, count)
        while count:
            for i in range(self.apu_count):
                mix: cython.pointer[Synthesizer] = cython.address(cython.cast(Apu, self.apu_pointers[i]).synthesizer)
                stems: cython.pointer[Synthesizer] = cython.cast(Apu, self.apu_pointers[i]).stems
                chunk_frames = begin_chunk(mix, count, self.skip_end_frame)
                end_tick: int64_t = convert_frame_to_tick(mix, mix.state.frame + chunk_frames)
                self.run_until(i, end_tick)
                cython.cast(Apu, self.apu_pointers[i]).run(end_tick)
                if stems:
                    merge_edges(mix, stems, 4, chunk_frames)
                    for channel in range(4):
                        self.read_output(i, stems + channel, out + (1 + channel) * STEM_STRIDE, chunk_frames)
                self.read_output(i, mix, out, chunk_frames)
            count -= chunk_frames
            if out:
                out += 2 * chunk_frames

    def read_output(
        self,
        index: cython.int,
        synthesizer: cython.pointer[Synthesizer],
        out: cython.pointer[int16_t],
        frame_count: cython.int,
    ) -> cython.void:
        """Reads a chunk of APU `index` at its gain. The first APU overwrites `out`, and the others add to it."""
        samples = cython.declare(int16_t[CHUNK_SAMPLES])
        gain: int64_t = self.gains[index]
        i: cython.int
        if not out or gain == UNITY_GAIN:
            read_frames(synthesizer, out, frame_count, index > 0)
            return
        read_frames(synthesizer, samples, frame_count, False)
        for i in range(2 * frame_count):
            out[i] = max(-0x8000, min((out[i] if index else 0) + (samples[i] * gain >> 8), 0x7FFF))

    def apply(self, name: str, *args: Any) -> None:
        apu: Apu
        if name != "mute":
            return super().apply(name, *args)
        for apu in self.apus:
            apu.set_mute_mask(args[0] & 15)

    def get_state_parts(self) -> Iterator[StatePart]:
        """Yields each APU's state, and the synthesiser data that extends past the last frame read."""
        apu: Apu
        for apu in self.apus:
            yield view_bytes(cython.address(apu.state), cython.sizeof(apu.state))
            yield view_bytes(cython.address(apu.synthesizer.state), cython.sizeof(apu.synthesizer.state))
            yield view_bytes(apu.synthesizer.responses, 4 * GROUP_FRAMES * LOOKAHEAD_GROUPS)
            yield view_bytes(apu.synthesizer.tails.blocks, GROUP_FRAMES * (1 + LOOKAHEAD_GROUPS))

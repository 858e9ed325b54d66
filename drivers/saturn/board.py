"""The Saturn's sound block as a machine: a 68000 and an SCSP that share 512 KiB of RAM.

Block boundaries are independent of the requested frame counts, so any split of a render gives the same bytes. Within a
block the 68000 runs first, and the SCSP is synchronised only as far as each access requires.
"""

from itertools import compress
from typing import Any

import cython
from cython.cimports.chiplane.drivers.common.m68000.core import CpuState
from cython.cimports.chiplane.drivers.machine import STEM_STRIDE
from cython.cimports.chiplane.drivers.saturn.board import ADDRESS_MASK, SCSP_BASE, FrameBuffer
from cython.cimports.chiplane.drivers.saturn.scsp import control as control_unit
from cython.cimports.chiplane.drivers.saturn.scsp.chip import SOUND_STACK, ChipState
from cython.cimports.chiplane.drivers.saturn.scsp.constants import (
    BLOCK_FRAMES,
    CYCLES_PER_SAMPLE,
    RAM_GUARD_BYTES,
    RAM_SIZE,
    SAMPLE_RATE,
    STEM_COUNT,
)
from cython.cimports.chiplane.drivers.saturn.scsp.control import Control
from cython.cimports.libc.stdint import int16_t, int64_t, uint32_t
from cython.cimports.libc.string import memcmp, memcpy

from chiplane.base.errors import ArgumentError, LimitError
from chiplane.drivers.saturn.constants import CHANNEL_NAMES
from chiplane.drivers.state import StatePart, pack_state, unpack_state

if not cython.compiled:
    from chiplane.drivers.common.m68000.cpu import M68000
    from chiplane.drivers.machine import Machine, get_next_plane, view_bytes
    from chiplane.drivers.saturn.scsp.chip import Scsp
    from chiplane.drivers.saturn.scsp.mute import set_mute_mask

WAIT_STATES = 2  # cycles per access, because the SCSP has priority on RAM; the value is Mednafen's
MEMORY_BYTES: int = RAM_SIZE
PAGE_BYTES = 4096
PAGE_ADDRESSES = range(0, RAM_SIZE, PAGE_BYTES)


@cython.final
@cython.cclass
class SoundCpu(M68000):
    """The 68000 with the SCSP on its bus."""

    if not cython.compiled:
        scsp: Scsp

    def read_bus(self, address: uint32_t, byte_mask: uint32_t) -> uint32_t:
        address &= ADDRESS_MASK
        if address < SCSP_BASE:
            return self.ram[address] << 8 | self.ram[address + 1] if address < RAM_SIZE else 0
        offset: uint32_t = address & 0xFFF
        is_midi_read: cython.bint = offset == control_unit.MIDI_IN and self.scsp.state.control.fifo_size
        # Other registers change only on a write or an event, and `deadline_cycle` never passes the next event.
        if is_midi_read or offset == control_unit.SLOT_MONITOR or offset >= SOUND_STACK:
            self.has_side_effects = True
        if is_midi_read:
            self.deadline_cycle = 0
        return self.scsp.read_register(_get_current_sample(self), offset, byte_mask)

    def write_bus(self, address: uint32_t, value: uint32_t, byte_mask: uint32_t) -> cython.void:
        address &= ADDRESS_MASK
        if address >= SCSP_BASE:
            self.scsp.write_register(_get_current_sample(self), address & 0xFFF, value, byte_mask)
            self.watch_start, self.watch_size = self.scsp.watch_start, self.scsp.watch_size
            if control_unit.MASTER_CONTROL <= address & 0xFFF < SOUND_STACK:
                self.state.cycle += self.scsp.dma_stall_cycles
                self.deadline_cycle = self.scsp.dma_stall_cycles = 0
        elif address < RAM_SIZE:
            self.scsp.apply_key_events(_get_current_sample(self))
            self.scsp.synthesize_slots(self.scsp.state.active_mask, _get_current_sample(self))
            M68000.write_bus(self, address, value, byte_mask)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_current_sample(cpu: SoundCpu) -> int64_t:
    """Returns the sample at the CPU's current cycle, clamped to the block for an instruction that overruns it."""
    return min(cpu.state.cycle // CYCLES_PER_SAMPLE, cpu.scsp.block_end - 1)


@cython.cclass
class SoundBoard(Machine):
    """The sound block. Its commands are `mute(mask)`, `ramp_mute(mask)` and `midi(data)`, for the MIDI input.

    Args:
        image: The initial RAM contents, from which the 68000 boots. If it is empty, the 68000 is disabled.
        volume: The output gain, clamped to the range -15 to 15.
        has_ideal_timing: Removes the wait states, and applies KYONEX immediately instead of at the end of its sample.
    """

    channels = CHANNEL_NAMES
    ramps_mute = True

    if not cython.compiled:
        buffered: FrameBuffer

    def __init__(self, image: bytes | memoryview, volume: float = 1.0, has_ideal_timing: bool = False) -> None:
        super().__init__(SAMPLE_RATE)
        self.memory = memoryview(bytearray(RAM_SIZE + RAM_GUARD_BYTES))[:RAM_SIZE]
        self.memory[: len(image)] = self.image = image
        self.cpu = SoundCpu(self.memory, 0 if has_ideal_timing else WAIT_STATES)
        self.cpu.scsp = self.scsp = Scsp()
        self.scsp.has_immediate_key_on = has_ideal_timing
        self.scsp.ram = self.ram = self.cpu.ram
        self.gain = round(max(-15.0, min(15.0, volume)) * 4096)
        self.is_cpu_enabled, self.buffered_planes = bool(image), self.buffered.frames
        if image:
            self.cpu.reset()

    def enable_stems(self) -> int:
        """The stems are each slot's direct output, the CD, and the DSP's output."""
        self.scsp.enable_stems()
        self.stem_storage = bytearray(2 * STEM_STRIDE * (1 + STEM_COUNT))
        self.buffered_planes = cython.cast(cython.pointer[int16_t], cython.cast(cython.p_char, self.stem_storage))
        return STEM_COUNT

    def apply(self, name: str, *args: Any) -> None:
        if name in ("mute", "ramp_mute"):
            set_mute_mask(cython.address(self.scsp.state.mute), args[0], name == "ramp_mute")
        elif name == "midi":
            data: bytes = args[0]
            control_unit.advance_control(cython.address(self.scsp.state.control), self.scsp.state.mixed_frames)
            if not control_unit.send_midi(cython.address(self.scsp.state.control), data, len(data)):
                raise LimitError(
                    f"more than {control_unit.MIDI_QUEUE_BYTES:,} bytes are waiting for the Saturn's MIDI input"
                )
        else:
            raise ArgumentError(f"a Saturn has no command {name!r}")

    def read_register(self, offset: int) -> int:
        """Returns the SCSP register at byte `offset`, as the 68000 would read it after the last rendered block."""
        return self.scsp.read_register(self.scsp.state.mixed_frames - 1, offset & 0xFFE, 0xFFFF)

    def get_state_parts(self) -> list[StatePart]:
        """Returns the state other than RAM, of which `save_state` stores only the modified pages."""
        return [
            view_bytes(cython.address(self.cpu.state), cython.sizeof(CpuState)),
            view_bytes(cython.address(self.scsp.state), cython.sizeof(ChipState)),
            view_bytes(cython.address(self.buffered), cython.sizeof(FrameBuffer)),
        ]

    def save_state(self) -> bytes:
        dirty_flags = [not self._is_page_equal(address, self._get_initial_page(address)) for address in PAGE_ADDRESSES]
        dirty_pages = [self.memory[address : address + PAGE_BYTES] for address in compress(PAGE_ADDRESSES, dirty_flags)]
        return pack_state([bytearray(dirty_flags), dirty_pages, *self.get_state_parts()])

    def load_state(self, state: bytes) -> None:
        dirty_flags = bytearray()
        dirty_pages: list[bytes] = []
        unpack_state([dirty_flags, dirty_pages, *self.get_state_parts()], state)
        for address, is_dirty in zip(PAGE_ADDRESSES, dirty_flags, strict=True):
            page = dirty_pages.pop(0) if is_dirty else self._get_initial_page(address)
            if not self._is_page_equal(address, page):  # a redundant write would unshare a copy-on-write page
                self.memory[address : address + PAGE_BYTES] = page
        self.scsp.rebuild_derived_state()

    def _get_initial_page(self, address: int) -> bytes:
        return bytes(self.image[address : address + PAGE_BYTES]).ljust(PAGE_BYTES, b"\0")

    def _is_page_equal(self, address: cython.int, page: bytes) -> bool:
        return not memcmp(self.ram + address, cython.cast(cython.p_char, page), len(page))

    def prepare_block(self) -> cython.int:
        """Processes the events that precede the next block, and returns its length, at most BLOCK_FRAMES."""
        return BLOCK_FRAMES

    def read_cd_frames(self, count: cython.int) -> cython.pointer[cython.const[int16_t]]:
        """Returns the next `count` frames of CD audio, or NULL for silence."""
        return cython.NULL

    def render_block(self, output: cython.pointer[int16_t], count: cython.int) -> cython.void:
        control: cython.pointer[Control] = cython.address(self.scsp.state.control)
        end: int64_t = self.scsp.state.mixed_frames + count
        i: cython.int
        self.scsp.begin_block(output, count, self.read_cd_frames(count))
        self.cpu.watch_start, self.cpu.watch_size = self.scsp.watch_start, self.scsp.watch_size
        while self.is_cpu_enabled and self.cpu.state.cycle < end * CYCLES_PER_SAMPLE:
            control_unit.advance_control(control, _get_current_sample(self.cpu))
            self.cpu.set_interrupt_level(control_unit.get_interrupt_level(control))
            self.cpu.run_until(min(end, control_unit.get_next_event_sample(control)) * CYCLES_PER_SAMPLE)
        self.scsp.finish_block()
        self.stem_mask = self.scsp.buffers.stem_mask
        plane: cython.int = 0
        while output and self.gain != 4096 and plane >= 0:
            samples: cython.pointer[int16_t] = output + plane * STEM_STRIDE
            for i in range(2 * count):
                samples[i] = max(-32768, min(32767, (samples[i] * self.gain + 2048) >> 12))
            plane = get_next_plane(self.stem_mask, plane)

    def fill(self, output: cython.pointer[int16_t], count: cython.int) -> cython.void:
        buffered: cython.pointer[FrameBuffer] = cython.address(self.buffered)
        frame_count: cython.int
        while count:
            if buffered.start < buffered.end:
                frame_count = min(count, buffered.end - buffered.start)
                plane: cython.int = 0
                while output and plane >= 0:
                    offset: cython.int = plane * STEM_STRIDE
                    memcpy(output + offset, self.buffered_planes + offset + 2 * buffered.start, 4 * frame_count)
                    plane = get_next_plane(self.stem_mask, plane)
                buffered.start += frame_count
            else:
                frame_count = self.prepare_block()
                if frame_count > count:
                    buffered.start, buffered.end = 0, frame_count
                    self.render_block(self.buffered_planes, frame_count)
                    continue
                self.render_block(output, frame_count)
            count -= frame_count
            if output:
                output += 2 * frame_count

"""Plays a VGM log's writes on one or two APUs. Source: the VGM specification, 1.71."""

from collections.abc import Buffer, Iterator, Sequence
from typing import Any

import cython
from cython.cimports.chiplane.drivers.common.vgm_commands import SAMPLE_RATE, LogPosition
from cython.cimports.chiplane.drivers.gameboy.apu import REGISTER_COUNT
from cython.cimports.chiplane.drivers.gameboy.apu_machine import UNITY_GAIN
from cython.cimports.chiplane.drivers.gameboy.vgm_player import WRITE_COMMAND
from cython.cimports.cpython.memoryview import PyMemoryView_FromObject, PyMemoryView_GET_BUFFER
from cython.cimports.libc.stdint import int64_t, uint8_t

from chiplane.drivers.common.vgm import ChipSettings
from chiplane.drivers.state import StatePart

if not cython.compiled:
    from chiplane.drivers.common.vgm_commands import advance_command
    from chiplane.drivers.gameboy.apu import Apu, create_apu
    from chiplane.drivers.gameboy.apu_machine import ApuMachine
    from chiplane.drivers.machine import view_bytes
    from chiplane.dsp.synthesizer import convert_tick_to_frame


@cython.final
@cython.cclass
class VgmPlayer(ApuMachine):
    """Plays `log` in place. Each chip has its own clock, and therefore its own position in the log.

    `loop_offset` is 0 for no loop; otherwise the looped commands must have a non-zero duration.
    """

    if not cython.compiled:
        positions: list[LogPosition]
        ticks_per_second: list[int]
        is_tracing: bool

    def __init__(
        self,
        rate: int,
        log: Buffer,
        start_offset: int,
        loop_offset: int,
        chips: Sequence[ChipSettings],
        model: str | None,
    ) -> None:
        super().__init__(rate, [create_apu(rate, model, chip.clock_hz // 2) for chip in chips])
        self.log, self.loop_offset = PyMemoryView_FromObject(log), loop_offset
        self.data = cython.cast(cython.pointer[uint8_t], PyMemoryView_GET_BUFFER(self.log).buf)
        self.length = PyMemoryView_GET_BUFFER(self.log).len
        for index, chip in enumerate(chips):
            self.positions[index].offset = start_offset
            self.ticks_per_second[index], self.gains[index] = chip.clock_hz // 2, round(UNITY_GAIN * chip.gain)

    def run_until(self, index: cython.int, end_tick: int64_t) -> cython.void:
        position: cython.pointer[LogPosition] = cython.address(self.positions[index])
        while True:
            now: int64_t = position.sample * self.ticks_per_second[index] // SAMPLE_RATE
            command: cython.pointer[cython.const[uint8_t]] = self.data + position.offset
            if now >= end_tick:
                return
            if advance_command(self.data, self.length, position):
                if command[0] == WRITE_COMMAND and command[1] >> 7 == index and command[1] & 0x7F < REGISTER_COUNT:
                    cython.cast(Apu, self.apu_pointers[index]).write(command[1] & 0x7F, command[2], now)
                    if self.is_tracing and index == 0:
                        with cython.gil:
                            frame: int64_t = convert_tick_to_frame(self.synthesizer, now)
                            self.emit(frame, "write", 0, position.sample, 0, 0xFF10 + command[1], command[2])
            elif self.loop_offset:
                position.offset = self.loop_offset
            else:
                with cython.gil:
                    self.finish((position.sample * self.rate + SAMPLE_RATE - 1) // SAMPLE_RATE)
                return

    def apply(self, name: str, *args: Any) -> None:
        if name == "trace":
            (self.is_tracing,) = args
        else:
            super().apply(name, *args)

    def get_state_parts(self) -> Iterator[StatePart]:
        yield from ApuMachine.get_state_parts(self)
        yield view_bytes(self.positions, cython.sizeof(self.positions))

"""Captures the stems of a machine: the separate signals whose sum is its output."""

from collections.abc import Buffer, Callable
from typing import Any

import cython
from cython.cimports.chiplane.drivers.machine import STEM_STRIDE
from cython.cimports.cpython.memoryview import PyMemoryView_FromObject, PyMemoryView_GET_BUFFER
from cython.cimports.libc.stdint import int16_t, uint64_t
from cython.cimports.libc.string import memset

if not cython.compiled:
    from chiplane.drivers.machine import Machine, view_bytes


@cython.final
@cython.cclass
class SoloMachines(Machine):
    """Gives stems to a console that has only `mute`: `machine` renders the mix, and a copy renders each channel."""

    def __init__(self, machine: Machine, create: Callable[[], Machine]) -> None:
        super().__init__(machine.rate)
        self.persistent_commands = tuple(machine.persistent_commands)
        self.machines = [machine, *[create() for _ in machine.channels]]
        solo_bit: Any = cython.cast(object, 1)  # A Python integer, because a console may have more than 64 channels.
        all_channels_mask = (solo_bit << len(machine.channels)) - 1
        for solo_machine in self.machines[1:]:
            solo_machine.send(0, "mute", all_channels_mask ^ solo_bit)
            solo_bit <<= 1

    def enable_stems(self) -> int:
        self.stem_mask = ~cython.cast(uint64_t, 0) >> max(0, 65 - len(self.machines)) if len(self.machines) > 1 else 0
        return len(self.machines) - 1

    def fill(self, out: cython.pointer[int16_t], count: cython.int) -> cython.void:
        with cython.gil:
            self.run_machines(out, count)

    def run_machines(self, out: cython.pointer[int16_t], count: cython.int) -> cython.void:
        machine: Machine
        plane: cython.int
        for plane, machine in enumerate(self.machines):
            machine.run(out + plane * STEM_STRIDE, count)
            events = machine.events()
            for event in () if plane else events:
                self.relay(*event)

    def apply(self, name: str, *args: Any) -> None:
        for machine in self.machines:
            machine.send(0, name, *args)


@cython.final
@cython.cclass
class StemRecorder:
    """Owns the planes that a machine with `stem_count` stems renders to, and accumulates the stems."""

    def __init__(self, stem_count: int) -> None:
        self.storage = bytearray(2 * STEM_STRIDE * (1 + stem_count))
        self.planes = cython.cast(cython.pointer[int16_t], cython.cast(cython.p_char, self.storage))
        self.chunks: list[Any] = [None] * stem_count
        self.frame_count = 0

    def store_frames(self, stem_mask: uint64_t, count: cython.int) -> cython.void:
        """Moves the first `count` frames of the stems in `stem_mask` out of the planes. Bit 63 covers later stems."""
        stem: cython.int
        for stem in range(len(self.chunks)):
            if stem_mask >> min(stem, 63) & 1:
                plane: cython.pointer[int16_t] = self.planes + (1 + stem) * STEM_STRIDE
                if self.chunks[stem] is None:
                    self.chunks[stem] = bytearray(4 * self.frame_count)
                self.chunks[stem] += view_bytes(plane, 4 * count)
                memset(plane, 0, 4 * count)  # The machine of the next repetition may not write this stem at once.
        self.frame_count += count

    def take_stems(self) -> tuple[int, list[bytearray | None]]:
        """Removes and returns the frame count and the frames of each stem, which are None if it is silent."""
        result = self.frame_count, self.chunks
        self.frame_count, self.chunks = 0, [None] * len(self.chunks)
        return result


def scale_samples(frames: Buffer, gains: Buffer) -> bytearray:
    """Returns a copy of the 16-bit samples `frames`, each multiplied by its 16-bit element of `gains`, in Q14."""
    result, gain_view = bytearray(frames), PyMemoryView_FromObject(gains)
    samples: cython.pointer[int16_t] = cython.cast(cython.pointer[int16_t], cython.cast(cython.p_char, result))
    factors: cython.pointer[int16_t] = cython.cast(cython.pointer[int16_t], PyMemoryView_GET_BUFFER(gain_view).buf)
    count: cython.Py_ssize_t = min(len(result), PyMemoryView_GET_BUFFER(gain_view).len) // 2
    i: cython.Py_ssize_t
    for i in range(count):
        samples[i] = samples[i] * factors[i] + 0x2000 >> 14
    return result

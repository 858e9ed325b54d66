"""Sums the tree of tracks, from the voices to the system.

A bus's level and the ducking are factors of each voice's gain. They are equal for all voices of one track and bus, so
those voices are summed into one input, which is then scaled once. A track's sum is that of its inputs and of its
children's outputs, and its output is that sum after its fader. The root's output passes through the master level.
"""

from __future__ import annotations

import cython
from cython.cimports.chiplane.base.native import simd_void
from cython.cimports.chiplane.mixer.ducking import TrackInput
from cython.cimports.chiplane.mixer.state import (
    BLOCK_SAMPLES,
    BUS_COUNT,
    FIRST_BUS_FADER,
    MASTER_FADER,
    MAX_DUCKERS,
    ROOT_TRACK,
    State,
)
from cython.cimports.chiplane.mixer.submixes import INPUT_COUNT
from cython.cimports.libc.stdint import int64_t
from cython.cimports.libc.stdlib import calloc, free
from cython.cimports.libc.string import memset

if not cython.compiled:
    from chiplane.mixer.ducking import apply_duckers, is_ducker_active
    from chiplane.mixer.ramp import apply_fader, apply_track_fader, is_track_unity, is_unity


def add_samples(accumulator: cython.p_float, samples: cython.p_const_float, frame_count: cython.int) -> simd_void:
    i: cython.Py_ssize_t
    for i in range(2 * frame_count):
        accumulator[i] += samples[i]


def is_transparent(state: cython.pointer[cython.const[State]], group: cython.int, bus: cython.int) -> cython.bint:
    """Returns whether a single voice in `group` and `bus` reaches the output unchanged until the next command."""
    slot: cython.int
    for slot in range(MAX_DUCKERS):
        if is_ducker_active(state.duckers + slot):
            return False
    while group >= ROOT_TRACK:
        if not is_track_unity(state.tracks + group, state.frame):
            return False
        group = state.tracks[group].parent
    return (
        state.limiter.gain == 1
        and is_unity(state.levels + MASTER_FADER, state.frame)
        and is_unity(state.levels + FIRST_BUS_FADER + bus, state.frame)
    )


@cython.final
@cython.cclass
class Submixes:
    """The accumulators of one block. They hold no state between blocks."""

    if not cython.compiled:
        accumulators: list[cython.p_float]
        inputs: cython.pointer[TrackInput]
        track_sums: list[cython.p_float]
        ducking_envelopes: cython.p_float

    def __cinit__(self) -> None:
        self.samples = cython.cast(cython.p_float, calloc(INPUT_COUNT * BLOCK_SAMPLES, cython.sizeof(cython.float)))
        self.input_count = 0
        if not self.samples:
            raise MemoryError

    def __dealloc__(self) -> None:
        free(self.samples)

    def get_accumulator(self, group: cython.int, bus: cython.int, frame_count: cython.int) -> cython.p_float:
        """Returns the samples of the input for `group` and `bus`, which are zeroed on their first use in a block."""
        key: cython.int = group * BUS_COUNT + bus
        if not self.accumulators[key]:
            self.accumulators[key] = self.samples + BLOCK_SAMPLES * self.input_count
            memset(self.accumulators[key], 0, 2 * frame_count * cython.sizeof(cython.float))
            # The list is sorted so that the order of the floating-point additions does not depend on the voices.
            index: cython.int = self.input_count
            while index and self.inputs[index - 1].track * BUS_COUNT + self.inputs[index - 1].bus > key:
                self.inputs[index] = self.inputs[index - 1]
                index -= 1
            self.inputs[index] = TrackInput(self.accumulators[key], group, bus)
            self.input_count += 1
        return self.accumulators[key]

    def add_to_track(self, track_index: cython.int, samples: cython.p_float, frame_count: cython.int) -> cython.void:
        """The first `samples` that a track receives in a block become its accumulator."""
        if self.track_sums[track_index]:
            add_samples(self.track_sums[track_index], samples, frame_count)
        else:
            self.track_sums[track_index] = samples

    def mix_down(self, state: cython.pointer[State], frame: int64_t, frame_count: cython.int) -> cython.p_float:
        """Returns the output of the root after the master level. This ends the block."""
        index: cython.int
        if not self.input_count:
            self.get_accumulator(ROOT_TRACK, 0, frame_count)
        inputs: cython.pointer[TrackInput] = self.inputs
        for index in range(self.input_count):
            apply_fader(state.levels + FIRST_BUS_FADER + inputs[index].bus, inputs[index].samples, frame, frame_count)
        apply_duckers(state, inputs, self.input_count, self.ducking_envelopes, frame, frame_count)
        for index in range(self.input_count):
            self.add_to_track(inputs[index].track, inputs[index].samples, frame_count)
            self.accumulators[inputs[index].track * BUS_COUNT + inputs[index].bus] = cython.NULL
        # Children have higher indexes than their parents, so each track's sum is complete when it is reached.
        samples: cython.p_float = cython.NULL
        for index in range(inputs[self.input_count - 1].track, ROOT_TRACK - 1, -1):
            samples, self.track_sums[index] = self.track_sums[index], cython.NULL
            if samples:
                apply_track_fader(state.tracks + index, samples, frame, frame_count)
                if index != ROOT_TRACK:
                    self.add_to_track(state.tracks[index].parent, samples, frame_count)
        apply_fader(state.levels + MASTER_FADER, samples, frame, frame_count)
        self.input_count = 0
        return samples

"""Attenuates the voices of one bus or group while those of another are audible.

Every trigger is measured before any ducking, and a rule never attenuates the voices of its own trigger.
"""

import cython
from cython.cimports.chiplane.mixer.ducking import TrackInput
from cython.cimports.chiplane.mixer.state import (
    BLOCK_FRAMES,
    BLOCK_SAMPLES,
    FADER_COUNT,
    FIRST_BUS_FADER,
    FIRST_GROUP_FADER,
    MAX_DUCKERS,
    ROOT_TRACK,
    Ducker,
    State,
)
from cython.cimports.libc.math import fabsf
from cython.cimports.libc.stdint import int64_t
from cython.cimports.libc.string import memcpy, memset

if not cython.compiled:
    from chiplane.mixer.local_time import is_descendant
    from chiplane.mixer.ramp import apply_track_fader

DUCKING_THRESHOLD = cython.declare(cython.float, 104)  # -50 dBFS: a larger sample on the trigger ducks the target


def is_routed_through(
    state: cython.pointer[cython.const[State]], track_index: cython.int, bus: cython.int, fader: cython.int
) -> cython.bint:
    """Returns whether the shared fader with index `fader` applies to the voices of `track_index` and `bus`."""
    if fader >= FIRST_GROUP_FADER:
        return is_descendant(state, track_index, fader - FIRST_GROUP_FADER)
    return fader < FIRST_BUS_FADER or fader == FIRST_BUS_FADER + bus


def is_ducker_active(ducker: cython.pointer[cython.const[Ducker]]) -> cython.bint:
    return ducker.hold_frames != 0 or ducker.amount != 0


def measure_trigger(
    state: cython.pointer[cython.const[State]],
    track_input: cython.pointer[cython.const[TrackInput]],
    levels: cython.p_float,
    frame: int64_t,
    frame_count: cython.int,
) -> cython.void:
    """Raises each of `levels` to the input's largest absolute sample in that frame, after the faders of its groups."""
    samples = cython.declare(cython.float[BLOCK_SAMPLES])
    memcpy(samples, track_input.samples, 2 * frame_count * cython.sizeof(cython.float))
    track_index: cython.int = track_input.track
    while track_index != ROOT_TRACK:
        apply_track_fader(state.tracks + track_index, samples, frame, frame_count)
        track_index = state.tracks[track_index].parent
    i: cython.Py_ssize_t
    for i in range(frame_count):
        levels[i] = max(levels[i], fabsf(samples[2 * i]), fabsf(samples[2 * i + 1]))


def advance_ducker(
    shared_ducker: cython.pointer[Ducker], envelope: cython.p_float, frame_count: cython.int
) -> cython.void:
    """Replaces each trigger level in `envelope` with the gain that the ducker gives that frame."""
    # A local copy stays in registers. The compiler must assume that a store to `envelope` changes `shared_ducker`.
    ducker: Ducker = shared_ducker[0]
    zero: cython.float = 0
    one: cython.float = 1
    i: cython.Py_ssize_t
    for i in range(frame_count):
        if envelope[i] > DUCKING_THRESHOLD and ducker.hold_frames:
            ducker.remaining_hold_frames = ducker.hold_frames
        if ducker.remaining_hold_frames:
            ducker.remaining_hold_frames -= 1
            ducker.amount = min(one, ducker.amount + ducker.attack_slope)
        else:
            ducker.amount = max(zero, ducker.amount - ducker.release_slope)
        if ducker.ducked_gain != ducker.next_ducked_gain:
            ducker.ducked_gain = max(
                ducker.ducked_gain - ducker.attack_slope,
                min(ducker.ducked_gain + ducker.attack_slope, ducker.next_ducked_gain),
            )
        envelope[i] = one - ducker.amount * (one - ducker.ducked_gain)
    shared_ducker[0] = ducker


def list_active_duckers(state: cython.pointer[State], duckers: cython.pointer[cython.pointer[Ducker]]) -> cython.int:
    """Returns their count. They are sorted by target and trigger, so the order of the rules cannot change rounding."""
    count: cython.int = 0
    slot: cython.int
    for slot in range(MAX_DUCKERS):
        ducker = state.duckers + slot
        if is_ducker_active(ducker):
            key: cython.int = ducker.target_fader * FADER_COUNT + ducker.trigger_fader
            index: cython.int = count
            while index and duckers[index - 1].target_fader * FADER_COUNT + duckers[index - 1].trigger_fader > key:
                duckers[index] = duckers[index - 1]
                index -= 1
            duckers[index] = ducker
            count += 1
    return count


def apply_duckers(
    state: cython.pointer[State],
    inputs: cython.pointer[cython.const[TrackInput]],
    input_count: cython.int,
    envelopes: cython.p_float,
    frame: int64_t,
    frame_count: cython.int,
) -> cython.void:
    """Attenuates `inputs` in place. `envelopes` is scratch memory of BLOCK_FRAMES for each ducker.

    A ducker runs in the local time of its target's group, or of the system if the target is a bus.
    """
    duckers = cython.declare(cython.pointer[Ducker][MAX_DUCKERS])
    ducker_count: cython.int = list_active_duckers(state, duckers)
    ducker_index: cython.int
    index: cython.int
    i: cython.Py_ssize_t
    for ducker_index in range(ducker_count):
        ducker, envelope = duckers[ducker_index], envelopes + BLOCK_FRAMES * ducker_index
        pause_frame: int64_t = state.tracks[max(ROOT_TRACK, ducker.target_fader - FIRST_GROUP_FADER)].pause_frame
        running_count: cython.int = max(0, min(frame_count, pause_frame - frame))
        memset(envelope, 0, frame_count * cython.sizeof(cython.float))
        for index in range(input_count):
            if is_routed_through(state, inputs[index].track, inputs[index].bus, ducker.trigger_fader):
                measure_trigger(state, inputs + index, envelope, frame, running_count)
        advance_ducker(ducker, envelope, running_count)
    for ducker_index in range(ducker_count):
        ducker, envelope = duckers[ducker_index], envelopes + BLOCK_FRAMES * ducker_index
        for index in range(input_count):
            samples, track_index, bus = inputs[index].samples, inputs[index].track, inputs[index].bus
            is_trigger: cython.bint = is_routed_through(state, track_index, bus, ducker.trigger_fader)
            if not is_trigger and is_routed_through(state, track_index, bus, ducker.target_fader):
                for i in range(frame_count):
                    samples[2 * i] *= envelope[i]
                    samples[2 * i + 1] *= envelope[i]

# distutils: define_macros=CYTHON_INLINE=__attribute__((always_inline))inline
# distutils: extra_compile_args = -falign-loops=64
"""Computes phase increments and pulse phases, bit-identical to the web runtime's double-precision accumulator.

A narrow pulse has a discontinuity within its cycle. At integer frequencies the phase repeatedly falls exactly on it,
so the accumulator's rounding errors determine the sample. Other pulses are rendered from a closed-form phase. Their
accumulator is advanced only when the next tone inherits the phase, and not at all if the channel falls silent first.

Source of the behaviour: the web runtime of WASM-4 (aduros/wasm4 at b6dcb6a).
"""

import cython
from cython.cimports.chiplane.base.native import simd_void
from cython.cimports.chiplane.drivers.wasm4.phase import (
    BATCH_FRAMES,
    BLOCK_FRAMES,
    END_STAGE,
    MAX_BINADES,
    Batches,
    Channel,
    Segment,
    Slide,
    unlikely,
)
from cython.cimports.chiplane.drivers.wasm4.tone import NOISE, TRIANGLE
from cython.cimports.libc.math import floor
from cython.cimports.libc.stdint import int64_t


def initialize_channel(channel: cython.pointer[Channel], rate: cython.int) -> cython.void:
    """Derives the slide and the phase state of `channel` from its `tone` and `stage_frames`."""
    slide: cython.pointer[Slide] = cython.address(channel.slide)
    length: cython.double = max(channel.stage_frames[END_STAGE] - channel.stage_frames[0], 1)
    slide.is_squared = channel.tone.channel == NOISE
    slide.divisor = 1e6 / 44100 * rate if slide.is_squared else rate
    max_hz: cython.double = rate if channel.tone.channel < TRIANGLE else 1e9  # A pulse is silent from `rate` up.
    slide.hz = min(channel.tone.hz, max_hz)
    slide.delta_hz = min(channel.tone.end_hz, max_hz) - slide.hz if channel.tone.end_hz else 0
    slide.reciprocal_high = cython.cast(cython.float, 1 / length)
    slide.reciprocal_low = (1 - slide.reciprocal_high * length) / length
    channel.start_phase, channel.phase_frame = channel.phase, channel.stage_frames[0]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_increment(slide: Slide, elapsed: cython.double) -> cython.double:
    hz: cython.double = slide.hz + (elapsed * slide.reciprocal_high + elapsed * slide.reciprocal_low) * slide.delta_hz
    return (hz * hz if slide.is_squared else hz) / slide.divisor


def get_increment(channel: cython.pointer[Channel], frame: int64_t) -> cython.double:
    return _compute_increment(channel.slide, frame - channel.stage_frames[0])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _fill_increments(increments: cython.p_double, count: cython.int, slide: Slide, elapsed: cython.int) -> cython.void:
    i: cython.int
    for i in range(count):
        increments[i] = _compute_increment(slide, elapsed + i)


def _write_increments(
    increments: cython.p_double, count: cython.int, channel: cython.pointer[Channel], frame: int64_t
) -> simd_void:
    _fill_increments(increments, count + 7 & ~7, channel.slide, frame - channel.stage_frames[0])


def write_increments(
    increments: cython.p_double, count: cython.int, channel: cython.pointer[Channel], frame: int64_t
) -> cython.void:
    """Writes the phase increments of `count` frames from `frame`. `count` is rounded up to a multiple of 8."""
    _write_increments(increments, count, channel, frame)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_increment(phase: cython.double, increment: cython.double) -> cython.double:
    phase += increment
    while unlikely(phase >= 1):  # Runs at most once. An `if` would compile to a slower conditional move.
        phase -= 1
    return phase


def accumulate_phases(
    phases: cython.p_double, increments: cython.p_double, count: cython.int, channel: cython.pointer[Channel]
) -> cython.void:
    """Advances a pulse by `count` frames, at most BLOCK_FRAMES, and writes each frame's phase and increment."""
    phase: cython.double = channel.phase
    i: cython.Py_ssize_t
    _write_increments(increments, count, channel, channel.phase_frame)
    for i in range(count):
        phases[i] = phase = _add_increment(phase, increments[i])
    channel.phase = phase
    channel.phase_frame += count


def _find_segments(segments: cython.pointer[Segment], increment: cython.double) -> cython.int:
    """Writes one segment per binade of the phase, highest first, and returns the number of segments.

    A binade is the interval between two powers of two, in which doubles are evenly spaced. On frame n of any cycle,
    the phase is between n and n + 1 times `increment`. A segment starts after one addition within the binade, which
    determines how ties round.
    """
    period: cython.double = 1 / increment
    binade_start: cython.double = 0.5
    count: cython.int = 0
    while binade_start * period > 6 and count < MAX_BINADES:
        segments[count].first = cython.cast(cython.int, binade_start * period + 0.01) + 2
        segments[count].last = cython.cast(cython.int, 2 * binade_start * period - 0.01) - 1
        segments[count].step = binade_start + increment - binade_start
        binade_start /= 2
        count += 1
    return count


def _fast_forward_phase(phase: cython.double, increment: cython.double, frame_count: cython.int) -> cython.double:
    """Returns the phase after `frame_count` frames at a constant `increment`, with one addition per segment."""
    segments = cython.declare(Segment[MAX_BINADES])
    count: cython.int = _find_segments(segments, increment)
    phase = _add_increment(phase, increment)
    cycle_frame: cython.int = cython.cast(cython.int, phase / increment)  # The frame index within the cycle.
    stop: cython.int = cycle_frame + frame_count - 1
    index: cython.int
    while cycle_frame < stop:
        for index in range(count - 1, -1, -1):
            while cycle_frame < min(segments[index].first, stop):
                phase += increment
                cycle_frame += 1
            size: cython.int = max(0, min(segments[index].last, stop) - cycle_frame)
            phase += size * segments[index].step
            cycle_frame += size
        while cycle_frame < stop and phase < 1:
            phase += increment
            cycle_frame += 1
        if phase >= 1:
            phase, cycle_frame, stop = phase - 1, 0, stop - cycle_frame
    return phase


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_four_increments(phase: cython.double, increments: cython.p_double) -> cython.double:
    next_phase: cython.double = phase + increments[0] + increments[1] + increments[2] + increments[3]
    i: cython.int
    if not unlikely(next_phase >= 1):
        return next_phase
    for i in range(4):
        phase += increments[i]
        phase -= floor(phase)
    return phase


def _advance_sliding_pulses(pulses: cython.pointer[Channel], count: cython.int) -> simd_void:
    batches = cython.declare(Batches)
    slides = cython.declare(Slide[2])
    elapsed_frames = cython.declare(cython.int[2])
    first_phase: cython.double = pulses[0].phase
    second_phase: cython.double = pulses[1].phase
    batch: cython.int
    index: cython.int
    for index in range(2):
        slides[index], elapsed_frames[index] = (
            pulses[index].slide,
            pulses[index].phase_frame - pulses[index].stage_frames[0],
        )
        slides[index].is_squared = False  # Lets the compiler remove the branch.
        pulses[index].phase_frame += count * BATCH_FRAMES
        _fill_increments(batches[index][0], BATCH_FRAMES, slides[index], elapsed_frames[index])
    for batch in range(count):
        for index in range(2):
            _fill_increments(
                batches[index][~batch & 1],
                BATCH_FRAMES,
                slides[index],
                elapsed_frames[index] + (batch + 1) * BATCH_FRAMES,
            )
        for index in range(BATCH_FRAMES // 4):
            first_phase = _add_four_increments(first_phase, batches[0][batch & 1] + 4 * index)
            second_phase = _add_four_increments(second_phase, batches[1][batch & 1] + 4 * index)
    pulses[0].phase, pulses[1].phase = first_phase, second_phase


def advance_sliding_pulses(pulses: cython.pointer[Channel], frame: int64_t) -> cython.void:
    """If both pulses are sliding, advances both by whole batches towards `frame`.

    The two dependency chains of additions overlap in the processor, so they take the time of one.
    """
    frame_count: int64_t = min(
        min(frame, pulses[0].stage_frames[END_STAGE]) - pulses[0].phase_frame,
        min(frame, pulses[1].stage_frames[END_STAGE]) - pulses[1].phase_frame,
    )
    if pulses[0].slide.delta_hz and pulses[1].slide.delta_hz and frame_count >= BATCH_FRAMES:
        _advance_sliding_pulses(pulses, frame_count // BATCH_FRAMES)


def advance_phase(channel: cython.pointer[Channel], frame: int64_t) -> cython.void:
    """Advances the phase accumulator of a pulse to `frame`, which is at most the end of its tone."""
    phases = cython.declare(cython.double[BLOCK_FRAMES])
    increments = cython.declare(cython.double[BLOCK_FRAMES])
    if channel.slide.delta_hz:
        while channel.phase_frame < frame:
            accumulate_phases(phases, increments, min(frame - channel.phase_frame, BLOCK_FRAMES), channel)
    elif channel.slide.hz and channel.phase_frame < frame:
        channel.phase = _fast_forward_phase(channel.phase, get_increment(channel, frame), frame - channel.phase_frame)
    channel.phase_frame = frame

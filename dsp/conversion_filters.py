"""The filters that convert sample rates, with aliases attenuated by more than 90 dB.

A `step` is the distance between output frames, in units of 2^-32 source frame.
"""

import cython
from cython.cimports.chiplane.base.native import load_acquire, store_release
from cython.cimports.chiplane.dsp.conversion_filters import (
    BASE_TAP_COUNT,
    MAX_CYCLE_PHASES,
    MAX_CYCLE_SPAN,
    MAX_CYCLE_WEIGHTS,
    PHASE_BITS,
    STRETCH_COUNT,
    STRETCHES_PER_OCTAVE,
    CycleFilter,
)
from cython.cimports.chiplane.dsp.polyphase import MAX_HALF_WIDTH, VECTOR_LENGTH, Lowpass, Polyphase
from cython.cimports.libc.math import ceil, pow
from cython.cimports.libc.stdint import int64_t
from cython.cimports.libc.stdlib import calloc, llabs

if not cython.compiled:
    from chiplane.dsp.polyphase import allocate_aligned_floats, design_taps, get_polyphase

ONE_FRAME = cython.declare(int64_t, 1 << 32)  # in the units of steps
STRETCH_FACTORS = cython.declare(
    cython.double[STRETCH_COUNT],
    [pow(2, cython.cast(cython.double, index) / STRETCHES_PER_OCTAVE) for index in range(STRETCH_COUNT)],
)
CUTOFF = cython.declare(cython.double, 0.4515)  # of the lower rate; the stopband starts at 0.5
KAISER_BETA = cython.declare(cython.double, 9.6)

# Pointers, stored as integers so that they can be published atomically.
table_addresses = cython.declare(int64_t[STRETCH_COUNT])
newest_cycle_address = cython.declare(int64_t, 0)


def get_stretch_index(step: int64_t) -> cython.int:
    """Returns the index of the smallest stretch factor that is at least `step`, or else of the largest."""
    index: cython.int = 0
    while index < STRETCH_COUNT - 1 and STRETCH_FACTORS[index] * ONE_FRAME < step:
        index += 1
    return index


def get_half_width(step: int64_t) -> cython.int:
    """Returns the number of source frames that the filter reads on either side of a position."""
    tap_count: cython.double = BASE_TAP_COUNT * STRETCH_FACTORS[get_stretch_index(step)]
    return min(MAX_HALF_WIDTH, VECTOR_LENGTH // 2 * cython.cast(cython.int, ceil(tap_count / VECTOR_LENGTH)))


def get_phase_count(step: int64_t) -> cython.int:
    """Returns the denominator of the fraction that `step` was rounded from, or 0 if its CycleFilter is too large."""
    # The candidates are the denominators of the convergents of the step's continued fraction.
    previous_count: int64_t = 0
    phase_count: int64_t = 1
    dividend: int64_t = ONE_FRAME
    divisor: int64_t = step % ONE_FRAME
    while phase_count <= MAX_CYCLE_PHASES:
        if 2 * llabs((step * phase_count + ONE_FRAME // 2) % ONE_FRAME - ONE_FRAME // 2) <= phase_count:
            span: cython.int = get_cycle_span(step)
            return phase_count if span <= MAX_CYCLE_SPAN and span * phase_count <= MAX_CYCLE_WEIGHTS else 0
        previous_count, phase_count = phase_count, previous_count + dividend // divisor * phase_count
        dividend, divisor = divisor, dividend % divisor
    return 0


def get_cycle_span(step: int64_t) -> cython.int:
    """Returns the number of source frames that one block of a CycleFilter reads, which is a multiple of 8."""
    block_extent: int64_t = (VECTOR_LENGTH - 1) * step >> 32
    return 2 * get_half_width(step) + (block_extent + VECTOR_LENGTH & ~(VECTOR_LENGTH - 1))


def get_lowpass(step: int64_t) -> Lowpass:
    return Lowpass(2 * get_half_width(step), CUTOFF / STRETCH_FACTORS[get_stretch_index(step)], KAISER_BETA)


def get_conversion_filter(step: int64_t) -> Polyphase:
    return get_polyphase(table_addresses + get_stretch_index(step), get_lowpass(step), PHASE_BITS)


def build_cycle_filter(step: int64_t, phase_count: cython.int, phase_stride: cython.int) -> cython.pointer[CycleFilter]:
    cycle = cython.cast(cython.pointer[CycleFilter], calloc(1, cython.sizeof(CycleFilter)))
    cycle.step, cycle.span, cycle.output_frames = step, get_cycle_span(step), phase_count
    # A short cycle is repeated, because its partly filled last block would be a large share of the work.
    while cycle.output_frames % VECTOR_LENGTH and cycle.output_frames < 128:
        cycle.output_frames += phase_count
    cycle.source_frames = cycle.output_frames // phase_count * phase_stride
    block_count: cython.int = (cycle.output_frames + VECTOR_LENGTH - 1) // VECTOR_LENGTH
    cycle.block_starts = cython.cast(cython.p_int, calloc(block_count + phase_count, cython.sizeof(cython.int)))
    cycle.frames_by_phase = cycle.block_starts + block_count
    cycle.weights = allocate_aligned_floats(block_count * cycle.span * VECTOR_LENGTH)
    taps = cython.declare(cython.float[MAX_CYCLE_SPAN])
    frame: cython.int
    tap: cython.int
    for frame in range(cycle.output_frames - 1, -1, -1):
        block: cython.int = frame // VECTOR_LENGTH
        phase: cython.int = frame * phase_stride % phase_count
        cycle.block_starts[block] = block * VECTOR_LENGTH * phase_stride // phase_count
        cycle.frames_by_phase[phase] = frame
        design_taps(taps, get_lowpass(step), cython.cast(cython.double, phase) / phase_count)
        first_tap: cython.int = block * cycle.span + frame * phase_stride // phase_count - cycle.block_starts[block]
        for tap in range(first_tap, first_tap + 2 * get_half_width(step)):
            vector_index: cython.int = tap // VECTOR_LENGTH * VECTOR_LENGTH + frame % VECTOR_LENGTH
            cycle.weights[vector_index * VECTOR_LENGTH + tap % VECTOR_LENGTH] = taps[tap - first_tap]
    return cycle


def get_cycle_filter(step: int64_t, phase_count: cython.int, phase_stride: cython.int) -> cython.pointer[CycleFilter]:
    """Returns the filter for a `step` of exactly `phase_stride` / `phase_count` frames."""
    address: cython.size_t = load_acquire(cython.address(newest_cycle_address))
    newest = cython.cast(cython.pointer[CycleFilter], address)
    cycle: cython.pointer[CycleFilter] = newest
    while cycle and cycle.step != step:
        cycle = cycle.next
    if not cycle:
        cycle = build_cycle_filter(step, phase_count, phase_stride)
        cycle.next = newest
        store_release(cython.address(newest_cycle_address), cython.cast(cython.size_t, cycle))
    return cycle

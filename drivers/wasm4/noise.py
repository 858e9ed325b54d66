# distutils: define_macros=CYTHON_INLINE=__attribute__((always_inline))inline
# distutils: extra_compile_args = -falign-loops=64
"""The noise channel: an xorshift generator that takes between zero and billions of steps per frame.

The step accumulator is a double with the same rounding as in the web runtime, because the rounding determines the
frame of a step that is due exactly on a frame boundary.

Source of the shift counts and the step rate: the web runtime of WASM-4 (aduros/wasm4 at b6dcb6a).
"""

import cython
from cython.cimports.chiplane.base.native import simd_void
from cython.cimports.chiplane.drivers.wasm4.noise import STREAM_WORDS, JumpTable, Noise, OutputTable
from cython.cimports.chiplane.drivers.wasm4.phase import BLOCK_FRAMES, Channel, unlikely
from cython.cimports.libc.math import ceil
from cython.cimports.libc.stdint import int32_t, int64_t, uint32_t, uint64_t

if not cython.compiled:
    from chiplane.drivers.wasm4.phase import get_increment, write_increments

JUMP_TABLE = cython.declare(JumpTable)  # [n][i][b]: the state 2**n steps after the state b << 8 * i.
OUTPUT_TABLE = cython.declare(OutputTable)  # [i][b]: its outputs after 0 to 63 steps, from bit 0 up.


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _step_state(state: int32_t) -> int32_t:
    """Steps a signed 32-bit state. The native runtime uses an unsigned 16-bit one, which sounds different."""
    state ^= state >> 7
    state ^= state << 9
    return state ^ state >> 13


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _jump_state(state: uint32_t, power: cython.int) -> uint32_t:
    return (
        JUMP_TABLE[power][0][state & 0xFF]
        ^ JUMP_TABLE[power][1][state >> 8 & 0xFF]
        ^ JUMP_TABLE[power][2][state >> 16 & 0xFF]
        ^ JUMP_TABLE[power][3][state >> 24]
    )


def _build_tables() -> cython.void:
    power: cython.int
    byte_index: cython.int
    byte: uint32_t
    bit: cython.int
    for power in range(32):
        for byte_index in range(4):
            for byte in range(256):
                state: uint32_t = byte << 8 * byte_index
                JUMP_TABLE[power][byte_index][byte] = (
                    _jump_state(_jump_state(state, power - 1), power - 1) if power else _step_state(state)
                )
                for bit in range(0 if power else 64):
                    OUTPUT_TABLE[byte_index][byte] |= cython.cast(uint64_t, state & 1) << bit
                    state = _step_state(state)


_build_tables()


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _advance_state(state: uint32_t, steps: uint32_t) -> uint32_t:
    """Returns the state after `steps` steps, using at most 32 jumps."""
    power: cython.int = 0
    while steps:
        if steps & 1:
            state = _jump_state(state, power)
        steps >>= 1
        power += 1
    return state


def _render_single_steps(
    out: cython.pointer[int32_t],
    count: cython.int,
    noise: cython.pointer[Noise],
    channel: cython.pointer[Channel],
    frame: int64_t,
) -> simd_void:
    """Writes `count` frames of noise whose increment is at most one step per frame."""
    increments = cython.declare(cython.double[BLOCK_FRAMES])
    accumulator: cython.double = channel.phase
    state: int32_t = noise.state
    output: int32_t = noise.output
    is_sliding: cython.bint = channel.slide.delta_hz != 0
    i: cython.Py_ssize_t
    write_increments(increments, count if is_sliding else 1, channel, frame)
    for i in range(count):
        accumulator += increments[i if is_sliding else 0]
        if unlikely(accumulator > 0):
            accumulator -= 1
            state = _step_state(state)
            output = (state & 1) * 2 - 1
        out[i] = output
    channel.phase, noise.state = accumulator, state


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _count_steps_exactly(
    totals: cython.pointer[uint32_t], count: cython.int, channel: cython.pointer[Channel], increment: cython.double
) -> cython.bint:
    """Does `_count_steps` in fixed point. Returns False if the pitch slides or an addition could be rounded."""
    fixed_one: uint64_t = cython.cast(uint64_t, 1) << 53
    unit: cython.double = 2.0**-53
    surplus: uint64_t = cython.cast(int64_t, -channel.phase / unit)
    if (
        channel.slide.delta_hz
        or increment < 0.5
        or surplus * unit != -channel.phase
        or 0 < surplus & -surplus < increment
    ):
        return False
    integer_part: int64_t = cython.cast(int64_t, increment)
    fraction: uint64_t = cython.cast(int64_t, (increment - integer_part) / unit)
    integer_sum: uint32_t = 0
    fraction_sum: uint64_t = fixed_one - 1 - surplus
    i: cython.Py_ssize_t
    for i in range(count):
        integer_sum += integer_part
        fraction_sum += fraction
        totals[i] = integer_sum + cython.cast(uint32_t, fraction_sum >> 53)
    channel.phase = cython.cast(int64_t, fraction_sum % fixed_one + 1 - fixed_one) * unit
    return True


def _count_steps(
    totals: cython.pointer[uint32_t],
    count: cython.int,
    channel: cython.pointer[Channel],
    frame: int64_t,
) -> simd_void:
    """Writes the cumulative step count at the end of each frame to `totals`."""
    increments = cython.declare(cython.double[BLOCK_FRAMES])
    accumulator: cython.double = channel.phase
    total: uint32_t = 0
    i: cython.Py_ssize_t
    write_increments(increments, count, channel, frame)
    for i in range(count):
        accumulator += increments[i]
        steps: cython.double = ceil(accumulator)
        accumulator -= steps
        total += cython.cast(int64_t, steps)
        totals[i] = total
    channel.phase = accumulator


def _sample_bit_stream(totals: cython.pointer[uint32_t], count: cython.int, noise: cython.pointer[Noise]) -> simd_void:
    """Replaces each step count in `totals` by the output after that many steps."""
    state: uint32_t = noise.state
    stream = cython.declare(uint32_t[STREAM_WORDS])
    total: uint32_t = totals[count - 1]
    i: cython.Py_ssize_t
    for i in range(total // 64 + 1):
        state = _jump_state(state, 6) if i else state
        bits: uint64_t = (
            OUTPUT_TABLE[0][state & 0xFF]
            ^ OUTPUT_TABLE[1][state >> 8 & 0xFF]
            ^ OUTPUT_TABLE[2][state >> 16 & 0xFF]
            ^ OUTPUT_TABLE[3][state >> 24]
        )
        stream[2 * i], stream[2 * i + 1] = bits, bits >> 32
    for i in range(count):
        totals[i] = (stream[totals[i] >> 5] >> (totals[i] & 31) & 1) * 2 - 1
    noise.state = _advance_state(state, total % 64)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sample_by_jumps(totals: cython.pointer[uint32_t], count: cython.int, state: uint32_t) -> uint32_t:
    """Does `_sample_bit_stream` for step counts of any size, and returns the final state."""
    step_count: uint32_t = 0
    i: cython.Py_ssize_t
    for i in range(count):
        state, step_count = _advance_state(state, totals[i] - step_count), totals[i]
        totals[i] = (state & 1) * 2 - 1
    return state


def _render_noise(
    out: cython.pointer[int32_t],
    count: cython.int,
    noise: cython.pointer[Noise],
    channel: cython.pointer[Channel],
    frame: int64_t,
) -> simd_void:
    totals: cython.pointer[uint32_t] = cython.cast(cython.pointer[uint32_t], out)
    max_increment: cython.double = get_increment(channel, frame + count - 1 if channel.slide.delta_hz > 0 else frame)
    if not _count_steps_exactly(totals, count, channel, max_increment):
        if max_increment <= 1:
            _render_single_steps(out, count, noise, channel, frame)
            noise.output = out[count - 1]
            return
        _count_steps(totals, count, channel, frame)
    is_first_frame_held: cython.bint = not totals[0]  # At power-on the held output is 0, which no state produces.
    if max_increment * count < 32 * (STREAM_WORDS - 3):
        _sample_bit_stream(totals, count, noise)
    else:
        noise.state = _sample_by_jumps(totals, count, noise.state)
    if is_first_frame_held:
        out[0] = noise.output
    noise.output = out[count - 1]


def render_noise(
    out: cython.pointer[int32_t],
    count: cython.int,
    noise: cython.pointer[Noise],
    channel: cython.pointer[Channel],
    frame: int64_t,
) -> cython.void:
    """Writes the output, -1 or 1, for `count` frames (1 to BLOCK_FRAMES) from `frame`."""
    _render_noise(out, count, noise, channel, frame)

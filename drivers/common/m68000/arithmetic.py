"""Extended and decimal arithmetic, shifts, multiplication and division of the 68000.

Flags that the manual leaves undefined and the cycle counts of division match the SingleStepTests vectors.
"""

import cython
from cython.cimports.chiplane.drivers.common.m68000.arithmetic import Flags
from cython.cimports.libc.stdint import int16_t, int32_t, int64_t, uint32_t, uint64_t


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _set_result_flags(flags: cython.pointer[Flags], result: uint32_t, bit_count: cython.int) -> cython.void:
    flags.negative = flags.nonzero = result << (32 - bit_count)
    flags.overflow = flags.carry = 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _count_set_bits(value: uint32_t) -> cython.int:
    value -= value >> 1 & 0x5555
    value = (value & 0x3333) + (value >> 2 & 0x3333)
    value = (value + (value >> 4)) & 0x0F0F
    return (value + (value >> 8)) & 31


def compute_extended(
    flags: cython.pointer[Flags], is_addition: cython.bint, target: uint32_t, source: uint32_t, bit_count: cython.int
) -> uint32_t:
    """Computes ADDX, SUBX or NEGX. Z is cleared but never set, so it accumulates over a multi-word number."""
    wide_value: uint64_t = target
    wide_value = wide_value + source + flags.extend if is_addition else wide_value - source - flags.extend
    result: uint32_t = cython.cast(uint32_t, wide_value)
    flags.carry = flags.extend = wide_value >> bit_count & 1
    flags.overflow = ((target ^ result) & (source ^ result if is_addition else source ^ target)) << (32 - bit_count)
    flags.negative = result << (32 - bit_count)
    flags.nonzero |= flags.negative
    return result


def compute_decimal(
    flags: cython.pointer[Flags], is_addition: cython.bint, target: uint32_t, source: uint32_t
) -> uint32_t:
    """Computes ABCD, SBCD or NBCD as a binary result plus a correction of 6 per digit.

    V is the overflow of the correction.
    """
    binary_result: uint32_t
    result: uint32_t
    if is_addition:
        binary_result = target + source + flags.extend
        flags.carry = binary_result > 0x99
        result = binary_result + 6 * ((target & 15) + (source & 15) + flags.extend > 9) + 0x60 * flags.carry
        flags.overflow = (result & ~binary_result) << 24
    else:
        binary_result = target - source - flags.extend
        result = binary_result - 6 * ((target & 15) < (source & 15) + flags.extend) - 0x60 * (binary_result >> 31)
        flags.carry = result >> 31
        flags.overflow = (binary_result & ~result) << 24
    flags.extend = flags.carry
    flags.negative = result << 24
    flags.nonzero |= flags.negative
    return result


def shift_or_rotate(
    flags: cython.pointer[Flags],
    operation_type: cython.int,
    is_left: cython.bint,
    value: uint32_t,
    count: cython.int,
    bit_count: cython.int,
) -> uint32_t:
    """Shifts `value`. `operation_type` is 0 for ASd, 1 for LSd, 2 for ROXd and 3 for ROd."""
    wide_value: uint64_t = value
    signed_value: int64_t = cython.cast(int64_t, wide_value << (64 - bit_count)) >> (64 - bit_count)
    width: cython.int = bit_count + (operation_type == 2)
    carry: uint32_t = 0
    overflow: uint32_t = 0
    if operation_type >= 2:
        rotation_count: cython.int = count % width if is_left else width - count % width
        if operation_type == 2:
            wide_value |= cython.cast(uint64_t, flags.extend) << bit_count
        wide_value = wide_value << rotation_count | wide_value >> (width - rotation_count)
        if operation_type == 2:
            carry = flags.extend = wide_value >> bit_count & 1
        elif count:
            carry = (wide_value if is_left else wide_value >> (bit_count - 1)) & 1
    elif count:
        if is_left:
            wide_value <<= count
            carry = wide_value >> bit_count & 1
            # V is set if the sign bit changed during the shift, in which case the inverse shift differs from `value`.
            if (
                operation_type == 0
                and cython.cast(int64_t, wide_value << (64 - bit_count)) >> (64 - bit_count) >> count != signed_value
            ):
                overflow = 0x80000000
        else:
            carry = (signed_value if operation_type == 0 else cython.cast(int64_t, wide_value)) >> (count - 1) & 1
            wide_value = (signed_value if operation_type == 0 else cython.cast(int64_t, wide_value)) >> count
        flags.extend = carry
    _set_result_flags(flags, cython.cast(uint32_t, wide_value), bit_count)
    flags.carry, flags.overflow = carry, overflow
    return cython.cast(uint32_t, wide_value)


def multiply_words(
    flags: cython.pointer[Flags], is_signed: cython.bint, target: cython.pointer[uint32_t], source: uint32_t
) -> cython.int:
    """Computes MULU or MULS. Returns the internal cycles, which grow by 2 for each addition of the multiplier."""
    if is_signed:
        target[0] = cython.cast(int16_t, target[0]) * cython.cast(int16_t, source)
    else:
        target[0] = (target[0] & 0xFFFF) * source
    _set_result_flags(flags, target[0], 32)
    return 34 + 2 * _count_set_bits((source ^ source << 1) & 0xFFFF if is_signed else source)


def _count_unsigned_division_cycles(dividend: uint32_t, divisor: uint32_t) -> cython.int:
    """Returns the internal cycles of DIVU.

    Each of its 15 shift-and-subtract steps adds 0 cycles if the shift carries, 2 if it subtracts, and otherwise 4.
    """
    cycles: cython.int = 72
    remainder: uint64_t = dividend
    _step: cython.int
    for _step in range(15):
        remainder <<= 1
        cycles += 0 if remainder >> 32 else 2 if remainder >= divisor << 16 else 4
        if remainder >= divisor << 16:
            remainder -= divisor << 16
    return cycles


def divide_by_word(
    flags: cython.pointer[Flags], is_signed: cython.bint, target: cython.pointer[uint32_t], source: uint32_t
) -> cython.int:
    """Computes DIVU or DIVS for a nonzero `source`. Returns the internal cycles."""
    dividend: int64_t = target[0]
    divisor: int64_t = source
    if is_signed:
        dividend, divisor = cython.cast(int32_t, dividend), cython.cast(int16_t, divisor)
    quotient: int64_t = dividend // divisor  # C division, which truncates toward zero
    magnitude: int64_t = max(quotient, -quotient)
    cycles: cython.int
    if not is_signed:
        cycles = 6 if magnitude >> 16 else _count_unsigned_division_cycles(target[0], source)
    elif magnitude >> 16:
        cycles = 12 + 2 * (dividend < 0)
    else:
        cycles = 118 + 2 * (15 - _count_set_bits(cython.cast(uint32_t, magnitude >> 1)))
        cycles += 2 * (dividend < 0) if divisor < 0 else 4 if dividend < 0 else -2
    if quotient != cython.cast(int16_t, quotient) if is_signed else quotient > 0xFFFF:
        flags.negative = flags.nonzero = flags.overflow = 0x80000000
        flags.carry = 0
    else:
        target[0] = cython.cast(uint32_t, (dividend - quotient * divisor) << 16 | quotient & 0xFFFF)
        _set_result_flags(flags, target[0], 16)
    return cycles

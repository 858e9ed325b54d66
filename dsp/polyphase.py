"""Designs the low-pass filters that interpolate between frames.

A table is built on first use and never freed. Two threads may build the same one, which only wastes the memory of one.
"""

import cython
from cython.cimports.chiplane.base.native import load_acquire, store_release
from cython.cimports.chiplane.dsp.polyphase import MAX_TAPS, Lowpass, Polyphase
from cython.cimports.libc.math import M_PI, sin, sqrt
from cython.cimports.libc.stdint import int64_t
from cython.cimports.libc.stdlib import calloc


def compute_bessel_i0(x: cython.double) -> cython.double:
    """Evaluates the modified Bessel function of the first kind and order 0, by its power series."""
    total: cython.double = 1
    term: cython.int
    for term in range(23, 0, -1):
        total = 1 + total * (x * x / (4 * term * term))
    return total


def design_taps(output: cython.p_float, lowpass: Lowpass, phase: cython.double) -> cython.void:
    """Writes the taps for a position `phase` (0 to 1) after a source frame. Their DC gain is 1."""
    taps = cython.declare(cython.double[MAX_TAPS])
    half_width: cython.int = lowpass.tap_count // 2
    cutoff_radians: cython.double = 2 * M_PI * lowpass.cutoff
    total: cython.double = 0
    tap: cython.int
    for tap in range(lowpass.tap_count):
        x: cython.double = tap - (half_width - 1) - phase
        radius: cython.double = sqrt(max(0, 1 - x * x / (half_width * half_width)))
        sinc: cython.double = sin(cutoff_radians * x) / x if x else cutoff_radians
        taps[tap] = compute_bessel_i0(lowpass.beta * radius) * sinc
        total += taps[tap]
    for tap in range(lowpass.tap_count):
        output[tap] = taps[tap] / total


def allocate_aligned_floats(count: cython.size_t) -> cython.p_float:
    """Returns `count` zeros, aligned to a 64-byte cache line."""
    address: cython.size_t = cython.cast(cython.size_t, calloc(count * cython.sizeof(cython.float) + 64, 1))
    return cython.cast(cython.p_float, (address + 63) // 64 * 64)


def get_polyphase(table_address: cython.pointer[int64_t], lowpass: Lowpass, phase_bits: cython.int) -> Polyphase:
    """`table_address` caches the table. It is an integer, so that it can be published atomically, and initially 0."""
    tap_count: cython.int = lowpass.tap_count
    if not load_acquire(table_address):
        phase_count: cython.int = 1 << phase_bits
        table: cython.p_float = allocate_aligned_floats((2 * phase_count + 1) * tap_count)
        phase: cython.int
        tap: cython.int
        for phase in range(phase_count, -1, -1):
            row: cython.p_float = table + 2 * phase * tap_count
            design_taps(row, lowpass, cython.cast(cython.double, phase) / phase_count)
            for tap in range(tap_count if phase < phase_count else 0):
                row[tap_count + tap] = (row[2 * tap_count + tap] - row[tap]) / (1 << 32 - phase_bits)
        store_release(table_address, cython.cast(cython.size_t, table))
    return Polyphase(cython.cast(cython.p_float, cython.cast(cython.size_t, table_address[0])), tap_count, phase_bits)

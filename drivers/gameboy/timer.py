"""The divider and the timer: FF04 DIV, FF05 TIMA, FF06 TMA, FF07 TAC.

Source: Pan Docs, "Timer obscure behaviour". Once `reload_cycle` is reached, call `apply_reloads` before any access.
"""

import cython
from cython.cimports.chiplane.drivers.gameboy.timer import DIV, TIMA, TMA, Timer
from cython.cimports.libc.stdint import INT64_MAX, int64_t, uint32_t


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def get_period_bits(timer: cython.pointer[Timer]) -> cython.int:
    """Returns log2 of the machine cycles per increment of TIMA."""
    return 2 * (timer.control & 3) or 8


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def get_increment_count(timer: cython.pointer[Timer], cycle: int64_t) -> int64_t:
    return (cycle - timer.origin_cycle) >> get_period_bits(timer)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def get_count(timer: cython.pointer[Timer], cycle: int64_t) -> uint32_t:
    return timer.count + (
        get_increment_count(timer, cycle) - get_increment_count(timer, timer.count_cycle) if timer.control & 4 else 0
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def get_clock_input(timer: cython.pointer[Timer], cycle: int64_t) -> cython.bint:
    """Returns the signal whose falling edges increment TIMA."""
    return timer.control >> 2 & (cycle - timer.origin_cycle) >> (get_period_bits(timer) - 1) & 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def schedule_reload(timer: cython.pointer[Timer]) -> cython.void:
    if timer.count > 0xFF:
        timer.reload_cycle = timer.count_cycle + 1
    elif timer.control & 4:
        timer.reload_cycle = (
            timer.origin_cycle
            + ((get_increment_count(timer, timer.count_cycle) + 256 - timer.count) << get_period_bits(timer))
            + 1
        )
    else:
        timer.reload_cycle = INT64_MAX


def apply_reloads(timer: cython.pointer[Timer], cycle: int64_t) -> cython.void:
    while timer.reload_cycle <= cycle:
        timer.count, timer.count_cycle, timer.last_reload_cycle = (
            timer.modulo,
            timer.reload_cycle - 1,
            timer.reload_cycle,
        )
        timer.count, timer.count_cycle = get_count(timer, timer.reload_cycle), timer.reload_cycle
        schedule_reload(timer)


def read_register(timer: cython.pointer[Timer], register: uint32_t, cycle: int64_t) -> uint32_t:
    if register == DIV:
        return (cycle - timer.origin_cycle) >> 6 & 0xFF
    if register == TIMA:
        return get_count(timer, cycle) & 0xFF
    return timer.modulo if register == TMA else timer.control | 0xF8


def write_register(timer: cython.pointer[Timer], register: uint32_t, value: uint32_t, cycle: int64_t) -> cython.void:
    was_high: cython.bint = get_clock_input(timer, cycle)
    timer.count, timer.count_cycle = get_count(timer, cycle), cycle
    if register == DIV:
        timer.origin_cycle = cycle
    elif register == TIMA:
        if cycle != timer.last_reload_cycle:
            timer.count = value
    elif register == TMA:
        timer.modulo = value
        if cycle == timer.last_reload_cycle:
            timer.count = value
    else:
        timer.control = value & 7
    timer.count += was_high and not get_clock_input(timer, cycle)
    schedule_reload(timer)

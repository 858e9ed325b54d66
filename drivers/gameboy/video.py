"""LCD timing without rendering: FF40 LCDC, FF41 STAT, FF44 LY, FF45 LYC, and the vblank and STAT interrupts.

Source: Pan Docs, "Rendering" and "LCD Status Registers". Mode 3 always has its minimum length, and one STAT interrupt
source does not block another.
"""

import cython
from cython.cimports.chiplane.drivers.gameboy.video import FRAME_TICKS, LCDC, LINE_TICKS, LY, LYC, STAT, Video
from cython.cimports.libc.stdint import INT64_MAX, int64_t, uint32_t

VISIBLE_LINES = cython.declare(cython.const[cython.int], 144)  # lines
DRAWING_START_TICK = cython.declare(cython.const[cython.int], 40)  # ticks into a line
HBLANK_START_TICK = cython.declare(cython.const[cython.int], 126)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def get_ticks_until(position: int64_t, target: int64_t) -> int64_t:
    """Returns the ticks from `position` to the next occurrence of `target`. Both are offsets in the video frame."""
    return target - position if target > position else target - position + FRAME_TICKS


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def get_ticks_until_line_offset(position: int64_t, offset: int64_t) -> int64_t:
    line: int64_t = (position - offset + LINE_TICKS) // LINE_TICKS
    return get_ticks_until(position, offset + (line * LINE_TICKS if line < VISIBLE_LINES else 0))


def schedule_interrupts(video: cython.pointer[Video], now: int64_t) -> cython.void:
    """Computes the first vblank and STAT interrupts after the tick `now`."""
    video.vblank_tick = video.stat_tick = INT64_MAX
    if not video.control & 0x80:
        return
    position: int64_t = (now - video.origin_tick) % FRAME_TICKS
    video.vblank_tick = now + get_ticks_until(position, VISIBLE_LINES * LINE_TICKS)
    if video.stat_sources & 0x08:
        video.stat_tick = now + get_ticks_until_line_offset(position, HBLANK_START_TICK)
    if video.stat_sources & 0x10:
        video.stat_tick = min(video.stat_tick, video.vblank_tick)
    if video.stat_sources & 0x20:
        video.stat_tick = min(video.stat_tick, now + get_ticks_until_line_offset(position, 0))
    if video.stat_sources & 0x40 and video.compare_line * LINE_TICKS < FRAME_TICKS:
        video.stat_tick = min(video.stat_tick, now + get_ticks_until(position, video.compare_line * LINE_TICKS))


def read_register(video: cython.pointer[Video], register: uint32_t, now: int64_t) -> uint32_t:
    if register in (LCDC, LYC):
        return video.control if register == LCDC else video.compare_line
    position: uint32_t = (now - video.origin_tick) % FRAME_TICKS if video.control & 0x80 else HBLANK_START_TICK
    line: uint32_t = position // LINE_TICKS
    if register == LY:
        return line
    position %= LINE_TICKS
    mode: uint32_t = (
        1 if line >= VISIBLE_LINES else 2 if position < DRAWING_START_TICK else 3 if position < HBLANK_START_TICK else 0
    )
    return 0x80 | video.stat_sources | (line == video.compare_line) << 2 | mode


def write_register(video: cython.pointer[Video], register: uint32_t, value: uint32_t, now: int64_t) -> cython.void:
    if register == LCDC:
        if not video.control & 0x80:
            video.origin_tick = now
        video.control = value
    elif register == STAT:
        video.stat_sources = value & 0x78
    elif register == LYC:
        video.compare_line = value
    schedule_interrupts(video, now)

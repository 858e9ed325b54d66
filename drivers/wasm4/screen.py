"""Draws into a cartridge's framebuffer. It is never displayed, but some games read it for collision detection.

The screen has 160 by 160 pixels of 2 bits, with the leftmost pixel in the low bits of a byte. Each of the four draw
colours is a nibble: 0 for transparent, otherwise the pixel value plus 1. Each drawing function returns its
approximate cost in nanoseconds.

Source: the function reference of WASM-4 (aduros/wasm4 at b6dcb6a). The rasterisation rules and the quirks match the
images that its web runtime draws.
"""

import cython
from cython.cimports.chiplane.drivers.wasm4.screen import (
    DRAW_COLORS,
    FLIP_X,
    FLIP_Y,
    FRAMEBUFFER,
    MEMORY_BYTES,
    ROTATE,
    ROW_BYTES,
    SCREEN_SIZE,
    TWO_BITS_PER_PIXEL,
    PixelTable,
)
from cython.cimports.libc.stdint import int64_t, uint8_t, uint64_t
from cython.cimports.libc.stdlib import llabs
from cython.cimports.libc.string import memcpy, memset

LOW_BITS = cython.declare(uint64_t, 0x5555_5555_5555_5555)  # The low bit of each pixel.
MAX_OVAL_SIZE = cython.declare(int64_t, 1 << 24)

# PIXEL_TABLE[is_two_bit][is_flipped][b]: the sprite byte b (first pixel in the high bits) in framebuffer order.
PIXEL_TABLE = cython.declare(PixelTable)


def _build_pixel_table() -> cython.void:
    byte: cython.int
    i: cython.int
    for byte in range(256):
        for i in range(8):
            PIXEL_TABLE[0][0][byte] |= (byte >> 7 - i & 1) << 2 * i
            PIXEL_TABLE[0][1][byte] |= (byte >> i & 1) << 2 * i
        for i in range(4):
            PIXEL_TABLE[1][0][byte] |= (byte >> 6 - 2 * i & 3) << 2 * i
        PIXEL_TABLE[1][1][byte] = byte


_build_pixel_table()


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_draw_color(memory: cython.pointer[uint8_t], index: cython.int) -> cython.int:
    return memory[DRAW_COLORS + (index >> 1)] >> 4 * (index & 1) & 15


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _replicate_color(color: cython.int) -> uint64_t:
    """Returns a word of 32 pixels of the draw colour `color`."""
    return (color - 1 & 3) * LOW_BITS


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write_pixels(
    memory: cython.pointer[uint8_t], x: int64_t, y: int64_t, pixels: uint64_t, mask: uint64_t
) -> cython.void:
    """Writes the masked pixels of the 32-pixel word that contains (x, y), which must be on the screen."""
    address: cython.pointer[uint8_t] = memory + FRAMEBUFFER + y * ROW_BYTES + (x >> 5 << 3)
    word = cython.declare(uint64_t)
    memcpy(cython.address(word), address, 8)
    word = word & ~mask | pixels & mask
    memcpy(address, cython.address(word), 8)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_pixel_mask(x: int64_t, stop: int64_t) -> uint64_t:
    """Returns the mask of the pixels from `x` to `stop`, exclusive, which must lie within one word."""
    return ~cython.cast(uint64_t, 0) >> 64 - 2 * (stop - x) << 2 * (x & 31)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _fill_clipped(
    memory: cython.pointer[uint8_t], color: cython.int, x: int64_t, y: int64_t, width: int64_t, height: int64_t
) -> int64_t:
    right: int64_t = min(x + width, SCREEN_SIZE)
    cost: int64_t = 1
    row: int64_t
    x = max(x, 0)
    while color and x < right:
        stop: int64_t = min((x | 31) + 1, right)
        for row in range(max(y, 0), min(y + height, SCREEN_SIZE)):
            _write_pixels(memory, x, row, _replicate_color(color), _get_pixel_mask(x, stop))
            cost += 1
        x = stop
    return cost


def clear_framebuffer(memory: cython.pointer[uint8_t]) -> cython.void:
    memset(memory + FRAMEBUFFER, 0, SCREEN_SIZE * ROW_BYTES)


def fill_rectangle(memory: cython.pointer[uint8_t], x: int64_t, y: int64_t, width: int64_t, height: int64_t) -> int64_t:
    """Fills a rectangle with the first draw colour."""
    return _fill_clipped(memory, _get_draw_color(memory, 0), x, y, width, height)


def draw_rectangle(memory: cython.pointer[uint8_t], x: int64_t, y: int64_t, width: int64_t, height: int64_t) -> int64_t:
    outline_color: cython.int = _get_draw_color(memory, 1)
    cost: int64_t = fill_rectangle(memory, x, y, width, height)
    if outline_color:
        cost += _fill_clipped(memory, outline_color, x, y, 1, height) + _fill_clipped(
            memory, outline_color, x + width - 1, y, 1, height
        )
        cost += _fill_clipped(memory, outline_color, x, y, width, 1) + _fill_clipped(
            memory, outline_color, x, y + height - 1, width, 1
        )
    return cost


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _evaluate_ellipse(
    offset_x: cython.double, offset_y: cython.double, radius_x: cython.double, radius_y: cython.double
) -> cython.double:
    """Evaluates the implicit equation of an ellipse, which is positive outside it."""
    return (
        (radius_y * offset_x) * (radius_y * offset_x)
        + (radius_x * offset_y) * (radius_x * offset_y)
        - (radius_x * radius_y) * (radius_x * radius_y)
    )


def draw_oval(memory: cython.pointer[uint8_t], x: int64_t, y: int64_t, width: int64_t, height: int64_t) -> int64_t:
    """Traces one quadrant from the horizontal axis to the vertical one, by the nearest pixels, and mirrors it."""
    fill_color: cython.int = _get_draw_color(memory, 0)
    outline_color: cython.int = _get_draw_color(memory, 1) or 4  # Quirk: a transparent outline is drawn.
    if outline_color == 15 or width < 1 or height < 1:  # Quirk: outline 15 hides the whole oval.
        return 0
    if width + height > MAX_OVAL_SIZE:
        return 16 * (width + height)
    radius_x: int64_t = width - 1  # Radii and offsets are relative to the centre, in half pixels.
    radius_y: int64_t = height - 1
    offset_x: int64_t = radius_x
    offset_y: int64_t = radius_y & 1
    is_new_row: cython.bint = True
    cost: int64_t = 0
    side: cython.int
    while offset_x >= 0 or offset_y <= radius_y:
        span: int64_t = offset_x if offset_x >= 0 else offset_x + 2  # A thin oval reaches its axis before its tip.
        left: int64_t = x + (radius_x - span) // 2
        for side in range(-1, 2, 2):
            row: int64_t = y + (radius_y + side * offset_y >> 1)
            if is_new_row:
                cost += _fill_clipped(memory, fill_color, left + 1, row, span - 1, 1)
            cost += (
                6
                + _fill_clipped(memory, outline_color, left, row, 1, 1)
                + _fill_clipped(memory, outline_color, left + span, row, 1, 1)
            )
        diagonal: cython.double = _evaluate_ellipse(offset_x - 2, offset_y + 2, radius_x, radius_y)
        is_new_row = offset_x < 0 or diagonal + _evaluate_ellipse(offset_x - 2, offset_y, radius_x, radius_y) <= 0
        if offset_x >= 0 and (
            not is_new_row or diagonal + _evaluate_ellipse(offset_x, offset_y + 2, radius_x, radius_y) >= 0
        ):
            offset_x -= 2
        offset_y += 2 * is_new_row
    return cost


def draw_line(memory: cython.pointer[uint8_t], x1: int64_t, y1: int64_t, x2: int64_t, y2: int64_t) -> int64_t:
    """Draws one pixel per step along the major axis. A tie selects the pixel nearer to the upper end."""
    if y1 > y2:
        x1, y1, x2, y2 = x2, y2, x1, y1
    color: cython.int = _get_draw_color(memory, 0)
    direction: int64_t = 1 if x2 > x1 else -1
    is_steep: cython.bint = y2 - y1 > llabs(x2 - x1)
    major: int64_t = max(y2 - y1, llabs(x2 - x1))
    minor: int64_t = min(y2 - y1, llabs(x2 - x1))
    entry_step: int64_t = (
        -y1 if is_steep else -x1 if direction > 0 else x1 - (SCREEN_SIZE - 1)
    )  # The first on-screen step.
    first: int64_t = max(entry_step, 0)
    minor_offset: int64_t = (first * minor + (major - 1) // 2) // max(major, 1)
    remainder: int64_t = first * minor + (major - 1) // 2 - minor_offset * major
    cost: int64_t = 0
    step: int64_t
    for step in range(first, min(major + 1, entry_step + SCREEN_SIZE)):
        cost += _fill_clipped(
            memory,
            color,
            x1 + direction * (minor_offset if is_steep else step),
            y1 + (step if is_steep else minor_offset),
            1,
            1,
        )
        remainder += minor
        if remainder >= major:
            remainder -= major
            minor_offset += 1
    return cost


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _read_sprite_pixels(
    memory: cython.pointer[uint8_t],
    sprite: cython.int,
    first: int64_t,
    count: cython.int,
    is_two_bit: cython.int,
    is_flipped: cython.int,
) -> uint64_t:
    """Returns `count` pixels (at most 24) in framebuffer order, from index `first`, backwards if `is_flipped`."""
    pixels_per_byte: cython.int = 8 >> is_two_bit
    index: int64_t = first >> 3 - is_two_bit
    skipped_count: cython.int = (~first if is_flipped else first) & pixels_per_byte - 1
    pixels: uint64_t = 0
    read_count: cython.int = 0
    while read_count < skipped_count + count:
        byte: uint8_t = memory[sprite + index] if 0 <= index < MEMORY_BYTES - sprite else 0
        pixels |= cython.cast(uint64_t, PIXEL_TABLE[is_two_bit][is_flipped][byte]) << 2 * read_count
        read_count += pixels_per_byte
        index += 1 - 2 * is_flipped
    return pixels >> 2 * skipped_count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _select_pixels(pixels: uint64_t, choices: cython.pointer[uint64_t]) -> uint64_t:
    """For each pixel with the value n, selects the corresponding two bits of `choices[n]`."""
    low: uint64_t = (pixels & LOW_BITS) * 3
    high: uint64_t = (pixels >> 1 & LOW_BITS) * 3
    return (choices[0] & ~low | choices[1] & low) & ~high | (choices[2] & ~low | choices[3] & low) & high


def draw_sprite(
    memory: cython.pointer[uint8_t],
    sprite: cython.int,
    x: int64_t,
    y: int64_t,
    width: int64_t,
    height: int64_t,
    source_x: int64_t,
    source_y: int64_t,
    stride: int64_t,
    flags: cython.int,
) -> int64_t:
    """Draws a region of the sprite sheet at the address `sprite`. Bytes past the end of memory read as 0."""
    color_words = cython.declare(uint64_t[4])
    opacity_masks = cython.declare(uint64_t[4])
    i: cython.int
    for i in range(4):
        color_words[i] = _replicate_color(_get_draw_color(memory, i))
        opacity_masks[i] = -cython.cast(int64_t, _get_draw_color(memory, i) != 0)

    # The sheet index of the screen pixel (x, y), and its change for one pixel to the right and one pixel down.
    is_reversed: cython.bint = (flags & FLIP_X != 0) != (flags & ROTATE != 0)
    origin: int64_t = (
        source_x + (width - 1 if is_reversed else 0) + (source_y + (height - 1 if flags & FLIP_Y else 0)) * stride
    )
    step_x: int64_t = -1 if is_reversed else 1
    step_y: int64_t = -stride if flags & FLIP_Y else stride
    if flags & ROTATE:
        step_x, step_y, width, height = step_y, step_x, height, width

    right: int64_t = min(x + width, SCREEN_SIZE)
    column: int64_t = max(x, 0)
    cost: int64_t = 0
    row: int64_t
    while column < right:
        stop: int64_t = min(column + (1 if flags & ROTATE else 24), (column | 31) + 1, right)
        mask: uint64_t = _get_pixel_mask(column, stop)
        for row in range(max(y, 0), min(y + height, SCREEN_SIZE)):
            first: int64_t = origin + (column - x) * step_x + (row - y) * step_y
            pixels: uint64_t = _read_sprite_pixels(
                memory, sprite, first, stop - column, flags & TWO_BITS_PER_PIXEL, step_x < 0
            )
            pixels <<= 2 * (column & 31)
            _write_pixels(
                memory, column, row, _select_pixels(pixels, color_words), _select_pixels(pixels, opacity_masks) & mask
            )
            cost += 4
        column = stop
    return cost

"""Iterates over the commands of a VGM log, for any chip. Source: the VGM specification, 1.71."""

import cython
from cython.cimports.chiplane.drivers.common.vgm_commands import LogPosition
from cython.cimports.libc.stdint import int64_t, uint8_t

# The size of each command, or 0 for one that ends the log. A data block's payload is not counted.
COMMAND_SIZES = cython.declare(uint8_t[256])
for _first, _last, _size in [
    *[(0x00, 0x00, 1), (0x30, 0x3F, 2), (0x40, 0x4E, 3), (0x4F, 0x50, 2), (0x51, 0x5F, 3), (0x61, 0x61, 3)],
    *[(0x62, 0x63, 1), (0x67, 0x67, 7), (0x68, 0x68, 12), (0x70, 0x8F, 1), (0x90, 0x91, 5), (0x92, 0x92, 6)],
    *[(0x93, 0x93, 11), (0x94, 0x94, 2), (0x95, 0x95, 5), (0xA0, 0xBF, 3), (0xC0, 0xDF, 4), (0xE0, 0xFF, 5)],
]:
    for _command in range(_first, _last + 1):
        COMMAND_SIZES[_command] = _size


def advance_command(
    log: cython.pointer[cython.const[uint8_t]], length: int64_t, position: cython.pointer[LogPosition]
) -> cython.bint:
    """Advances `position` by one command. At the end, or at an undefined or truncated command, only returns False."""
    if position.offset >= length:
        return False
    command: cython.pointer[cython.const[uint8_t]] = log + position.offset
    size: int64_t = COMMAND_SIZES[command[0]]
    if command[0] == 0x67 and position.offset + size <= length:
        size += command[3] | command[4] << 8 | command[5] << 16 | (command[6] & 0x7F) << 24
    if not size or position.offset + size > length:
        return False
    position.offset += size
    if command[0] == 0x61:
        position.sample += command[1] | command[2] << 8
    elif command[0] in (0x62, 0x63):
        position.sample += 735 if command[0] == 0x62 else 882
    elif 0x70 <= command[0] <= 0x8F:
        position.sample += (command[0] & 15) + (command[0] < 0x80)
    return True


def is_command_defined(command: uint8_t) -> bool:
    return COMMAND_SIZES[command] != 0


def scan_commands(log: bytes, length: int64_t, start_offset: int64_t, stop_offset: int64_t) -> tuple[int, int, int]:
    """Scans the first `length` bytes of `log`, up to `stop_offset` or the end.

    Returns the offset reached, the duration in samples and the command count.
    """
    position = cython.declare(LogPosition, LogPosition(start_offset, 0))
    command_count: int64_t = 0
    data: cython.pointer[cython.const[uint8_t]] = log
    length = min(length, len(log))
    while position.offset != stop_offset and advance_command(data, length, cython.address(position)):
        command_count += 1
    return position.offset, position.sample, command_count

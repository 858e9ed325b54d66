"""Builds 68000 programs and SSF files for tests. Code is GNU assembler source, and A5 points at the SCSP."""

import struct
import subprocess
import tempfile
import zlib
from functools import cache
from pathlib import Path

import numpy as np

WAVE = 0x10000
TICK_SAMPLES = 128  # the longest timer tick

PROLOGUE = """
    .long 0x7fff0, start
    .org 0x64
    .long tick
    .org 0x400
tick:
    move.w #0x1c0, 0x422(a5)
    rte
start:
    lea 0x100000, a5
    move.w #0x20f, 0x400(a5)
    move.w #0x40, 0x424(a5)
    move.w #0x40, 0x41e(a5)
"""
EPILOGUE = "9: stop #0x2700\n bra 9b\n"


def write_registers(offset, *values):
    return "".join(f" move.w #{value & 0xFFFF}, {offset + 2 * index}(a5)\n" for index, value in enumerate(values))


def wait_ticks(ticks):
    """Returns code that sleeps for `ticks` (at least 2) timer ticks, which hides differences in 68000 timing."""
    return write_registers(0x418, 0x700 | 256 - ticks) + write_registers(0x422, 0x40) + " stop #0x2000\n"


def configure_slot(
    slot_index,
    *,
    address=WAVE,
    start=0,
    end=100,
    loop=1,
    keys=0,
    envelope_1=31,
    envelope_2=0x3C1F,
    level=0,
    fm=0,
    pitch=0,
    lfo=0,
    dsp=0,
    mixer_sends=0xE000,
):
    """Returns code that configures a slot and sets its KYONB, so that EXECUTE starts it."""
    first = 0x800 | loop << 5 | keys | address >> 16
    return write_registers(
        32 * slot_index, first, address, start, end, envelope_1, envelope_2, level, fm, pitch, lfo, dsp, mixer_sends
    )


EXECUTE = " bset #4, 0x3e0(a5)\n"


def key_off(*slot_indexes):
    return "".join(f" bclr #3, {32 * slot_index}(a5)\n" for slot_index in slot_indexes) + wait_ticks(2) + EXECUTE


@cache
def assemble(source):
    with tempfile.TemporaryDirectory() as directory:
        commands = (
            "m68k-linux-gnu-as -m68000 --register-prefix-optional -o a.o",
            "m68k-linux-gnu-ld -Ttext=0 -e0 --oformat=binary -o a.bin a.o",
        )
        for command in commands:
            subprocess.run(command.split(), input=source.encode(), cwd=directory, check=True)
        return Path(directory, "a.bin").read_bytes()


def build_image(code, data=None):
    """Returns sound RAM that holds `code`, and the bytes or 16-bit samples of `data` at their addresses."""
    ram = bytearray(0x80000)
    for address, content in {0: assemble(PROLOGUE + code + EPILOGUE), **(data or {})}.items():
        raw = content if isinstance(content, bytes) else np.asarray(content).astype(">i2").tobytes()
        ram[address : address + len(raw)] = raw
    return bytes(ram)


def build_ssf(program=b"", tags="", address=0):
    compressed = zlib.compress(address.to_bytes(4, "little") + program) if program else b""
    tail = b"[TAG]" + (tags.encode() if isinstance(tags, str) else tags) if tags else b""
    return b"PSF\x11" + struct.pack("<3I", 0, len(compressed), zlib.crc32(compressed)) + compressed + tail


def decode_frames(data):
    return np.frombuffer(data, np.int16).reshape(-1, 2).astype(int)

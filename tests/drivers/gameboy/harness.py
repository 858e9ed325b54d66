"""Builds small Game Boy files, and measures their output."""

import struct

import numpy as np

from chiplane.drivers import registry
from chiplane.drivers.gameboy.assembler import assemble
from chiplane.drivers.gameboy.assembler.hardware import HARDWARE_SYMBOLS
from chiplane.drivers.gameboy.gbs import HEADER

RATE = 48_000


def build_gbs(source, load=0x400, tma=0, tac=0, songs=1, tail=b""):
    """Assembles `source`, which defines Init and optionally Play, into a GBS file."""
    code, labels, _ = assemble(source if "Play:" in source else source + "\nPlay: ret", load)
    fields = (1, songs, 1, load, labels["Init"], labels["Play"], 0xFFFE, tma, tac)
    return HEADER.pack(b"GBS", *fields, b"Title", b"Author", b"") + code + tail


def set_registers(**registers):
    """Returns assembly source that writes the hardware registers in order."""
    return "".join(f"ld a, {value}\nldh [r{name}], a\n" for name, value in registers.items())


def create_machine(data, format=None, track=1, rate=RATE, **options):
    sound = registry.load_bytes(data, format)
    return registry.get_format(sound.format).create(sound.data, rate, track, **options)


def render_samples(machine, seconds):
    return np.frombuffer(machine.render(round(seconds * machine.rate)), np.int16).reshape(-1, 2).astype(int)


def capture_writes(machine, seconds, address):
    """Returns the values written to the sound register at `address`, through which test programs report results."""
    machine.send(0, "trace", True)
    machine.skip(round(seconds * machine.rate))
    return [event[-1] for event in machine.events() if event[1] == "write" and event[-2] == address]


def compute_spectrum(samples, rate=RATE):
    """Returns the frequencies in Hz and the amplitude at each."""
    window = np.kaiser(len(samples), 12)
    size = 8 * len(samples)
    return np.fft.rfftfreq(size, 1 / rate), 2 * np.abs(np.fft.rfft(samples * window, size)) / window.sum()


def measure_pitch(samples, rate=RATE):
    frequency_hz, amplitude = compute_spectrum(samples, rate)
    return frequency_hz[amplitude.argmax()]


def build_rom(source, cartridge_type=0, bank_count=2, ram_size_code=0):
    """Returns a cartridge that runs `source` from $0150. Each bank is filled with its own number."""
    image = bytearray(b"".join(bytes([bank & 0xFF, bank >> 8]) * 0x2000 for bank in range(bank_count)))
    code = assemble(f'SECTION "start", ROM0[$100]\njp $150\nSECTION "main", ROM0[$150]\n{source}', 0).code
    image[: len(code)] = code
    image[0x147:0x14A] = cartridge_type, bank_count.bit_length() - 2, ram_size_code
    return bytes(image)


def build_vgm(commands, loop=None, clock=0x400000, tags=(), fields=None):
    """Returns a VGM file. `loop` is an offset into `commands`, and `fields` maps header offsets to 32-bit values."""
    text = "".join(f"{tag}\0" for tag in tags).encode("utf-16-le")
    tail = b"Gd3 " + struct.pack("<II", 0x100, len(text)) + text if tags else b""
    words = {4: 0xFC + len(commands) + len(tail), 8: 0x171, 0x34: 0xCC, 0x80: clock}
    words |= {0x14: 0xEC + len(commands) if tags else 0, 0x1C: 0 if loop is None else 0xE4 + loop, **(fields or {})}
    header = bytearray(b"Vgm ".ljust(0x100, b"\0"))
    for offset, word in words.items():
        struct.pack_into("<I", header, offset, word)
    return bytes(header) + commands + tail


def encode_vgm_writes(chip=0, **registers):
    """Returns VGM commands that write the hardware registers in order."""
    return b"".join(
        bytes([0xB3, HARDWARE_SYMBOLS[f"r{name}"] - 0xFF10 + 0x80 * chip, value]) for name, value in registers.items()
    )

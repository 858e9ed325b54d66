"""Cartridge images (.gb, .gbc). Source: Pan Docs, "The Cartridge Header"."""

from pathlib import Path

from chiplane.base.errors import FileError
from chiplane.base.text import decode_text
from chiplane.drivers.format import Sound
from chiplane.drivers.gameboy.cartridge import Cartridge
from chiplane.drivers.gameboy.gameboy import GameBoy
from chiplane.drivers.gameboy.program import pad_to_banks

TITLE, CARTRIDGE_TYPE, ROM_SIZE, RAM_SIZE, HEADER_END = slice(0x134, 0x143), 0x147, 0x148, 0x149, 0x150
MAPPERS = (
    {0: 0, 8: 0, 9: 0, 1: 1, 2: 1, 3: 1} | dict.fromkeys(range(0x0F, 0x14), 3) | dict.fromkeys(range(0x19, 0x1F), 5)
)
UNSUPPORTED_MAPPERS = {
    5: "MBC2",
    6: "MBC2",
    0x20: "MBC6",
    0x22: "MBC7",
    0xFC: "camera",
    0xFD: "TAMA5",
    0xFE: "HuC3",
    0xFF: "HuC1",
}
RAM_BANK_COUNTS = {1: 1, 2: 1, 3: 4, 4: 16, 5: 8}


def load_rom(data: bytes, path: Path | None) -> Sound:
    if len(data) < HEADER_END:
        raise FileError(f"truncated: a Game Boy ROM's header ends at byte {HEADER_END}")
    if data[CARTRIDGE_TYPE] not in MAPPERS:
        name = UNSUPPORTED_MAPPERS.get(data[CARTRIDGE_TYPE], f"type ${data[CARTRIDGE_TYPE]:02X}")
        raise FileError(f"its cartridge is {name}; chiplane supports MBC1, MBC3, MBC5 and plain ROM")
    if data[ROM_SIZE] <= 8 and len(data) < 0x8000 << data[ROM_SIZE]:
        raise FileError(f"truncated: its header gives {0x8000 << data[ROM_SIZE]:,} bytes, and it has {len(data):,}")
    title = decode_text(data[TITLE].partition(b"\0")[0]).strip()
    mapper = f"MBC{MAPPERS[data[CARTRIDGE_TYPE]]}" if MAPPERS[data[CARTRIDGE_TYPE]] else "none"
    details = {"mapper": mapper, "RAM": f"{8 * RAM_BANK_COUNTS.get(data[RAM_SIZE], 0)} KiB"}
    return Sound("gb", pad_to_banks(data, b"\xff"), {"title": title} if title else {}, details=details)


def create_rom_machine(data: bytes, rate: int, track: int, model: str | None = None) -> GameBoy:
    return GameBoy(
        rate,
        [Cartridge(data, MAPPERS[data[CARTRIDGE_TYPE]], RAM_BANK_COUNTS.get(data[RAM_SIZE], 0), rate, model)],
    )

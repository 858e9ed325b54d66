"""Lays out a driver's images in ROM, and resolves symbols to addresses."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from chiplane.api.consoles.gameboy.binding import Address, Image
from chiplane.base import arguments
from chiplane.base.errors import ArgumentError, FileError, LimitError
from chiplane.base.text import decode_text
from chiplane.drivers.gameboy.assembler import assemble
from chiplane.drivers.gameboy.constants import MAX_SOURCE_BYTES
from chiplane.drivers.gameboy.program import BANK_SIZE, pad_to_banks

MBC3_BANK_COUNT = 128
SYMBOL_PATTERN = re.compile(r"(?:([0-9a-f]{1,4}):)?([0-9a-f]{1,4})\s+(\S+).*", re.IGNORECASE)


def format_address(address: int) -> str:
    return f"{address >> 16:02X}:{address & 0xFFFF:04X}" if address >> 16 else f"${address:04X}"


def read_file(path: Path) -> bytes:
    try:
        if path.is_fifo():
            raise FileError(f"{path}: is a pipe, not a file")
        with path.open("rb") as stream:
            data = stream.read(MAX_SOURCE_BYTES + 1)
    except (OSError, ValueError) as error:
        raise FileError(f"{path}: {getattr(error, 'strerror', error)}") from None
    if len(data) > MAX_SOURCE_BYTES:
        raise LimitError(f"{path}: larger than {MAX_SOURCE_BYTES:,} bytes")
    return data


def read_symbols(path: Path) -> dict[str, int]:
    """Reads the labels and constants of an RGBDS .sym file. Only addresses in switchable ROM keep their bank."""
    symbols = {}
    for line_number, text in enumerate(decode_text(read_file(path)).splitlines(), 1):
        line = text.partition(";")[0].strip()
        if match := SYMBOL_PATTERN.fullmatch(line):
            address = int(match[2], 16)
            symbols[match[3]] = address | (
                int(match[1] or "0", 16) << 16 if BANK_SIZE <= address < 2 * BANK_SIZE else 0
            )
        elif line and not re.match(r"(?i)boot:|[0-9a-f]{5,8}\s", line):
            raise FileError(f"{path}: line {line_number}: expected bank:address name, as rgblink -n writes it")
    return symbols


class LoadedImage(NamedTuple):
    data: bytes
    labels: dict[str, int]
    input_paths: list[Path]


def load_image(image: Image, base: int, symbols: dict[str, int]) -> LoadedImage:
    """Reads an image, and assembles it at `base` if it is an .asm file."""
    if isinstance(image.source, bytes | bytearray | memoryview):
        return LoadedImage(bytes(image.source), {}, [])
    path = Path(image.source)
    data = read_file(path)
    if path.suffix.lower() != ".asm":
        return LoadedImage(data, {}, [path])
    try:
        addresses = {name: address & 0xFFFF for name, address in symbols.items()}
        code, labels, included = assemble(data, base & 0xFFFF, path, addresses)
    except FileError as error:
        raise FileError(f"{path}: {error}") from None
    labels = {
        name: address | (base & ~0xFFFF if BANK_SIZE <= address < 2 * BANK_SIZE else 0)
        for name, address in labels.items()
    }
    return LoadedImage(code, labels, [path, *included])


class RomLayout:
    """Builds a ROM from images. An address from $4000 that has no bank number is in bank 1."""

    def __init__(self, symbols: dict[str, int], is_banked: bool) -> None:
        self.symbols, self.is_banked = dict(symbols), is_banked
        self._images: list[tuple[range, int, bytes]] = []

    def resolve_value(self, parameter: str, address: Address, max_value: int = 0xFFFFFF) -> int:
        if not isinstance(address, str):
            return arguments.validate_integer(parameter, address, 0, max_value)
        if address not in self.symbols:
            raise ArgumentError(
                f"{parameter}: there is no symbol {address!r}; {arguments.suggest_name(address, self.symbols)}"
            )
        return self.symbols[address]

    def get_rom_offset(self, parameter: str, address: int) -> int:
        bank, cpu_address = divmod(address, 0x10000)
        if not (BANK_SIZE if bank else 0) <= cpu_address < 2 * BANK_SIZE:
            raise ArgumentError(f"{parameter}, {format_address(address)}, is not in ROM")
        if bank > 1 and not self.is_banked:
            raise ArgumentError(f'{parameter}, {format_address(address)}, is in bank {bank}, which needs mapper="mbc3"')
        return cpu_address + max(0, bank - 1) * BANK_SIZE

    def add_image(self, data: bytes, base: int) -> None:
        start = self.get_rom_offset("an image's base", base)
        span, name = range(start, start + len(data)), f"the image at {format_address(base)}"
        if not data:
            raise ArgumentError(f"{name} is empty")
        # Only an image that starts in bank 0, such as a complete ROM, may extend into the following banks.
        end = (
            (MBC3_BANK_COUNT if self.is_banked else 2) * BANK_SIZE
            if start < BANK_SIZE
            else (start // BANK_SIZE + 1) * BANK_SIZE
        )
        if span.stop > min(end, MBC3_BANK_COUNT * BANK_SIZE):
            hint = "" if self.is_banked else '; more than 32 KiB needs mapper="mbc3"'
            raise ArgumentError(f"{name} has {len(data):,} bytes, and only {max(0, end - start):,} fit there{hint}")
        for other, other_base, _ in self._images:
            if span.start < other.stop and other.start < span.stop:
                raise ArgumentError(f"{name} overlaps the image at {format_address(other_base)}")
        self._images.append((span, base, data))

    def resolve_entry(self, parameter: str, address: Address) -> int:
        entry = self.resolve_value(parameter, address)
        offset = self.get_rom_offset(parameter, entry)
        if not any(offset in span for span, _, _ in self._images):
            raise ArgumentError(f"{parameter}, {format_address(entry)}, is outside every image")
        # Include the bank, so that the call selects it regardless of the bank that the driver last selected.
        return offset // BANK_SIZE << 16 | entry & 0xFFFF

    def build_rom(self) -> bytes:
        """Returns the ROM. Unused bytes are an illegal opcode, so that a jump outside the images faults immediately."""
        rom = bytearray(pad_to_banks(b"\xfd" * max(span.stop for span, _, _ in self._images), b"\xfd"))
        for span, _, data in self._images:
            rom[span.start : span.stop] = data
        return bytes(rom)


def validate_images(images: Sequence[Image]) -> list[Image]:
    if not isinstance(images, Sequence) or not images or not all(isinstance(image, Image) for image in images):
        raise ArgumentError("images must be a list of one or more Image(source, base)")
    return list(images)

"""Assigns addresses to the floating sections, which are those that the source gives no address."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from chiplane.base.errors import FileError

ROMX_START = 0x4000


@dataclass
class Section:
    """A section as one pass assembled it. `location` is the file and line of its directive, for error messages."""

    type: str  # "rom0", "romx", a RAM region, or "rom" for the code before the first directive
    start: int
    is_floating: bool = False
    alignment: int = 1
    location: str = ""
    size: int = 0

    @property
    def region(self) -> str:
        return "rom" if self.type.startswith("rom") else self.type


def place_sections(sections: Sequence[Section], bounds: Mapping[str, tuple[int, int]]) -> list[int]:
    """Returns the address of each section. `bounds` gives the first address and the end of each region.

    A floating section takes the first free space after the previous section of its region, or else the first in the
    region. In a source that has a ROMX section, ROM0 ends at $4000.
    """
    bounds = {**bounds, "rom0": bounds["rom"], "romx": bounds["rom"]}
    origin, rom_end = bounds["rom"]
    if origin >= ROMX_START or not any(section.type == "romx" for section in sections):
        return _place_in_order(sections, bounds)
    bounds["rom0"] = origin, ROMX_START
    try:
        return _place_in_order(sections, bounds)
    except FileError:  # a floating ROMX section may have taken the space that ROM0 needs
        return _place_in_order(sections, bounds | {"romx": (ROMX_START, rom_end)})


def _place_in_order(sections: Sequence[Section], bounds: Mapping[str, tuple[int, int]]) -> list[int]:
    is_used = {section.region: bytearray(0x10000) for section in sections}
    for section in sections:
        if not section.is_floating:
            used_address = is_used[section.region].find(1, section.start, section.start + section.size)
            if used_address >= 0:
                raise FileError(f"{section.location}${used_address:04X} is already used by another section")
            if section.start + section.size > bounds[section.type][1]:
                raise FileError(f"{section.location}a ROM0 section must end below ${ROMX_START:04X}")
            is_used[section.region][section.start : section.start + section.size] = b"\1" * section.size
    addresses, next_addresses = [], dict.fromkeys(is_used, 0)
    for section in sections:
        address: int | None = section.start
        if section.is_floating:
            start, end = bounds[section.type]
            address = _find_space(is_used[section.region], section, max(start, next_addresses[section.region]), end)
            if address is None:
                address = _find_space(is_used[section.region], section, start, end)
        if address is None:
            raise FileError(
                f"{section.location}{section.size} bytes do not fit between ${start:04X} and ${end - 1:04X} "
                "beside the other sections"
            )
        is_used[section.region][address : address + section.size] = b"\1" * section.size
        next_addresses[section.region] = address + section.size
        addresses.append(address)
    return addresses


def _find_space(is_used: bytearray, section: Section, start: int, end: int) -> int | None:
    while (address := is_used.find(bytes(section.size), start, end)) >= 0:
        if not address % section.alignment:
            return address
        start = address + -address % section.alignment
    return None

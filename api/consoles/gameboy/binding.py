"""The types that declare a driver. An `Address` is a number, or a symbol from a .sym file or an .asm image."""

import os
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from chiplane.api.enums import AssetPolicy
from chiplane.base import arguments

Address = int | str
SLOT_METADATA_KEY = "chiplane.slot"


def banked(bank: int, address: int) -> int:
    """Returns the address of a location in a switchable ROM bank.

    Args:
        bank: The bank number, from 1 to 127.
        address: The CPU address, from $4000 to $7FFF.

    Returns:
        `bank << 16 | address`, which is accepted wherever a ROM address is.

    Raises:
        ArgumentError: `bank` or `address` is out of range.
    """
    return arguments.validate_integer("bank", bank, 1, 127) << 16 | arguments.validate_integer(
        "a banked address", address, 0x4000, 0x7FFF
    )


@dataclass(frozen=True)
class Image:
    """Code or data to load into the driver's ROM.

    Attributes:
        source: Bytes, or the path of a file of at most 4 MiB. An .asm file is assembled at `base`.
        base: The ROM address of the first byte: a number, a symbol or the result of `banked`. The default is 0.
        policy: For a file only. With "embed", the default, it is read once at registration. With "load_from_path", each
            `AudioSystem.host` reads it again. A bank contains only the images whose policy is "embed".
    """

    source: bytes | bytearray | memoryview | str | os.PathLike[str] = field(repr=False)
    base: Address = 0
    policy: AssetPolicy | str | None = None


@dataclass(frozen=True)
class Write:
    """An action that passes a number to the driver by writing it to memory.

    Attributes:
        address: An address or symbol in RAM ($8000-$DFFF) or in $FF00-$FFFF.
        width: The size in bytes, 1 (the default) or 2, little-endian.
        value: A number or symbol to write instead of the song number. Without it, `init` and `stop` write 0.
    """

    address: Address
    width: int = 1
    value: Address | None = None


@dataclass(frozen=True)
class Call:
    """An action that passes a number to the driver by calling a routine.

    Attributes:
        entry: The routine's address or symbol, which must be inside an image.
        register: The register for the number: "a" (the default), "b", "c", "d", "e", "h", "l", "bc", "de" or "hl".
        value: A number or symbol to pass instead of the song number. Without it, `init` and `stop` pass 0.
    """

    entry: Address
    register: str = "a"
    value: Address | None = None


Action = Call | Write


class Direction(Enum):
    """The access that the game has to a slot.

    Attributes:
        READ: The game only reads it.
        WRITE: The game only writes it.
        READ_WRITE: The game reads and writes it.
    """

    READ = "read"
    WRITE = "write"
    READ_WRITE = "read_write"


def slot(
    address: Address, direction: Direction | str = Direction.READ_WRITE, *, width: int = 1, signed: bool = False
) -> Any:
    """Declares a dataclass field as a slot: a little-endian integer in the driver's memory.

    `register_driver` validates the arguments.

    Args:
        address: An address or symbol in RAM ($8000-$DFFF) or in $FF00-$FFFF.
        direction: "read", "write" or "read_write" (the default).
        width: The size in bytes: 1 (the default), 2 or 4.
        signed: Whether the value is two's complement. The default is False.

    Returns:
        A dataclass field whose default is None.
    """
    return field(default=None, metadata={SLOT_METADATA_KEY: (address, direction, width, signed)})

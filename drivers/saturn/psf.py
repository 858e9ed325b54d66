"""Reads and writes the PSF container of an SSF: a header, a zlib-compressed program and tags.

The layout follows Neill Corlett's PSF specification.
"""

import re
import struct
import zlib
from codecs import BOM_UTF8
from dataclasses import dataclass
from functools import cached_property

from chiplane.base.errors import FileError
from chiplane.base.text import decode_fields, decode_text
from chiplane.drivers.saturn.constants import SSF_MAGIC

HEADER = struct.Struct("<4s3I")
ADDRESS_BYTES = 4
TAG_MARKER = b"[TAG]"
MAX_TAG_BYTES = 50_000
WHITESPACE = bytes(range(0x21))
NUMBER_PATTERN = r"(?:\d{1,9}(?:[.,]\d*)?|[.,]\d+)"


@dataclass(frozen=True)
class PsfFile:
    address: int
    program: bytes
    tags: dict[str, bytes]  # by lower-case name

    @cached_property
    def text_tags(self) -> dict[str, str]:
        """The decoded tags, except the reserved ones, whose names start with an underscore."""
        return decode_fields({name: value for name, value in self.tags.items() if not name.startswith("_")})

    def get_text(self, name: str) -> str:
        return self.text_tags.get(name, "")

    def get_library_names(self) -> tuple[list[str], list[str]]:
        """Returns the names of the libraries to load before the program, and of those to load after it."""
        after: list[bytes] = []
        while name := self.tags.get(f"_lib{len(after) + 2}"):
            after.append(name)
        before = [self.tags["_lib"]] if self.tags.get("_lib") else []
        return list(map(decode_text, before)), list(map(decode_text, after))

    def get_seconds(self, name: str) -> float:
        """Parses a time tag such as 1:02:03.5. Returns 0 if the tag is absent."""
        seconds = 0.0
        for part in self._get_matching_tag(
            name, rf"(?:\d{{1,9}}:){{0,2}}{NUMBER_PATTERN}", "0", "a time such as 2:05.5"
        ).split(":"):
            seconds = 60 * seconds + float(part)
        return seconds

    def get_factor(self, name: str) -> float:
        """Parses a numeric tag such as 0.7. Returns 1 if the tag is absent."""
        return float(
            self._get_matching_tag(name, rf"[-+]?{NUMBER_PATTERN}(?:[eE][-+]?\d\d?)?", "1", "a number such as 0.7")
        )

    def _get_matching_tag(self, name: str, pattern: str, default: str, expected: str) -> str:
        value = self.get_text(name).partition("\n")[0] or default
        if not re.fullmatch(pattern, value):
            raise FileError(f"its {name} tag is {value[:40]!r}, not {expected}")
        return value.replace(",", ".")


def _parse_tags(tail: bytes) -> dict[str, bytes]:
    """Parses the tag section. The values of a repeated name are joined with newlines."""
    lines: dict[str, list[bytes]] = {}
    if tail[: len(TAG_MARKER)].upper() == TAG_MARKER:
        for line in tail[len(TAG_MARKER) :][:MAX_TAG_BYTES].removeprefix(BOM_UTF8).splitlines():
            name, separator, value = line.partition(b"=")
            if separator:
                lines.setdefault(decode_text(name.strip(WHITESPACE)).lower(), []).append(value.strip(WHITESPACE))
    return {name: b"\n".join(values) for name, values in lines.items()}


def parse_psf(data: bytes, ram_size: int) -> PsfFile:
    """Validates and decompresses a file. Raises FileError if its program ends past `ram_size` bytes."""
    if not data.startswith(SSF_MAGIC):
        raise FileError("not an SSF: it does not start with PSF and the version byte 0x11")
    if len(data) < HEADER.size:
        raise FileError("truncated inside its header")
    _, reserved, size, crc = HEADER.unpack_from(data)
    end = HEADER.size + reserved + size
    if end > len(data):
        raise FileError(f"truncated: its header declares {end:,} bytes and it has {len(data):,}")
    compressed = data[end - size : end]
    if zlib.crc32(compressed) != crc:
        raise FileError(f"corrupt: its CRC is {zlib.crc32(compressed):08x} but its header declares {crc:08x}")
    decompressor = zlib.decompressobj()
    try:
        decompressed = decompressor.decompress(compressed, ADDRESS_BYTES + ram_size + 1)
    except zlib.error as error:
        raise FileError(f"its program cannot be decompressed: {error}") from None
    address, program = int.from_bytes(decompressed[:ADDRESS_BYTES], "little"), decompressed[ADDRESS_BYTES:]
    if address + len(program) > ram_size:
        raise FileError(f"its program, loaded at {address:#x}, extends past the {ram_size // 1024} KiB of sound RAM")
    if compressed and not decompressor.eof:
        raise FileError("its program cannot be decompressed: the zlib stream is truncated")
    return PsfFile(address, program, _parse_tags(data[end:]))


def build_psf(program: bytes, tags: dict[str, bytes]) -> bytes:
    """Returns a file with `tags` that loads `program` at address 0."""
    compressed = zlib.compress(bytes(ADDRESS_BYTES) + program, 1)
    lines = [b"%s=%s\n" % (name.encode(), line) for name, value in tags.items() for line in value.split(b"\n")]
    return (
        HEADER.pack(SSF_MAGIC, 0, len(compressed), zlib.crc32(compressed)) + compressed + TAG_MARKER + b"".join(lines)
    )

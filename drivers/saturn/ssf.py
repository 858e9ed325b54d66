"""Loads SSF and miniSSF files. A file and its libraries form the sound RAM image from which the 68000 boots."""

import struct
from pathlib import Path

from chiplane.base.errors import FileError, LimitError
from chiplane.base.paths import find_file
from chiplane.drivers.format import Sound, Track
from chiplane.drivers.saturn import psf
from chiplane.drivers.saturn.board import MEMORY_BYTES, SoundBoard
from chiplane.drivers.saturn.constants import MAX_SSF_BYTES

MAX_DEPTH = 10
MAX_LIBRARIES = 64
VOLUME = struct.Struct("<d")  # precedes the RAM image in Sound.data
CONTROL_TAGS = ("length", "fade", "volume", "utf8")


class _RamImage:
    def __init__(self) -> None:
        self.ram = bytearray()
        self.libraries: list[str] = []
        self.library_paths: list[Path] = []

    def add_file(self, file: psf.PsfFile, include_chain: tuple[Path, ...]) -> None:
        """Copies a file and its libraries into `ram`.

        `include_chain` lists the including files, then the file itself.
        """
        before, after = file.get_library_names()
        for name in before:
            self._add_library(name, include_chain)
        self.ram += bytes(max(0, file.address + len(file.program) - len(self.ram)))
        self.ram[file.address : file.address + len(file.program)] = file.program
        for name in after:
            self._add_library(name, include_chain)

    def _add_library(self, name: str, include_chain: tuple[Path, ...]) -> None:
        if not include_chain:
            raise FileError(f"needs the library {name!r}, which cannot be located from bytes; give the file's path")
        if len(include_chain) > MAX_DEPTH or len(self.libraries) == MAX_LIBRARIES:
            raise LimitError(f"its libraries nest more than {MAX_DEPTH} deep or number more than {MAX_LIBRARIES}")
        self.libraries.append(name)
        try:
            directory = include_chain[-1].parent
            if not (path := find_file(directory, name)):
                raise FileError(f"is not in {directory}")
            path = path.resolve()
            if path in include_chain:
                raise FileError("is circular: it includes itself")
            if path.stat().st_size > MAX_SSF_BYTES:
                raise FileError(f"is larger than {MAX_SSF_BYTES:,} bytes")
            self.library_paths.append(path)
            self.add_file(psf.parse_psf(path.read_bytes(), MEMORY_BYTES), (*include_chain, path))
        except OSError as error:
            raise FileError(f"library {name!r}: {error.strerror}") from None
        except FileError as error:
            raise FileError(f"library {name!r}: {error}") from None


def load_ssf(data: bytes, path: Path | None) -> Sound:
    file = psf.parse_psf(data, MEMORY_BYTES)
    image = _RamImage()
    image.add_file(file, (path,) if path else ())
    if not image.ram:
        raise FileError("holds no program and names no library")
    volume = file.get_factor("volume")
    tags = {name: text for name, text in file.text_tags.items() if name not in CONTROL_TAGS}
    if "artist" in tags:
        tags["author"] = tags.pop("artist")
    details = {"sound RAM": f"{len(image.ram):,} bytes", "volume": f"{volume:g}"}
    standalone = b""
    if image.libraries:
        details["libraries"] = ", ".join(image.libraries)
        standalone = psf.build_psf(
            bytes(image.ram), {name: tag for name, tag in file.tags.items() if name[:4] != "_lib"}
        )
    track = Track(file.get_text("title"), file.get_seconds("length") or None, file.get_seconds("fade"))
    sound = Sound("ssf", VOLUME.pack(volume) + image.ram, tags, (track,), details=details, standalone=standalone)
    return sound.with_inputs(*image.library_paths)


def create_board(data: bytes) -> SoundBoard:
    return SoundBoard(memoryview(data)[VOLUME.size :], *VOLUME.unpack_from(data))

"""Identifies and loads files.

Another package adds a format by publishing its `Format` in the entry point group `chiplane.formats`:

    [project.entry-points."chiplane.formats"]
    beeper = "beeper:FORMAT"

A file is identified by `Format.recognise` first and by its extension second. Built-in formats take precedence.
"""

__lazy_modules__ = ["importlib.metadata"]  # It is slow to import, and built-in formats do not need it.

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name

from chiplane.base.errors import ArgumentError, FileError, LimitError
from chiplane.drivers.format import Format, Sound

BUILT_IN: dict[str, str] = {
    "gbs": "chiplane.drivers.gameboy:GBS",
    "ssf": "chiplane.drivers.saturn:SSF",
    "ponesound": "chiplane.drivers.saturn.ponesound:PONESOUND",
    "wav": "chiplane.drivers.pcm:WAV",
    "wasm4": "chiplane.drivers.wasm4:CART",
    "wasm4-trace": "chiplane.drivers.wasm4:TRACE",
    "gb": "chiplane.drivers.gameboy:ROM",
    "vgm": "chiplane.drivers.gameboy:VGM",
    "asm": "chiplane.drivers.gameboy:SOURCE",
    "sm83": "chiplane.drivers.gameboy:ROUTINE",
    "gb-driver": "chiplane.drivers.gameboy:DRIVER",
    **{name: f"chiplane.drivers.pcm:{name.upper()}" for name in ("ogg", "flac", "aiff", "adx", "mp3", "raw", "cue")},
}
HEAD_BYTES = 8192


@cache
def _find_installed_formats() -> dict[str, str]:
    return {entry.name: entry.value for entry in entry_points(group="chiplane.formats")}


def _iterate_format_names() -> Iterator[str]:
    yield from BUILT_IN
    yield from _find_installed_formats()


@cache
def get_format(name: str) -> Format:
    """Returns the format `name`, importing its module on first use.

    Raises:
        ArgumentError: No such format is built in or installed.
        FileError: The package that provides it cannot be imported.
    """
    target = BUILT_IN.get(name) or _find_installed_formats().get(name)
    if target is None:
        raise ArgumentError(f"there is no format {name!r}; the formats are {', '.join(_iterate_format_names())}")
    if name in BUILT_IN:
        return resolve_name(target)
    try:
        return resolve_name(target)
    except Exception as error:
        raise FileError(f"the installed format {name!r} ({target}) cannot be imported: {error!r}") from error


def _iterate_formats() -> Iterator[Format]:
    """Skips an installed format that cannot be imported, so that it affects only its own files."""
    for name in _iterate_format_names():
        with suppress(FileError):
            yield get_format(name)


def validate_console(name: str) -> str:
    """Returns the console name `name` in lower case.

    Raises:
        ArgumentError: No format belongs to that console.
    """
    consoles = {file_format.console for file_format in _iterate_formats()}
    if str(name).lower() not in consoles:
        raise ArgumentError(f"there is no console {name!r}; the consoles are {', '.join(sorted(consoles))}")
    return name.lower()


def _identify_format(head: bytes, suffix: str, name: str | None) -> Format:
    if not head:
        raise FileError("the file is empty")
    if name is not None:
        return get_format(name)
    for candidate in _iterate_formats():
        if candidate.recognise(head):
            return candidate
    for candidate in _iterate_formats():
        if suffix.lower() in candidate.extensions:
            return candidate
    message = f"not a kind of file that chiplane plays ({', '.join(_iterate_format_names())})"
    try:
        for known_name in _iterate_format_names():
            get_format(known_name)
    except FileError as error:  # the file may be of that format
        message += f"; {error}"
    raise FileError(message)


def is_playable(file: Path) -> bool:
    """Returns whether `file` is a regular file of a known format, and not only a component of another file."""
    with suppress(OSError, FileError):
        if file.is_file():
            with file.open("rb") as stream:
                return file.suffix.lower() not in _identify_format(stream.read(HEAD_BYTES), file.suffix, None).parts
    return False


def _load_sound(file_format: Format, data: bytes, path: Path | None) -> Sound:
    if len(data) > file_format.max_bytes:
        raise LimitError(f"larger than the {file_format.max_bytes:,} bytes that a {file_format.name} file may have")
    sound = file_format.load(data, path)
    return sound if sound.standalone else replace(sound, standalone=data)


def load_bytes(data: bytes, format: str | None = None) -> Sound:
    """Validates the content of a file.

    Args:
        data: The content.
        format: The name of its format. By default the format is identified from the content.

    Raises:
        ArgumentError: `format` is unknown.
        FileError: The content is empty, unrecognised or invalid.
        LimitError: The content exceeds a limit of its format.
    """
    return _load_sound(_identify_format(data[:HEAD_BYTES], "", format), data, None)


def load_path(path: str | os.PathLike[str], format: str | None = None, whole: bool = False) -> Sound:
    """Reads and validates a file. The message of a FileError or LimitError starts with `path`.

    Args:
        path: The file.
        format: The name of its format. By default the format is identified from the content or the extension.
        whole: Read the file into memory even if its format could stream it from disk.

    Raises:
        ArgumentError: `format` is unknown.
        FileError: The file is unreadable, empty, unrecognised or invalid.
        LimitError: The file exceeds a limit of its format.
    """
    file = Path(path)
    try:
        if stat.S_ISFIFO(file.stat().st_mode):
            raise FileError("is a pipe, not a file")
        with file.open("rb") as stream:
            head = stream.read(HEAD_BYTES)
            file_format = _identify_format(head, file.suffix, format)
            if file_format.open and not whole:
                return file_format.open(file.resolve()).with_inputs(file)
            data = head + stream.read(max(0, file_format.max_bytes + 1 - len(head)))
        return _load_sound(file_format, data, file.resolve()).with_inputs(file)
    except OSError as error:
        raise FileError(f"{file}: {error.strerror or error}") from None
    except UnicodeEncodeError:
        raise FileError(f"{file}: the locale's encoding cannot represent this name") from None
    except (FileError, LimitError) as error:
        raise type(error)(f"{file}: {error}") from None

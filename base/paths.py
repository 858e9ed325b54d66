"""Resolves the file names in playlists, cue sheets and PSF tags, which were often written on another computer."""

__lazy_modules__ = ["unicodedata", "urllib.parse"]

import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from chiplane.base.text import LEGACY_ENCODINGS, decode_text

MAX_NAME_LENGTH = 4096
MAX_SUFFIX_COMPONENTS = 8  # of a path that does not exist as a whole

_active_results: ContextVar[dict[tuple[object, Path], Any]] = ContextVar("directory_results")


class DirectoryCache:
    """Stores what has been read about each directory, so that loading n of its files takes O(n) time.

    It does not detect changes, so it should live no longer than one command.
    """

    def __init__(self) -> None:
        self._results: dict[tuple[object, Path], Any] = {}

    @contextmanager
    def activate(self) -> Iterator[None]:
        """Makes `read_cached` use this cache inside the block, unless another one is already active."""
        token = _active_results.set(_active_results.get(self._results))
        try:
            yield
        finally:
            _active_results.reset(token)


def read_cached[Result](read_directory: Callable[[Path], Result], directory: Path) -> Result:
    """Returns `read_directory(directory)`, from the active DirectoryCache if there is one."""
    results, key = _active_results.get({}), (read_directory, directory)
    if key not in results:
        results[key] = read_directory(directory)
    return results[key]


def normalize_name(name: str) -> str:
    """Returns a key that ignores letter case and Unicode normalization, and decodes surrogate escapes."""
    if name.isascii():
        return name.lower()
    if re.search("[\udc80-\udcff]", name):
        name = decode_text(name.encode(errors="surrogateescape"))
    return unicodedata.normalize("NFC", name).casefold()


def index_directory(directory: Path) -> dict[str, str]:
    """Returns the entries of `directory` by normalized name. An unreadable directory has none."""
    try:
        return {normalize_name(name): name for name in sorted(os.listdir(directory), reverse=True)}
    except OSError, ValueError:
        return {}


def _list_spellings(name: str) -> list[str]:
    """Returns the paths that `name` may stand for, the most literal first."""
    if url := re.match(r"file:(?://[^/]*)?(.*)", name, re.IGNORECASE):
        return [unquote(url[1], errors="surrogateescape"), name]
    spellings = [name, unquote(name, errors="surrogateescape")] if "%" in name else [name]
    # An archiver may keep a name's legacy bytes, and a short name does not identify their encoding.
    for encoding in () if name.isascii() else ("utf-8", *LEGACY_ENCODINGS):
        with suppress(UnicodeError):
            data = name.encode(encoding)
            spellings += [os.fsdecode(data), *(data.decode(other, "surrogateescape") for other in LEGACY_ENCODINGS)]
    return list(dict.fromkeys(spellings))


def _match_components(path: Path, components: list[str]) -> Path | None:
    for component in components:
        if not os.path.exists(path / component):
            component = read_cached(index_directory, path).get(normalize_name(component), "")
            if not component:
                return None
        path /= component
    return path if os.path.isfile(path) else None


def find_file(directory: Path, name: str, is_confined: bool = False, strips_directories: bool = True) -> Path | None:
    """Returns the regular file that `name` refers to, relative to `directory`, or None.

    It accepts either slash, any letter case or Unicode normalization, percent-encoding and file: URLs. If the whole
    path does not exist, its leading components are removed one at a time, and the rest is looked up in `directory`.

    Args:
        directory: The directory of the file that contains `name`.
        name: A decoded path or URL.
        is_confined: Whether to ignore files that are not in or below `directory`.
        strips_directories: Whether to remove leading components.
    """
    if len(name) > MAX_NAME_LENGTH or re.match(r"(?!file:)[a-z]{2,}://", name, re.IGNORECASE):
        return None
    suffixes: list[list[str]] = []
    for spelling in _list_spellings(name):
        components, is_absolute = re.findall(r"[^/\\]+", spelling), spelling.startswith(("/", "\\"))
        if not (is_confined and (is_absolute or ".." in components)):
            if os.path.isfile(directory / spelling):
                return directory / spelling
            if path := _match_components(Path("/") if is_absolute else directory, components):
                return path
        if strips_directories:
            suffixes += [components[index:] for index in range(-min(len(components), MAX_SUFFIX_COMPONENTS), 0)]
    return next(filter(None, (_match_components(directory, suffix) for suffix in suffixes if ".." not in suffix)), None)

"""Decides which files a save copies beside a bank, and under which names.

A copy's index entry has `"copied": true`, the SHA-256 of its content (`"sha256"`) and a hash of its source's path
(`"source"`). A later save replaces the copy only if both still match and no saved sound reads it. An entry without
the hashes, which version 1 also allows, proves nothing about the file, so that file is never replaced.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

from chiplane.api.assets.library import AudioId
from chiplane.base.errors import FileError
from chiplane.base.files import get_file_id, writing
from chiplane.drivers import registry

COPY_KEYS = ("copied", "sha256", "source")


def _hash_file(path: Path) -> str | None:
    """Returns the SHA-256 of a regular file, or None if `path` is not one or cannot be read."""
    if not path.is_file():
        return None
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return None


class CopyPlan:
    """The copies that one `save_bank` call will make.

    Args:
        bank: The bank's path.
        previous_index: The entries with a "file" key in the bank that is being replaced.
        sounds: The sounds that are being saved.

    Attributes:
        copies: The content to write, or the file to copy, by file name.
    """

    def __init__(self, bank: Path, previous_index: list[dict[str, Any]], sounds: Iterable[AudioId]) -> None:
        self._directory = bank.parent.resolve()
        self._previous = {
            entry["file"]: {key: entry[key] for key in COPY_KEYS if key in entry}
            for entry in previous_index
            if entry.get("copied") and Path(entry["file"]).name == entry["file"]
        }
        self._input_ids = {get_file_id(path) for entry in sounds for path in entry.sound.inputs}
        self._bank_names = {bank.name.casefold(), bank.resolve().name.casefold()}
        self._assigned: dict[str, tuple[str, dict[str, Any]]] = {}  # the digest and index keys, by casefolded name
        self.copies: dict[str, bytes | Path] = {}

    def locate_file(self, file: Path, format: str) -> dict[str, Any]:
        """Returns the index keys for a sound's file, and plans a copy if it is outside the bank's directory."""
        if keys := self._locate_in_directory(file):
            return keys
        sound = registry.load_path(file.parent.resolve() / file.name, format)
        return self._plan_copy(file, sound.standalone, sound.has_external_files)

    def locate_part(self, file: Path, *included_files: Path) -> dict[str, Any]:
        """Does the same for an item of `Sound.external_parts`."""
        return self._locate_in_directory(file) or self._plan_copy(file, b"", bool(included_files))

    def _locate_in_directory(self, file: Path) -> dict[str, Any] | None:
        source = file.parent.resolve() / file.name
        if not source.is_relative_to(self._directory):
            return None
        name = source.relative_to(self._directory).as_posix()
        self._assigned.setdefault(name.casefold(), ("", {}))
        return {"file": name, **self._previous.get(name, {})}

    def _plan_copy(self, file: Path, standalone: bytes, has_external_files: bool) -> dict[str, Any]:
        if has_external_files:
            raise FileError(f"cannot copy {file} beside the bank: it refers to other files; move them beside the bank")
        source = file.parent.resolve() / file.name
        digest = hashlib.sha256(standalone).hexdigest() if standalone else _hash_file(source)
        if digest is None:
            raise FileError(f"cannot copy {file} beside the bank: it cannot be read")
        source_id = hashlib.sha256(os.fsencode(os.path.relpath(source, self._directory))).hexdigest()[:16]
        content = standalone or source  # a sampled file may be too large to read into memory
        attempts = (self._try_name(name, content, digest, source_id) for name in self._list_names(source, source_id))
        return next(filter(None, attempts))

    def _list_names(self, source: Path, source_id: str) -> Iterator[str]:
        yield from (name for name, keys in self._previous.items() if keys.get("source") == source_id)
        yield source.name
        yield from (f"{source.stem}-{number}{source.suffix}" for number in count(2))

    def _try_name(self, name: str, content: bytes | Path, digest: str, source_id: str) -> dict[str, Any] | None:
        """Assigns `name` to the content and returns the index keys, or returns None if the name is not available."""
        if name.casefold() in self._bank_names:
            return None
        if assigned := self._assigned.get(name.casefold()):
            return assigned[1] if assigned[0] == digest else None
        path, previous = self._directory / name, self._previous.get(name, {})
        keys: dict[str, Any] = {"file": name, "copied": True, "sha256": digest, "source": source_id}
        existing_digest = _hash_file(path)
        if existing_digest == digest:
            if not previous or previous.get("sha256", digest) != digest:
                keys = {"file": name}  # an identical file of the user's: it is used, and never replaced
        elif not os.path.lexists(path) or (
            previous == {"copied": True, "sha256": existing_digest, "source": source_id}
            and not path.is_symlink()
            and get_file_id(path) not in self._input_ids
        ):
            self.copies[name] = content
        else:
            return None
        self._assigned[name.casefold()] = digest, keys
        return keys

    def write_copies(self, scratch: Path) -> dict[Path, Path]:
        """Writes the planned copies to `scratch`. Returns each partial file by its final path."""
        partials = {}
        for index, (name, content) in enumerate(self.copies.items()):
            partial = partials[self._directory / name] = scratch / str(index)
            with writing(self._directory / name):
                if isinstance(content, Path):
                    content.copy(partial)
                else:
                    partial.write_bytes(content)
        return partials

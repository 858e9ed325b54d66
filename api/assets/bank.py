"""Bank files: a ZIP archive of `bank.json` and the embedded sounds.

Version 2 adds the key "parts" to an index entry: the files of its `Sound.external_parts`. Its member is then linked
with those files on loading. A bank that has no such entry is written as version 1.
"""

__lazy_modules__ = ["chiplane.api.consoles.registry"]

import json
import os
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from chiplane.api.assets import library
from chiplane.api.assets.bank_copies import CopyPlan
from chiplane.api.assets.library import AudioId
from chiplane.api.consoles.registry import link_stored_driver
from chiplane.api.enums import AssetPolicy
from chiplane.base.errors import ArgumentError, ChiplaneError, FileError, LimitError
from chiplane.base.files import atomic_write, check_outputs, replace_files, scratch_directory, writing
from chiplane.drivers import registry
from chiplane.drivers.format import Sound

VERSION = 2
INDEX_MEMBER = "bank.json"
BYTES_KEY = "$bytes"  # tags a bytes option, which is stored as hexadecimal
MAX_INDEX_BYTES = 16 << 20


def save_bank(path: str | os.PathLike[str], sounds: Iterable[AudioId] | None = None) -> None:
    """Saves sounds to a bank file. If it raises, the previous bank and its copied files are unchanged.

    The file of a LOAD_FROM_PATH sound or driver image is copied into the bank's directory, unless it is already in or
    below it. A driver image that was given as bytes is never stored, so such a driver cannot be saved.

    Args:
        path: The bank file to create or replace.
        sounds: The sounds to save. The default is the whole library, without the drivers that cannot be saved.

    Raises:
        ArgumentError: An item is not a registered sound, two different sounds have the same name, a driver has an
            image of bytes, or an option cannot be stored as JSON.
        FileError: `path` is the file of a registered sound, a file cannot be read or written, or a sound that refers
            to other files is outside the bank's directory.
    """
    bank = Path(path)
    if sounds is None:
        sounds = [entry for entry in list(library.sounds_by_number.values()) if all(entry.sound.external_parts)]
    sounds_by_name = _index_by_name(sounds)
    check_outputs([bank], library.get_inputs())
    members: dict[bytes, str] = {}
    plan = CopyPlan(bank, _read_previous_index(bank), sounds_by_name.values())
    index = []
    for name, entry in sounds_by_name.items():
        metadata = {"name": name, "type": entry.type.value, "format": entry.sound.format, "track": entry.track}
        if entry.path is None or entry.policy is AssetPolicy.EMBED:
            location: dict[str, Any] = {"member": members.setdefault(entry.sound.standalone, f"sounds/{len(members)}")}
        else:
            location = plan.locate_file(entry.path, entry.sound.format)
        if entry.sound.external_parts:
            location["parts"] = [plan.locate_part(*paths) for paths in entry.sound.external_parts]
        index.append({**metadata, "options": entry.given_options, **location})
    version = VERSION if any("parts" in entry for entry in index) else 1
    try:
        text = json.dumps(
            {"version": version, "sounds": index}, indent=1, default=lambda data: {BYTES_KEY: bytes.hex(data)}
        )
    except TypeError as error:
        raise ArgumentError(f"a bank can store only JSON values and bytes as options: {error}") from None
    contents = {INDEX_MEMBER: text.encode(), **{member: data for data, member in members.items()}}
    if not plan.copies:
        with atomic_write(bank) as partial:
            _write_archive(partial, contents)
        return
    target = bank.resolve()
    if target.exists() and not target.is_file():
        raise FileError(f"cannot write {bank}: it is not a regular file")
    with writing(bank), scratch_directory(bank.parent) as copy_scratch, scratch_directory(target.parent) as scratch:
        partials = plan.write_copies(copy_scratch)
        _write_archive(scratch / "bank", contents)
        replace_files({**partials, target: scratch / "bank"})


def _write_archive(path: Path, contents: dict[str, bytes]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for member, data in contents.items():
            archive.writestr(zipfile.ZipInfo(member), data, zipfile.ZIP_DEFLATED)


def _index_by_name(sounds: Iterable[AudioId]) -> dict[str, AudioId]:
    sounds_by_name: dict[str, AudioId] = {}
    for entry in list(sounds):
        library.check_registered(entry)
        if not all(entry.sound.external_parts):
            raise ArgumentError(
                f"cannot save {entry.name!r}: it has an image of bytes, which a bank never stores; pass that image as "
                'a file with the policy "embed" or "load_from_path"'
            )
        first = sounds_by_name.setdefault(entry.name, entry)
        if any(getattr(first, key) != getattr(entry, key) for key in ("sound", "type", "track", "options")):
            raise ArgumentError(f"two different sounds are named {entry.name!r}; register one with another name=")
    return sounds_by_name


def _read_previous_index(bank: Path) -> list[dict[str, Any]]:
    """The entries and parts that name a file in the bank that a save replaces, or none if it is unreadable."""
    with suppress(Exception), zipfile.ZipFile(bank) as archive:
        entries = (item for entry in _read_index(archive) for item in (entry, *entry.get("parts", ())))
        return [entry for entry in entries if isinstance(entry.get("file"), str)]
    return []


def _read_member(archive: zipfile.ZipFile, member: str, max_bytes: int) -> bytes:
    if archive.getinfo(member).file_size > max_bytes:
        raise LimitError(f"{member} is larger than {max_bytes:,} bytes")
    with archive.open(member) as stream:
        return stream.read(max_bytes)


def _decode_bytes_option(json_object: dict[str, Any]) -> Any:
    return bytes.fromhex(json_object[BYTES_KEY]) if BYTES_KEY in json_object else json_object


def _read_index(archive: zipfile.ZipFile) -> list[dict[str, Any]]:
    index = json.loads(_read_member(archive, INDEX_MEMBER, MAX_INDEX_BYTES), object_hook=_decode_bytes_option)
    if index["version"] > VERSION:
        raise FileError(f"it is a bank of version {index['version']}, which needs a newer chiplane")
    return index["sounds"]


def load_bank(path: str | os.PathLike[str]) -> dict[str, AudioId]:
    """Registers the sounds of a bank file. If it raises, none of them stays registered.

    Args:
        path: A file that `save_bank` wrote.

    Returns:
        The sounds by name, in the order in which they were saved.

    Raises:
        FileError: The bank or one of its files is unreadable or damaged, or the bank requires a newer chiplane.
        LimitError: The index exceeds 16 MiB, or a sound exceeds its format's size limit.
    """
    bank = Path(path)
    loaded: dict[str, AudioId] = {}
    try:
        with zipfile.ZipFile(bank) as archive:
            sounds: dict[tuple[str, str, str], Sound] = {}  # entries may share a file
            for entry in _read_index(archive):
                key = (entry["format"], entry.get("member", ""), entry.get("file", ""))
                file = _resolve_relative_path(bank, entry["file"]) if "file" in entry else None
                if "parts" in entry:
                    data = _read_member(archive, entry["member"], registry.get_format(entry["format"]).max_bytes)
                    paths = [_resolve_relative_path(bank, part["file"]) for part in entry["parts"]]
                    sounds[key] = link_stored_driver(data, paths)
                elif key not in sounds and file:
                    sounds[key] = registry.load_path(file, entry["format"])
                elif key not in sounds:
                    data = _read_member(archive, entry["member"], registry.get_format(entry["format"]).max_bytes)
                    sounds[key] = registry.load_bytes(data, entry["format"])
                policy = AssetPolicy.LOAD_FROM_PATH if file else AssetPolicy.EMBED
                loaded[entry["name"]] = library.add_sound(
                    sounds[key], entry["type"], entry["name"], entry["track"], policy, file, entry["options"]
                )
    except Exception as error:
        for sound in loaded.values():
            del library.sounds_by_number[sound.number]
        if isinstance(error, ChiplaneError):
            raise (LimitError if isinstance(error, LimitError) else FileError)(f"{bank}: {error}") from None
        cause = error.strerror if isinstance(error, OSError) else None
        raise FileError(f"{bank}: {cause or 'not a chiplane bank, or a damaged one'}") from error
    return loaded


def _resolve_relative_path(bank: Path, name: str) -> Path:
    relative = PurePosixPath(name)
    if relative.is_absolute() or ".." in relative.parts:
        raise FileError(f"it refers to a file outside its directory: {name}")
    return bank.absolute().parent / relative

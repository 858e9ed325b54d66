"""Reads scene files (TOML). A file is validated completely before any voice starts."""

__lazy_modules__ = ["chiplane.api.consoles.registry", "tomllib"]

import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from chiplane.api.assets import library
from chiplane.api.consoles.registry import read_scene_driver
from chiplane.api.enums import AudioType
from chiplane.api.playback import levels
from chiplane.api.scenes.player import Scene, SceneEntry
from chiplane.base import arguments
from chiplane.base.errors import ArgumentError, ChiplaneError, FileError, LimitError
from chiplane.base.paths import DirectoryCache, find_file
from chiplane.base.text import decode_text
from chiplane.drivers import registry
from chiplane.drivers.format import Sound
from chiplane.mixer.handle import MAX_GROUPS, MAX_VOICES

SCENE_VERSION = 1
MAX_SCENE_BYTES = 4 << 20

type Validator = Callable[[Any], Any]  # returns the converted value, or raises ArgumentError


def _validate_string(name: str, value: object) -> str:
    if not isinstance(value, str) or not value or "\0" in value:
        raise ArgumentError(f"{name} must be text in quotes, not {value!r}")
    return value


def _validate_version(value: object) -> None:
    if value != SCENE_VERSION:
        raise ArgumentError(f"this chiplane reads scenes of version {SCENE_VERSION}, not {value!r}")


def _skip_validation(value: object) -> object:
    """Accepts a nested table, which is validated separately."""
    return value


DOCUMENT_VALIDATORS: dict[str, Validator] = {
    "version": _validate_version,
    **dict.fromkeys(("entries", "groups", "levels"), _skip_validation),
}
SOURCE_VALIDATORS: dict[str, Validator] = {
    "file": partial(_validate_string, "file"),
    "format": partial(_validate_string, "format"),
    "type": lambda value: arguments.validate_enum("type", value, AudioType),
    "track": lambda value: arguments.validate_integer("track", value, 1, 2**31),
}
ENTRY_VALIDATORS: dict[str, Validator] = {
    "count": lambda value: arguments.validate_integer("count", value, 0, MAX_VOICES),
    "gain": arguments.validate_gain,
    "pan": arguments.validate_pan,
    "group": partial(_validate_string, "group"),
    "priority": lambda value: arguments.validate_integer("priority", value, -(2**31), 2**31),
    "loop": arguments.validate_loop,
    "spread_pan": lambda value: arguments.validate_number("spread_pan", value, 0, 1),
    **{
        name: partial(arguments.validate_number, name, low=0, high=arguments.MAX_POSITION_SECONDS)
        for name in ("start", "position", "spread_time", "spread_position")
    },
}
GROUP_VALIDATORS: dict[str, Validator] = {"gain": arguments.validate_gain, "pan": arguments.validate_pan}
LEVEL_VALIDATORS: dict[str, Validator] = {
    name: partial(arguments.validate_integer, name, low=0, high=levels.UNITY) for name in levels.Levels._fields
}


class _SceneReader:
    """Validates the tables of a scene. `path` and `text` are the scene file's, and serve to locate errors."""

    def __init__(self, path: Path | None, text: str = "") -> None:
        self._path, self._text = path, text
        self._directory = path.parent if path else Path()
        self._sound_cache: dict[tuple[Path, str | None], Sound] = {}
        self._audio_ids: dict[tuple[Path, str], library.AudioId] = {}  # by file and by everything else that selects it

    @contextmanager
    def _locate_errors(self, *keys: str) -> Iterator[None]:
        """Prefixes a ChiplaneError with the file, the line number and the key path `keys`."""
        try:
            yield
        except ChiplaneError as error:
            if self._path is None:
                raise
            offset = 0
            for key in keys:
                pattern = re.compile(rf"(?m)^[^#\n]*?(?<![\w-]){re.escape(key)}[\"']?\s*[=.\]]")
                match = pattern.search(self._text, offset)
                offset = match.start() if match else offset
            line_number = self._text.count("\n", 0, offset) + 1
            error_class = LimitError if isinstance(error, LimitError) else FileError
            raise error_class(f"{self._path}, line {line_number}, {'.'.join(keys)}: {error}") from None

    def _require_table(self, value: object, *keys: str) -> dict[str, Any]:
        with self._locate_errors(*keys):
            if not isinstance(value, dict):
                example = keys[0] + ".NAME" * (keys[0] != "levels")
                raise ArgumentError(f"this must be a table, written like [{example}]")
        return value

    def _validate_table(self, table: object, validators: Mapping[str, Validator], *keys: str) -> dict[str, Any]:
        values = {}
        for key, value in self._require_table(table, *keys).items():
            with self._locate_errors(*keys, key):
                if key not in validators:
                    raise ArgumentError(f"unknown key {key!r}; {arguments.suggest_name(key, validators)}")
                values[key] = validators[key](value)
        return values

    def read_entry(self, name: str, value: object) -> SceneEntry:
        keys = ("entries", name)
        table = self._require_table(value, *keys)
        if "driver" in table:
            return self._read_driver_entry(name, table)
        common_validators = SOURCE_VALIDATORS | ENTRY_VALIDATORS
        if "file" not in table:
            self._validate_table(table, common_validators, *keys)  # reports a misspelt `file` key first
            with self._locate_errors(*keys):
                raise ArgumentError("an entry needs a file")
        source_table = {key: value for key, value in table.items() if key in SOURCE_VALIDATORS}
        source = self._validate_table(source_table, SOURCE_VALIDATORS, *keys)
        file_name = os.path.expanduser(source["file"])
        file = find_file(self._directory, file_name, strips_directories=False) or self._directory / file_name
        with self._locate_errors(*keys, "file"):
            cache_key = (file, source.get("format"))
            sound = self._sound_cache[cache_key] = self._sound_cache.get(cache_key) or registry.load_path(*cache_key)
        values = self._validate_table(table, {**registry.get_format(sound.format).options, **common_validators}, *keys)
        format_options = {key: value for key, value in table.items() if key not in common_validators}
        # Entries that play the same sound share it, so that it is decoded and sent to the system once.
        sound_key = file, repr((sorted(source.items() - {("file", source["file"])}), sorted(format_options.items())))
        if sound_key not in self._audio_ids:
            with self._locate_errors(*keys, "track"):
                self._audio_ids[sound_key] = library.add_sound(
                    sound, source.get("type", "music"), name, source.get("track"), None, file, format_options
                )
        audio_id = self._audio_ids[sound_key]
        return SceneEntry(audio_id, **{key: value for key, value in values.items() if key in ENTRY_VALIDATORS})

    def _read_driver_entry(self, name: str, table: dict[str, Any]) -> SceneEntry:
        with self._locate_errors("entries", name, "driver"):
            driver = read_scene_driver(name, table["driver"], self._directory)
        validators: dict[str, Validator] = {
            **ENTRY_VALIDATORS,
            "driver": _skip_validation,
            "cues": driver.read_commands,
        }
        values = self._validate_table({"cues": [], **table}, validators, "entries", name)
        del values["driver"]
        commands = values.pop("cues")
        return SceneEntry(driver.sound, driver_commands=commands, **values)

    def read_scene(self, document: dict[str, Any]) -> Scene:
        self._validate_table(document, DOCUMENT_VALIDATORS)
        groups = self._require_table(document.get("groups", {}), "groups")
        entries = self._require_table(document.get("entries", {}), "entries")
        scene = Scene(
            {name: self.read_entry(name, table) for name, table in entries.items()},
            {name: self._validate_table(table, GROUP_VALIDATORS, "groups", name) for name, table in groups.items()},
            self._validate_table(document.get("levels", {}), LEVEL_VALIDATORS, "levels"),
            self._path,
        )
        for name, entry in scene.entries.items():
            with self._locate_errors("entries", name, "group"):
                if entry.group is not None and entry.group not in groups:
                    hint = arguments.suggest_name(entry.group, groups) if groups else f"add [groups.{entry.group}]"
                    raise ArgumentError(f"there is no group {entry.group!r}; {hint}")
        with self._locate_errors("groups"):
            if len(groups) >= MAX_GROUPS:
                raise LimitError(f"a scene has at most {MAX_GROUPS - 1} groups")
        return scene


def read_entry(name: str, table: dict[str, Any]) -> SceneEntry:
    """Validates an entry that is not in a scene file. Its paths are relative to the working directory."""
    return _SceneReader(None).read_entry(name, table)


def is_scene_file(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def load_scene(path: Path) -> Scene:
    """Reads and validates the scene file `path`, and loads its sounds. Its paths are relative to its directory."""
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_SCENE_BYTES + 1)
        if len(data) > MAX_SCENE_BYTES:
            raise LimitError(f"{path}: larger than the limit of {MAX_SCENE_BYTES >> 20} MiB for a scene")
        text = re.sub("\r\n?", "\n", decode_text(data))
        document = tomllib.loads(text)
    except OSError as error:
        raise FileError(f"{path}: {error.strerror}") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise FileError(f"{path}: not valid TOML: {error}") from None
    with DirectoryCache().activate():
        scene = _SceneReader(path, text).read_scene(document)
    if not scene.entries:
        raise FileError(f'{path}: it has no entries; add one such as [entries.music] with file = "song.gbs"')
    return scene

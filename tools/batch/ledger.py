"""The record of the files that batches have written to a directory, and the hashes that it stores.

With it, a rerun skips finished tracks and does not replace a file that no batch wrote.
"""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from chiplane.api.assets.library import AudioId
from chiplane.base.errors import FileError
from chiplane.base.files import writing
from chiplane.drivers.format import Sound, Track
from chiplane.tools.rendering import PlaybackOptions

LEDGER_FILE_NAME = ".chiplane-batch.jsonl"
LEDGER_VERSION = 1
HASH_LENGTH = 16  # hexadecimal digits
HASHED_TAGS = ("title", "album", "artist", "date", "tracknumber", "copyright", "comment")


class ExternalFiles(NamedTuple):
    """The state of the files that a sound streams from, such as the image of a cue sheet."""

    state_hash: str  # of their sizes and modification times; the optional `inputs` field
    latest_time_ns: int


def _compute_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:HASH_LENGTH]


def measure_external_files(sound: Sound) -> ExternalFiles | None:
    """Returns None if the settings hash covers everything that `sound` reads."""
    if not sound.has_external_files:
        return None
    states = [(status.st_size, status.st_mtime_ns) for status in map(os.stat, sound.inputs)]
    return ExternalFiles(_compute_hash(repr(states).encode()), max(time_ns for _, time_ns in states))


def compute_source_hash(file: Path, track: int, metadata: Track | None = None) -> str:
    """Returns the `source` field, which identifies a track. `metadata` is that of a playlist entry."""
    suffix = f" {metadata.name!a} {metadata.length} {metadata.fade}" if metadata else ""
    return _compute_hash(os.fsencode(f"{file.resolve()} {track}{suffix}"))


def compute_settings_hash(
    file: Path, sound: AudioId, tags: Mapping[str, str], options: PlaybackOptions, output_format: str = "wav"
) -> str:
    """Returns the `recipe` field, a hash of everything that determines the output files of a track.

    The hashed text is part of ledger version 1. Any change to it makes every stored track render again.
    """
    file_status, track = file.stat(), sound.song
    hashed_tags = {name: tags[name] for name in HASHED_TAGS if name in tags}
    text = (
        f"({file_status.st_size}, {file_status.st_mtime_ns}, "
        f"Track(name={track.name!a}, length={track.length!a}, fade={track.fade!a}), "
        f"{hashed_tags!a}, {dict(sound.given_options)!a}, "
        f"Request(rate={options.rate!a}, seconds={options.seconds!a}, fade={options.fade_seconds!a}, "
        f"loop={options.loop!a}, mute={options.muted_channels!a}, solo={options.solo_channels!a}))"
    )
    if output_format == "mp3" and not all(map(str.isascii, hashed_tags.values())):
        text += " ID3v2.4"  # an MP3 that was recorded without this suffix has garbled tags
    return _compute_hash(text.encode() + sound.sound.standalone)


class Ledger:
    """A JSON Lines file with one line for each output, appended just before the output is renamed to its final name.

    An output counts as unmodified while its size and modification time match a line. Names are relative to `directory`.
    """

    def __init__(self, directory: Path) -> None:
        self._directory, self._path = directory, directory / LEDGER_FILE_NAME
        # By name, then by size and modification time.
        self._settings_hashes: defaultdict[str, dict[tuple[int, int], str]] = defaultdict(dict)
        self._external_hashes: dict[tuple[str, int, int], str | None] = {}  # by name, size and modification time
        self._sources: dict[str, tuple[str, str]] = {}  # the exact name and the source hash, by case-folded name
        with writing(self._path):
            lines = self._path.read_bytes().splitlines() if self._path.exists() else []
        for line in lines:
            with suppress(ValueError, KeyError, TypeError):  # a crash can truncate a line
                entry = json.loads(line)
                if entry["version"] > LEDGER_VERSION:
                    raise FileError(f"{self._path} was written by a newer chiplane")
                self._settings_hashes[entry["file"]][entry["size"], entry["time"]] = entry["recipe"]
                self._external_hashes[entry["file"], entry["size"], entry["time"]] = entry.get("inputs")
                self._sources[entry["file"].casefold()] = entry["file"], entry["source"]

    def get_settings_hash(self, name: str) -> str | None:
        """Returns the settings hash of the output `name`, or None if it is missing, modified or not recorded."""
        with suppress(OSError):
            file_status = (self._directory / name).stat()
            return self._settings_hashes[name].get((file_status.st_size, file_status.st_mtime_ns))
        return None

    def is_current(self, name: str, settings_hash: str, external_files: ExternalFiles | None) -> bool:
        """Returns whether the output `name` is unmodified, and was rendered with these settings and input files."""
        if self.get_settings_hash(name) != settings_hash:
            return False
        if external_files is None:
            return True
        file_status = (self._directory / name).stat()
        if state_hash := self._external_hashes.get((name, file_status.st_size, file_status.st_mtime_ns)):
            return state_hash == external_files.state_hash
        return external_files.latest_time_ns <= file_status.st_mtime_ns  # the line has no `inputs` field

    def get_source_hash(self, name: str) -> str | None:
        """Returns the source hash of the unmodified output that is called `name` in any letter case, or None."""
        exact_name, source_hash = self._sources.get(name.casefold(), ("", None))
        return source_hash if self.get_settings_hash(exact_name) else None

    def record_output(
        self, name: str, partial_path: Path, source_hash: str, settings_hash: str, external_files: ExternalFiles | None
    ) -> None:
        file_status = partial_path.stat()
        entry = {
            "version": LEDGER_VERSION,
            "file": name,
            "source": source_hash,
            "recipe": settings_hash,
            "size": file_status.st_size,
            "time": file_status.st_mtime_ns,
        }
        if external_files:
            entry["inputs"] = external_files.state_hash
        with self._path.open("a", encoding="utf-8") as stream:
            stream.write("\n" + json.dumps(entry))

"""Expands files, directories and m3u playlists into sounds."""

__lazy_modules__ = ["chiplane.base.paths", "chiplane.drivers.common"]

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from chiplane.api.assets import library
from chiplane.api.assets.library import AudioId
from chiplane.base.errors import ArgumentError, ChiplaneError, FileError, LimitError
from chiplane.base.paths import DirectoryCache, find_file
from chiplane.drivers import registry
from chiplane.drivers.common import m3u
from chiplane.drivers.format import Sound, Track

MAX_PLAYLIST_ENTRIES = 100_000  # including those of the playlists that it names
MAX_NESTING_DEPTH = 8  # of playlists that name other playlists
CACHED_SOUND_COUNT = 8

type PlaylistEntry = m3u.Entry  # unlike a NamedTuple's annotation, an alias does not import the module
type ErrorHandler = Callable[[ChiplaneError], object]


class TrackReference(NamedTuple):
    """One track of a file."""

    file: Path
    number: int | None  # from 1; None is the file's default track
    metadata: Track | None = None  # a playlist's name, length and fade, if they differ from the file's


class PlaylistItem(NamedTuple):
    file: Path
    sound: Sound
    relative_directory: Path = Path()  # of `file`, within the directory that the user named
    selection: TrackReference | None = None  # the track that an extended playlist entry selects

    def list_audio_tracks(self, first_track: int = 1) -> list[TrackReference]:
        """Returns the selected track, or else all audio tracks, rotated so that `first_track` is first."""
        if self.selection:
            return [self.selection]
        numbers = [*range(first_track, len(self.sound.tracks) + 1), *range(1, first_track)]
        return [TrackReference(self.file, number) for number in numbers if self.sound.tracks[number - 1].has_audio]


class _SongEntry(NamedTuple):
    """An extended entry, and all entries of its playlist for the same file."""

    file: Path
    entry: PlaylistEntry
    siblings: list[PlaylistEntry]


type _ResolvedLine = Path | _SongEntry | FileError


def register_track(sound: Sound, track: TrackReference, format_options: Mapping[str, Any]) -> AudioId:
    """Adds one track of `sound` to the library as music, with those `format_options` that its format defines."""
    supported = registry.get_format(sound.format).options
    options = {name: value for name, value in format_options.items() if name in supported}
    if track.metadata:
        tracks = (track.metadata if number == track.number else old for number, old in enumerate(sound.tracks, 1))
        sound = replace(sound, tracks=tuple(tracks))
    return library.add_sound(sound, "music", None, track.number, None, track.file, options)


def check_format_options(format_names: set[str], format_options: Mapping[str, Any]) -> None:
    """Raises ArgumentError for an option that none of the inputs' formats defines."""
    for option in format_options:
        if format_names and not any(option in registry.get_format(name).options for name in format_names):
            raise ArgumentError(f"--{option} does not apply to {' or '.join(sorted(format_names))} files")


def is_playlist(path: Path) -> bool:
    return path.suffix.lower() in (".m3u", ".m3u8")


class InputReader:
    """Loads each input when iteration reaches it. An input that fails is passed to `on_error` and skipped."""

    def __init__(self, on_error: ErrorHandler) -> None:
        self._on_error = on_error
        self.input_paths: set[Path] = set()  # every file read so far, including playlists and files that failed
        self._unplayable_paths: set[Path] = set()  # found in directories
        self._format_names: set[str] = set()
        self._has_whole_file = False  # whether an item has no selection
        self._directory_cache = DirectoryCache()
        self._resolved_playlists: dict[Path, list[_ResolvedLine]] = {}
        self._load_sound = lru_cache(CACHED_SOUND_COUNT)(self._read_sound)

    def read_items(self, paths: Sequence[Path], should_read: Callable[[Path], bool] = bool) -> Iterator[PlaylistItem]:
        """Yields the sounds of `paths`. In a directory, it reads the playable files that `should_read` accepts."""
        for path in paths:
            try:
                if path.is_dir():
                    yield from self._read_directory(path, should_read)
                elif is_playlist(path):
                    with self._directory_cache.activate():
                        lines = self._resolve_playlist(path, 0)
                    yield from self._read_lines(lines)
                else:
                    yield from self._read_file(path)
            except ChiplaneError as error:
                self._on_error(error)

    def check_options(self, track: int | None, format_options: Mapping[str, Any]) -> None:
        """Raises ArgumentError if --track or a format option applies to none of the items that were read."""
        check_format_options(self._format_names, format_options)
        if track is not None and self._format_names and not self._has_whole_file:
            raise ArgumentError("--track does not apply to a playlist whose entries select their own songs")

    def count_unplayable_files(self) -> int:
        """Counts the files in the directories that were not played, and that no sound refers to."""
        return len({os.path.realpath(path) for path in self._unplayable_paths} - set(map(str, self.input_paths)))

    def _read_directory(self, directory: Path, should_read: Callable[[Path], bool]) -> Iterator[PlaylistItem]:
        candidates = [file for file in _walk_directory(directory) if not is_playlist(file) and should_read(file)]
        files = list(filter(registry.is_playable, candidates))
        self._unplayable_paths |= set(candidates) - set(files)
        if not files:
            raise FileError(f"{directory}: the directory contains no file that chiplane plays")
        for file in files:
            yield from self._read_file(file, file.parent.relative_to(directory))

    def _read_sound(self, path: Path) -> Sound:
        self.input_paths.add(path)
        with self._directory_cache.activate():
            sound = registry.load_path(path)
        self.input_paths.update(sound.inputs)
        self._format_names.add(sound.format)
        return sound

    def _read_file(self, path: Path, relative_directory: Path = Path()) -> Iterator[PlaylistItem]:
        try:
            sound = self._load_sound(path)
        except ChiplaneError as error:
            self._on_error(error)
        else:
            self._has_whole_file = True
            yield PlaylistItem(path, sound, relative_directory)

    def _resolve_playlist(self, path: Path, depth: int) -> list[_ResolvedLine]:
        """Returns the lines of a playlist, with nested playlists expanded. Each playlist is read once."""
        if path in self._resolved_playlists:
            return self._resolved_playlists[path]
        if depth >= MAX_NESTING_DEPTH:
            raise LimitError(f"{path}: playlists nest too deep (the limit is {MAX_NESTING_DEPTH}), or name each other")
        self.input_paths.add(path)
        lines: list[_ResolvedLine] = []
        entries_by_file: defaultdict[Path, list[m3u.Entry]] = defaultdict(list)
        for line_number, text in m3u.read_lines(path):
            if text.startswith("#"):
                continue
            file = None if "::" in text else find_file(path.parent, text)
            entry = None if file else m3u.parse_entry(path, line_number, text)
            if not (file := file or find_file(path.parent, entry.file_name if entry else text)):
                lines.append(FileError(f"{path}: line {line_number}: there is no file {text[:200]!r}"))
            elif entry:
                entries_by_file[file].append(entry)
                lines.append(_SongEntry(file, entry, entries_by_file[file]))
            elif is_playlist(file):
                try:
                    lines += self._resolve_playlist(file.parent.resolve() / file.name, depth + 1)
                except FileError as error:  # a LimitError rejects the outermost playlist
                    lines.append(error)
            else:
                lines.append(file)
            if len(lines) > MAX_PLAYLIST_ENTRIES:
                raise LimitError(f"{path}: more than {MAX_PLAYLIST_ENTRIES:,} entries, counting nested playlists")
        self._resolved_playlists[path] = lines or [FileError(f"{path}: the playlist is empty")]
        return self._resolved_playlists[path]

    def _read_lines(self, lines: list[_ResolvedLine]) -> Iterator[PlaylistItem]:
        selectors: dict[tuple[Path, Path], _TrackSelector] = {}
        for line in lines:
            if isinstance(line, FileError):
                self._on_error(line)
            elif isinstance(line, Path):
                yield from self._read_file(line)
            else:
                try:
                    sound, key = self._load_sound(line.file), (line.entry.playlist_path, line.file)
                    if key not in selectors:
                        with self._directory_cache.activate():
                            selectors[key] = _TrackSelector(line.file, sound, line.siblings)
                    yield PlaylistItem(line.file, sound, selection=selectors[key].select_track(line.entry))
                except ChiplaneError as error:
                    self._on_error(error)


class _TrackSelector:
    """Maps `entries`, the extended entries of one playlist for `file`, to the tracks of its sound."""

    def __init__(self, file: Path, sound: Sound, entries: list[m3u.Entry]) -> None:
        songs = sound.song_indexes or range(len(sound.tracks))
        self._file, self._song_count = file, len(set(songs))
        # A list of one line cannot show its own numbering, so the file's other lists also count.
        adjacent_entries = m3u.read_adjacent_entries(file.resolve()).entries if sound.song_indexes else []
        self._is_one_based = any(
            m3u.is_one_based(group, self._song_count) for group in (entries, entries + adjacent_entries)
        )
        self._first_numbers: dict[int, int] = {}  # by song index
        self._unused_numbers: defaultdict[tuple[int, Track], list[int]] = defaultdict(list)  # in descending order
        for number, key in reversed(list(enumerate(zip(songs, sound.tracks, strict=True), 1))):
            self._first_numbers[key[0]] = number
            self._unused_numbers[key].append(number)

    def select_track(self, entry: m3u.Entry) -> TrackReference:
        """Returns the track with the entry's song and metadata, or else that song with the entry's metadata."""
        song = entry.get_song_index(self._song_count, self._is_one_based)
        if numbers := self._unused_numbers.get((song, entry.track)):
            return TrackReference(self._file, numbers.pop() if len(numbers) > 1 else numbers[0])
        return TrackReference(self._file, self._first_numbers[song], None if entry.track == Track() else entry.track)


def _walk_directory(directory: Path) -> Iterator[Path]:
    """Yields the files under `directory` in case-insensitive order, except hidden ones."""
    for parent, subdirectories, file_names in os.walk(directory):
        subdirectories[:] = sorted((name for name in subdirectories if not name.startswith(".")), key=str.casefold)
        visible_names = (name for name in file_names if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(visible_names, key=str.casefold))

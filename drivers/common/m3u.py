"""Extended m3u playlists, which name, order and time the tracks of a multi-song music file in the same directory.

An entry is `file::TYPE,song,name,length,loop,fade,repeat`. Decimal song numbers count from 0, as in published
playlists. They count from 1 only if they cannot count from 0: no entry is 0, and one equals the song count.
"""

__lazy_modules__ = ["json"]

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from chiplane.base.errors import FileError, LimitError
from chiplane.base.paths import DirectoryCache, find_file, index_directory, normalize_name, read_cached
from chiplane.base.text import decode_text
from chiplane.drivers.format import Track

EXTENSIONS = (".m3u", ".m3u8")
MAX_BYTES = 4 << 20
MAX_TRACKS = 4096
ENTRY_PATTERN = re.compile(r"(.*?)(?:::\w*)?,\s*(\$[0-9a-f]{1,4}|\d{1,5})\s*(?:,(.*))?", re.IGNORECASE | re.ASCII)
NAME_PATTERN = re.compile(r"((?:\\.|[^,]|,(?!\s*(?:[\d,-]|$)))*),?(.*)")
TIME_PATTERN = re.compile(r"(?:\d{1,6}:){0,2}\d{1,6}(?:\.\d+)?", re.ASCII)
TAG_PATTERN = re.compile(r"#\s*(?:@(\w+)\s|(\w+):)(.*)")
TAG_NAMES = {"game": "title", "artist": "author", "ripping": "ripper", "tagging": "tagger"}
TAG_NAMES |= {
    name: name for name in ("title", "date", "composer", "sequencer", "engineer", "ripper", "tagger", "copyright")
}
MAX_LINE_LENGTH = 2000
MAX_SECONDS = 1e10  # more than any time that an entry can give
# ends a music file in a bank, after the playlist as one line of JSON
TRAILER = b"\nchiplane playlist 1"


class Playlist(NamedTuple):
    tracks: list[tuple[int, Track]]  # each with its song index, from 0
    tags: dict[str, str]

    def list_all_tracks(self, song_count: int) -> list[tuple[int, Track]]:
        """Returns `tracks`, followed by the songs that the playlist omits."""
        listed_songs = {song for song, _ in self.tracks}
        return self.tracks + [(song, Track()) for song in range(song_count) if song not in listed_songs]


class Entry(NamedTuple):
    playlist_path: Path
    line_number: int
    file_name: str
    song_number: str
    track: Track

    def get_song_index(self, song_count: int, is_one_based: bool) -> int:
        """Returns the index of the song, from 0. Raises FileError if the file has no such song."""
        number = self.song_number
        song = int(number[1:], 16) if number[0] == "$" else int(number) - is_one_based
        if song >= song_count:
            location = f"{self.playlist_path.name}: line {self.line_number}"
            raise FileError(f"{location}: there is no song {number}: the file has {song_count}")
        return song


class AdjacentEntries(NamedTuple):
    """What the playlists in a music file's directory specify for that file."""

    entries: list[Entry]
    tags: dict[str, str]


def _parse_seconds(text: str) -> float | None:
    return (
        sum(float(part) * 60**i for i, part in enumerate(text.split(":")[::-1]))
        if TIME_PATTERN.fullmatch(text)
        else None
    )


def _parse_track(text: str) -> Track:
    match = NAME_PATTERN.match(text)
    assert match
    length, loop, fade = [field.strip() for field in f"{match[2]},,".split(",")[:3]]
    seconds = _parse_seconds(length) or 2 * (_parse_seconds(loop) or 0) or None
    return Track(re.sub(r"\\(.)", r"\1", match[1]).strip(), seconds, _parse_seconds(fade) or 0.0)


def parse_entry(path: Path, line_number: int, line: str) -> Entry | None:
    """Returns None if `line`, of the playlist `path`, is not an extended entry."""
    match = ENTRY_PATTERN.fullmatch(line[:MAX_LINE_LENGTH])
    return Entry(path, line_number, match[1].strip(), match[2], _parse_track(match[3] or "")) if match else None


def read_lines(path: Path) -> list[tuple[int, str]]:
    """Returns the number and the text of each line that is not blank. Raises FileError or LimitError."""
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise FileError(f"{path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise LimitError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MiB for a playlist")
    if "\0" in (text := decode_text(data)):
        raise FileError(f"{path}: not a playlist: it contains a NUL character")
    lines = (line.lstrip("\ufeff").strip() for line in re.split(r"\r\n?|\n", text))  # joined files have several BOMs
    return [(line_number, line) for line_number, line in enumerate(lines, 1) if line]


def _read_entries_by_file(path: Path) -> dict[Path | str, AdjacentEntries]:
    """Groups the entries of a playlist by the file that they name, or by the name if that file does not exist."""
    entries: defaultdict[str, list[Entry]] = defaultdict(list)
    tags = {}
    for line_number, line in read_lines(path):
        if line.startswith("#"):
            tag = TAG_PATTERN.match(line[:MAX_LINE_LENGTH])
            if tag and (key := (tag[1] or tag[2]).lower()) in TAG_NAMES:
                tags[TAG_NAMES[key]] = tag[3].strip()
        elif entry := parse_entry(path, line_number, line):
            entries[entry.file_name].append(entry)
    groups: dict[Path | str, AdjacentEntries] = {}
    for name, named_entries in entries.items():
        file = find_file(path.parent, name)
        group = groups.setdefault(file.resolve() if file else normalize_name(name), AdjacentEntries([], tags))
        group.entries.extend(named_entries)
    return {file: group._replace(entries=sorted(group.entries)) for file, group in groups.items()}


def _index_playlists(directory: Path) -> dict[Path | str, AdjacentEntries]:
    """Merges the entries of all playlists in `directory`, in the order of their names. Invalid ones are skipped."""
    merged: dict[Path | str, AdjacentEntries] = {}
    for name in sorted(read_cached(index_directory, directory).values()):
        if name.lower().endswith(EXTENSIONS) and os.path.isfile(directory / name):
            with suppress(FileError, LimitError):
                for file, group in _read_entries_by_file(directory / name).items():
                    entries, tags = merged.setdefault(file, AdjacentEntries([], {}))
                    entries += group.entries
                    tags |= group.tags
    return merged


def _find_same_stem_playlist(music_path: Path) -> Path | None:
    names = (music_path.stem + extension for extension in EXTENSIONS)
    return next(filter(None, (find_file(music_path.parent, name, is_confined=True) for name in names)), None)


def read_adjacent_entries(music_path: Path) -> AdjacentEntries:
    """Reads the playlist with the same stem as the resolved `music_path`, or else all playlists in its directory."""
    with DirectoryCache().activate():
        if path := _find_same_stem_playlist(music_path):
            groups = _read_entries_by_file(path)
            if music_path in groups:
                return groups[music_path]
            if len(groups) == 1 and isinstance(name := next(iter(groups)), str):  # the music file has been renamed
                return groups[name]
        return read_cached(_index_playlists, music_path.parent).get(music_path, AdjacentEntries([], {}))


def is_one_based(entries: Iterable[Entry], song_count: int) -> bool:
    """Returns whether the decimal song numbers of `entries`, which name one file, count from 1."""
    decimals = {int(entry.song_number) for entry in entries if entry.song_number[0] != "$"}
    return song_count in decimals and 0 not in decimals


def read_adjacent_playlists(music_path: Path, song_count: int) -> tuple[Playlist, list[Path]]:
    """Returns the tracks that `read_adjacent_entries` finds, and the paths of the playlists that list them."""
    entries, tags = read_adjacent_entries(music_path)
    if len(entries) > MAX_TRACKS:
        raise LimitError(f"{entries[MAX_TRACKS].playlist_path.name}: more than {MAX_TRACKS:,} tracks")
    counts_from_one = is_one_based(entries, song_count)
    tracks = [(entry.get_song_index(song_count, counts_from_one), entry.track) for entry in entries]
    paths = list(dict.fromkeys(entry.playlist_path for entry in entries))
    return Playlist(tracks, {name: text for name, text in tags.items() if text}), paths


def append_playlist(data: bytes, playlist: Playlist) -> bytes:
    """Returns the music file `data` with `playlist` appended, in the encoding that banks store."""
    tracks = [(song, track.name, track.length, track.fade) for song, track in playlist.tracks]
    return data + b"\n" + json.dumps([tracks, playlist.tags]).encode() + TRAILER if tracks else data


def split_playlist(data: bytes) -> tuple[bytes, Playlist | None]:
    """Reverses `append_playlist`. The playlist is None if `data` has none."""
    if not data.endswith(TRAILER):
        return data, None
    data, _, line = data.removesuffix(TRAILER).rpartition(b"\n")
    try:
        tracks, tags = json.loads(line)
        parsed_tracks = [
            (bytes([song])[0], Track(str(name), None if length is None else float(length), float(fade)))
            for song, name, length, fade in tracks[:MAX_TRACKS]
        ]
        if not all(0 <= time < MAX_SECONDS for _, track in parsed_tracks for time in (track.length or 0, track.fade)):
            raise ValueError
        return data, Playlist(parsed_tracks, {name: str(text) for name, text in dict(tags).items()})
    except ValueError, TypeError, KeyError, OverflowError, RecursionError:
        raise FileError("the track list at its end is damaged") from None

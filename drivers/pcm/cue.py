"""Reads cue sheets, which list the tracks of a CD image.

A track runs from its INDEX 01 to the next audio track's INDEX 01, so it includes that track's pregap. That pregap
may be at the start of the next file. A data track's pregap is not audio.
"""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

import msgpack

from chiplane.base.errors import FileError, LimitError
from chiplane.base.paths import find_file
from chiplane.base.text import decode_text
from chiplane.drivers.format import Sound, Track
from chiplane.drivers.pcm import probe
from chiplane.drivers.pcm.recording import Recording

CD_RATE, SECTOR_FRAMES, SECTOR_BYTES, SECTORS_PER_SECOND = 44_100, 588, 2352, 75
MAX_SHEET_BYTES = 1 << 20
TAG_KEYS = {"TITLE": "title", "PERFORMER": "author", "SONGWRITER": "composer"}
TAG_KEYS |= {"REM DATE": "date", "REM GENRE": "genre", "REM COMMENT": "comment"}
RAW_ENCODINGS = {"BINARY": "s16le", "MOTOROLA": "s16be"}


@dataclass
class _TrackEntry:
    """A TRACK command. `indexes` maps each INDEX number to the index of its FILE and a sector in that file."""

    number: int
    mode: str
    tags: dict[str, str] = field(default_factory=dict)
    indexes: dict[int, tuple[int, int]] = field(default_factory=dict)

    @property
    def sector_bytes(self) -> int:
        size = self.mode.partition("/")[2]
        return int(size) if size.isdecimal() and int(size) else 2448 if self.mode == "CDG" else SECTOR_BYTES


def reject_cue_sheet_bytes() -> NoReturn:
    raise FileError("a cue sheet refers to other files in its directory, so it cannot be uploaded or embedded")


def _parse_sheet(data: bytes) -> tuple[list[tuple[str, str]], list[_TrackEntry], dict[str, str]]:
    """Returns the files with their types, the tracks, and the disc's tags."""
    files: list[tuple[str, str]] = []
    entries: list[_TrackEntry] = []
    tags: dict[str, str] = {}
    for line_number, line in enumerate(re.split(r"\r\n?|\n", decode_text(data)), 1):
        words = line.strip().split(None, 2 if line.lstrip().upper().startswith("REM") else 1)
        command, arguments = " ".join(words[:-1] or words).upper(), words[-1] if len(words) > 1 else ""
        if command == "FILE" and len(parts := arguments.rsplit(None, 1)) == 2:
            files.append((parts[0].strip('"'), parts[1].upper()))
        elif command == "TRACK" and files and (match := re.match(r"([0-9]{1,2})\s+([\w/]{1,16})", arguments)):
            if int(match[1]) <= (entries[-1].number if entries else 0):
                raise FileError(f"line {line_number}: track {int(match[1])} is out of order")
            entries.append(_TrackEntry(int(match[1]), match[2].upper()))
        elif command == "INDEX" and entries and (match := re.match(r"(\d\d?)\s+(\d{1,4}):(\d\d?):(\d\d?)", arguments)):
            index, minutes, seconds, sectors = map(int, match.groups())
            entries[-1].indexes[index] = len(files) - 1, (60 * minutes + seconds) * SECTORS_PER_SECOND + sectors
        elif command in ("FILE", "TRACK", "INDEX"):
            raise FileError(f"line {line_number}: this {command} is malformed or out of order")
        elif command in TAG_KEYS:
            (entries[-1].tags if entries else tags)[TAG_KEYS[command]] = arguments.removeprefix('"').removesuffix('"')
    if incomplete_tracks := [entry.number for entry in entries if 1 not in entry.indexes]:
        raise FileError(f"track {incomplete_tracks[0]} has no INDEX 01")
    return files, entries, tags


def _get_end_sector(following_tracks: list[tuple[int, _TrackEntry]], file_number: int) -> int:
    """Returns where a track ends, given the first sector and the entry of each later track in its file."""
    for first_sector, entry in following_tracks:
        if entry.mode != "AUDIO":
            return first_sector
        if entry.indexes[1][0] == file_number:
            return entry.indexes[1][1]
    return 2**40


def _append_pregap(recording: Recording, pregap: Recording) -> Recording:
    """Continues `recording` with the start of the next file, if that has the same sample rate and channel count."""
    if pregap.frames <= 0 or (pregap.rate, pregap.channels) != (recording.rate, recording.channels):
        return recording
    end_frame = recording.first + recording.frames
    return recording._replace(frames=recording.frames + pregap.frames, appended=pregap.pack(), appended_frame=end_frame)


def _add_recordings(
    recordings: dict[int, Recording], file: Path, file_type: str, entries: list[_TrackEntry], file_number: int
) -> None:
    """Adds the audio tracks that start in FILE `file_number` to `recordings`, those of earlier files by number."""
    # The first sector of each track in this file. A track's pregap may be in the previous file.
    track_starts = [
        (min(sectors), entry)
        for entry in entries
        if (sectors := [position for owner, position in entry.indexes.values() if owner == file_number])
    ]
    file_recording = Recording(
        os.fsencode(file), b"", RAW_ENCODINGS.get(file_type, ""), 0, file.stat().st_size, 2, CD_RATE
    )
    if file_type not in RAW_ENCODINGS:
        try:
            file_recording = Recording.unpack(probe.probe_sound("wav", file).data)._replace(loop=None)
        except FileError as error:
            raise FileError(f"{file.name}: {error}") from None

    def select_sectors(start_sector: int, end_sector: int, byte_offset: int) -> Recording:
        if file_type in RAW_ENCODINGS:
            frames = min((end_sector - start_sector) * SECTOR_FRAMES, (file_recording.size_bytes - byte_offset) // 4)
            return file_recording._replace(offset=byte_offset, size_bytes=4 * frames, frames=frames)
        first, last = (
            min(file_recording.frames, sector * file_recording.rate // SECTORS_PER_SECOND)
            for sector in (start_sector, end_sector)
        )
        return file_recording.trim_frames(first, last)

    offset = previous_sector = 0
    for index, (first_sector, entry) in enumerate(track_starts):
        offset += (first_sector - previous_sector) * track_starts[max(0, index - 1)][1].sector_bytes
        previous_sector, (file_index, start_sector) = first_sector, entry.indexes[1]
        if entry.mode != "AUDIO" or file_index != file_number:
            continue
        if index == 0 and 0 in entry.indexes and entry.number - 1 in recordings:
            pregap = select_sectors(0, start_sector, 0)
            recordings[entry.number - 1] = _append_pregap(recordings[entry.number - 1], pregap)
        end_sector = _get_end_sector(track_starts[index + 1 :], file_number)
        recording = select_sectors(start_sector, end_sector, offset + (start_sector - first_sector) * SECTOR_BYTES)
        if recording.frames > 0:
            recordings[entry.number] = recording


def load_cue_sheet(path: Path) -> Sound:
    """Probes a cue sheet and its files. Tracks keep the disc's numbers. Raises FileError or LimitError."""
    with path.open("rb") as stream:
        data = stream.read(MAX_SHEET_BYTES + 1)
    if len(data) > MAX_SHEET_BYTES:
        raise LimitError(f"larger than the {MAX_SHEET_BYTES:,} bytes that a cue sheet may have")
    files, entries, tags = _parse_sheet(data)
    # A data track's file is part of the image, but playback does not need it.
    file_numbers = sorted({number for entry in entries for number, _ in entry.indexes.values()})
    paths = {number: find_file(path.parent, files[number][0], is_confined=True) for number in file_numbers}
    audio_entries = {entry.number: entry for entry in entries if entry.mode == "AUDIO"}
    recordings: dict[int, Recording] = {}
    for number in sorted({entry.indexes[1][0] for entry in audio_entries.values()}):
        if not (file := paths[number]):
            raise FileError(f"the cue sheet refers to {files[number][0]!r}, which is not in its directory")
        _add_recordings(recordings, file, files[number][1], entries, number)
    if not recordings:
        raise FileError("the cue sheet has no audio track")
    numbers = range(1, entries[-1].number + 1)
    tracks = {entry.number: Track("(data)", has_audio=False) for entry in entries}
    for number, entry in audio_entries.items():
        length = recordings[number].frames / recordings[number].rate if number in recordings else None
        tracks[number] = Track(entry.tags.get("title", ""), length, author=entry.tags.get("author", ""))
    all_tracks = tuple(tracks.get(number, Track(has_audio=False)) for number in numbers)
    packed = msgpack.packb([recordings.get(number) for number in numbers])
    sound = Sound("cue", packed, tags, all_tracks, min(recordings), has_external_files=True)
    return sound.with_inputs(*filter(None, paths.values()))


def get_track_recording(sound: Sound, track: int) -> Recording:
    """Returns the recording of a track (from 1) of a loaded cue sheet. Raises FileError if it is not audio."""
    tracks = msgpack.unpackb(sound.data, use_list=False)
    if not 1 <= track <= len(tracks) or tracks[track - 1] is None:
        raise FileError(f"track {track} holds no audio")
    return Recording(*tracks[track - 1])

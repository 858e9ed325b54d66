"""Writes 16-bit stereo WAV, or RF64 (EBU Tech 3306) beyond 4 GiB. The header is valid after every write."""

import os
import struct
from collections.abc import Buffer, Mapping
from contextlib import suppress
from io import FileIO
from pathlib import Path

from chiplane.base.files import lock_output, try_lock, unlock, write_all, writing

HEADER_BYTES = 80
RIFF_LIMIT = 0xFFFFFFFF
INFO_NAMES = {
    "title": b"INAM",
    "artist": b"IART",
    "album": b"IPRD",
    "copyright": b"ICOP",
    "date": b"ICRD",
    "comment": b"ICMT",
    "tracknumber": b"ITRK",
    "genre": b"IGNR",
}


def build_header(rate: int, data_bytes: int, trailing_bytes: int = 0) -> bytes:
    """A JUNK chunk reserves the space of RF64's ds64 chunk."""
    riff_bytes = HEADER_BYTES - 8 + data_bytes + trailing_bytes
    if riff_bytes < RIFF_LIMIT:
        start = struct.pack("<4sI4s4sI28x", b"RIFF", riff_bytes, b"WAVE", b"JUNK", 28)
    else:
        sizes = (riff_bytes, data_bytes, data_bytes // 4)
        start = struct.pack("<4sI4s4sI3Q4x", b"RF64", RIFF_LIMIT, b"WAVE", b"ds64", 28, *sizes)
        data_bytes = RIFF_LIMIT
    return start + struct.pack("<4sIHHIIHH4sI", b"fmt ", 16, 1, 2, rate, 4 * rate, 4, 16, b"data", data_bytes)


class RecordingLock:
    """Reserves the file of a recording until `release`. An existing file is not modified before `begin`.

    Raises FileError if `path` cannot be written or another recording has it.
    """

    def __init__(self, path: Path, rate: int) -> None:
        self._path, self._rate = path, rate
        self._has_begun = False
        with writing(path):
            self._is_new = not path.exists()
            self._file = FileIO(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "r+")
            self._is_regular = path.is_file()
            try:
                if self._is_regular:
                    lock_output(self._file)
                    try_lock(self._file, shared=True)  # so that the mixer's WavWriter can share it
            except BaseException:
                self._file.close()
                raise
        try:
            if self._is_new:
                self._reset()
        except BaseException:
            self.release()
            raise

    def _reset(self) -> None:
        with writing(self._path):
            self._file.seek(0)
            write_all(self._file, build_header(self._rate, 0))
            if self._is_regular:
                self._file.truncate()

    def begin(self) -> None:
        """On the first call, replaces the file's content with a WAV header of no frames."""
        if not self._has_begun:
            self._reset()
            self._has_begun = True

    def release(self) -> None:
        """Also removes a file that was created for a recording that never began."""
        if self._is_new and not self._has_begun:
            with suppress(OSError):
                self._path.resolve().unlink()
        unlock(self._file)
        with writing(self._path):
            self._file.close()


class WavWriter:
    def __init__(self, path: Path, rate: int, resume: bool = False, name: Path | None = None) -> None:
        """`name` is what errors call the file. With `resume`, it appends to a recording that has a RecordingLock."""
        self._name, self._rate = name or path, rate
        self._data_bytes: int | None = None  # measured at the first write, which follows `RecordingLock.begin`
        with writing(self._name):
            self._file = FileIO(path, "r+" if resume else "w")
        if resume:
            try_lock(self._file, shared=True)  # a mixer may outlive a killed host for a moment
            return
        try:
            self.write(b"")
        except BaseException:
            self._file.close()
            raise

    def _append(self, data: Buffer, is_audio: bool) -> None:
        """Writes `data` after the last frame, then updates the header."""
        with writing(self._name):
            if self._data_bytes is None:
                self._data_bytes = max(0, self._file.seek(0, os.SEEK_END) - HEADER_BYTES) // 4 * 4
            self._file.seek(HEADER_BYTES + self._data_bytes)
            size = write_all(self._file, data)
            self._data_bytes += size if is_audio else 0
            self._file.seek(0)
            write_all(self._file, build_header(self._rate, self._data_bytes, 0 if is_audio else size))

    def write(self, frames: Buffer) -> None:
        self._append(frames, is_audio=True)

    def write_silence(self, size: int) -> None:
        """Appends `size` bytes of silent frames to a new file, as a hole where the file system supports it."""
        if size:
            self._data_bytes = (self._data_bytes or 0) + size - 4
            self.write(bytes(4))

    def tag(self, tags: Mapping[str, str]) -> None:
        """Ends the file with a LIST INFO chunk."""
        listing = b"INFO"
        for key in sorted(INFO_NAMES.keys() & tags.keys()):
            text = tags[key].encode(errors="replace") + b"\0"
            listing += struct.pack("<4sI", INFO_NAMES[key], len(text)) + text + bytes(len(text) % 2)
        if len(listing) > 4:
            self._append(struct.pack("<4sI", b"LIST", len(listing)) + listing, is_audio=False)

    def close(self) -> None:
        with writing(self._name):  # a network file system may report a write error only here
            self._file.close()

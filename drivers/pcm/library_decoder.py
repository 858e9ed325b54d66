"""Decodes through libsndfile: AIFF, and the WAV codecs that chiplane has no decoder for."""

import io
import os
from collections.abc import Buffer, Iterator
from contextlib import suppress
from typing import BinaryIO, cast

import soundfile

from chiplane.base.errors import FileError
from chiplane.drivers.pcm import samples
from chiplane.drivers.pcm.decoders import Decoder
from chiplane.drivers.pcm.recording import Recording

CHUNK_FRAMES = 4096
FLOAT_DECODED_SUBTYPES = "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "DWVW_24"


class _OffsetReader(io.RawIOBase):
    """Presents the part of a file from `offset` on as a whole file."""

    def __init__(self, file: BinaryIO, offset: int) -> None:
        self._file, self._offset = file, offset

    def seek(self, position: int, whence: int = os.SEEK_SET) -> int:
        with suppress(OSError, ValueError):  # a negative position: libsndfile sees an unchanged offset
            self._file.seek(position + self._offset * (whence == os.SEEK_SET), whence)
        return self._file.tell() - self._offset

    def readinto(self, buffer: Buffer) -> int:
        return cast(io.BufferedIOBase, self._file).readinto(buffer)


def _open_sound_file(file: int | io.IOBase) -> soundfile.SoundFile:
    try:
        return soundfile.SoundFile(file)
    except soundfile.LibsndfileError as error:
        raise FileError(f"cannot be decoded: {error.error_string}") from None


def _open_recording(file: BinaryIO, recording: Recording) -> soundfile.SoundFile:
    file.seek(recording.offset)
    if recording.path and not recording.offset:
        return _open_sound_file(os.dup(file.fileno()))  # libsndfile closes it, even when it fails
    return _open_sound_file(_OffsetReader(file, recording.offset))


def _read_frames(sound_file: soundfile.SoundFile, frame_count: int, is_float: bool = False) -> bytearray:
    floats = bytearray(4 * sound_file.channels * frame_count)
    try:
        del floats[4 * sound_file.channels * sound_file.buffer_read_into(floats, "float32") :]
    except soundfile.LibsndfileError as error:
        raise FileError(f"cannot be decoded: {error.error_string}") from None
    return (samples.convert_to_float32 if is_float else samples.convert_to_int16)(floats, "f32le", 4)


def decode_bytes(data: bytes) -> Iterator[bytearray]:
    """Yields the 16-bit frames of the file in `data`. Raises FileError."""
    with _open_sound_file(io.BytesIO(data)) as sound_file:
        while frames := _read_frames(sound_file, CHUNK_FRAMES):
            yield frames


def measure_recording(recording: Recording) -> tuple[Recording, str]:
    """Returns the recording with its channels, rate and frame count, and the codec's name."""
    with recording.open() as file, _open_recording(file, recording) as sound_file:
        measured = recording._replace(
            channels=sound_file.channels, rate=sound_file.samplerate, frames=sound_file.frames
        )
        return measured._replace(is_float=sound_file.subtype in FLOAT_DECODED_SUBTYPES), sound_file.subtype_info


class LibraryDecoder(Decoder):
    """Decodes with libsndfile. In a codec that cannot seek, such as GSM, a seek decodes up to its target."""

    _sound_file: soundfile.SoundFile

    def __init__(self, recording: Recording) -> None:
        super().__init__(recording)
        self._sound_file, self._next_frame = _open_recording(self._file, recording), 0

    def close(self) -> None:
        if hasattr(self, "_sound_file"):
            self._sound_file.close()
        super().close()

    def _seek_frame(self, first_frame: int) -> None:
        if self._sound_file.seekable():
            try:
                self._next_frame = self._sound_file.seek(first_frame)
            except soundfile.LibsndfileError as error:
                raise FileError(f"cannot be decoded: {error.error_string}") from None
        elif first_frame < self._next_frame:
            self._sound_file.close()
            self._sound_file, self._next_frame = _open_recording(self._file, self._recording), 0
        for frame in range(self._next_frame, first_frame, CHUNK_FRAMES):
            _read_frames(self._sound_file, min(CHUNK_FRAMES, first_frame - frame))

    def _decode_frames(self, first_frame: int, frame_count: int) -> bytearray:
        if first_frame != self._next_frame:
            self._seek_frame(first_frame)
        self._next_frame = first_frame + frame_count
        return _read_frames(self._sound_file, frame_count, self._recording.is_float)

"""Encodes rendered frames as WAV, FLAC, Ogg Vorbis or MP3 files, with tags."""

__lazy_modules__ = ["numpy", "soundfile", "chiplane.tools.id3"]

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from io import FileIO
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from chiplane.api.assets.library import AudioId
from chiplane.base.deferred_signals import DeferredSignals
from chiplane.base.errors import FileError
from chiplane.base.files import atomic_write, check_outputs, write_all, writing, writing_stdout
from chiplane.sinks.wav import WavWriter
from chiplane.tools.id3 import build_id3_tag

type FrameWriter = Callable[[memoryview], object]  # takes interleaved signed 16-bit stereo frames

OUTPUT_FORMATS = ("wav", "flac", "ogg", "mp3")
MP3_RATES = (8000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000)
SILENT_BLOCK = bytes(1 << 18)  # a longer block is written even if it is silent
MAX_TAG_LENGTH = 1000  # characters


def get_output_tags(sound: AudioId) -> dict[str, str]:
    """Returns the non-empty tags under libsndfile's names. The title of a multi-track file becomes the album."""
    source_tags, is_multi_track = sound.sound.tags, len(sound.sound.tracks) > 1
    file_title = source_tags.get("title", "")
    default_title = f"{file_title or sound.name.partition('#')[0]} {sound.track}" if is_multi_track else file_title
    default_album = file_title if is_multi_track or sound.song.name else ""
    tags = {
        "title": sound.song.name or default_title,
        "album": source_tags.get("album") or source_tags.get("game") or default_album,
        "artist": sound.song.author
        or source_tags.get("author")
        or source_tags.get("artist")
        or source_tags.get("composer", ""),
        "date": source_tags.get("date") or source_tags.get("year", ""),
        "tracknumber": str(sound.track) if is_multi_track else source_tags.get("tracknumber", ""),
        **{key: source_tags.get(key, "") for key in ("copyright", "comment", "genre")},
    }
    return {
        key: text.replace("\0", " ").encode(errors="replace").decode()[:MAX_TAG_LENGTH]
        for key, text in tags.items()
        if text
    }


def get_output_format(output: Path) -> str:
    """Returns the member of OUTPUT_FORMATS that the extension selects. No extension selects WAV."""
    output_format = output.suffix.lower()[1:] or "wav"
    if output_format not in OUTPUT_FORMATS:
        extensions = ", ".join(f".{name}" for name in OUTPUT_FORMATS)
        raise FileError(f"cannot write {output}: the formats are {extensions}, and - for raw samples")
    return output_format


class _CheckedFile(FileIO):
    """The file that libsndfile writes to through callbacks. It stores the first write error.

    libsndfile 1.2 discards errors from the writes in `sf_close`, and an exception cannot propagate from a callback.
    """

    _error: OSError | None = None
    _prefix_size = 0

    def write_prefix(self, data: bytes) -> None:
        """Starts the file with `data`, which later offsets do not count."""
        self._prefix_size = write_all(self, data)

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        return super().seek(offset + self._prefix_size * (whence == os.SEEK_SET), whence) - self._prefix_size

    def tell(self) -> int:
        return super().tell() - self._prefix_size

    def write(self, data: Any) -> int:
        if self._error is None:
            try:
                write_all(self, data)
            except OSError as error:
                self._error = error
        return len(data)

    @contextmanager
    def check_writes(self) -> Iterator[None]:
        """Wraps a libsndfile call: raises a write error after it, and defers signals, which a callback would lose."""
        with DeferredSignals():
            yield
        if self._error:
            raise self._error


@contextmanager
def _open_wav_encoder(path: Path, final_path: Path, rate: int, tags: Mapping[str, str]) -> Iterator[FrameWriter]:
    """Silence is not written but skipped, because most stems of a chip with many channels are mostly silent."""
    writer, silent_bytes = WavWriter(path, rate, name=final_path), 0

    def write_frames(frames: memoryview) -> None:
        nonlocal silent_bytes
        if SILENT_BLOCK.startswith(frames):
            silent_bytes += frames.nbytes
        else:
            writer.write_silence(silent_bytes)
            silent_bytes = 0
            writer.write(frames)

    try:
        yield write_frames
        writer.write_silence(silent_bytes)
        writer.tag(tags)
    finally:
        writer.close()


@contextmanager
def open_encoder(path: Path, final_path: Path, rate: int, tags: Mapping[str, str]) -> Iterator[FrameWriter]:
    """Encodes to `path`. The extension of `final_path` selects the format, and errors name `final_path`."""
    output_format = get_output_format(final_path)
    if output_format == "wav":
        with _open_wav_encoder(path, final_path, rate, tags) as write_wav_frames:
            yield write_wav_frames
        return
    if output_format == "mp3" and rate not in MP3_RATES:
        rates = ", ".join(map(str, MP3_RATES))
        raise FileError(f"cannot write {final_path}: MP3 has no rate of {rate} Hz; its rates are {rates}")
    sound_file_class = soundfile.SoundFile  # imports soundfile before signals are deferred
    try:
        with writing(final_path), _CheckedFile(path, "w+") as stream:
            stream.tell()  # raises for a pipe, in which the encoder cannot seek
            if output_format == "mp3":
                stream.write_prefix(build_id3_tag(tags))
            with DeferredSignals():
                file = sound_file_class(stream, "w", rate, 2, format=output_format)

            def write_frames(frames: memoryview) -> None:
                samples = np.frombuffer(frames, np.int16).reshape(-1, 2)
                with writing(final_path), stream.check_writes():
                    # libsndfile 1.2 corrupts stereo MP3 that it is given as integers.
                    file.write(samples / np.float32(32768) if output_format == "mp3" else samples)

            try:
                for key, text in tags.items() if output_format != "mp3" else ():
                    setattr(file, key, text)
                yield write_frames
                if not file.frames:  # libsndfile would write no header
                    raise FileError(f"cannot write {final_path}: the sound has no frames, which only WAV can store")
            finally:
                with stream.check_writes():
                    file.close()
    except soundfile.LibsndfileError as error:
        raise FileError(f"cannot write {final_path}: {error.error_string}") from None


@contextmanager
def open_output(output: Path, rate: int, tags: Mapping[str, str], input_paths: Iterable[Path]) -> Iterator[FrameWriter]:
    """Encodes to `output` atomically, or writes raw frames to standard output if `output` is "-"."""
    if str(output) != "-":
        check_outputs([output], input_paths)
        with atomic_write(output) as partial_path, open_encoder(partial_path, output, rate, tags) as write_frames:
            yield write_frames
        return
    if sys.stdout.isatty():
        raise FileError("standard output is a terminal; pipe it, or name a file")
    with writing_stdout():
        yield sys.stdout.buffer.write

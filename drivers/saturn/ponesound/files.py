"""Reads Ponésound's input files: headerless big-endian PCM, WAV, ADX and CD audio."""

__lazy_modules__ = [
    "chiplane.drivers.pcm.clip",
    "chiplane.drivers.pcm.cue",
    "chiplane.drivers.pcm.decoders",
    "chiplane.drivers.registry",
    "numpy",
]

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from chiplane.base.errors import ArgumentError, FileError, LimitError
from chiplane.drivers.pcm import WAV, adx_header, riff
from chiplane.drivers.pcm.clip import load_clip
from chiplane.drivers.pcm.cue import get_track_recording
from chiplane.drivers.pcm.decoders import NATIVE_ENCODING
from chiplane.drivers.pcm.recording import CODEC_COMPRESSED, CODEC_LIBSNDFILE, Recording
from chiplane.drivers.registry import load_path
from chiplane.drivers.saturn.ponesound.protocol import Encoding

FilePath = str | os.PathLike[str]
CD_RATE = 44_100


@dataclass(frozen=True)
class FileLayout:
    """The location and encoding of a file's samples.

    `offset` and `size` are in bytes. `conversion` is as in FileRegion.
    """

    encoding: Encoding
    rate: int
    channels: int
    offset: int
    size: int
    conversion: str = ""
    adx: adx_header.Header | None = None

    @property
    def sample_count(self) -> int:
        """The count of samples per channel."""
        if self.adx:
            return self.adx.samples
        return self.size // self.channels // (1 if self.encoding == Encoding.PCM_8 else 2)


@contextmanager
def open_file(file: FilePath | bytes) -> Iterator[BinaryIO]:
    """Opens a path or bytes as a binary file. Errors raised inside the context are prefixed with the path."""
    if isinstance(file, bytes | bytearray | memoryview):
        yield io.BytesIO(file)
        return
    if not isinstance(file, str | os.PathLike):
        raise ArgumentError(f"expected a file's path or its bytes, not {type(file).__name__}")
    try:
        if Path(file).exists() and not Path(file).is_file():
            raise FileError("is not a regular file")
        with open(file, "rb") as reader:
            yield reader
    except OSError as error:
        raise FileError(f"{file}: {error.strerror}") from None
    except (ArgumentError, FileError, LimitError) as error:
        raise type(error)(f"{file}: {error}") from None


def _probe_wav(reader: BinaryIO, size_bytes: int, is_big_endian: bool) -> FileLayout:
    recording = riff.probe_wav(reader, 0, Recording(b"", b"", size_bytes=size_bytes))[0]
    encoding, sample_bytes, conversion = Encoding.PCM_16, 2, "decode"
    if recording.codec == "u8":
        encoding, sample_bytes, conversion = Encoding.PCM_8, 1, "sign"
    elif recording.codec in ("s16le", "s16be"):
        conversion = "swap" * (recording.codec.endswith("be") != is_big_endian)
    elif recording.codec in (CODEC_COMPRESSED, CODEC_LIBSNDFILE):
        reader.seek(0)
        recording = Recording.unpack(WAV.load(reader.read(WAV.max_bytes), None).data)
    if not recording.rate:
        raise FileError("the header specifies a sample rate of 0 Hz")
    offset = 0 if conversion == "decode" else recording.offset
    size = sample_bytes * recording.channels * recording.frames
    return FileLayout(encoding, recording.rate, recording.channels, offset, size, conversion)


def _read_head(reader: BinaryIO) -> tuple[bytes, int]:
    head, size = reader.read(adx_header.MAX_HEADER_BYTES), reader.seek(0, os.SEEK_END)
    reader.seek(0)
    return head, size


def probe_sample(reader: BinaryIO, rate: int | None, bits: int) -> FileLayout:
    """Probes a file that a slot will play. `rate` and `bits` describe headerless PCM: signed, mono and big-endian."""
    head, size = _read_head(reader)
    if WAV.recognise(head):
        layout = _probe_wav(reader, size, True)
    elif adx_header.is_adx(head) and (rate is None or adx_header.SIGNATURE in head):
        adx = adx_header.parse_header(head, size)
        if adx.channels > 1:
            raise FileError(f"this ADX has {adx.channels} channels, and Ponésound plays only mono")
        layout = FileLayout(Encoding.ADX, adx.rate, 1, adx.start, adx.frames * adx_header.FRAME_BYTES, adx=adx)
    elif rate is None:
        raise ArgumentError("this is neither WAV nor ADX; for headerless PCM give rate= and bits=")
    else:
        layout = FileLayout(Encoding.PCM_8 if bits == 8 else Encoding.PCM_16, rate, 1, 0, size - size % (bits // 8))
    if not layout.size:
        raise FileError("holds no samples")
    return layout


def probe_cue_track(sheet: FilePath, track: int | None) -> tuple[bytes, FileLayout]:
    """Returns the path and layout of a cue sheet's `track`, which defaults to the first audio track."""
    disc = load_path(sheet, "cue")
    decoder_spec = get_track_recording(disc, disc.first_track if track is None else track)
    if (decoder_spec.rate, decoder_spec.channels) != (CD_RATE, 2):
        raise FileError(f"{sheet}: CD audio must be stereo at 44,100 Hz")
    if decoder_spec.appended:  # a region is in one file, so it omits a pregap in the next
        decoder_spec = decoder_spec._replace(frames=decoder_spec.appended_frame - decoder_spec.first)
    if decoder_spec.codec not in ("s16le", "s16be"):
        size = 4 * decoder_spec.frames
        return decoder_spec.path, FileLayout(Encoding.PCM_16, CD_RATE, 2, 4 * decoder_spec.first, size, "decode")
    offset, conversion = decoder_spec.offset + 4 * decoder_spec.first, "swap" * (decoder_spec.codec != NATIVE_ENCODING)
    return decoder_spec.path, FileLayout(Encoding.PCM_16, CD_RATE, 2, offset, 4 * decoder_spec.frames, conversion)


def probe_cd_audio(reader: BinaryIO, name: FilePath) -> FileLayout:
    """Probes CD audio: a WAV, or headerless little-endian frames in a .bin, .cdda or .raw file."""
    head, size = _read_head(reader)
    is_big_endian = sys.byteorder == "big"
    if WAV.recognise(head):
        layout = _probe_wav(reader, size, is_big_endian)
    elif Path(name).suffix.lower() in (".bin", ".cdda", ".raw"):
        layout = FileLayout(Encoding.PCM_16, CD_RATE, 2, 0, size - size % 4, "swap" * is_big_endian)
    else:
        raise FileError("CD audio must be a WAV, or headerless frames in a .bin, .cdda or .raw file")
    is_pcm_16 = layout.encoding == Encoding.PCM_16 and layout.conversion != "decode"
    if not is_pcm_16 or (layout.rate, layout.channels) != (CD_RATE, 2):
        raise FileError("CD audio must be 16-bit stereo at 44,100 Hz")
    if not layout.size:
        raise FileError("holds no samples")
    return layout


def read_samples(reader: BinaryIO, layout: FileLayout) -> bytes:
    """Returns all samples in the encoding of sound RAM. The channels of a WAV are averaged."""
    if not layout.conversion and layout.channels == 1:
        reader.seek(layout.offset)
        return reader.read(layout.size)
    reader.seek(0)
    samples = np.frombuffer(load_clip(reader.read(WAV.max_bytes)).data, np.int16)
    mono = samples.reshape(-1, min(2, layout.channels)).mean(axis=1)
    return (mono // 256).astype("i1").tobytes() if layout.encoding == Encoding.PCM_8 else mono.astype(">i2").tobytes()

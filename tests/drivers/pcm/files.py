"""Builds files of sampled sound for tests."""

import io
import struct

import numpy as np
import soundfile

import chiplane
from tests.drivers.pcm import adx_files


def make_music(frames, channels=2, rate=44_100, seed=1):
    """Frequency-modulated tones with some noise, so that no two ranges are equal and lossy codecs preserve them."""
    time, random = np.arange(frames)[:, None] / rate, np.random.default_rng(seed)
    tones = np.sin(2 * np.pi * (300 + 170 * np.arange(channels)) * time + 40 * np.sin(3 * time))
    return np.round(7000 * tones + random.normal(0, 400, tones.shape) * (1 + np.sin(9 * time))).astype(np.int16)


def encode_audio(samples, format, subtype=None, rate=44_100, **tags):
    stream = io.BytesIO()
    samples = samples / 32768 if format == "MP3" else samples  # libsndfile garbles stereo integers
    with soundfile.SoundFile(stream, "w", rate, samples.shape[1], subtype, format=format) as file:
        for name, value in tags.items():
            setattr(file, name, value)
        for first in range(0, len(samples), 1 << 15):
            file.write(samples[first : first + (1 << 15)])
    return stream.getvalue()


def make_chunk(name, body, size=None, pad=True):
    return name + struct.pack("<I", len(body) if size is None else size) + body + bytes(len(body) % 2 * pad)


def make_fmt_chunk(channels=2, rate=48_000, bits=16, tag=1):
    block = 36 * channels if tag == 0x69 else channels * bits // 8
    extra = struct.pack("<2H", 2, 64) if tag == 0x69 else b""
    return make_chunk(b"fmt ", struct.pack("<2H2I2H", tag, channels, rate, rate * block, block, bits) + extra)


def make_riff(*chunks, size=None):
    return make_chunk(b"RIFF", b"WAVE" + b"".join(chunks), size, pad=False)


def make_smpl_chunk(start, end, loop_type=0):
    return make_chunk(b"smpl", struct.pack("<28x2I4x3I8x", 1, 0, loop_type, start, end - 1))


def make_xbox_wav(blocks, channels=2, rate=44_100, *extra_chunks):
    """An Xbox ADPCM file of random nibbles, whose blocks start at a fixed step index."""
    data = np.random.default_rng(0).integers(0, 256, (blocks, 9, channels, 4), np.uint8) & 0xBB
    data[:, 0, :, 1:] = 0, 50, 0
    return make_riff(make_fmt_chunk(channels, rate, 4, 0x69), make_chunk(b"data", data.tobytes()), *extra_chunks)


def make_id3_tag(size=0, title="Title"):
    """A tag of version 2.3 with a title and `size` bytes of cover art that looks like MPEG frames."""
    frames = {b"TIT2": b"\0" + title.encode(), b"APIC": b"\0image/png\0\3\0" + b"\xff\xfb\x90\0" * (size // 4)}
    body = b"".join(name + len(data).to_bytes(4) + b"\0\0" + data for name, data in frames.items())
    return b"ID3\3\0\0" + bytes(len(body) >> shift & 127 for shift in (21, 14, 7, 0)) + body


def encode_with_comments(samples, format, *comments, rate=48_000):
    """libsndfile writes only its own tags, so each comment overwrites a filler tag of the same length."""
    names = ["title", "album", "genre"][: len(comments)]
    fillers = {name: "#" * (len(comment) - 6) for name, comment in zip(names, comments, strict=True)}
    data = bytearray(encode_audio(samples, format, rate=rate, **fillers))
    offsets = sorted(data.upper().index(f"{name}=#".upper().encode()) for name in names)
    for offset, comment in zip(offsets, comments, strict=True):
        data[offset : offset + len(comment)] = comment.encode()
    if format == "OGG":
        page = data.rindex(b"OggS", 0, offsets[0])
        data[page + 22 : page + 26], checksum = bytes(4), 0
        for byte in data[page : data.index(b"OggS", offsets[-1])]:
            checksum ^= byte << 24
            for _ in range(8):
                checksum = checksum << 1 ^ 0x104C11DB7 * (checksum >> 31)
        data[page + 22 : page + 26] = checksum.to_bytes(4, "little")
    return bytes(data)


FILE_FACTORIES = {
    "wav": lambda frames: encode_audio(make_music(frames), "WAV"),
    "wav-24-mono": lambda frames: encode_audio(make_music(frames, 1), "WAV", "PCM_24", 22_254),
    "wav-ima": lambda frames: encode_audio(make_music(frames), "WAV", "IMA_ADPCM", 32_000),
    "xbox": lambda frames: make_xbox_wav(frames // 64),
    "adx": lambda frames: adx_files.encode_adx(make_music(frames, 1)[:, 0], 44_100),
    "flac": lambda frames: encode_audio(make_music(frames), "FLAC", rate=96_000),
    "ogg": lambda frames: encode_audio(make_music(frames), "OGG"),
    "opus": lambda frames: encode_audio(make_music(frames), "OGG", "OPUS", 48_000),
    "mp3": lambda frames: encode_audio(make_music(frames), "MP3", rate=48_000),
}


def decode_audio(data, **options):
    """Decodes a file's bytes or path to an array of shape (frames, channels), in 16-bit units."""
    load_sound = chiplane.upload if isinstance(data, bytes | np.ndarray) else chiplane.register
    sound = load_sound(data, "music", stream_above=1e6, **options).sound
    layout = sound.source.layout
    samples = 32768 * np.frombuffer(sound.data, np.float32) if layout.is_float else np.frombuffer(sound.data, np.int16)
    return samples.reshape(-1, layout.channels)


def write_disc(directory, sheet=None):
    """Writes a CD image of a data track and two audio tracks. Returns the cue sheet's path and the audio frames."""
    second, third = make_music(588 * 30), make_music(588 * 45, seed=2)
    (directory / "Game.bin").write_bytes(b"\x55" * 2352 * 10 + bytes(2352 * 5) + second.tobytes() + third.tobytes())
    (directory / "game.cue").write_bytes(sheet or CUE_SHEET.encode())
    return directory / "game.cue", second, third


CUE_SHEET = """TITLE "Disc"
FILE "Game.bin" BINARY
  TRACK 01 MODE1/2352
    INDEX 01 00:00:00
  TRACK 02 AUDIO
    TITLE "Café"
    INDEX 00 00:00:10
    INDEX 01 00:00:15
  TRACK 03 AUDIO
    INDEX 01 00:00:45
"""

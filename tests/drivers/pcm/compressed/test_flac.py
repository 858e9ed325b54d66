"""FLAC, on files that the reference encoder wrote."""

import struct

import numpy as np
import pytest

from tests.drivers.pcm.files import decode_audio, make_chunk, make_music, make_riff
from tests.drivers.pcm.peers import make_wav, run_tool


def encode_flac(wav, *options):
    return run_tool("flac", "--totally-silent", "--stdout", *options, "-", data=wav)


@pytest.mark.parametrize("bits", [8, 12, 15, 20, 24, 32])
def test_every_bit_depth_gives_its_samples(bits):
    samples, sample_bytes = make_music(10_000) >> 8 << 8, -(-bits // 8)
    data = (samples.astype("<i4") << 16).view(np.uint8).reshape(-1, 4)[:, -sample_bytes:] ^ (128 if bits == 8 else 0)
    fields = 0xFFFE, 2, 48_000, 96_000 * sample_bytes, 2 * sample_bytes, 8 * sample_bytes, 22, bits, 3
    fmt = struct.pack("<2H2I4HI", *fields) + bytes.fromhex("0100000000001000800000aa00389b71")
    wav = make_riff(make_chunk(b"fmt ", fmt), make_chunk(b"data", data.tobytes()))
    assert np.array_equal(decode_audio(encode_flac(wav, "--lax")), samples)


@pytest.mark.parametrize("block_size", [16, 192, 1000, 4608, 65_535])
def test_every_block_size_gives_the_samples(block_size):
    assert np.array_equal(
        decode_audio(encode_flac(make_wav(70_000), "--lax", "-b", block_size)), make_music(70_000, 2, 48_000)
    )


def test_only_the_damaged_block_becomes_silence():
    expected, data = make_music(70_000, 2, 48_000), bytearray(encode_flac(make_wav(70_000), "-b", 4096))
    data[100_000:100_016] = b"U" * 16
    actual = decode_audio(bytes(data))
    start = np.flatnonzero((actual != expected).any(axis=1))[0] // 4096 * 4096
    expected[start : start + 4096] = 0
    assert np.array_equal(actual, expected)


def test_a_stream_without_metadata_gives_its_samples():
    data = encode_flac(make_wav(70_000))
    assert np.array_equal(decode_audio(data[data.index(b"\xff\xf8") :]), make_music(70_000, 2, 48_000))

"""Writes and decodes files with other tools, and reads them through chiplane's decoders."""

import subprocess
from contextlib import closing
from functools import cache

import numpy as np

import chiplane
from chiplane.drivers.pcm.decoder_factory import open_decoder
from chiplane.drivers.pcm.recording import Recording
from tests.drivers.pcm.files import encode_audio, make_music


def run_tool(*arguments, data=None):
    return subprocess.run(list(map(str, arguments)), input=data, stdout=subprocess.PIPE, check=True).stdout


def run_ffmpeg(*arguments, data=None):
    return run_tool("ffmpeg", "-v", "fatal", "-y", *arguments, data=data)


@cache
def make_wav(frame_count, channels=2, rate=48_000):
    return encode_audio(make_music(frame_count, channels, rate), "WAV", rate=rate)


def encode_file(path, wav, *options):
    """Encodes the bytes of a WAV file with ffmpeg, in the format of the extension of `path`. Returns `path`."""
    run_ffmpeg("-i", "-", *options, path, data=wav)
    return path


def decode_with_ffmpeg(path, *input_options, channels=2):
    """Returns the frames in 16-bit units, clipped but not rounded."""
    data = run_ffmpeg(*input_options, "-i", path, "-vn", "-f", "f32le", "-")
    return np.clip(32768 * np.frombuffer(data, np.float32).reshape(-1, channels), -32768, 32767)


def assert_close(actual, expected, tolerance=1.5):
    assert actual.shape == expected.shape
    assert np.abs(actual.astype(float) - expected).max() <= tolerance


def assert_random_reads_match(data, expected):
    """Checks that reads in any order give the same bytes as one sequential read."""
    recording = Recording.unpack(chiplane.upload(data, "music", stream_above=0).sound.data)
    with closing(open_decoder(recording)) as decoder:
        for first_frame in np.random.default_rng(0).integers(0, len(expected), 8).tolist():
            frames = expected[first_frame : first_frame + 20_000]
            assert decoder.read(first_frame, len(frames)) == frames.tobytes()

"""MPEG audio, on files that LAME and ffmpeg wrote."""

import numpy as np
import pytest

import chiplane
from tests.drivers.pcm.files import decode_audio, encode_audio, make_id3_tag, make_music
from tests.drivers.pcm.peers import (
    assert_close,
    assert_random_reads_match,
    decode_with_ffmpeg,
    encode_file,
    make_wav,
    run_tool,
)

FRAME_BYTES = 384  # at 128 kbit/s and 48 kHz


@pytest.fixture(autouse=True)
def check_no_output(capfd):
    yield
    assert capfd.readouterr() == ("", "")


def encode_mp3(directory, wav, *options):
    run_tool("lame", "--quiet", "-q", 9, *options, "-", directory / "a.mp3", data=wav)
    return directory / "a.mp3"


def test_a_variable_bit_rate_without_a_xing_header_plays_every_frame(tmp_path):
    samples = make_music(400_000)
    samples[20_000:] //= 500  # the first frames are the largest, so an estimate from their size is too short
    path = encode_mp3(tmp_path, encode_audio(samples, "WAV"), "-V", 2, "-t")
    expected = decode_with_ffmpeg(path)
    assert_close(decode_audio(path), expected)
    assert chiplane.register(path, "music", stream_above=0).length == len(expected) / 44_100


@pytest.mark.parametrize("options", ["-p -b 128", "-b 8 --resample 8", "-b 8 --resample 24", "-V 9 --resample 22.05"])
def test_checksums_and_low_rates_give_ffmpegs_frames_in_any_order_of_reads(tmp_path, options):
    path = encode_mp3(tmp_path, make_wav(300_001), *options.split())
    frames = decode_audio(path)
    assert_close(frames, decode_with_ffmpeg(path))
    assert_random_reads_match(path.read_bytes(), frames)


def test_the_free_format_gives_the_music(tmp_path):
    samples = make_music(140_000)
    actual = decode_audio(encode_mp3(tmp_path, encode_audio(samples, "WAV"), "--freeformat", "-b", 300))
    assert actual.shape == samples.shape and (actual - samples).std() < samples.std() / 10


@pytest.mark.parametrize(("name", "options"), [("a.mp2", ()), ("a.wav", ("-c:a", "libmp3lame"))])
def test_layer_2_and_mp3_in_wav_give_ffmpegs_frames(tmp_path, name, options):
    path = encode_file(tmp_path / name, make_wav(140_000), *options)
    assert_close(decode_audio(path), decode_with_ffmpeg(path), 2)


@pytest.mark.parametrize("frame_count", [1, 100, 2500])
def test_a_file_of_a_few_frames_has_its_length(tmp_path, frame_count):
    assert len(decode_audio(encode_mp3(tmp_path, make_wav(frame_count), "-V", 2))) == frame_count


@pytest.mark.parametrize("extra_bytes", [bytes(417), bytes(3000), make_id3_tag(9000)], ids=["417", "3000", "tag"])
def test_bytes_before_between_and_after_the_frames_change_nothing(tmp_path, extra_bytes):
    data = encode_mp3(tmp_path, make_wav(140_000), "-b", 128).read_bytes()
    for offset in (0, 40 * FRAME_BYTES, 113 * FRAME_BYTES, len(data)):
        assert np.array_equal(decode_audio(data[:offset] + extra_bytes + data[offset:]), decode_audio(data))


def test_a_file_that_starts_inside_a_frame_plays_from_the_next_one(tmp_path):
    data = encode_mp3(tmp_path, make_wav(140_000), "-b", 128, "-t").read_bytes()
    whole, actual = decode_audio(data), decode_audio(data[10 * FRAME_BYTES - 100 :])
    assert len(actual) == len(whole) - 10 * 1152
    assert np.array_equal(actual[4 * 1152 :], whole[14 * 1152 :])

"""What Vorbis, Opus, FLAC and MP3 have in common, on files that ffmpeg wrote."""

import subprocess
import sys
import threading
from contextlib import closing, contextmanager

import numpy as np
import pytest

import chiplane
from chiplane.drivers.common.read_ahead import decode_in_parallel
from chiplane.drivers.pcm.compressed import mpeg
from chiplane.drivers.pcm.decoder_factory import open_decoder
from chiplane.drivers.pcm.recording import Recording
from tests.drivers.pcm.files import decode_audio, encode_audio
from tests.drivers.pcm.peers import (
    assert_close,
    assert_random_reads_match,
    decode_with_ffmpeg,
    encode_file,
    make_wav,
    run_ffmpeg,
)

FRAME_COUNT = 300_001  # more than one segment in each format


@pytest.fixture(scope="module", params=["ogg", "opus", "flac", "oga", "mp3"])
def song(request, tmp_path_factory):
    """ffmpeg writes FLAC in Ogg for the extension .oga."""
    return encode_file(tmp_path_factory.mktemp("song") / f"song.{request.param}", make_wav(FRAME_COUNT))


def test_a_file_gives_ffmpegs_frames_in_any_order_of_reads(song):
    frames = decode_audio(song)
    assert len(frames) == FRAME_COUNT
    reference = ("-c:a", "libopus", "-request_sample_fmt", "flt") if song.suffix == ".opus" else ()
    assert_close(frames, decode_with_ffmpeg(song, *reference)[:FRAME_COUNT])
    assert_random_reads_match(song.read_bytes(), frames)


def test_joined_files_play_in_turn_whatever_their_channel_counts(song, tmp_path):
    mono = encode_file(tmp_path / song.name, make_wav(20_000, 1)).read_bytes()
    stereo_frames, mono_frames = decode_audio(song), decode_audio(mono).repeat(2, axis=1)
    expected = np.concatenate([mono_frames, stereo_frames, stereo_frames, mono_frames])
    data = mono + 2 * song.read_bytes() + mono
    assert np.array_equal(decode_audio(data), expected)
    assert_random_reads_match(data, expected)


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
def test_a_joined_file_of_another_rate_and_depth_keeps_its_pitch_and_length(channels, subtype):
    def make_tone(rate):
        return np.sin(2 * np.pi * np.arange(2 * rate)[:, None] / rate * [1000, 1500][:channels]) / 2

    data = encode_audio(make_tone(48_000), "FLAC", "PCM_16", 48_000)
    data += encode_audio(make_tone(44_100), "FLAC", subtype, 44_100)
    frames = decode_audio(data)
    assert len(frames) == 4 * 48_000
    for part in np.split(frames, 2):
        assert_close(part[100:-100], 32768 * make_tone(48_000)[100:-100], 3)
    assert_random_reads_match(data, frames if subtype == "PCM_16" else frames / 32768)


def test_a_file_cut_without_encoding_plays_to_its_end(song, tmp_path):
    run_ffmpeg("-ss", 1.3, "-i", song, "-c", "copy", tmp_path / song.name)
    whole, actual = decode_audio(song), decode_audio(tmp_path / song.name)
    # Vorbis removes the frames before the cut by its granule positions, which ffmpeg does not apply when it decodes.
    expected_count = FRAME_COUNT - 62_400 if song.suffix == ".ogg" else len(decode_with_ffmpeg(tmp_path / song.name))
    assert len(actual) == expected_count
    end = len(actual) - 2304  # ffmpeg does not copy the padding of an MP3
    probe = actual[end - 64 : end].astype(int)
    windows = np.lib.stride_tricks.sliding_window_view(whole[-5000:], probe.shape)[:, 0]
    whole_end = len(whole) - 5000 + 64 + np.abs(windows - probe).max(axis=(1, 2)).argmin()
    assert_close(actual[end - 200_000 : end], whole[whole_end - 200_000 : whole_end])


def test_playback_continues_after_damaged_bytes(song, capfd):
    data = bytearray(song.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 16] = b"U" * 16
    whole, actual = decode_audio(song), decode_audio(bytes(data))
    assert 0 <= len(whole) - len(actual) < 52_000  # an Ogg page has about a second
    assert_close(actual[:90_000], whole[:90_000], 0)
    assert_close(actual[-60_000:], whole[-60_000:])
    assert capfd.readouterr() == ("", "")


def test_decoding_imports_neither_numpy_nor_libsndfile(song):
    script = """
import sys, chiplane
chiplane.register(sys.argv[1], "sfx")
assert not {"numpy", "soundfile"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, song], check=True)


def test_registration_reports_the_true_length_of_a_file_written_to_a_pipe():
    data = run_ffmpeg("-i", "-", "-f", "flac", "-", data=make_wav(48_000))
    assert chiplane.upload(data, "music", stream_above=0).length == 1


@contextmanager
def open_parallel_decoder(path):
    recording = Recording.unpack(chiplane.register(path, "music", stream_above=0).sound.data)
    with decode_in_parallel(2), closing(open_decoder(recording)) as decoder:
        yield decoder


@pytest.mark.parametrize("extension", ["ogg", "opus", "flac", "mp3"])
def test_parallel_decoding_gives_the_same_bytes_in_any_order_of_reads(tmp_path, extension):
    path = encode_file(tmp_path / f"a.{extension}", make_wav(FRAME_COUNT))
    path.write_bytes(path.read_bytes() * 2)
    expected = decode_audio(path)
    with open_parallel_decoder(path) as decoder:
        for first_frame in 0, 280_000, 1000:
            assert decoder.read(first_frame, len(expected) - first_frame) == expected[first_frame:].tobytes()


def test_an_error_on_a_decoding_thread_is_raised_by_the_read_that_reaches_it(tmp_path, monkeypatch):
    decode_mpeg = mpeg.decode_mpeg

    def fail_on_other_threads(*arguments):
        if threading.current_thread() is not threading.main_thread():
            raise chiplane.FileError("injected")
        return decode_mpeg(*arguments)

    monkeypatch.setattr(mpeg, "decode_mpeg", fail_on_other_threads)
    with open_parallel_decoder(encode_file(tmp_path / "a.mp3", make_wav(FRAME_COUNT))) as decoder:
        assert len(decoder.read(0, mpeg.SEGMENT_FRAMES)) == 4 * mpeg.SEGMENT_FRAMES
        with pytest.raises(chiplane.FileError, match="injected"):
            decoder.read(2 * mpeg.SEGMENT_FRAMES, 1)

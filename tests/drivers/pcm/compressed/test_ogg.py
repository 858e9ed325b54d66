"""Vorbis and Opus in Ogg."""

import io
from contextlib import closing

import numpy as np
import pytest
import soundfile

import chiplane
from chiplane.drivers.pcm.compressed import opus
from chiplane.drivers.pcm.compressed.index import Segment
from chiplane.drivers.pcm.compressed.ogg_pages import PageWriter, extract_packets
from chiplane.drivers.pcm.decoder_factory import open_decoder
from chiplane.drivers.pcm.recording import Recording
from tests.drivers.pcm.files import decode_audio, encode_audio, make_music
from tests.drivers.pcm.peers import (
    assert_close,
    assert_random_reads_match,
    decode_with_ffmpeg,
    encode_file,
    make_wav,
    run_ffmpeg,
)


def make_clicks(frame_count, channels):
    """Music with transients, which make an encoder switch between its block sizes."""
    samples = make_music(frame_count, channels)
    samples[::5003] = 30_000
    return samples


@pytest.mark.parametrize("frame_count", [1, 100, 3000, 540_000])
def test_vorbis_gives_libvorbiss_frames(frame_count):
    samples = make_clicks(frame_count, 2)
    samples[200_000:300_000, 0] = 0  # a silent channel has no floor
    data = encode_audio(samples, "OGG")
    assert_close(decode_audio(data), np.clip(32768 * soundfile.read(io.BytesIO(data))[0], -32768, 32767), 1)


def test_surround_vorbis_gives_the_downmix_of_libvorbiss_frames():
    data = encode_audio(make_clicks(270_000, 6), "OGG")
    left, centre, right, rear_left, rear_right, _ = np.clip(soundfile.read(io.BytesIO(data))[0].T, -1, 1)
    expected = np.stack([left + (centre + rear_left) / 2**0.5, right + (centre + rear_right) / 2**0.5], axis=1)
    assert_close(decode_audio(data), 32768 * expected / (1 + 2**0.5))


def test_a_video_stream_with_cover_art_is_ignored(tmp_path):
    plain = encode_file(tmp_path / "plain.ogg", make_wav(100_000))
    picture = "-f", "lavfi", "-i", "color=size=64x64:duration=1"
    run_ffmpeg(*picture, "-i", plain, "-c:a", "copy", "-c:v", "libtheora", tmp_path / "cover.ogg")
    assert np.array_equal(decode_audio(tmp_path / "cover.ogg"), decode_audio(plain))
    with pytest.raises(chiplane.FileError, match="no Vorbis, Opus or FLAC"):
        decode_audio(run_ffmpeg(*picture, "-f", "ogg", "-"))


@pytest.mark.parametrize("extension", ["ogg", "opus"])
def test_granule_positions_that_matroska_rounded_move_no_frame(tmp_path, extension):
    original = encode_file(tmp_path / f"original.{extension}", encode_audio(make_clicks(280_000, 2), "WAV"))
    run_ffmpeg("-i", original, "-c", "copy", tmp_path / "song.mka")
    run_ffmpeg("-i", tmp_path / "song.mka", "-c", "copy", tmp_path / f"remuxed.{extension}")
    assert np.array_equal(decode_audio(tmp_path / f"remuxed.{extension}")[:279_000], decode_audio(original)[:279_000])


def test_opus_speech_gives_libopuss_frames_in_any_order_of_reads(tmp_path):
    path = encode_file(tmp_path / "a.opus", make_wav(300_000, 1), "-b:a", "8k", "-application", "voip")
    frames = decode_audio(path)
    assert_close(frames, decode_with_ffmpeg(path, "-c:a", "libopus", "-request_sample_fmt", "flt", channels=1))
    assert_random_reads_match(path.read_bytes(), frames)


def test_opus_speech_stays_exact_across_segments_and_after_a_seek_back(tmp_path, monkeypatch):
    monkeypatch.setattr(opus, "SILK_SEGMENT_FRAMES", 50_000)
    monkeypatch.setattr(opus, "SILK_PREROLL_FRAMES", 2000)
    path = encode_file(tmp_path / "a.opus", make_wav(300_000, 1), "-b:a", "6k", "-application", "voip")
    expected = decode_with_ffmpeg(path, "-c:a", "libopus", "-request_sample_fmt", "flt", channels=1)
    with closing(
        open_decoder(Recording.unpack(chiplane.register(path, "music", stream_above=0).sound.data))
    ) as decoder:
        for first_frame in 0, 160_000, 70_000:
            frames = np.frombuffer(decoder.read(first_frame, 300_000 - first_frame), np.int16)
            assert_close(frames.reshape(-1, 1), expected[first_frame:], 0.5)


def test_opus_loop_tags_count_at_48_khz_whatever_the_input_rate(tmp_path):
    tags = "-metadata", "LOOPSTART=24000", "-metadata", "LOOPEND=36000"
    sound = chiplane.register(encode_file(tmp_path / "a.opus", make_wav(24_000, 1, 24_000), *tags), "music")
    assert sound.length == 1 and sound.sound.source.layout[:4] == (1, 48_000, 24_000, 36_000)


def test_the_gain_in_an_opus_header_applies(tmp_path):
    data = encode_file(tmp_path / "a.opus", make_wav(20_000)).read_bytes()
    serial = int.from_bytes(data[14:18], "little")
    header, *packets = extract_packets(data, serial, Segment(0, len(data), 0, 1000, 0, 0))
    writer = PageWriter()
    writer.write_packets([header[:16] + (-20 * 256).to_bytes(2, "little", signed=True) + header[18:]], 0, 2)
    writer.write_packets(packets)
    assert_close(decode_audio(b"".join(writer.pages))[:20_000], decode_audio(data) / 10)


def test_packets_of_any_size_are_reassembled_across_pages():
    packets = [bytes([size % 251]) * size for size in (0, 1, 254, 255, 256, 510, 65_025, 200_000, 3)]
    writer = PageWriter()
    writer.write_packets(packets)
    everything = Segment(0, 0, 0, len(packets), 0, 0)
    assert extract_packets(b"".join(writer.pages), 0, everything) == packets
    del writer.pages[2]
    assert extract_packets(b"".join(writer.pages), 0, everything) == packets[:-2] + packets[-1:]

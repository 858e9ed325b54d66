"""WAV files as other tools write them, and the same channel masks in FLAC."""

import struct

import numpy as np
import pytest
import soundfile

import chiplane
from chiplane import AudioSystem
from chiplane.mixer.handle import MIN_RAMP_SECONDS
from tests.drivers.pcm.files import (
    decode_audio,
    encode_audio,
    make_chunk,
    make_fmt_chunk,
    make_music,
    make_riff,
    make_smpl_chunk,
)
from tests.drivers.pcm.peers import assert_close, encode_file, make_wav, run_ffmpeg


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
def test_a_big_endian_wav_gives_its_samples(tmp_path, subtype):
    samples = make_music(1000)
    soundfile.write(tmp_path / "a.wav", samples / 32768, 48_000, subtype, endian="BIG")
    assert (tmp_path / "a.wav").read_bytes().startswith(b"RIFX")
    assert np.array_equal(decode_audio(tmp_path / "a.wav"), samples)


@pytest.mark.parametrize("size", [2**63, 2**63 - 1, 2**64 - 1])
def test_an_rf64_size_beyond_the_file_is_clamped(tmp_path, size):
    samples = make_music(100)
    chunks = make_chunk(b"ds64", struct.pack("<3QI", size, size, 0, 0)), make_fmt_chunk()
    data = b"RF64" + make_riff(*chunks, make_chunk(b"data", samples.tobytes(), 0xFFFFFFFF))[4:]
    (tmp_path / "a.wav").write_bytes(data)
    assert np.array_equal(decode_audio(data), samples) and np.array_equal(decode_audio(tmp_path / "a.wav"), samples)


@pytest.mark.parametrize("extension", ["wav", "flac"])
@pytest.mark.parametrize(("layout", "channel_count"), [("2.1", 3), ("4.0", 4), ("3.1", 4), ("4.1", 5)])
def test_the_channel_mask_gives_ffmpegs_downmix(tmp_path, extension, layout, channel_count):
    path, samples = tmp_path / f"a.{extension}", make_music(2000, channel_count)
    run_ffmpeg("-f", "s16le", "-ch_layout", layout, "-i", "-", path, data=samples.tobytes())
    expected = np.frombuffer(run_ffmpeg("-i", path, "-ac", 2, "-f", "s16le", "-"), np.int16).reshape(-1, 2)
    assert_close(decode_audio(path), expected, 1)


@pytest.mark.parametrize("codec", ["adpcm_ima_wav", "adpcm_ms"])
def test_adpcm_ends_at_the_count_in_the_fact_chunk(tmp_path, codec):
    data = bytearray(encode_file(tmp_path / "a.wav", make_wav(5000), "-c:a", codec).read_bytes())
    struct.pack_into("<I", data, data.index(b"fact") + 8, 5000)
    blocks = soundfile.read(tmp_path / "a.wav", dtype="int16")[0]
    assert len(blocks) > 5000 and np.array_equal(decode_audio(bytes(data)), blocks[:5000])


def test_the_halved_fact_count_that_libsndfile_writes_is_ignored():
    assert len(decode_audio(encode_audio(make_music(50_000), "WAV", "IMA_ADPCM"))) >= 50_000


@pytest.mark.parametrize("stream_above", [0, 10])
@pytest.mark.parametrize(
    ("loop_type", "order"),
    [
        (0, [*range(100), *[*range(100, 9100)] * 3, *range(9100, 9200)]),
        (1, [*range(100), *[*range(100, 9100), *range(9098, 100, -1)] * 2, *range(100, 9200)]),
        (2, [*range(9100), *[*range(9099, 99, -1)] * 2, *range(9100, 9200)]),
    ],
    ids=["forward", "alternating", "backward"],
)
def test_a_loop_plays_as_its_type_specifies(loop_type, order, stream_above):
    samples = make_music(9200)
    data = make_riff(make_fmt_chunk(), make_chunk(b"data", samples.tobytes()), make_smpl_chunk(100, 9100, loop_type))
    with AudioSystem.offline() as audio:
        audio.play(chiplane.upload(data, "music", stream_above=stream_above), loop=3)
        assert np.array_equal(audio.render(2)[: len(order)], samples[order])


def render_looped_wav(samples, rate, loop_chunk, stream_above, loop=False, later_loop=None):
    """Returns the sound, and its frames without the final ramp to zero. `later_loop` is set after 50 frames."""
    data = make_riff(make_fmt_chunk(2, rate), make_chunk(b"data", samples.tobytes()), loop_chunk)
    sound = chiplane.upload(data, "music", stream_above=stream_above)
    with AudioSystem.offline() as audio:
        voice = audio.play(sound, loop=loop)
        first_frames = audio.render(50 / 48_000)
        if later_loop:
            voice.loop = later_loop
        return sound, np.concatenate([first_frames, audio.render(2)])[
            : voice.ended_at - round(MIN_RAMP_SECONDS * 48_000)
        ]


@pytest.mark.parametrize("stream_above", [0, 10])
@pytest.mark.parametrize("rate", [48_000, 44_100])
@pytest.mark.parametrize("loop_type", [1, 2])
def test_without_looping_a_reversed_loop_plays_the_file_once_forward(loop_type, rate, stream_above):
    samples = make_music(9200)
    sound, frames = render_looped_wav(samples, rate, make_smpl_chunk(100, 9100, loop_type), stream_above)
    assert sound.length == 9200 / rate and len(frames) == -(-9200 * 48_000 // rate)
    assert np.array_equal(frames, samples if rate == 48_000 else render_looped_wav(samples, rate, b"", 10)[1])


@pytest.mark.parametrize("rate", [48_000, 44_100])
@pytest.mark.parametrize(("start", "end"), [(100, 9100), (0, 9200), (9170, 9200), (500, 501), (500, 502)])
@pytest.mark.parametrize("loop_type", [1, 2])
def test_a_reversed_loop_is_the_same_as_a_stream_and_when_it_is_enabled_later(loop_type, start, end, rate):
    arguments = make_music(9200), rate, make_smpl_chunk(start, end, loop_type)
    expected = render_looped_wav(*arguments, 10, loop=4)[1]
    assert np.array_equal(render_looped_wav(*arguments, 0, loop=4)[1], expected)
    for stream_above in 0, 10:
        assert np.array_equal(render_looped_wav(*arguments, stream_above, later_loop=4)[1], expected)


def test_an_alternating_loop_at_another_sample_rate_is_continuous():
    """The loop turns at two peaks of a cosine, so its repetitions continue that cosine."""
    samples = np.round(20_000 * np.cos(2 * np.pi * np.arange(6000) / 147)).astype(np.int16).repeat(2).reshape(-1, 2)
    frames = render_looped_wav(samples, 44_100, make_smpl_chunk(147, 147 * 40 + 1, 1), 10, loop=3)[1]
    expected = 20_000 * np.cos(2 * np.pi * np.arange(len(frames)) / 160)
    assert len(frames) == 6531 + 2 * 2 * 39 * 160
    assert np.abs(frames[:, 0] - expected)[100:-100].max() < 4


@pytest.mark.parametrize("is_playing", [False, True])
def test_a_stream_whose_file_is_overwritten_ends_with_an_error(tmp_path, is_playing):
    samples, path = make_music(200_000), tmp_path / "a.wav"
    path.write_bytes(encode_audio(samples, "WAV", rate=48_000))
    sound = chiplane.register(path, "music", stream_above=0)
    with AudioSystem.offline() as audio:
        if is_playing:
            voice = audio.play(sound)
            audio.render(0.1)
        path.write_bytes(encode_audio(samples, "WAV", "PCM_24", 48_000))
        if not is_playing:
            voice = audio.play(sound)
        voice.seek(2)
        with pytest.raises(chiplane.MachineError, match="has changed"):
            audio.render(1)
        assert np.abs(audio.render(0.5).astype(int)).max() <= np.abs(samples).max()
        assert not voice.playing and "has changed" in str(voice.error)


def test_a_stream_continues_if_its_file_is_rewritten_unchanged(tmp_path):
    path = tmp_path / "a.wav"
    path.write_bytes(make_wav(96_000))
    with AudioSystem.offline() as audio:
        audio.play(chiplane.register(path, "music", stream_above=0))
        first_half = audio.render(1)
        path.write_bytes(make_wav(96_000))
        assert np.array_equal(np.concatenate([first_half, audio.render(1)]), make_music(96_000, 2, 48_000))

"""A source of more than 16 bits keeps its resolution and its range up to the mix."""

import numpy as np
import pytest

import chiplane
from chiplane import AudioSystem
from chiplane.sampled import Collection
from tests.drivers.pcm.files import FILE_FACTORIES, decode_audio, encode_audio, make_music
from tests.drivers.pcm.peers import assert_close

RATE = 48_000
TONE = np.sin(np.arange(20_000)[:, None] / [7.0, 11.0]) / 2


def render_file(data, gain, **options):
    with AudioSystem.offline() as audio:
        audio.play(chiplane.upload(data, "music", **options), gain=gain)
        return audio.render(frames=len(TONE))


@pytest.mark.parametrize("stream_above", [0, 10])
@pytest.mark.parametrize(
    ("format", "subtype"),
    [
        *(("WAV", subtype) for subtype in ("PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
        *[("AIFF", "PCM_24"), ("AIFF", "FLOAT"), ("FLAC", "PCM_24"), ("RAW", "PCM_24")],
    ],
)
def test_a_quiet_file_that_is_turned_up_gains_no_noise(format, subtype, stream_above):
    options = {"format": "raw", "sample_rate": RATE, "channels": 2, "encoding": "s24le"} if format == "RAW" else {}
    output = render_file(encode_audio(TONE / 16, format, subtype, RATE), 16, stream_above=stream_above, **options)
    assert_close(output, 32768 * TONE, 0.6)  # rounding to 16 bits before the gain gives errors of up to 8


@pytest.mark.parametrize("stream_above", [0, 10])
@pytest.mark.parametrize("format", ["WAV", "AIFF"])
def test_a_float_file_above_full_scale_that_is_turned_down_does_not_clip(format, stream_above):
    output = render_file(encode_audio(8 * TONE, format, "FLOAT", RATE), 1 / 8, stream_above=stream_above)
    assert_close(output, 32768 * TONE, 0.6)


def test_a_downmix_keeps_the_resolution():
    samples = np.zeros((len(TONE), 6))
    samples[:, :2] = TONE / 1000
    assert_close(decode_audio(encode_audio(samples, "WAV", "FLOAT")), 32.768 * TONE / (1 + 2**0.5), 1e-5)


@pytest.mark.parametrize("name", ["wav", "wav-ima", "xbox", "adx", "flac", "ogg", "opus", "mp3"])
def test_other_sources_keep_two_bytes_for_each_sample(name):
    assert decode_audio(FILE_FACTORIES[name](1000)).dtype == np.int16


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16"])
def test_a_24_bit_track_continues_in_a_file_of_fewer_bits(tmp_path, subtype):
    samples = make_music(588 * 4) >> 8 << 8
    (tmp_path / "a.wav").write_bytes(encode_audio(samples, "WAV", "PCM_24"))
    (tmp_path / "b.wav").write_bytes(encode_audio(samples, "WAV", subtype))
    sheet = 'FILE "a.wav" WAVE\nTRACK 01 AUDIO\nINDEX 01 00:00:00\nFILE "b.wav" WAVE\nTRACK 02 AUDIO\n'
    (tmp_path / "a.cue").write_text(sheet + "INDEX 00 00:00:00\nINDEX 01 00:00:02")
    assert np.array_equal(decode_audio(tmp_path / "a.cue"), np.concatenate([samples, samples[: 2 * 588]]))


def test_the_collection_extracts_a_24_bit_track_as_16_bits(tmp_path):
    samples = make_music(588 * 9)
    (tmp_path / "a.flac").write_bytes(encode_audio(samples, "FLAC", "PCM_24"))
    (tmp_path / "a.cue").write_text('FILE "a.flac" WAVE\nTRACK 01 AUDIO\nINDEX 01 00:00:00')
    collection = Collection(tmp_path / "music")
    collection.add_to_copy_list(tmp_path / "a.cue")
    collection.start_copy(collection.add_soundtrack("Disc")).wait()
    (path,) = (tmp_path / "music").rglob("*.wav")
    assert decode_audio(path).dtype == np.int16 and np.array_equal(decode_audio(path), samples)

"""Streams and CD audio."""

import numpy as np
import pytest
import soundfile

from chiplane.drivers.pcm import adx
from chiplane.drivers.saturn.ponesound.protocol import encode_pitch
from tests.drivers.pcm.adx_files import encode_adx
from tests.drivers.saturn.ponesound.harness import (
    RATE,
    PonesoundHarness,
    encode_pcm,
    find_nonzero_range,
    generate_tone,
    predict_output,
)

TEN_MINUTE_FRAMES = 600 * RATE
NOISE = np.random.default_rng(0).integers(-12_000, 12_000, 100_003) | 256


def find_start_frame(harness, wave, word):
    """Returns the frame, among the next 2,500, at which `wave` starts."""
    origin, output = harness.machine.frame, harness.render(3000)[:, 0]
    expected = predict_output(wave, word, 100, 200)
    return origin + next(offset for offset in range(2500) if (output[offset + 100 : offset + 300] == expected).all())


def assert_output_matches(harness, wave, rate, frames):
    start = find_start_frame(harness, wave, encode_pitch(rate))
    while harness.machine.frame < frames:
        expected = predict_output(wave, encode_pitch(rate), harness.machine.frame - start, 1 << 17)
        assert (harness.render(1 << 17)[:, 0] == expected).all(), harness.machine.frame / RATE


def test_ten_minutes_of_a_pcm_stream_are_exact(driver, tmp_path):
    (tmp_path / "music.pcm").write_bytes(encode_pcm(NOISE, 8))
    harness = PonesoundHarness(driver)
    harness.stream(tmp_path / "music.pcm", rate=30_720, bits=8, loop=True)
    assert_output_matches(harness, NOISE // 256 * 256, 30_720, TEN_MINUTE_FRAMES)


@pytest.mark.parametrize(("subtype", "rate"), [("PCM_16", 88_000), ("PCM_U8", 8000)])
@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64"])
def test_a_wav_streams_and_ends_with_its_last_sample(driver, tmp_path, subtype, rate, container):
    wave = (NOISE // 256 * 256)[:40_001].astype(np.int16)
    with soundfile.SoundFile(tmp_path / "MUSIC.WAV", "w", rate, 1, subtype, format=container) as file:
        file.title = "a chunk before the samples"
        file.write(wave)
    harness = PonesoundHarness(driver, video="pal")
    harness.stream(tmp_path / "MUSIC.WAV")
    start = find_start_frame(harness, wave, encode_pitch(rate))
    expected = predict_output(np.pad(wave, (0, 600_000)), encode_pitch(rate), harness.machine.frame - start, 6 * RATE)
    assert (harness.render(6 * RATE)[:, 0] == expected).all()
    assert harness.get_keyed_slots() == {}


@pytest.mark.parametrize("rate", [23_040, 48_000])
def test_the_built_in_driver_streams_adx_exactly(tmp_path, rate):
    file = encode_adx(NOISE[:99_968] // 2, rate)
    (tmp_path / "music.adx").write_bytes(file)
    harness = PonesoundHarness()
    harness.stream(tmp_path / "music.adx")
    wave = np.pad(np.frombuffer(adx.decode_file(file), np.int16), (0, 500_000))
    start = find_start_frame(harness, wave, encode_pitch(rate))
    count = 99_900 * RATE // rate - 3000
    assert (harness.render(count)[:, 0] == predict_output(wave, encode_pitch(rate), 3000 - start, count)).all()
    assert not harness.render(RATE)[5000:].any()
    assert harness.get_keyed_slots() == {}


@pytest.mark.parametrize(("video", "rate"), [("ntsc", 23_040), ("ntsc", 11_520), ("pal", 19_200), ("pal", 6400)])
def test_ten_minutes_of_an_adx_stream_neither_drift_nor_glitch(driver, tmp_path, video, rate):
    """A dropped or repeated range would cause a discontinuity, because the sine's period divides no buffer size."""
    cycle, length = 32 * 1237 / 211, TEN_MINUTE_FRAMES
    (tmp_path / "sine.adx").write_bytes(encode_adx(generate_tone(rate / cycle, 32 * 1237 / rate, rate), rate))
    harness = PonesoundHarness(driver, video=video, adx_rate=rate)
    harness.stream(tmp_path / "sine.adx", loop=True)
    last, high, rising_edge_count = harness.render(3000)[-1:, 0], [True], 0
    for _ in range(length // RATE):
        output = np.concatenate([last, harness.render(RATE)[:, 0]])
        assert abs(np.diff(output)).max() < 1200, harness.machine.frame / RATE
        high = np.concatenate([high[-1:], output[abs(output) > 6000] > 0])
        last, rising_edge_count = output[-1:], rising_edge_count + (high[1:] > high[:-1]).sum()
    word = encode_pitch(rate)
    speed = (1 + (word & 1023) / 1024) * 2.0 ** ((word >> 11 ^ 8) - 8)
    # The original driver skips one sample per ring cycle, which raises the pitch by up to 0.08%.
    assert rising_edge_count == pytest.approx(length * speed / cycle, rel=0.0009 if driver else 0, abs=2)


def test_a_stream_replaces_the_last_and_can_be_changed_and_ceased(driver, tmp_path):
    for level in (1280, 2560):
        (tmp_path / f"{level}.pcm").write_bytes(encode_pcm([level] * 1000))
    harness = PonesoundHarness(driver)
    harness.stream(tmp_path / "1280.pcm", rate=RATE, loop=True)
    free = harness.free_bytes
    assert harness.run_vblanks(3)[-1].tolist() == [1270, 1270]
    stream = harness.stream(tmp_path / "2560.pcm", rate=8000, loop=True, pan=15)
    assert (harness.run_vblanks(100)[-1].tolist(), harness.free_bytes) == ([0, 2540], free)
    harness.change(stream, volume=6)
    assert harness.run_vblanks(3)[-1].tolist() == [0, 1270]
    harness.cease(stream)
    assert (harness.run_vblanks(3)[-1].tolist(), harness.get_keyed_slots()) == ([0, 0], {})


def test_cd_audio_passes_through_and_takes_volume_and_pan(driver, tmp_path):
    track = np.stack([NOISE, NOISE[::-1]], axis=1).astype(np.int16)
    soundfile.write(tmp_path / "track.wav", track, RATE)
    harness = PonesoundHarness(driver)
    harness.run_vblanks(2)
    harness.play_cd(tmp_path / "track.wav")
    output = harness.run_vblanks(140)
    assert (output[: len(track)] == track).all()
    assert find_nonzero_range(output) == (0, len(track))

    (tmp_path / "TRACK.BIN").write_bytes(np.array([1000, 4000], "<i2").tobytes())
    harness.play_cd(tmp_path / "TRACK.BIN", loop=True)
    harness.set_cd_pan(15, -15)  # this change preserves the sum of the two send bytes
    assert harness.run_vblanks(3)[-1].tolist() == [4000, 1000]
    harness.set_cd_volume(6, 5)
    assert harness.run_vblanks(3)[-1].tolist() == [1000, 500]
    harness.stop_cd()
    assert not harness.run_vblanks(1).any()


def test_a_track_of_a_flac_image_plays_as_cd_audio(tmp_path):
    image = np.stack([NOISE, NOISE[::-1]], axis=1).astype(np.int16)
    soundfile.write(tmp_path / "disc.flac", image, RATE)
    (tmp_path / "disc.cue").write_text(
        "FILE disc.flac WAVE\nTRACK 1 AUDIO\nINDEX 1 0:0:0\nTRACK 2 AUDIO\nINDEX 1 0:0:10"
    )
    harness, expected = PonesoundHarness(), image[10 * 588 :]
    harness.run_vblanks(2)
    harness.play_cd(tmp_path / "disc.cue", track=2)
    output = harness.run_vblanks(140)
    assert (output[: len(expected)] == expected).all() and not output[len(expected) :].any()


def test_streams_resume_from_a_snapshot(driver, tmp_path):
    (tmp_path / "a.raw").write_bytes(encode_pcm(NOISE // 4))
    (tmp_path / "a.adx").write_bytes(encode_adx(NOISE[:50_000] // 4, 23_040))
    harness, other = PonesoundHarness(driver), PonesoundHarness(driver)
    harness.stream(tmp_path / "a.raw", rate=RATE, loop=True)
    harness.stream(tmp_path / "a.adx", loop=True)
    harness.play_cd(tmp_path / "a.raw", loop=True)
    harness.machine.skip(50_001)
    other.machine.restore(harness.machine.snapshot())
    assert (harness.render(200_000) == other.render(200_000)).all()


@pytest.mark.parametrize("call", [lambda harness, file: harness.stream(file, rate=RATE), PonesoundHarness.play_cd])
def test_a_deleted_file_causes_a_fault_that_names_it(tmp_path, call):
    file = tmp_path / "gone.raw"
    file.write_bytes(encode_pcm(NOISE))
    harness = PonesoundHarness()
    call(harness, file)
    harness.run_vblanks(2)
    file.unlink()
    harness.machine.skip(RATE)
    assert harness.machine.fault == f"{file}: No such file or directory"

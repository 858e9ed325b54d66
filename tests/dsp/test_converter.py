"""Measures the conversion of sample rates, and compares it with soxr."""

import numpy as np
import pytest
import soxr

import chiplane
from chiplane import AudioSystem

LEVEL = 32_000


def make_sine(frequency, rate):
    return np.round(LEVEL * np.sin(2 * np.pi * frequency * np.arange(rate) / rate)).astype(np.int16)


def render_clip(samples, source_rate, rate):
    with AudioSystem.offline(rate=rate) as audio:
        audio.play(chiplane.upload(samples, "music", sample_rate=source_rate))
        return audio.render(0.25)[:, 0].astype(float)


def measure_distortion(samples, frequency, rate):
    """Returns THD+N in dB relative to the input tone. A tone above the Nyquist frequency counts as noise."""
    samples = samples[rate // 50 : rate // 4].astype(float)
    if frequency < rate / 2:
        angles = 2 * np.pi * frequency * np.arange(len(samples)) / rate
        basis = np.stack([np.sin(angles), np.cos(angles)], axis=1)
        samples -= basis @ np.linalg.lstsq(basis, samples, rcond=None)[0]
    return 20 * np.log10(max(1e-3, np.sqrt(np.mean(samples**2))) / (LEVEL / np.sqrt(2)))


CONVERSIONS = [(44_100, 48_000), (22_050, 48_000), (11_025, 48_000), (32_000, 48_000), (22_254, 48_000)]
CONVERSIONS += [(48_000, 44_100), (96_000, 48_000), (192_000, 8000)]


@pytest.mark.parametrize(("source_rate", "rate"), CONVERSIONS)
def test_rate_conversion_attenuates_aliases_by_90_db(source_rate, rate):
    for frequency in np.linspace(0.003, 0.497, 24) * source_rate:
        assert (
            measure_distortion(render_clip(make_sine(frequency, source_rate), source_rate, rate), frequency, rate) < -90
        ), frequency


@pytest.mark.parametrize(("source_rate", "rate"), CONVERSIONS)
def test_the_passband_matches_soxr(source_rate, rate):
    samples = make_sine(0.31 * min(source_rate, rate), source_rate)
    expected = soxr.resample(samples.astype(float), source_rate, rate, "VHQ")[: rate // 4]
    assert np.abs(render_clip(samples, source_rate, rate) - expected)[rate // 50 :].max() < 3


def test_a_converted_loop_never_drifts(audio):
    audio.play(chiplane.upload(make_sine(9000, 44_100)[:441], "music", sample_rate=44_100), loop=True)
    frames = audio.render(60.0)
    assert frames.any() and np.array_equal(frames[480:960], frames[-480:])


def test_a_converted_clip_that_starts_late_is_sample_aligned():
    sound, outputs = chiplane.upload(make_sine(9000, 44_100), "music", sample_rate=44_100), []
    for delay_frames in (0, 1234):
        with AudioSystem.offline() as audio:
            audio.render(frames=delay_frames)
            audio.play(sound, at=0)
            outputs.append(audio.render(frames=9000 - delay_frames)[-5000:])
    assert outputs[0].any() and np.array_equal(*outputs)

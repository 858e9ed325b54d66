"""Measures the spectrum of a tone whose playback rate is changed."""

import numpy as np
import pytest

import chiplane
from chiplane import AudioSystem
from tests.support import RATE

LEVEL = 30_000
TONES = np.linspace(0.01, 0.35, 18)  # in cycles per frame of the file
# The last of these are inside the fades between filters.
RATES = [*np.geomspace(0.5, 2, 25), 0.999, 1.001, 1.42, 1.428, 1.55, 1.69, 1.84, 1.85]


def upload_tone(tone, sample_rate, seconds=1.0):
    samples = np.round(LEVEL * np.sin(2 * np.pi * tone * np.arange(round(seconds * sample_rate))))
    return chiplane.upload(samples.astype(np.int16), "music", sample_rate=sample_rate)


def measure_spurious_level(samples, low_frequency, high_frequency):
    """Returns the power outside a band, which is in cycles per output frame, in dB relative to the input tone."""
    window = np.kaiser(len(samples), 14)
    power = np.abs(np.fft.rfft(samples * window)) ** 2 * 2 / (len(samples) * np.sum(window**2))
    frequencies, margin = np.fft.rfftfreq(len(samples)), 6 / len(samples)  # the window's main lobe has 4.6 bins
    is_expected = (frequencies > low_frequency - margin) & (frequencies < high_frequency + margin)
    return 10 * np.log10(max(1e-6, power[~is_expected].sum()) / (LEVEL**2 / 2))


def render_at_rates(sound, rates, frame_count):
    with AudioSystem.offline() as audio:
        for rate in rates:
            voice = audio.play(sound, rate=rate)
            yield rate, audio.render(frames=1000 + frame_count)[1000:, 0].astype(float)
            voice.stop()
            audio.render(frames=1000)  # the next voice must not overlap its fade-out, which would engage the limiter


@pytest.mark.parametrize("sample_rate", [48_000, 44_100, 22_050])
def test_a_changed_rate_attenuates_aliases_and_images_by_70_db(sample_rate):
    for tone in TONES:
        for rate, samples in render_at_rates(upload_tone(tone, sample_rate), RATES, 4096):
            frequency = tone * rate * sample_rate / RATE
            assert measure_spurious_level(samples, frequency, frequency) < -70, (tone, rate)


def test_the_most_extreme_rates_attenuate_aliases_and_images_by_70_db():
    for tone in [0.003, 0.02, 0.04, 0.07, 0.13, 0.2, 0.35]:
        for rate, samples in render_at_rates(upload_tone(tone, RATE, 2), [1 / 16, 0.2, 2.5, 3.9, 7.7, 16], 4096):
            assert measure_spurious_level(samples, tone * rate, tone * rate) < -70, (tone, rate)


@pytest.mark.parametrize(("start_rate", "end_rate"), [(0.5, 2), (2, 0.5), (1, 1.6), (1.9, 1)])
def test_a_glide_attenuates_aliases_and_images_by_70_db(start_rate, end_rate):
    hold_frames, glide_frames, size = 2048, RATE, 1024
    rates = np.interp(
        np.arange(2 * hold_frames + glide_frames) - hold_frames, [0, glide_frames], [start_rate, end_rate]
    )
    for tone in TONES:
        with AudioSystem.offline() as audio:
            audio.play(upload_tone(tone, RATE, 2), rate=start_rate).set(rate=end_rate, fade=1, at=hold_frames)
            samples = audio.render(frames=len(rates))[:, 0].astype(float)
        for first in range(size, len(rates) - size, size // 2):
            frequencies = tone * rates[first : first + size]
            # A change of filter changes the tone's level, which widens its peak.
            band = frequencies.min() - 0.01, frequencies.max() + 0.01
            assert measure_spurious_level(samples[first : first + size], *band) < -70, (tone, rates[first])


@pytest.mark.parametrize(("rate", "max_tone"), [(0.5, 0.35), (0.9, 0.35), (1.4, 0.35), (1.5, 0.17), (2, 0.135)])
def test_the_passband_is_flat(rate, max_tone):
    for tone in np.linspace(0.01, max_tone, 8):
        ((_, samples),) = render_at_rates(upload_tone(tone, RATE), [rate], 8192)
        assert abs(20 * np.log10(np.sqrt(2 * np.mean(samples**2)) / LEVEL)) < 0.1, tone


def test_a_glide_towards_a_high_rate_keeps_the_treble_while_the_rate_is_low(audio):
    audio.play(upload_tone(0.3, RATE), rate=0.5).set(rate=16, fade=60)
    assert np.sqrt(2 * np.mean(audio.render(0.5)[:, 0].astype(float) ** 2)) == pytest.approx(LEVEL, rel=0.01)

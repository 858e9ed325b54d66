"""Float samples keep their resolution and their headroom up to the mix."""

import time

import numpy as np
import pytest

from chiplane import AudioSystem, NullSink
from chiplane.api.assets.library import create_unlisted_sound
from chiplane.drivers.format import Sound
from chiplane.drivers.sources import ClipSource, HostSource, SampleLayout
from tests.support import RATE, make_noise

FRAME_COUNT = 40_000  # more than a lane holds
clip_and_stream = pytest.mark.parametrize("is_stream", [False, True], ids=["clip", "stream"])


class ArrayReader:
    def __init__(self, samples, layout):
        self.samples, self.layout, self.length = samples, layout, len(samples)

    def read(self, first, count):
        return self.samples[first : first + count].tobytes()


def create_float_sound(samples, is_stream, sample_rate=RATE):
    samples = samples.astype(np.float32)
    layout = SampleLayout(samples.shape[1], sample_rate, 0, len(samples), is_float=True)
    source = HostSource(layout, ArrayReader(samples, layout)) if is_stream else ClipSource(layout)
    return create_unlisted_sound(Sound("raw", b"" if is_stream else samples.tobytes(), source=source), "music", "f", {})


def render_sound(sound, **controls):
    with AudioSystem.offline() as audio:
        audio.play(sound, **controls)
        return audio.render(frames=FRAME_COUNT // 2)


@clip_and_stream
@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("gain", [16, 1, 1 / 8])
def test_the_gain_restores_a_quiet_or_loud_source_bit_for_bit(is_stream, channels, gain):
    expected = make_noise(FRAME_COUNT, channels, level=32_000)
    actual = render_sound(create_float_sound(expected / 32_768 / gain, is_stream), gain=gain)
    assert (actual == expected[: len(actual)]).all()


@clip_and_stream
@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("gain", [16, 1 / 8])
@pytest.mark.parametrize(("sample_rate", "rate"), [(44_100, 1), (22_254, 1), (48_000, 1.3), (44_100, 0.7)])
def test_a_resampled_source_gains_no_noise_and_does_not_clip(is_stream, channels, gain, sample_rate, rate):
    phases = np.arange(channels)
    samples = 0.9 / gain * np.sin(2 * np.pi * 100 * np.arange(FRAME_COUNT)[:, None] / sample_rate + phases)
    actual = render_sound(create_float_sound(samples, is_stream, sample_rate), gain=gain, rate=rate)
    expected = 0.9 * 32_768 * np.sin(2 * np.pi * 100 * rate * np.arange(len(actual))[:, None] / RATE + phases)
    assert np.sqrt(np.mean((actual - expected)[200:] ** 2)) < 2  # rounding before a gain of 16 would give 4.6


@clip_and_stream
def test_samples_that_are_not_finite_leave_other_voices_intact(audio, is_stream):
    samples, expected = np.zeros((FRAME_COUNT, 1)), make_noise(4 * RATE)
    samples[100:103, 0] = np.nan, np.inf, -np.inf
    audio.play(create_float_sound(samples, is_stream))
    audio.play(create_float_sound(expected / 32_768, False))
    actual = audio.render(4.0)
    assert np.array_equal(actual[:101], expected[:101]) and np.array_equal(actual[-1000:], expected[-1000:])


@clip_and_stream
def test_a_live_system_plays_float_samples(is_stream):
    with AudioSystem(sink=NullSink(), latency=0.3) as audio:
        voice = audio.play(create_float_sound(np.full((20 * RATE, 2), 4.0), is_stream), gain=1 / 16)
        deadline = time.monotonic() + 10
        while voice.position < 0.5 and time.monotonic() < deadline:
            time.sleep(0.01)
        assert audio._session.backend.memory.mixer.take_peak() == 8192

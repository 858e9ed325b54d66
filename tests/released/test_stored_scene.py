"""data/scene/scene.toml uses every documented key. Its entries sound one after another, so each is measured alone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from .fixture_recipe import BUTTON_HZ
from .helpers import (
    FIXTURE_RATE,
    assert_frequency,
    compute_pulse_frequency,
    compute_spectrum,
    make_ramp,
    read_wav,
    run_cli,
)

MUSIC_GAIN, SFX_GAIN, VOCALS_GAIN, DRIVER_GAIN = ((240 / 255 * level / 255) ** 1.66 for level in (220, 200, 180, 160))
RAMP = make_ramp(20)
# The amplitude of the fundamental of a square wave of 6,240 peak to peak.
PULSE_AMPLITUDE = 4 / np.pi * 3120


def test_every_entry_of_the_scene_renders_as_declared(data_directory):
    run_cli("render", data_directory / "scene/scene.toml", "--seconds", 7, "--rate", FIXTURE_RATE, "-o", "scene.wav")
    frames = read_wav("scene.wav")
    assert len(frames) == 7 * FIXTURE_RATE

    def get_window(start_seconds, end_seconds):
        return frames[round(start_seconds * FIXTURE_RATE) : round(end_seconds * FIXTURE_RATE)]

    def assert_samples(start_seconds, end_seconds, samples, left_gain, right_gain):
        window = get_window(start_seconds, end_seconds)
        expected = np.outer(np.pad(samples, (0, len(window) - len(samples))), [left_gain, right_gain])
        assert_allclose(window, expected, atol=1.5)

    assert not get_window(0, 0.1).any()

    # entries."écho": the entry's pan halves the left side, and the group's takes a quarter off the right side.
    gain = SFX_GAIN * 0.8 * 0.5
    assert_samples(0.1, 0.4, np.concatenate([RAMP[200:], RAMP]), gain * 0.5, gain * 0.75)

    # entries.crowd
    for start, (left, right) in {0.4: (1, 0.5), 0.6: (1, 1), 0.8: (0.5, 1)}.items():
        assert_samples(start, start + 0.2, RAMP, MUSIC_GAIN / 3 * left, MUSIC_GAIN / 3 * right)

    # entries.scattered: the number of nonzero frames gives each copy's position.
    positions = {start: 799 - np.count_nonzero(get_window(start, start + 0.2)[:, 0]) for start in (1.0, 1.2)}
    assert len(set(positions.values())) == 2
    for start, position in positions.items():
        assert 0 <= position <= 400
        assert_samples(start, start + 0.2, RAMP[position:], MUSIC_GAIN / 2, MUSIC_GAIN / 2)

    # entries.speech: half of the difference between ramps with steps of 30 and 10. truncate drops the rest.
    assert_samples(1.4, 1.6, make_ramp(10)[80:], VOCALS_GAIN, VOCALS_GAIN)

    # entries.song, entries.rom and entries.cart
    assert_frequency(get_window(1.62, 1.82), compute_pulse_frequency(128))
    assert_frequency(get_window(2.02, 2.22), compute_pulse_frequency(0x01))
    assert_frequency(get_window(2.4, 2.55), 440)
    assert_frequency(get_window(3.02, 3.15), BUTTON_HZ)

    # entries.game: init, play, vocals, play with the slot's offset added, and restart.
    for start, low_byte in {3.4: 0, 3.8: 64, 4.6: 96, 5.0: 80, 5.4: 0}.items():
        assert_frequency(get_window(start + 0.03, start + 0.12), compute_pulse_frequency(low_byte))
    # With stealing = false, music and an effect on the same channel both sound.
    spectrum = compute_spectrum(get_window(4.24, 4.42))
    for low_byte in (32, 128):
        amplitude = spectrum[round(compute_pulse_frequency(low_byte))]
        assert amplitude == pytest.approx(PULSE_AMPLITUDE * DRIVER_GAIN, rel=0.05)
    # The stop cue ends a note that would last until 5.25 s.
    assert abs(get_window(5.19, 5.24)).max() < 20

    # entries.endless
    assert_samples(6, 7, np.tile(RAMP, 10), MUSIC_GAIN, MUSIC_GAIN)

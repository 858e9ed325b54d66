import numpy as np
import pytest
from toy_console import encode_toy_file

from chiplane.drivers.looping import create_machine


def render_resampled(source_rate, rate, seconds=0.5, **settings):
    machine = create_machine("toy", encode_toy_file(rate=source_rate, **settings), rate, 1, {})
    return np.frombuffer(machine.render(int(rate * seconds)), np.int16)[::2].astype(float)


@pytest.mark.parametrize(("source_rate", "rate"), [(44_100, 48_000), (48_000, 44_100), (8000, 48_000), (96_000, 8000)])
@pytest.mark.parametrize("rate_fraction", [0.02, 0.35])
def test_a_sine_keeps_its_pitch_phase_and_level(source_rate, rate, rate_fraction):
    hertz = rate_fraction * min(source_rate, rate)
    out = render_resampled(source_rate, rate, hertz=hertz)
    ideal = 30_000 * np.sin(2 * np.pi * hertz * np.arange(len(out)) / rate)
    assert np.abs(out - ideal)[500:].max() < 2.5


@pytest.mark.parametrize(("source_rate", "rate", "hertz"), [(96_000, 48_000, 24_100), (48_000, 44_100, 22_100)])
def test_frequencies_above_the_new_nyquist_limit_are_attenuated_by_90_db(source_rate, rate, hertz):
    assert render_resampled(source_rate, rate, hertz=hertz)[500:].std() < 30_000 / np.sqrt(2) * 10 ** (-90 / 20)


def test_the_end_frame_is_converted_to_the_new_rate():
    machine = create_machine("toy", encode_toy_file(rate=32_000, level=500, ends=32_000), 48_000, 1, {})
    machine.skip(50_000)
    assert machine.events() == [(48_000, "ended")]

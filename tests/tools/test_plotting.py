import numpy as np
from toy_console import compute_expected_samples

from chiplane.tools.plotting import find_clicks, find_clipping
from tests.support import RATE, make_noise


def to_stereo(samples):
    return np.stack([samples, samples], 1).astype(np.int16)


def test_an_isolated_step_is_a_click_and_a_square_waves_edges_are_not():
    sine = 8000 * np.sin(np.arange(RATE) / 30)
    sine[20_000:] += 4000
    assert find_clicks(to_stereo(sine), RATE).tolist() == [20_000]
    assert not find_clicks(to_stereo(compute_expected_samples(0, RATE, square=9000, quiet_from=30_000)), RATE).size
    assert not find_clicks(make_noise(RATE), RATE).size


def test_clipping_is_a_run_at_full_scale():
    assert find_clipping(to_stereo([0, 32767, 0, -32768, -32768, -32768, 5, 5])).tolist() == [3, 4]

import numpy as np

from tests.support import RATE, get_largest_step, upload_clip, upload_constant


def test_full_scale_passes_bit_for_bit(audio):
    samples = np.tile([[32767, -32768], [-32768, 32767]], (500, 1))
    audio.play(upload_clip(samples))
    assert np.array_equal(audio.render(frames=1000), samples)
    assert audio.stats().frames_limited == 0


def test_a_loud_sum_is_attenuated_without_clipping(audio):
    sine = np.round(30_000 * np.sin(2 * np.pi * np.arange(480) / 480))
    for _ in range(40):
        audio.play(upload_clip(sine), loop=True)
    output = audio.render(1.0)[RATE // 2 :, 0]
    assert np.abs(output - np.tile(sine, 50) * 32767 / 30_000).max() < 0.002 * 32767


def test_the_limiter_acts_from_the_first_frame_and_recovers_smoothly_to_exact_unity(audio):
    audio.play(upload_constant(level=20_000), loop=True)
    audio.play(upload_clip([30_000] * 9 + [0]), at=1000)
    output = audio.render(1.0)[:, 0]
    assert (output[:1000] == 20_000).all()
    assert (output[1000:1009] == 32767).all()
    assert output[1009] == round(20_000 * 32767 / 50_000)
    assert get_largest_step(output[1009:]) <= 200
    assert (output[RATE // 2 :] == 20_000).all()
    assert abs(audio.stats().frames_limited - np.count_nonzero(output != 20_000)) <= 1

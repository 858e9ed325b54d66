"""A loop at another sample rate is rounded to whole output frames, and keeps its pitch and a clean seam."""

import numpy as np
import pytest

import chiplane
from chiplane import AudioSystem
from tests.drivers.pcm.files import make_chunk, make_fmt_chunk, make_riff, make_smpl_chunk
from tests.support import RATE, RELEASE_FRAMES, make_noise

LEVEL = 30_000
clip_and_stream = pytest.mark.parametrize("stream_above", [99, 0], ids=["clip", "stream"])


def upload_loop(samples, sample_rate, loop, stream_above=99):
    chunks = (
        make_fmt_chunk(1, sample_rate),
        make_chunk(b"data", samples.astype("<i2").tobytes()),
        make_smpl_chunk(*loop),
    )
    return chiplane.upload(make_riff(*chunks), "music", stream_above=stream_above)


def make_tone(cycles_per_frame, frame_count):
    return np.round(LEVEL * np.sin(2 * np.pi * cycles_per_frame * np.arange(frame_count) + 1))


def render_sound(sound, frame_count, **controls):
    with AudioSystem.offline() as audio:
        voice = audio.play(sound, **controls)
        return audio.render(frames=frame_count)[:, 0].astype(float), voice.ended_at


@clip_and_stream
@pytest.mark.parametrize("sample_rate", [44_100, 22_254, 96_000])
@pytest.mark.parametrize(
    ("intro_frames", "loop_frames", "outro_frames"),
    [(0, 20_011, 0), (777, 9001, 3000), (5, 3851, 500), (300, 1001, 900), (0, 101, 0), (200, 37, 0), (0, 1403, 0)],
)
def test_every_seam_of_a_looped_tone_is_clean(stream_above, sample_rate, intro_frames, loop_frames, outro_frames):
    tone, loop = round(0.05 * loop_frames) / loop_frames, (intro_frames, intro_frames + loop_frames)
    sound = upload_loop(make_tone(tone, loop[1] + outro_frames), sample_rate, loop, stream_above)
    play_count = 3 + 2000 // loop_frames
    frame_count = (intro_frames + play_count * loop_frames + outro_frames) * RATE // sample_rate
    samples = render_sound(sound, frame_count, loop=play_count)[0][100:-100]
    # This sum is 0 for the sine, at most 23 where it is stretched, and over 40 at a jump of a hundredth of a frame.
    residual = samples[2:] + samples[:-2] - 2 * np.cos(2 * np.pi * tone * sample_rate / RATE) * samples[1:-1]
    assert np.abs(samples).max() > 0.99 * LEVEL and np.abs(residual).max() < 30


@pytest.mark.parametrize("loop_frames", [7, 22, 50, 101, 1001])
def test_a_single_cycle_loop_is_in_tune_to_a_cent(loop_frames):
    samples, _ = render_sound(
        upload_loop(make_tone(1 / loop_frames, loop_frames), 44_100, (0, loop_frames)), RATE, loop=True
    )
    (rising,) = np.nonzero((samples[:-1] < 0) & (samples[1:] >= 0))
    frequency = (len(rising) - 1) * RATE / (rising[-1] - rising[0])
    assert abs(1200 * np.log2(frequency * loop_frames / 44_100)) < 1


@clip_and_stream
@pytest.mark.parametrize("loop_start", [0, 1, 5003])
def test_loops_of_equal_length_have_the_same_period(stream_above, loop_start):
    loop_frames, period = 22_073, 24_025  # 24,025.03 frames at 48 kHz
    sound = upload_loop(make_noise(30_000, 1), 44_100, (loop_start, loop_start + loop_frames), stream_above)
    samples, _ = render_sound(sound, 40 * period, loop=True)
    assert samples.any() and np.array_equal(samples[2 * period : 3 * period], samples[-period:])


@pytest.mark.parametrize(("loop_frames", "play_count"), [(3, 1000), (101, 50), (10_007, 5)])
def test_a_counted_loop_lasts_within_half_a_frame_for_each_iteration(loop_frames, play_count):
    _, end_frame = render_sound(
        upload_loop(np.full(loop_frames, 999), 44_100, (0, loop_frames)), 2 * RATE, loop=play_count
    )
    expected = play_count * loop_frames * RATE / 44_100
    assert abs(end_frame - RELEASE_FRAMES - expected) <= 1 + min(play_count / 2, expected / 2000)


def test_loop_points_do_not_affect_a_sound_that_plays_once():
    noise = make_noise(9000, 1)
    first, second = (render_sound(upload_loop(noise, 44_100, loop), 11_000)[0] for loop in [(0, 9000), (100, 5003)])
    assert first.any() and np.array_equal(first, second)

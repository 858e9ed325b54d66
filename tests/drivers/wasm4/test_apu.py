"""Expected values are derived from the WASM-4 reference and the behaviour of its web runtime."""

import random

import numpy as np
import pytest

from chiplane.base.errors import ArgumentError
from chiplane.drivers.wasm4.tone import get_tone_fields
from chiplane.drivers.wasm4.words import pack_tone
from tests.drivers.wasm4.helpers import (
    PULSE_AMPLITUDE,
    RATE,
    TRIANGLE_AMPLITUDE,
    UPDATE_FRAMES,
    create_trace_player,
    render_frames,
)


def render_left_channel(calls, count, rate=RATE):
    return render_frames(create_trace_player(calls, rate), count)[:, 0]


def count_cycles(samples):
    return np.count_nonzero((samples[:-1] <= 0) & (samples[1:] > 0))


def compute_triangle(phase):
    return TRIANGLE_AMPLITUDE * (abs(4 * (phase % 1) - 2) - 1)


def step_xorshift(seed):
    seed = np.array([seed], np.int32)
    seed ^= seed >> 7
    seed ^= seed << 9
    return int((seed ^ seed >> 13)[0])


def generate_noise_states(count):
    states = [1]
    while len(states) <= count:
        states.append(step_xorshift(states[-1]))
    return np.array(states)


@pytest.mark.parametrize(("mode", "duty"), [(0, 0.125), (1, 0.25), (2, 0.5), (3, 0.25)])
@pytest.mark.parametrize("channel", [0, 1])
def test_a_pulse_is_high_for_its_duty_and_then_low(channel, mode, duty):
    wave = render_left_channel([(0, 10, 60, 100, channel | mode << 2)], 4410)
    edge = int(4410 * duty)
    assert set(wave[1 : edge - 2]) == {round(PULSE_AMPLITUDE)}
    assert set(wave[edge + 2 : -2]) == {-round(PULSE_AMPLITUDE)}


@pytest.mark.parametrize(("hz", "duty", "mode"), [(997, 0.25, 1), (2699, 0.125, 0), (9973, 0.5, 2), (9973, 0.125, 0)])
def test_pulse_edges_are_parabolic(hz, duty, mode):
    speed = hz / RATE
    phase = np.arange(1, 2001) * speed % 1
    high = phase < duty
    since, until = np.where(high, phase, phase - duty) / speed, (np.where(high, duty, 1) - phase) / speed
    height = np.where(since < 1, since * (2 - since), np.minimum(until, 1) ** 2)
    assert (
        np.abs(
            render_left_channel([(0, hz, 60, 100, mode << 2)], 2000) - PULSE_AMPLITUDE * np.where(high, height, -height)
        ).max()
        < 0.51
    )


def test_the_triangle_restarts_at_zero_unless_the_previous_tone_is_contiguous():
    wave = render_left_channel([(update, 262, 10, 100, 2) for update in (5, 15, 40)], 50 * UPDATE_FRAMES)
    for update, length in [(5, 20 * UPDATE_FRAMES), (40, 10 * UPDATE_FRAMES)]:
        expected = compute_triangle(0.25 + np.arange(1, length + 1) * 262 / RATE)
        assert np.abs(wave[update * UPDATE_FRAMES :][:length] - expected).max() < 0.51


def test_a_triangle_at_power_on_starts_at_its_peak_and_lasts_one_extra_millisecond():
    wave = render_left_channel([(0, 1, 1, 100, 2)], 2 * UPDATE_FRAMES)
    assert np.abs(wave[: UPDATE_FRAMES + 44] - compute_triangle(np.arange(1, UPDATE_FRAMES + 45) / RATE)).max() < 0.51
    assert not wave[UPDATE_FRAMES + 44 :].any()


def test_a_pulse_keeps_its_phase_from_note_to_note():
    assert (
        render_left_channel([(0, 263, 7, 100, 8), (7, 263, 7, 100, 8)], RATE)
        == render_left_channel([(0, 263, 14, 100, 8)], RATE)
    ).all()


@pytest.mark.parametrize(("hz", "steps"), [(250, 1 / 16), (500, 1 / 4), (1000, 1), (3000, 9), (20_000, 400)])
def test_noise_steps_by_the_square_of_its_frequency(hz, steps):
    states = generate_noise_states(int(80 * steps))
    assert list(states[1:5]) == [0x201, 0x40825, 0x8042A16, 0x2051A4C7]
    step_counts = np.ceil(np.arange(1, 81) * steps).astype(int)
    assert list(render_left_channel([(0, hz, 60, 100, 3)], 80)) == list(
        (states[step_counts] % 2 * 2 - 1) * round(PULSE_AMPLITUDE)
    )


def compute_frequencies(frequency, count):
    """Returns the frequency of each frame, rounded as in the web runtime."""
    hz, end_hz = frequency & 0xFFFF, frequency >> 16
    return [hz + frame / count * (end_hz - hz) if end_hz else hz for frame in range(count)]


@pytest.mark.parametrize("seed", range(30))
def test_narrow_pulse_edges_follow_the_rounding_errors_of_earlier_notes(seed):
    rng = random.Random(seed)
    calls, expected = [], []
    for channel in range(2):
        phase, update = 0.0, 0
        while update < 60:
            length = min(rng.randrange(1, 25), 60 - update)
            hz = 60 * rng.choice((1, 2, rng.randrange(1, 40)))  # Whole cycles, so that only rounding errors remain.
            frequency = hz | rng.choice((0, hz + 120)) << 16
            calls.append((update, frequency, length, 100, channel | 8 | channel + 1 << 4))
            for pitch in compute_frequencies(frequency, length * UPDATE_FRAMES):
                phase = (phase + pitch / RATE) % 1
            update += length
        calls.append((60, 4410, 1, 100, channel | channel + 1 << 4))
        for _ in range(UPDATE_FRAMES):
            phase = (phase + 0.1) % 1
            since, until = (phase, 0.125 - phase) if phase < 0.125 else (phase - 0.125, 1 - phase)
            height = since / 0.1 * (2 - since / 0.1) if since < 0.1 else min(until / 0.1, 1) ** 2
            expected.append(height if phase < 0.125 else -height)
    wave = render_frames(create_trace_player(calls), 61 * UPDATE_FRAMES)[60 * UPDATE_FRAMES :]
    assert np.abs(wave.T.ravel() - PULSE_AMPLITUDE * np.array(expected)).max() < 0.51


@pytest.mark.parametrize("seed", range(6))
def test_noise_steps_follow_a_double_precision_accumulator(seed):
    rng = random.Random(seed)
    pitch = lambda: rng.choice((0, 100, 300, 800, 900, 1000, 1100, 2000, rng.randrange(9000)))  # noqa: E731
    calls = [(update, pitch() | rng.choice((0, 0, pitch())) << 16, 2, 100, 3) for update in range(0, 24, 2)]
    accumulator, state, output, expected = 0.0, 1, 0, []
    for hz in (hz for call in calls for hz in compute_frequencies(call[1], 2 * UPDATE_FRAMES)):
        accumulator += hz * hz / (1e6 / 44_100 * RATE)
        while accumulator > 0:
            accumulator -= 1
            state ^= state >> 7
            state = ((state ^ state << 9) + (1 << 31)) % (1 << 32) - (1 << 31)
            state ^= state >> 13
            output = state % 2 * 2 - 1
        expected.append(output * round(PULSE_AMPLITUDE))
    assert list(render_left_channel(calls, 24 * UPDATE_FRAMES)) == expected


def test_a_new_tone_does_not_reseed_the_noise():
    wave = render_left_channel([(0, 1000, 1, 100, 3), (2, 1000, 1, 100, 3)], 3 * UPDATE_FRAMES)
    assert list(wave[2 * UPDATE_FRAMES :] > 0) == list(
        generate_noise_states(2 * UPDATE_FRAMES)[UPDATE_FRAMES + 1 :] % 2 == 1
    )


def test_the_envelope_is_piecewise_linear():
    wave = render_left_channel(
        [(0, 0, 0x04030506, 0x5028, 0)], 20 * UPDATE_FRAMES
    )  # At 0 Hz, a pulse equals its envelope.
    expected = np.interp(np.arange(20 * UPDATE_FRAMES) / UPDATE_FRAMES, [0, 4, 7, 13, 18], [0, 0.8, 0.4, 0.4, 0])
    assert np.abs(wave - PULSE_AMPLITUDE * expected).max() < 0.51


def test_an_attack_rises_to_full_level_unless_a_peak_is_given():
    loud, quiet = (abs(render_left_channel([(0, 440, 0x1E00001E, volume, 8)], RATE)) for volume in (20, 0x1414))
    assert loud[22_000:22_050].max() == pytest.approx(PULSE_AMPLITUDE, abs=2)
    assert loud[22_050:].max() == quiet.max() == round(0.2 * PULSE_AMPLITUDE)


def test_levels_are_clamped_to_100_and_channels_are_summed():
    wave = render_left_channel([(0, 0, 5, 0xFFFF, channel) for channel in range(3)], 10)
    assert set(wave) == {round(2 * PULSE_AMPLITUDE + TRIANGLE_AMPLITUDE)}


@pytest.mark.parametrize(("pan", "stereo_gains"), [(0, [1, 1]), (1, [1, 0]), (2, [0, 1]), (3, [1, 1])])
def test_pan_selects_the_stereo_channels(pan, stereo_gains):
    assert list(render_frames(create_trace_player([(0, 0, 5, 100, pan << 4)]), 1)[0]) == [
        round(PULSE_AMPLITUDE) * gain for gain in stereo_gains
    ]


def test_no_duration_stops_a_channel():
    wave = render_left_channel([(0, 440, 60, 100, 0), (2, 0, 0, 0, 0), (9, 0, 0, 0, 1)], 9 * UPDATE_FRAMES)
    assert wave[2 * UPDATE_FRAMES - 1] and not wave[2 * UPDATE_FRAMES :].any()


def test_a_slide_is_linear_in_hertz_and_includes_the_release():
    hz = np.linspace(200, 900, RATE, endpoint=False)
    level = np.interp(np.arange(RATE), [RATE / 2, RATE], [1, 0])
    expected = level * compute_triangle(np.cumsum(hz) / RATE)
    assert np.abs(render_left_channel([(0, 200 | 900 << 16, 0x1E1E, 100, 2)], RATE) - expected).max() < 0.51


@pytest.mark.parametrize("rate", [8000, 22_050, RATE, 48_000, 96_001])
@pytest.mark.parametrize(
    ("frequency", "flags", "hz"),
    [(440, 8, 440), (440, 2, 440), (200 | 600 << 16, 8, 400), (57, 0x48, 220), (69 | 128 << 8, 0x42, 452.9)],
)
def test_pitch_and_timing_are_the_same_at_any_rate(rate, frequency, flags, hz):
    wave = render_left_channel([(30, frequency, 0x013B, 100, flags)], 2 * rate, rate)
    nonzero_frames = np.flatnonzero(wave)
    assert count_cycles(wave) == pytest.approx(hz, abs=1.5)
    assert (nonzero_frames[0], nonzero_frames[-1]) == pytest.approx((rate / 2, 3 * rate / 2), abs=3)


@pytest.mark.parametrize("rate", [8000, 22_050, 48_000])
def test_noise_has_the_same_steps_a_second_at_any_rate(rate):
    expected = count_cycles(generate_noise_states(441)[1:] % 2 - 0.5)
    assert count_cycles(render_left_channel([(0, 100, 60, 100, 3)], rate, rate)) == pytest.approx(expected, abs=1)


def test_notes_are_contiguous_when_an_update_is_a_fractional_number_of_frames():
    assert render_left_channel([(update, 0, 1, 100, 0) for update in range(60)], 8000, 8000).all()


def test_the_highest_notes_are_bounded_in_time_and_level():
    """Without the jump tables, the noise generator would need years for this."""
    wave = render_left_channel([(0, 0xFFFF, 255, 100, 0x40 | channel) for channel in range(4)], RATE)
    assert set(wave) == {round(PULSE_AMPLITUDE), -round(PULSE_AMPLITUDE)}


def test_keywords_pack_into_the_documented_bits():
    words = pack_tone(
        hz=262, slide_to=523, attack=4, decay=3, sustain=1, release=2, volume=50, peak=80, channel="noise", duty=0.5,
        pan="right",
    )  # fmt: skip
    assert words == (262 | 523 << 16, 0x04030201, 0x5032, 0x2B)
    assert pack_tone(note="F#3", slide_to=60.5, sustain=1, volume=20) == (54 | 0x803C << 16, 1, 0x1414, 0x40)
    assert get_tone_fields(*pack_tone(note="Bb4"))["hz"] == pytest.approx(466.164, abs=0.001)


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"hz": 1, "note": 1},
        {"hz": float("nan")},
        {"hz": "440"},
        {"note": "H2"},
        {"hz": 1, "sustain": 256},
        {"hz": 1, "sustain": 0.5},
        {"hz": 1, "volume": 101},
        {"hz": 1, "duty": 0.75},
        {"hz": 1, "channel": "square"},
    ],
)
def test_invalid_keywords_are_rejected(keywords):
    with pytest.raises(ArgumentError):
        pack_tone(**keywords)

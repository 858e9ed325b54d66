"""Tests the drivers' response to each call. A test with the `driver` fixture runs on both drivers."""

import random

import numpy as np
import pytest

from chiplane.drivers.pcm import adx
from chiplane.drivers.saturn.ponesound.options import ADX_RATES
from chiplane.drivers.saturn.ponesound.protocol import Control, encode_pitch
from tests.drivers.pcm.adx_files import encode_adx
from tests.drivers.saturn.ponesound.harness import (
    RATE,
    PonesoundHarness,
    apply_full_volume,
    encode_pcm,
    find_nonzero_range,
    generate_tone,
    predict_output,
)

ONE_SHOTS = (Control.VOLATILE, Control.PROTECTED, Control.SEMI)
LOOPS = (Control.FORWARD_LOOP, Control.REVERSE_LOOP, Control.ALTERNATING_LOOP)
RAMP = 1000 + 2 * np.arange(8000)
ATTACK_FRAMES = 20  # the duration of the fastest attack


def decode_adx(file):
    return np.frombuffer(adx.decode_file(file), np.int16)


@pytest.mark.parametrize("control", ONE_SHOTS)
@pytest.mark.parametrize("bits", [8, 16])
def test_a_one_shot_plays_its_samples_once(driver, control, bits):
    harness = PonesoundHarness(driver)
    harness.play(harness.load(encode_pcm(RAMP, bits), rate=RATE, bits=bits), control)
    output = harness.run_vblanks(30)
    _, end = find_nonzero_range(output)
    expected = apply_full_volume(RAMP if bits == 16 else RAMP // 256 * 256)[ATTACK_FRAMES:]
    assert end < len(RAMP) + harness.period
    assert (output[end - len(expected) : end] == expected[:, None]).all()


@pytest.mark.parametrize(("control", "play_count"), [(Control.PROTECTED, 1), (Control.SEMI, 2)])
def test_playing_again_restarts_only_a_semi_protected_sound(driver, control, play_count):
    harness = PonesoundHarness(driver)
    sound = harness.load(encode_pcm(RAMP), rate=RATE)
    harness.play(sound, control)
    before = harness.run_vblanks(5)
    harness.play(sound, control)
    output = np.concatenate([before, harness.run_vblanks(30)])[:, 0]
    assert (output == apply_full_volume(RAMP[500])).sum() == play_count


@pytest.mark.parametrize(("control", "directions"), [*zip(LOOPS, ([1, 1, 1], [-1, -1, -1], [1, -1, 1]), strict=True)])
def test_a_loop_plays_in_its_direction_until_ceased(driver, control, directions):
    harness = PonesoundHarness(driver)
    sound = harness.load(encode_pcm(RAMP), rate=RATE)
    harness.play(sound, control)
    output = harness.run_vblanks(40)[:, 0]
    assert [np.sign(output[address + 1000] - output[address]) for address in (3000, 11_000, 19_000)] == directions
    harness.cease(sound)
    assert not harness.run_vblanks(10)[round(1.5 * harness.period) :].any()


@pytest.mark.parametrize(("strict", "period"), [(False, 50), (True, 49)])
def test_a_loop_plays_every_sample_unless_strict(driver, strict, period):
    harness = PonesoundHarness(driver, strict=strict)
    harness.play(harness.load(encode_pcm(128 * np.arange(50)), rate=RATE), Control.FORWARD_LOOP)
    output = harness.run_vblanks(10)[-10 * period :, 0]
    assert sorted(output) == sorted([*range(0, 127 * period, 127)] * 10)


def test_muting_a_slot_is_ramped_within_the_chip(driver):
    harness = PonesoundHarness(driver)
    harness.play(harness.load(encode_pcm([12_800] * 100), rate=RATE), Control.FORWARD_LOOP)
    harness.run_vblanks(3)
    blocks = [harness.render(1)]
    for mask, frame_count in (2**32 - 1, 2000), (0, 500), (2**32 - 1, 100), (0, 2000):
        harness.machine.send(0, "ramp_mute", mask)
        blocks.append(harness.render(frame_count))
    output = np.concatenate(blocks)[:, 0]
    assert (output[0], output[2000], output[-1]) == (12_700, 0, 12_700)
    assert np.abs(np.diff(output)).max() <= 12_700 // 1024 + 1


def test_the_next_sound_takes_a_volatile_sounds_slot(driver):
    harness = PonesoundHarness(driver)
    first, second = (harness.load(encode_pcm([level] * 20_000), rate=RATE) for level in (1280, 2560))
    harness.play(first, Control.VOLATILE)
    assert harness.run_vblanks(3)[-1, 0] == 1270
    harness.play(second, Control.PROTECTED)
    assert harness.run_vblanks(3)[-1, 0] == 2540


def test_volume_pan_and_master_volume_scale_the_output(driver):
    harness = PonesoundHarness(driver)
    sound = harness.load(encode_pcm([12_800] * 100), rate=RATE)
    harness.play(sound, Control.FORWARD_LOOP, 6, pan=-15)
    assert harness.run_vblanks(2)[-1].tolist() == [6350, 0]
    harness.change(sound, volume=7, pan=2)
    assert harness.run_vblanks(2)[-1].tolist() == [6350, 12_700]
    harness.set_master_volume(13)
    assert harness.run_vblanks(2)[-1].tolist() == [3175, 6350]
    harness.set_master_volume(0)
    assert not harness.run_vblanks(2)[-1].any()


def test_the_thirty_first_sound_waits_for_a_slot(driver):
    harness = PonesoundHarness(driver)
    sounds = [harness.load(encode_pcm([128 if index < 30 else 12_800] * 100), rate=RATE) for index in range(31)]
    for sound in sounds:
        harness.play(sound, Control.FORWARD_LOOP)
    assert harness.run_vblanks(3)[-1, 0] == 30 * 127
    assert set(harness.get_keyed_slots()) == set(range(32)) - {16, 17}
    harness.cease(sounds[4])
    assert harness.run_vblanks(3)[-1, 0] == 29 * 127 + 12_700


@pytest.mark.parametrize("control", [Control.FORWARD_LOOP, Control.PROTECTED, Control.SEMI])
def test_reset_stops_later_sounds_and_frees_their_slots_and_memory(driver, control):
    harness = PonesoundHarness(driver)
    kept = harness.load(encode_pcm([1280] * 100), rate=RATE)
    free = harness.free_bytes
    harness.play(kept, Control.FORWARD_LOOP)
    harness.play(harness.load(encode_pcm([2560] * 60_000), rate=RATE), control)
    assert harness.run_vblanks(3)[-1, 0] == 1270 + 2540
    harness.reset(kept)
    assert harness.free_bytes == free
    harness.play(harness.load(encode_pcm([5120] * 100), rate=RATE), Control.FORWARD_LOOP)
    assert (harness.run_vblanks(5)[-1, 0], set(harness.get_keyed_slots())) == (1270 + 5080, {0, 1})


@pytest.mark.parametrize(("video", "rate"), [(video, rate) for video, rates in ADX_RATES.items() for rate in rates])
def test_adx_plays_whole_at_each_master_frequency(driver, video, rate):
    harness = PonesoundHarness(driver, video=video, adx_rate=rate)
    harness.play(harness.load(encode_adx(generate_tone(440, 1.3, rate), rate)), Control.PROTECTED)
    output = harness.run_vblanks(150)[:, 0]
    loud_frames = np.flatnonzero(abs(output) > 6000)
    assert (loud_frames[-1] - loud_frames[0]) / RATE == pytest.approx(1.3, abs=0.005)
    middle = output[loud_frames[0] : loud_frames[-1]]
    spectrum = abs(np.fft.rfft(middle * np.hanning(len(middle)))) ** 2
    is_near_tone = abs(np.fft.rfftfreq(len(middle), 1 / RATE) - 440) < 30
    assert spectrum[is_near_tone].sum() > 0.98 * spectrum.sum()
    assert harness.get_keyed_slots() == {}


def test_adx_loops_until_ceased(driver):
    harness = PonesoundHarness(driver)
    sound = harness.load(encode_adx(generate_tone(440, 0.5, 23_040), 23_040))
    harness.play(sound, Control.FORWARD_LOOP)
    assert harness.run_vblanks(300)[-RATE:].std() > 5000
    harness.cease(sound)
    assert not harness.run_vblanks(10)[2000:].any()


@pytest.mark.parametrize("rate", [8000, 22_050, 23_040, 44_100, 48_000, 88_000])
def test_the_built_in_driver_plays_adx_exactly_at_any_rate_and_loops_it_with_no_gap(rate):
    file = encode_adx(np.random.default_rng(rate).normal(0, 3000, 5003), rate)
    harness = PonesoundHarness()
    harness.play(harness.load(file), Control.FORWARD_LOOP)
    assert (
        harness.run_vblanks(120)[ATTACK_FRAMES:80_000, 0]
        == predict_output(decode_adx(file), encode_pitch(rate), ATTACK_FRAMES, 80_000 - ATTACK_FRAMES)
    ).all()


@pytest.mark.parametrize(("strict", "sound_count"), [(False, 12), (True, 3)])
def test_simultaneous_adx_sounds_are_limited_only_when_strict(strict, sound_count):
    harness = PonesoundHarness(adx_rate=7680, strict=strict)
    for _ in range(12):
        harness.play(harness.load(encode_adx(generate_tone(440, 1, 7680), 7680)))
    harness.run_vblanks(3)
    assert len(harness.get_keyed_slots()) == sound_count


@pytest.mark.parametrize("adx_file", [False, True])
def test_instances_play_one_sound_several_times_at_once(adx_file):
    def render_instances(start_vblanks):
        harness = PonesoundHarness()
        wave = generate_tone(440, 0.4, RATE, 3000)
        sound = harness.load(encode_adx(wave, RATE)) if adx_file else harness.load(encode_pcm(wave), rate=RATE)
        parts = []
        for vblank in range(50):
            for _ in range(start_vblanks.count(vblank)):
                harness.play(sound, Control.INSTANCED, pan=vblank - 5)
            parts.append(harness.run_vblanks(1))
        assert harness.get_keyed_slots() == {}
        return np.concatenate(parts)

    assert (
        render_instances([1, 1, 4, 9]) == 2 * render_instances([1]) + render_instances([4]) + render_instances([9])
    ).all()


def test_ceasing_ends_every_instance():
    harness = PonesoundHarness()
    sound = harness.load(encode_pcm([1280] * 60_000), rate=RATE)
    for _ in range(3):
        harness.play(sound, Control.INSTANCED)
    assert harness.run_vblanks(2)[-1, 0] == 3 * 1270
    harness.cease(sound)
    assert (harness.run_vblanks(2)[-1, 0], harness.get_keyed_slots()) == (0, {})


def record_keyed_slots(driver, seed, strict):
    """Plays a random script, and returns the keyed-on slots and their sends after each vblank."""
    rng = random.Random(seed)
    video = rng.choice(list(ADX_RATES))
    adx_rate = rng.choice(ADX_RATES[video])
    harness = PonesoundHarness(driver, video=video, adx_rate=adx_rate, strict=strict)
    sounds = []
    for _ in range(40 if strict else 25):
        bits, rate = rng.choice((8, 16)), rng.choice((8000, 15_360, 22_050, RATE))
        sound = harness.load(encode_pcm(RAMP[: rng.randrange(200, 5000)], bits), rate=rate, bits=bits)
        sounds.append((sound, rng.choice(ONE_SHOTS + LOOPS)))
    for _ in range(4 if strict else 1):
        sound = harness.load(encode_adx(generate_tone(300, rng.uniform(0.05, 1.5), adx_rate), adx_rate))
        sounds += [(sound, rng.choice((Control.SEMI, Control.PROTECTED)))] * 2
    history = []
    for _ in range(900):
        sound, control = rng.choice(sounds)
        action, volume, pan = rng.random(), rng.randrange(1, 8), rng.randrange(-15, 16)
        if action < 0.6:
            harness.play(sound, control, volume, pan)
        elif action < 0.7:
            harness.change(sound, volume=volume, pan=pan)
        elif action < 0.85:
            harness.cease(sound)
        harness.run_vblanks(1)
        history.append(harness.get_keyed_slots())
    return history


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_both_drivers_start_and_stop_the_same_sounds_on_the_same_vblanks(original_driver, seed, strict):
    built_in_slots, original_slots = (
        record_keyed_slots(b"", seed, strict),
        record_keyed_slots(original_driver, seed, strict),
    )
    assert max(map(len, original_slots)) > 8
    assert [vblank for vblank in range(len(original_slots)) if built_in_slots[vblank] != original_slots[vblank]] == []

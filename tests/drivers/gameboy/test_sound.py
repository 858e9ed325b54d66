"""The output signal: pitch, level, band-limiting and the high-pass filter."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.drivers.gameboy.harness import (
    RATE,
    build_vgm,
    compute_spectrum,
    create_machine,
    encode_vgm_writes,
    measure_pitch,
    render_samples,
)

POWER = encode_vgm_writes(NR52=0x80, NR50=0x77, NR51=0xFF)
DAC_STEP = 26 * 2 * 8  # sample units for one step of a DAC at full master volume
FINAL_WAIT = b"\x61\xff\xff\x66"


def render_commands(commands, seconds=0.6, rate=RATE, model=None):
    return render_samples(create_machine(build_vgm(POWER + commands + FINAL_WAIT), rate=rate, model=model), seconds)


def start_square_wave(period, **overrides):
    return encode_vgm_writes(NR21=0x80, NR22=0xF0, NR23=-period & 0xFF, NR24=0x80 | (2048 - period) >> 8, **overrides)


@pytest.mark.parametrize("rate", [22_050, RATE, 96_000])
@pytest.mark.parametrize("period", [298, 37])
def test_a_square_has_its_harmonics_and_no_aliases(rate, period):
    tone = 131072 / period
    frequency_hz, amplitude = compute_spectrum(
        render_commands(start_square_wave(period), rate=rate)[rate // 10 :, 0], rate
    )
    for harmonic in (n for n in (1, 3, 5) if n * tone < 0.3 * rate):
        assert amplitude[np.abs(frequency_hz - harmonic * tone) < 5].max() == pytest.approx(
            15 * DAC_STEP * 2 / np.pi / harmonic, rel=0.02
        )
    is_between_harmonics = np.abs(frequency_hz / tone - np.round(frequency_hz / tone)) * tone > 20
    assert amplitude[is_between_harmonics & (frequency_hz < 0.4 * rate)].max() < amplitude.max() * 10 ** (-55 / 20)


def test_a_tone_above_nyquist_outputs_its_mean_level():
    out = render_commands(start_square_wave(1) + b"\x61\x44\x11" + encode_vgm_writes(NR21=0xC0))[:, 0]
    assert np.abs(out[3000:4700]).max() <= 1
    assert out[4800:].min() == pytest.approx(-15 * DAC_STEP / 4, rel=0.1)


def test_enabling_a_dac_makes_a_step_that_the_high_pass_filter_decays():
    out = render_commands(encode_vgm_writes(NR22=0x08))[:, 0]
    expected = 7.5 * DAC_STEP * 0.999958 ** (4194304 * (np.arange(len(out)) - 7) / RATE)
    assert np.abs(out - expected)[16:].max() < 3


@pytest.mark.parametrize(("model", "retention"), [("dmg", 0.999958), ("cgb", 0.998943), (None, 0.999958)])
@pytest.mark.parametrize("rate", [8000, RATE, 192_000])
@pytest.mark.parametrize("period", [2000, 298, 100])
def test_each_model_has_the_high_pass_filter_that_pan_docs_gives(model, retention, rate, period):
    tone_hz, cutoff_hz = 131_072 / period, -np.log(retention) * 4_194_304 / (2 * np.pi)
    out = render_commands(start_square_wave(period), 1, rate, model)[rate // 10 :, 0]
    frequency_hz, amplitude = compute_spectrum(out, rate)
    expected = 15 * DAC_STEP * 2 / np.pi * tone_hz / np.hypot(tone_hz, cutoff_hz)
    assert amplitude[np.abs(frequency_hz - tone_hz) < 5].max() == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    ("old", "new", "dmg_volume", "cgb_volume"),
    [
        (0x58, 0x08, 6, 6),
        (0x50, 0xF0, 6, 5),
        (0x57, 0xF0, 7, 5),
        (0x58, 0xF0, 10, 11),
        (0x50, 0xF8, 10, 10),
        (0x57, 0xF8, 9, 9),
        (0x5F, 0xF0, 11, 11),
        (0xF7, 0xF0, 1, 15),
    ],
)
def test_each_model_has_its_own_zombie_mode(old, new, dmg_volume, cgb_volume):
    """The DMG's volumes follow Pan Docs, and the CGB's follow SameSuite. The DMG has no PCM12, so this measures."""
    for model, volume in ("dmg", dmg_volume), ("cgb", cgb_volume), (None, cgb_volume):
        start = encode_vgm_writes(NR21=0x80, NR22=old, NR23=0x80, NR24=0x87) + b"\x70"
        changed = render_commands(start + encode_vgm_writes(NR22=new), 0.2, model=model)[4800:].std()
        assert 15 * changed / render_commands(start_square_wave(128), 0.2, model=model)[4800:].std() == pytest.approx(
            volume, abs=0.1
        )


def test_routing_and_master_volume_apply_per_stereo_channel():
    left, right = render_commands(start_square_wave(298, NR50=0x73))[4800:].T
    assert left.std() == pytest.approx(2 * right.std(), rel=0.01)
    assert not render_commands(encode_vgm_writes(NR51=0x20) + start_square_wave(298))[:, 1].any()


def test_samples_play_through_the_master_volume():
    levels = np.round(3.5 + 3.5 * np.sin(np.arange(7350) * 2 * np.pi * 500 / 11025)).astype(int)
    out = render_commands(
        encode_vgm_writes(NR22=0x08) + b"".join(encode_vgm_writes(NR50=0x11 * level) + b"\x73" for level in levels)
    )[4800:, 0]
    assert measure_pitch(out) == pytest.approx(500, abs=0.5) and out.std() > 500


@pytest.mark.parametrize(("clock", "frequency_hz"), [(0x00, 524288), (0x10, 262144), (0x20, 131072), (0x30, 65536)])
def test_fast_noise_has_the_power_density_of_its_clock(clock, frequency_hz):
    out = render_commands(encode_vgm_writes(NR42=0xF0, NR43=clock, NR44=0x80), 1.4)[4800:, 0]
    power = np.abs(np.fft.rfft(out)) ** 2 * 2 / len(out) / RATE
    frequencies = np.fft.rfftfreq(len(out), 1 / RATE)
    expected = 2 * (7.5 * DAC_STEP) ** 2 / frequency_hz * np.sinc(frequencies / frequency_hz) ** 2
    for band in (frequencies > 500) & (frequencies < 6000), (frequencies > 10_000) & (frequencies < 15_000):
        assert 10 * np.log10(power[band].mean() / expected[band].mean()) == pytest.approx(0, abs=1)


def test_7_bit_noise_is_periodic_at_its_highest_clock():
    frequency_hz, amplitude = compute_spectrum(
        render_commands(encode_vgm_writes(NR42=0xF0, NR43=0x08, NR44=0x80))[4800:, 0]
    )
    is_between_harmonics = np.abs(frequency_hz - np.round(frequency_hz * 127 / 524288) * 524288 / 127) > 20
    assert amplitude[is_between_harmonics & (frequency_hz < 19_000)].max() < amplitude.max() / 30


def test_a_full_scale_swing_does_not_overflow():
    def set_all_dacs(envelope):
        """Each channel held at digital 15, or with 8 at digital 0."""
        pulses = encode_vgm_writes(NR11=0xC0, NR12=envelope, NR14=0x80, NR21=0xC0, NR22=envelope, NR24=0x80)
        return pulses + encode_vgm_writes(NR42=envelope, NR43=0, NR44=0x80, NR32=0x20 * (envelope > 8))

    ones = b"".join(encode_vgm_writes(**{f"AUD3WAVE_{i:X}": 0xFF}) for i in range(16)) + encode_vgm_writes(
        NR30=0x80, NR34=0x87
    )
    hold = b"\x61\x64\x00" + encode_vgm_writes(NR43=0xF0) + b"\x61\x00\x08"
    rise = set_all_dacs(0xF0) + encode_vgm_writes(NR43=0x70) + b"\x61\xc4\x00" + encode_vgm_writes(NR43=0xF0)
    out = render_commands(ones + (rise + hold + set_all_dacs(8) + hold) * 3)[:, 0]
    assert np.abs(out).max() > 15_000 and np.abs(np.diff(out)).max() < 30_000


@given(seed=st.integers(0, 2**32), rate=st.sampled_from([8000, 44_100, 192_000]), model=st.sampled_from(["dmg", "cgb"]))
def test_random_writes_give_the_same_bytes_for_any_chunk_sizes(seed, rate, model):
    generator = random.Random(seed)
    values = [0, 7, 8, 0x87, 0xF0, 0xFE, 0xFF, *generator.randbytes(9)]
    registers = [*range(0x16)] * 4 + [*range(0x20, 0x30)]
    commands = b"".join(
        bytes(
            [0xB3, generator.choice(registers), generator.choice(values), 0x61, generator.choice([0, 0, 1, 30, 200]), 0]
        )
        for _ in range(900)
    )
    data = build_vgm(POWER + commands + b"\x66", len(POWER))
    unsplit, chunked, skipped = (create_machine(data, rate=rate, model=model) for _ in range(3))
    sizes = [generator.choice([1, 7, 64, 333, rate // 10]) for _ in range(50)]
    expected = unsplit.render(sum(sizes))
    assert b"".join(map(chunked.render, sizes)) == expected
    skipped.skip(sum(sizes) - 50)
    assert skipped.render(50) == expected[-200:]

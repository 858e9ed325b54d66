"""The APU's quirks, to the cycle. Expected values are from Pan Docs and from what SameSuite and blargg measured."""

import pytest

from tests.drivers.gameboy.harness import build_rom, create_machine, set_registers

RESET = "xor a\nldh [rDIV], a\nldh [rNR52], a\ncpl\nldh [rNR52], a\n"
DOUBLE_SPEED = set_registers(KEY1=1) + "stop\n"
RAMP = "".join(set_registers(**{f"AUD3WAVE_{i:X}": 0x10 * i + 15 - i}) for i in range(16))
SEQUENCER_CYCLES = 2048  # cycles between steps of the frame sequencer
CLEAR_DIV = "ldh [rDIV], a\n"


def delay_cycles(cycles):
    """Returns source that takes exactly `cycles` machine cycles. It overwrites A and BC."""
    loops, remainder = divmod(cycles - 2, 7)
    return f"ld bc, {loops}\n: dec bc\nld a, b\nor c\njr nz, :-\nds {remainder}\n" if cycles > 20 else f"ds {cycles}\n"


def read_register(setup, register, *delays, model="cgb", is_double_speed=False):
    """Returns the register's value at each delay, in cycles, after the last write of `setup` on a reset APU."""
    trials = [
        f"{RESET}ld hl, r{register}\n{setup}{delay_cycles(delay - 2)}ld a, [hl]\nld [{0xC000 + i}], a\n"
        for i, delay in enumerate(delays)
    ]
    machine = create_machine(build_rom(DOUBLE_SPEED * is_double_speed + "".join(trials) + "halt"), "gb", model=model)
    machine.skip(2 * machine.rate)
    return list(machine.peek(0xC000, len(delays)))


def start_pulse(period=1, duty=3, envelope=0x80, control=0x80):
    return set_registers(NR11=duty << 6, NR12=envelope, NR13=-period & 0xFF, NR14=control | (2048 - period) >> 8)


def start_wave(period):
    return RAMP + set_registers(NR30=0x80, NR32=0x20, NR33=-period & 0xFF, NR34=0x80 | (2048 - period) >> 8)


def start_noise(clock):
    return set_registers(NR42=0xF0, NR43=clock, NR44=0x80)


def test_unused_bits_read_as_ones_and_power_off_clears_the_registers():
    assert [read_register("", name, 2)[0] for name in ("NR10", "NR11", "NR13", "NR30", "NR32", "NR44", "NR52")] == [
        0x80,
        0x3F,
        0xFF,
        0x7F,
        0x9F,
        0xBF,
        0xF0,
    ]
    assert read_register(set_registers(NR50=0x55, NR52=0, NR51=1) + set_registers(NR52=0x80), "NR50", 2) == [0]
    assert read_register(set_registers(NR52=0, NR51=1), "NR51", 2) == [0]


def test_a_pulse_starts_two_cycles_late_and_restarts_one_late_in_phase():
    assert read_register(start_pulse(5), "PCM12", 6, 7) == [0, 8]
    # Duty 0 is high on step 7 alone. Four steps pass before the restart.
    assert read_register(start_pulse(10, 0) + delay_cycles(40) + set_registers(NR14=0x87), "PCM12", 30, 31, 40, 41) == [
        0,
        8,
        8,
        0,
    ]


def test_at_double_speed_a_pulse_keeps_to_the_1_mhz_clock_that_power_on_started():
    assert read_register(start_pulse(5), "PCM12", 14, 15, is_double_speed=True) == [0, 8]  # 23 cycles after power-on
    assert read_register("nop\n" + start_pulse(5), "PCM12", 13, 14, is_double_speed=True) == [0, 8]


def test_a_new_duty_or_period_waits_for_the_step_to_end():
    assert read_register(start_pulse(50) + delay_cycles(55) + set_registers(NR11=0), "PCM12", 41, 42) == [8, 0]
    assert read_register(start_pulse(50, 0) + delay_cycles(5) + set_registers(NR13=0xFF), "PCM12", 47, 48) == [0, 8]


def test_a_period_written_on_the_cycle_of_a_step_is_taken_by_it():
    assert read_register(start_pulse(20, 0) + delay_cycles(17) + set_registers(NR13=0xFE), "PCM12", 11, 12) == [0, 8]


def test_length_ends_as_div_falls_and_a_write_to_div_can_be_the_fall():
    short = set_registers(NR11=63, NR12=0x80, NR14=0xC0) + CLEAR_DIV
    assert read_register(short, "NR52", SEQUENCER_CYCLES - 1, SEQUENCER_CYCLES) == [0xF1, 0xF0]
    assert read_register(short + delay_cycles(1020) + CLEAR_DIV, "NR52", 2) + read_register(
        short + delay_cycles(1021) + CLEAR_DIV, "NR52", 2
    ) == [
        0xF1,
        0xF0,
    ]


def test_power_on_with_the_div_bit_set_skips_a_step():
    late = (
        set_registers(NR52=0) + delay_cycles(1100) + set_registers(NR52=0x80, NR11=62, NR12=0x80, NR14=0xC0) + CLEAR_DIV
    )
    assert read_register(late, "NR52", SEQUENCER_CYCLES - 1, SEQUENCER_CYCLES) == [0xF1, 0xF0]


def test_enabling_length_after_a_length_step_clocks_it_again():
    for delay, status in (0, 0xF1), (SEQUENCER_CYCLES, 0xF0):
        assert read_register(
            set_registers(NR11=63, NR12=0x80, NR14=0x80) + delay_cycles(delay) + set_registers(NR14=0x40), "NR52", 2
        ) == [status]


@pytest.mark.parametrize(("model", "status"), [("dmg", 0xF0), ("cgb", 0xF1)])
def test_only_a_dmg_takes_lengths_while_it_is_off(model, status):
    setup = set_registers(NR52=0, NR11=63) + set_registers(NR52=0x80, NR12=0x80, NR14=0xC0)
    assert read_register(setup, "NR52", 2 * SEQUENCER_CYCLES, model=model) == [status]


def test_the_envelope_moves_on_every_eighth_step_and_a_trigger_reloads_it():
    held = set_registers(NR11=0xC0, NR13=0xF0, NR12=0xF1, NR14=0x80)  # high from cycle 1,810 to 12,658, and so on
    assert read_register(held + CLEAR_DIV, "PCM12", 8 * SEQUENCER_CYCLES - 1, 8 * SEQUENCER_CYCLES) == [15, 14]
    assert read_register(held + delay_cycles(16 * SEQUENCER_CYCLES) + set_registers(NR14=0x80), "PCM12", 2) == [15]


@pytest.mark.parametrize(
    ("old", "new", "volume"),
    [
        (0xF8, 0x08, 0),
        (0x58, 0x08, 6),
        (0x50, 0xF0, 5),
        (0x50, 0xF1, 4),
        (0x58, 0xF0, 11),
        (0x58, 0xF1, 10),
        (0x50, 0xF8, 10),
        (0x51, 0xF8, 9),
        (0x59, 0xF8, 5),
    ],
)
def test_writing_nrx2_while_playing_changes_the_volume(old, new, volume):
    setup = start_pulse(100, envelope=old) + set_registers(NR12=new)
    assert read_register(setup, "PCM12", 200) + read_register(setup, "NR52", 200) == [volume, 0xF1]


def test_enabling_an_envelope_moves_it_on_the_next_step():
    assert read_register(
        set_registers(NR11=0xC0, NR12=0x08, NR14=0x80) + CLEAR_DIV + set_registers(NR12=0x09), "PCM12", 3000
    ) == [2]


def test_the_sweep_checks_for_overflow_a_cycle_a_bit_after_it_moves():
    assert read_register(
        set_registers(NR10=0x17) + start_pulse(16) + CLEAR_DIV,
        "NR52",
        3 * SEQUENCER_CYCLES + 7,
        3 * SEQUENCER_CYCLES + 8,
    ) == [0xF1, 0xF0]
    assert read_register(set_registers(NR10=0x01) + start_pulse(16), "NR52", 10) == [0xF0]


def test_leaving_subtraction_after_a_calculation_turns_the_channel_off():
    assert read_register(set_registers(NR10=0x19) + start_pulse(1500) + set_registers(NR10=0x11), "NR52", 2) == [0xF0]
    assert read_register(set_registers(NR10=0x18) + start_pulse(1500) + set_registers(NR10=0x10), "NR52", 2) == [0xF1]


def test_the_wave_starts_three_ticks_late_at_its_second_sample():
    assert read_register(start_wave(100), "PCM34", 102, 103, 202, 203, is_double_speed=True) == [0, 15, 15, 1]
    assert read_register(
        start_wave(100) + delay_cycles(110) + set_registers(NR32=0x60), "PCM34", 2, is_double_speed=True
    ) == [3]


def test_wave_ram_is_the_playing_byte_and_on_a_dmg_only_as_it_is_read():
    # Sample 5, in byte 2, is read 3 + 5 * 9 ticks after the trigger.
    assert read_register(start_wave(9), "AUD3WAVE_F", 23, 24, 25) == [0x2D] * 3
    assert read_register(start_wave(9), "AUD3WAVE_F", 23, 24, 25, model="dmg") == [0xFF, 0x2D, 0xFF]


@pytest.mark.parametrize(("model", "first"), [("dmg", 0x4B), ("cgb", 0x0F)])
def test_a_dmg_retriggered_as_it_reads_corrupts_wave_ram(model, first):
    assert read_register(
        start_wave(10) + delay_cycles(46) + set_registers(NR34=0x87, NR30=0), "AUD3WAVE_0", 2, model=model
    ) == [first]


@pytest.mark.parametrize(("clock", "first"), [(0x08, 15), (0x00, 31), (0x28, 54), (0x0A, 53), (0x09, 29)])
def test_noise_first_rises_after_its_start_delay_and_a_register_of_zeros(clock, first):
    assert read_register(start_noise(clock), "PCM34", first - 1, first) == [0, 0xF0]


def test_noise_is_the_lfsr_and_keeps_its_bits_through_a_change_of_width():
    lfsr, expected = 0, []
    for step in range(1, 240):
        feedback = 0x4040 if step <= 200 else 0x4000
        lfsr = lfsr >> 1 & ~feedback | (0 if (lfsr ^ lfsr >> 1) & 1 else feedback)
        expected += [0xF0 * (lfsr & 1)] * (step > 200)
    # Step n comes 8n - 2 cycles after the trigger.
    assert (
        read_register(start_noise(0x28) + delay_cycles(1595) + set_registers(NR43=0x20), "PCM34", *range(8, 320, 8))
        == expected
    )


def test_a_new_noise_clock_keeps_the_counter():
    # The counter reads cycles less 2. Bit 0 has risen 6 times by cycle 14, and bit 4 first rises at cycle 18.
    assert read_register(start_noise(0x08) + delay_cycles(9) + set_registers(NR43=0x48), "PCM34", 3, 4) == [0, 0xF0]


def test_noise_with_a_shift_of_14_gets_no_clocks():
    assert read_register(start_noise(0xD8), "PCM34", 110_000) + read_register(start_noise(0xE8), "PCM34", 220_000) == [
        0xF0,
        0,
    ]

"""Builds a 68000 program for each SCSP feature. Each builder returns code that finishes within FRAMES."""

import random
from functools import partial

import numpy as np

from tests.drivers.saturn.assembly import EXECUTE, WAVE, configure_slot, key_off, wait_ticks, write_registers

FRAMES = 50_000
SINE, FLAT, METER, TABLE, RING = 0x30000, 0x38000, 0x39000, 0x3A000, 0x40000
DATA = {
    WAVE - 0x1000: np.random.default_rng(1).integers(-12_000, 12_000, 0x10000),
    SINE - 0x1000: 20_000 * np.sin(np.arange(0x2000) * np.pi / 64),
    FLAT: np.full(200, 32_767),
    RING: np.full(0x2000, 0x6000),  # the DSP's floating-point 0
}
LEFT, RIGHT = 0xFF00, 0xEF00
PROGRAMS = {}


def register_program(function):
    PROGRAMS[function.__name__.removeprefix("build_")] = function
    return function


def play_note(setup, ticks=4, slot_indexes=(0, 1), release=2):
    return setup + wait_ticks(2) + EXECUTE + wait_ticks(ticks) + key_off(*slot_indexes) + wait_ticks(release)


def encode_slot_pitch(octave, number=0):
    return (octave & 15) << 11 | number


def output_word(source):
    """Returns code that outputs the word at `source` on the right channel, starting on a timer tick."""
    return f" move.w {source}, d7\n" + wait_ticks(2) + f" move.w d7, {METER}\n"


METER_SETUP = (
    configure_slot(30, address=METER, end=1, pitch=encode_slot_pitch(0), level=0x100, mixer_sends=RIGHT)
    + wait_ticks(2)
    + EXECUTE
)


@register_program
def build_pcm_16_and_8_bits():
    return "".join(
        play_note(
            configure_slot(0, address=WAVE + odd, end=500, keys=keys, mixer_sends=LEFT)
            + configure_slot(1, address=WAVE, keys=keys | flip, mixer_sends=RIGHT)
        )
        for keys in (0, 0x10)
        for odd, flip in enumerate((0x200, 0x400, 0x600))
    )


@register_program
def build_interpolation():
    rng = random.Random(2)
    return "".join(
        play_note(
            configure_slot(
                0, end=3000, keys=rng.choice((0, 0x10)), pitch=encode_slot_pitch(octave, rng.randrange(1024))
            ),
            slot_indexes=[0],
        )
        for octave in range(-8, 8)
    )


@register_program
def build_loop_modes():
    shapes = (
        (0, 50, encode_slot_pitch(0)),
        (40, 100, encode_slot_pitch(-1, 333)),
        (17, 90, encode_slot_pitch(1, 700)),
        (0, 33, encode_slot_pitch(-2, 91)),
    )
    return "".join(
        play_note(configure_slot(0, loop=loop, start=start, end=end, pitch=rate_word), slot_indexes=[0])
        for loop in range(4)
        for start, end, rate_word in shapes
    )


@register_program
def build_noise():
    return play_note(
        configure_slot(0, mixer_sends=LEFT)
        + wait_ticks(2)
        + write_registers(0, 0x880)
        + wait_ticks(2)
        + write_registers(32 * 7, 0xC80)
        + wait_ticks(2)
        + write_registers(32 * 7 + 22, RIGHT)
        + wait_ticks(2)
        + write_registers(32 * 7 + 8, 31, 0x3C1F, 20),
        40,
        (0, 7),
    )


@register_program
def build_attacks_and_decays():
    return "".join(
        play_note(
            configure_slot(0, address=FLAT, envelope_1=rate, mixer_sends=LEFT)
            + configure_slot(1, address=FLAT, envelope_1=31 | rate << 6, envelope_2=0x3FFF, mixer_sends=RIGHT)
        )
        for rate in range(5, 32)
    )


@register_program
def build_envelope_stages_and_key_scaling():
    rng = random.Random(3)

    def configure_tone(number, mixer_sends):
        envelope_1 = (
            rng.randrange(14, 32) << 11 | rng.randrange(14, 32) << 6 | rng.randrange(2) << 5 | rng.randrange(18, 32)
        )
        envelope_2 = (
            rng.choice((0, 0, 0x4000)) | rng.randrange(16) << 10 | rng.randrange(8) << 5 | rng.randrange(20, 32)
        )
        rate_word = encode_slot_pitch(rng.randrange(-2, 3), rng.randrange(1024))
        return configure_slot(
            number,
            start=200,
            end=900,
            envelope_1=envelope_1,
            envelope_2=envelope_2,
            pitch=rate_word,
            mixer_sends=mixer_sends,
        )

    return "".join(play_note(configure_tone(0, LEFT) + configure_tone(1, RIGHT), 8, release=4) for _ in range(24))


def build_lfo_sweep(shift):
    code = configure_slot(0, address=SINE, end=128, pitch=encode_slot_pitch(0, 700), mixer_sends=LEFT) + configure_slot(
        1, address=SINE, end=128, mixer_sends=RIGHT
    )
    code += wait_ticks(2) + EXECUTE + wait_ticks(8)
    for wave in range(4):
        for depth in range(1, 9):
            held = 0x8000 if depth == 8 else 0
            code += write_registers(
                18 + depth % 2 * 32, held | (32 - depth - 2 * wave) << 10 | (wave << 3 | depth % 8) << shift
            )
            code += wait_ticks(10)
    return code


@register_program
def build_pitch_lfo():
    return build_lfo_sweep(5)


@register_program
def build_level_lfo():
    return build_lfo_sweep(0)


@register_program
def build_fm_chains():
    def encode_modulator_age(age):
        return (64 - age) * 0x41

    return "".join(
        play_note(
            configure_slot(0, address=SINE, end=128, pitch=encode_slot_pitch(0, 300), level=depth, mixer_sends=0)
            + configure_slot(
                age % 32, address=SINE, end=128, fm=depth << 12 | encode_modulator_age(age), mixer_sends=LEFT
            )
            + configure_slot(
                31,
                address=SINE,
                end=128,
                pitch=encode_slot_pitch(1, 9),
                fm=9 << 12 | encode_modulator_age(31 - age % 32),
                mixer_sends=RIGHT,
            ),
            slot_indexes=(0, age % 32, 31),
        )
        + write_registers(age % 32 * 32 + 14, 0)
        for depth, age in zip(range(3, 16), (1, 2, 3, 4, 5, 6, 7, 20, 30, 33, 36, 40, 62), strict=True)
    )


@register_program
def build_fm_feedback():
    def configure_tone(number, depth, taps, mixer_sends, level=0):
        return configure_slot(
            number,
            address=SINE,
            end=128,
            pitch=encode_slot_pitch(-1, 77),
            fm=depth << 12 | taps,
            level=level,
            mixer_sends=mixer_sends,
        )

    code = "".join(
        play_note(configure_tone(0, depth, 0x20, LEFT) + configure_tone(1, depth, 0x1F << 6, RIGHT))
        for depth in range(5, 12)
    )
    return code + play_note(
        configure_tone(0, 9, 0x20, LEFT)
        + configure_tone(1, 9, 0x1F, RIGHT)
        + wait_ticks(2)
        + EXECUTE
        + wait_ticks(3)
        + write_registers(12, 0x200)
    )


@register_program
def build_fm_networks():
    """Six slots modulate each other at random, which produces chains, loops, and chains between loops."""
    rng = random.Random(4)

    def configure_tone(index):
        x, y = ((rng.randrange(6) - index) % 32 + rng.choice((0, 0, 32)) for _ in "xy")
        fm = rng.choice((0, 7, 8, 9)) << 12 | x << 6 | y
        return configure_slot(
            index,
            address=SINE,
            end=128,
            pitch=encode_slot_pitch(-1, 150 * index),
            fm=fm,
            level=20,
            mixer_sends=(LEFT, RIGHT)[index % 2],
        )

    return "".join(play_note("".join(map(configure_tone, range(6))), slot_indexes=range(6)) for _ in range(24))


@register_program
def build_levels_and_pan():
    code = configure_slot(0) + wait_ticks(2) + EXECUTE
    code += (
        "".join(wait_ticks(2) + write_registers(22, (7 - pan % 8) << 13 | pan << 8) for pan in range(32))
        + wait_ticks(2)
        + write_registers(22, 0xE000)
    )
    code += "".join(wait_ticks(2) + write_registers(12, level) for level in (*range(0, 256, 7), 0x1FF, 0))
    return code + "".join(
        wait_ticks(2) + write_registers(0x400, 0x200 | master) for master in (*range(16), 0x10B, 0x10F)
    )


@register_program
def build_all_32_slots_clipping():
    slot_setup = "".join(
        configure_slot(
            index,
            address=WAVE + 64 * index,
            end=300 + index,
            pitch=encode_slot_pitch(-1, 30 * index),
            mixer_sends=0xE000 | index << 8,
        )
        for index in range(32)
    )
    return play_note(slot_setup, 100, range(32))


@register_program
def build_waves_rewritten_while_playing():
    code = configure_slot(0, address=METER, end=2, level=0x100) + wait_ticks(2) + EXECUTE
    return code + "".join(wait_ticks(2) + f" move.w #{index * 900}, {METER}\n" for index in range(30))


def encode_dsp_step(tra=0, twa=None, x=0, y=1, ira=0, iwa=None, ewa=None, cra=0, masa=0, flags=0, shift=0, tail=0):
    """Returns the words of a DSP step. `flags` holds the other bits of word 2, and `tail` those of word 3."""
    return [
        tra << 8 | (0 if twa is None else 0x80 | twa),
        x << 15 | y << 13 | ira << 6 | (0 if iwa is None else 0x20 | iwa),
        (0 if ewa is None else 0x1000 | ewa << 8) | shift << 4 | flags,
        cra << 9 | masa << 2 | tail,
    ]


def run_effect(steps, coefficients, addresses, ticks, ring=0):
    """Runs a DSP program on a burst of noise and one of a sine."""
    code = (
        write_registers(0x402, ring << 7 | RING >> 13)
        + write_registers(0x780, *addresses)
        + write_registers(0x700, *coefficients)
        + wait_ticks(2)
    )
    code += "".join(
        write_registers(0x800 + 8 * index, *words) + (wait_ticks(2) if index % 16 == 15 else "")
        for index, words in enumerate(steps)
    )
    code += (
        wait_ticks(4)
        + configure_slot(0, end=900, loop=0, dsp=7, mixer_sends=0xFF)
        + configure_slot(1, address=SINE, end=2000, loop=0, dsp=8 | 5, mixer_sends=0xEF)
    )
    return code + wait_ticks(2) + EXECUTE + wait_ticks(ticks)


TABLE_BIT, WRITE, READ, ADRL, FRCL, YRL, NEGATE, ZERO, ACCUMULATE = 0x8000, 0x4000, 0x2000, 0x80, 0x40, 8, 4, 2, 1
RAW, OFFSET, NEXT = 0x100, 2, 1


@register_program
def build_dsp_reverb():
    """Comb filters with low-pass feedback, both shorter and longer than a block. The last one stores floats."""
    steps = []
    for index, raw in enumerate((RAW, RAW, RAW, 0)):
        steps += [
            encode_dsp_step(),
            encode_dsp_step(flags=READ | ZERO, masa=2 * index + 1, tail=raw),
            encode_dsp_step(),
            encode_dsp_step(iwa=index, flags=ZERO),
            encode_dsp_step(x=1, ira=index, cra=1, flags=ZERO),
            encode_dsp_step(tra=4 * index + 1, cra=2, flags=ACCUMULATE),
            encode_dsp_step(twa=4 * index, x=1, ira=32 + index % 2, cra=3, flags=ACCUMULATE),
            encode_dsp_step(flags=WRITE | ZERO, masa=2 * index, tail=raw),
        ]
    for channel in range(2):
        steps += [
            encode_dsp_step(x=1, ira=channel, cra=3, flags=ZERO),
            encode_dsp_step(x=1, ira=2 + channel, cra=4, flags=ACCUMULATE | NEGATE),
        ]
        steps += [encode_dsp_step(ewa=channel, shift=channel, flags=ZERO)]
    return run_effect(steps, (0, 0x4000, 0x3000, 0x5000, -0x6000), (0, 3, 4, 90, 91, 1500, 1501, 5000), 250)


@register_program
def build_dsp_filters():
    """One-pole filters in each shifter mode, adding and subtracting, driven until they clip or wrap."""
    steps = []
    for index in range(8):
        steps += [
            encode_dsp_step(tra=2 * index + 1, cra=1 + index % 3, flags=ZERO),
            encode_dsp_step(x=1, ira=32 + index % 2, cra=1, flags=ACCUMULATE | NEGATE * (index // 4)),
            encode_dsp_step(x=1, ira=33, cra=2, flags=ACCUMULATE),
            encode_dsp_step(twa=2 * index, shift=index % 4, flags=ZERO),
        ]
    for channel in range(2):
        steps += [
            encode_dsp_step(tra=2 * index, cra=4, flags=ACCUMULATE if index > 1 else ZERO)
            for index in range(channel, 8, 2)
        ]
        steps += [encode_dsp_step(ewa=channel, flags=ZERO)]
    return run_effect(steps, (0, 0x7800, 0x3F00, -0x7000, 0x1000), (0,), 40)


@register_program
def build_dsp_floats():
    steps = [
        encode_dsp_step(x=1, ira=32, cra=1, flags=ZERO),
        encode_dsp_step(flags=WRITE | ZERO),
        encode_dsp_step(),
        encode_dsp_step(flags=READ | ZERO, masa=1),
        encode_dsp_step(),
        encode_dsp_step(iwa=0, flags=READ | ZERO, masa=1, tail=RAW),
        encode_dsp_step(x=1, ira=0, cra=1, flags=ZERO),
        encode_dsp_step(iwa=1, ewa=0, flags=ZERO),
        encode_dsp_step(x=1, ira=1, cra=1, flags=ZERO),
        encode_dsp_step(ewa=1, flags=ZERO),
    ]
    fade = (
        write_registers(0, 0x821)
        + wait_ticks(2)
        + write_registers(10, 0x3FFF)
        + wait_ticks(2)
        + write_registers(8, 31 | 24 << 6)
    )
    return run_effect(steps, (0, 0x7FF8), (0, 200), 2) + fade


@register_program
def build_dsp_chorus():
    """A read whose address and interpolation follow a sine, with the Y latch and the other shifter modes."""
    steps = [
        encode_dsp_step(x=1, ira=32, cra=1, flags=ZERO),
        encode_dsp_step(x=1, ira=33, cra=2, flags=WRITE | ZERO | YRL, tail=RAW),
        encode_dsp_step(shift=3, flags=ADRL | FRCL | ZERO),
        encode_dsp_step(flags=READ | ZERO, masa=1, tail=RAW | OFFSET),
        encode_dsp_step(),
        encode_dsp_step(iwa=0, flags=READ | ZERO, masa=1, tail=RAW | OFFSET | NEXT),
        encode_dsp_step(x=1, ira=0, y=0, flags=ZERO),
        encode_dsp_step(iwa=1, x=1, ira=0, y=2, flags=ACCUMULATE),
        encode_dsp_step(ewa=0, shift=2, x=1, ira=1, y=3, flags=ZERO | FRCL),
        encode_dsp_step(ira=33, x=1, y=0, flags=ADRL | ACCUMULATE),
        encode_dsp_step(twa=9, flags=ZERO),
        encode_dsp_step(flags=READ | TABLE_BIT | ZERO, masa=2, tail=RAW | OFFSET),
        encode_dsp_step(),
        encode_dsp_step(iwa=2, tra=70, cra=1, flags=ZERO),
        encode_dsp_step(x=1, ira=2, cra=1, flags=ACCUMULATE),
        encode_dsp_step(ewa=1, flags=ZERO),
    ]
    return run_effect(steps, (0, 0x7000, 0x1000), (0, 150, 8000), 100)


def build_random_dsp_program(seed):
    """Random steps, biased toward a few cells to create feedback. One DMA transfer loads them."""
    rng = random.Random(seed)
    words = []
    for _ in range(rng.choice((16, 40, 128))):
        source = rng.choice((0, 1, 2, 32, 32, 33, rng.randrange(64)))
        memory = rng.choice((0, 0, READ, WRITE)) | rng.choice((0, 0, 0, TABLE_BIT | 0x30))
        words += [
            rng.getrandbits(15) & rng.choice((0x7FFF, 0x0F8F, 0x0F8F)),
            rng.getrandbits(16) & 0x8023 | rng.choice((0, 1, 1, 1, 1, 2, 3)) << 13 | source << 6,
            rng.getrandbits(16) & (0x11CF | memory & 0x8030) | memory & (READ | WRITE),
            rng.getrandbits(16) & rng.choice((0x7F1F, 0x7F1D, 0x7F1D)),
        ]
    addresses = [rng.randrange(rng.choice((20, 400, 9000))) for _ in range(8)]
    code = "".join(f" move.w #{word}, {TABLE + 2 * index}\n" for index, word in enumerate(words))
    code += write_registers(0x402, rng.randrange(2) << 7 | RING >> 13) + write_registers(0x780, *addresses)
    code += write_registers(0x700, *(rng.getrandbits(16) for _ in range(64))) + write_registers(
        0x412, TABLE, TABLE >> 16 << 12 | 0x800
    )
    code += (
        configure_slot(0, end=900, dsp=7, mixer_sends=0xFF)
        + configure_slot(1, address=SINE, end=128, dsp=8 | 5, mixer_sends=0xEF)
        + wait_ticks(3)
        + EXECUTE
    )
    return code + wait_ticks(2) + write_registers(0x416, 0x1000 | 2 * len(words))


PROGRAMS.update({f"dsp_random_{seed}": partial(build_random_dsp_program, seed) for seed in range(6)})


@register_program
def build_timers():
    """Each timer, at each prescaler value, triggers a click from its interrupt."""
    code = configure_slot(0, address=FLAT, end=5, loop=0, envelope_2=0xBC1F) + key_off(0)
    for index in range(3):
        for rate_word in range(2, 8):
            code += (
                wait_ticks(2)
                + write_registers(0x418 + 2 * index, rate_word << 8 | 250 - index)
                + write_registers(0x422, 0x1C0)
            )
            code += (
                write_registers(0x424, 0x80 if index else 0x40)
                + write_registers(0x41E, 0x40 << index)
                + " stop #0x2000\n"
            )
            code += (
                " move.w #0x1803, (a5)\n"
                + write_registers(0x424, 0x40)
                + write_registers(0x41E, 0x40)
                + wait_ticks(2)
                + key_off(0)
            )
    return code


@register_program
def build_interrupts():
    """Each source interrupts at each level, and the handler outputs its level and the pending bits."""
    code = METER_SETUP + "".join(f" move.l #level{index}, {0x60 + 4 * index}\n" for index in range(2, 8)) + " bra 1f\n"
    for index in range(2, 8):
        code += (
            f"level{index}: move.w 0x420(a5), d0\n and.w #0x30, d0\n ori.w #{index << 12}, d0\n clr.w 0x41e(a5)\n rte\n"
        )
    code += "1:\n"
    for source, bit in ((0x20, 0x20), (0x400, 0x80), (0x80, 0x80), (0x100, 0x80)):
        for level in range(2, 8):
            code += (
                " moveq #0, d0\n move.w #0x2300, sr\n"
                + write_registers(0x422, 0x30)
                + write_registers(0x420, 0x20 & source)
            )
            code += (
                write_registers(0x424, *(bit * (level >> index & 1) for index in range(3)))
                + write_registers(0x41E, source)
                + " nop\n nop\n"
            )
            code += (
                " move.w #0x2700, sr\n"
                + write_registers(0x41E, 0x40)
                + write_registers(0x424, 0x40, 0, 0)
                + output_word("d0")
            )
    return code


@register_program
def build_dma():
    def start_dma(address, register, control):
        return write_registers(0x412, address, address >> 16 << 12 | register, 0x1000 | control) + wait_ticks(2)

    code = (
        METER_SETUP
        + configure_slot(0, pitch=encode_slot_pitch(-1, 5), mixer_sends=LEFT)
        + start_dma(TABLE, 0, 0x2000 | 24)
        + output_word("0x420(a5)")
    )
    code += (
        start_dma(TABLE, 32, 24)
        + write_registers(32 + 16, encode_slot_pitch(1))
        + wait_ticks(2)
        + EXECUTE
        + wait_ticks(8)
    )
    code += start_dma(WAVE, 0x700, 0x80) + "".join(output_word(f"{0x700 + 14 * index}(a5)") for index in range(9))
    code += start_dma(WAVE, 0x700, 0x4000 | 0x20) + output_word("0x710(a5)") + output_word("0x720(a5)")
    return code + start_dma(WAVE, 0x700, 0x6000 | 0x40) + output_word("0x416(a5)")


@register_program
def build_slot_monitor():
    code = METER_SETUP + configure_slot(
        5,
        end=0x32F2,
        loop=0,
        pitch=encode_slot_pitch(1),
        envelope_1=16 << 11 | 19 << 6 | 18,
        envelope_2=0x3C74,
        mixer_sends=0,
    )
    code += write_registers(0x408, 5 << 11) + wait_ticks(2) + EXECUTE + output_word("0x408(a5)") * 40
    return code + key_off(5) + output_word("0x408(a5)") * 40


@register_program
def build_register_readback():
    offsets = [
        *range(0x42, 0x60, 2),
        *range(0x402, 0x418, 2),
        0x42A,
        0x700,
        0x780,
        0x7C0,
        0xC00,
        0xC02,
        0xE00,
        0xE02,
        0xEC8,
    ]
    offsets = [offset for offset in offsets if offset not in (0x406, 0x416)]
    return METER_SETUP + "".join(
        write_registers(offset, 0xFFFF) + output_word(f"{offset}(a5)") + write_registers(offset, 0)
        for offset in offsets
    )

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from chiplane.drivers.saturn.board import SoundBoard
from tests.drivers.saturn.assembly import (
    EXECUTE,
    WAVE,
    build_image,
    build_ssf,
    configure_slot,
    decode_frames,
    wait_ticks,
    write_registers,
)
from tests.drivers.saturn.scsp import programs
from tests.drivers.saturn.scsp.programs import (
    DATA,
    FLAT,
    FRAMES,
    PROGRAMS,
    RAW,
    READ,
    RING,
    TABLE_BIT,
    ZERO,
    encode_dsp_step,
)
from tests.peers import mednafen

RESULT = 0x8000


@pytest.fixture(scope="module")
def recordings():
    """Maps each program to its image and Mednafen's output. Mednafen runs in real time, so six run in parallel."""

    def record_program(program):
        ram = build_image(program(), DATA)
        return ram, mednafen.record_ssf(build_ssf(ram), FRAMES)

    with ThreadPoolExecutor(6) as pool:
        return dict(zip(PROGRAMS, pool.map(record_program, PROGRAMS.values()), strict=True))


@pytest.mark.parametrize("name", PROGRAMS)
def test_each_feature_matches_mednafen_sample_for_sample(recordings, name):
    ram, expected = recordings[name]
    board = SoundBoard(ram)
    assert len(np.unique(expected)) > 1
    assert np.array_equal(mednafen.apply_output_gain(decode_frames(board.render(FRAMES))), expected)
    assert board.memory[board.cpu.registers[-1] - 4 :][:4].hex() == "4e722700", "the program has not ended"


def read_results(code, *sources, data=DATA):
    """Runs `code`, and returns the words that it then reads from `sources`."""
    board = SoundBoard(
        build_image(
            code + "".join(f" move.w {address}, {RESULT + 2 * index}\n" for index, address in enumerate(sources)), data
        )
    )
    board.skip(FRAMES)
    return np.frombuffer(board.memory[RESULT:][: 2 * len(sources)], ">u2").tolist()


def test_a_monitor_read_preserves_mslc_and_does_not_return_it():
    code = (
        configure_slot(5, end=0x4000)
        + wait_ticks(2)
        + EXECUTE
        + write_registers(0x408, 0x2800)
        + wait_ticks(0x3100 // 128)
    )
    assert [word >> 7 for word in read_results(code, "0x408(a5)", "0x408(a5)")] == [3, 3]


def test_the_monitor_gives_address_0_once_a_sound_has_ended():
    code = configure_slot(0, end=0x32F2, loop=0) + wait_ticks(2) + EXECUTE + wait_ticks(0x3400 // 128)
    assert read_results(code, "0x408(a5)")[0] >> 7 == 0


def test_the_monitor_gives_the_envelope_and_not_the_total_level():
    assert (
        read_results(configure_slot(0, level=0xFF) + wait_ticks(2) + EXECUTE + wait_ticks(2), "0x408(a5)")[0] & 31 == 0
    )


def test_a_dsp_read_with_nofl_is_not_unpacked():
    steps = [
        encode_dsp_step(),
        encode_dsp_step(flags=READ | TABLE_BIT | ZERO, tail=RAW),
        encode_dsp_step(),
        encode_dsp_step(iwa=3),
    ]
    code = (
        write_registers(0x402, RING >> 13)
        + write_registers(0x800, *(word for words in steps for word in words))
        + wait_ticks(2)
    )
    assert read_results(code, "0xe0e(a5)", "0xe0c(a5)", data={RING: [0x1234]}) == [0x1234, 0]


def test_ram_is_not_mirrored_in_the_second_512_kib():
    code = f" move.w #0x5555, {WAVE + 0x80000}\n"
    assert read_results(code, WAVE, WAVE + 0x80000, data={WAVE: [0x1234]}) == [0x1234, 0]
    assert not any(SoundBoard(build_image(configure_slot(0, address=FLAT + 0x80000) + EXECUTE, DATA)).render(1000))


@pytest.mark.parametrize(("master", "level"), [(0x20F, 1270), (0x00F, 1270), (0x30F, 5080), (0x200, 0)])
def test_master_volume_0_is_silence_and_only_dac18b_changes_loudness(master, level):
    board = SoundBoard(build_image(write_registers(0x400, master) + configure_slot(0) + EXECUTE, {WAVE: [1280] * 200}))
    assert decode_frames(board.render(1000))[-1].tolist() == [level, level]


def test_the_sound_stack_holds_a_slots_last_two_samples():
    code = configure_slot(3, mixer_sends=0) + wait_ticks(2) + EXECUTE + wait_ticks(2)
    assert read_results(code, "0x606(a5)", "0x646(a5)", "0x608(a5)", data={WAVE: [1280] * 200}) == [1270, 1270, 0]


def test_midi_bytes_interrupt_the_68000_in_order_at_31250_baud():
    code = f" move.l #1f, 0x68\n lea {RESULT}, a0\n" + write_registers(0x426, 8) + write_registers(0x41E, 8)
    board = SoundBoard(build_image(code + "2: stop #0x2000\n bra 2b\n1: move.b 0x405(a5), (a0)+\n rte\n"))
    message = bytes(range(1, 101))
    board.send(128, "midi", message)
    board.skip(128 + 640)
    assert bytes(board.memory[RESULT:][:100]).rstrip(b"\0") == message[: 640 * 3125 // 44_100]
    board.skip(1000)
    assert board.memory[RESULT:][:101] == message + b"\0"


def test_unread_midi_fills_four_bytes_and_then_overflows():
    board = SoundBoard(b"")
    board.send(0, "midi", b"abcdef")
    board.skip(256)
    words = [board.read_register(0x404) for _ in range(5)]
    assert [word >> 8 & 7 for word in words] == [0b110, 0, 0, 0, 0b001]  # MIOVF, MIFULL, MIEMP
    assert bytes(word & 0xFF for word in words[:4]) == b"abcd"


def test_too_much_midi_at_once_is_a_fault():
    board = SoundBoard(b"")
    board.send(0, "midi", bytes(2000))
    board.skip(1)
    assert "MIDI" in board.fault


@pytest.mark.parametrize("name", ["dsp_reverb", "fm_feedback", "slot_monitor", "pitch_lfo", "dma"])
def test_skipping_frames_does_not_change_later_output(name):
    ram = build_image(PROGRAMS[name](), DATA)
    skipping = SoundBoard(ram)
    skipping.skip(3001)
    assert skipping.render(9000) == SoundBoard(ram).render(12_001)[4 * 3001 :]


@pytest.mark.parametrize("seed", range(6))
def test_dsp_output_is_independent_of_block_splits(seed):
    """Polling a DSP register forces the DSP to run one sample at a time."""
    code = programs.build_random_dsp_program(seed)
    whole_blocks, single_samples = (
        SoundBoard(build_image(code + tail, DATA)) for tail in ("", "1: tst.w 0xec0(a5)\n bra 1b\n")
    )
    assert whole_blocks.render(6000) == single_samples.render(6000)

import random
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chiplane.base.errors import ArgumentError, FileError, LimitError
from chiplane.drivers import registry
from chiplane.drivers.gameboy import demo
from tests.drivers.gameboy.harness import (
    RATE,
    build_gbs,
    capture_writes,
    create_machine,
    measure_pitch,
    render_samples,
    set_registers,
)
from tests.peers import gbsplay, libgme
from tests.peers.spectrogram import compute_similarity

REPORT_ADDRESS = 0xFF30
REPORT_EACH_TICK = "Init: ret\nPlay: ldh [$30], a\nret"


def capture_reports(data, seconds=0.1, **options):
    """Returns the values that the program writes to FF30."""
    return capture_writes(create_machine(data, **options), seconds, REPORT_ADDRESS)


@pytest.mark.parametrize(
    ("tma", "tac", "frequency_hz"),
    [
        (0, 4, 16),
        (0, 5, 1024),
        (0, 6, 256),
        (0, 7, 64),
        (0xC0, 4, 64),
        (0xC0, 0x84, 128),
        (0xC0, 0x80, 59.7275),
        (0, 0, 59.7275),
    ],
)
def test_play_is_called_at_the_rate_of_the_header(tma, tac, frequency_hz):
    assert len(capture_reports(build_gbs(REPORT_EACH_TICK, tma=tma, tac=tac), 10)) == pytest.approx(
        10 * frequency_hz, abs=1
    )


def test_the_rate_follows_the_timer_as_the_code_rewrites_it():
    data = build_gbs(REPORT_EACH_TICK.replace("Init:", "Init:\n" + set_registers(TMA=0x80, TAC=7)), tma=0xFF, tac=4)
    assert len(capture_reports(data, 10)) == pytest.approx(1280, abs=1)


@pytest.mark.parametrize(("tac", "cycles"), [(0, 1 << 20), (0x80, 1 << 21)])
def test_bit_7_doubles_the_cpu_clock(tac, cycles):
    data = build_gbs("Init: ldh [$30], a\nds 250\njp Init", tac=tac)
    assert len(capture_reports(data, 1)) == pytest.approx(cycles / 257, abs=1)


@pytest.mark.parametrize("vector", ["$448", "$450"])
def test_with_bit_6_the_files_own_vblank_and_timer_handlers_run(vector):
    handlers = 'SECTION "v", ROM0[$440]\nld a, 1\njr Report\n'
    handlers += f'SECTION "t", ROM0[{vector}]\nld a, 2\nReport: ldh [$30], a\nreti\n'
    reports = capture_reports(
        build_gbs(f"{handlers}Init:\n{set_registers(IE=5)}ret\nPlay: ld a, 3\nldh [$30], a\nret", tma=0xC0, tac=0x44),
        10,
    )
    assert [reports.count(source_id) for source_id in (1, 2, 3)] == pytest.approx([597, 640, 597], abs=1)


@pytest.mark.parametrize("load", [0, 0x70, 0x400])
def test_rst_goes_to_the_load_address_however_low(load):
    assert capture_reports(build_gbs("Init: rst $08\nret\nds 6\nld a, 77\nldh [$30], a\nret", load)) == [77]


def test_init_gets_the_song_from_0_and_play_waits_for_it():
    data = build_gbs(
        "Init: ldh [$30], a\nhalt\nhalt\nld a, 8\nldh [$30], a\nret\nPlay: ld a, 9\nldh [$30], a\nret", songs=5
    )
    assert capture_reports(data, track=4)[:3] == [3, 8, 9]


def test_pages_are_slices_of_the_image_and_a_short_one_is_padded():
    reads = "".join(
        f"ld a, {page}\nld [$2000], a\nld a, [{offset}]\nldh [$30], a\n"
        for page, offset in [(2, 0x4000), (2, 0x4001), (0, 0x4000), (9, 0x4000)]
    )
    data = build_gbs(f'Init:\n{reads}Play: ret\nSECTION "one", ROMX[$4000]\nds $4000, 11', tail=b"\x22")
    assert capture_reports(data)[:3] == [0x22, 0, 11] and len(capture_reports(data)) == 4


def test_ram_is_flat_and_the_program_counter_wraps():
    marker = "ld a, [$A123]\nldh [$30], a\nret\n"
    assert capture_reports(
        build_gbs(f"{marker}Init: ld a, 66\nld [$A123], a\nld [$4000], a\n{set_registers(IE=0)}jp $FFFF", 0)
    ) == [66]


@pytest.mark.parametrize("model", ["dmg", "cgb"])
def test_the_apu_starts_powered_and_routed(model):
    out = render_samples(
        create_machine(
            build_gbs(f"Init:\n{set_registers(NR21=0x80, NR22=0xF0, NR23=0xD6, NR24=0x86)}ret"), model=model
        ),
        1,
    )
    assert np.array_equal(out[:, 0], out[:, 1])
    assert measure_pitch(out[4800:, 0]) == pytest.approx(439.8, abs=0.2)


def test_with_stealing_off_a_cued_track_plays_beside_the_first():
    data = build_gbs(f"Init: swap a\nadd $A0\nldh [rNR23], a\n{set_registers(NR22=0xF0, NR24=0x86)}ret", songs=2)

    def render_case(track, cue, **options):
        machine = create_machine(data, track=track, **options)
        if cue:
            machine.send(9000, "cue", cue)
        return render_samples(machine, 1)[24_000:, 0]

    assert measure_pitch(render_case(1, 2)) == pytest.approx(131072 / (2048 - 0x6B0), abs=0.3)
    assert measure_pitch(render_case(1, 2, stealing=False) - render_case(1, None)) == pytest.approx(
        131072 / (2048 - 0x6B0), abs=0.3
    )


def test_tags_and_tracks_come_from_the_header():
    data = bytearray(build_gbs(REPORT_EACH_TICK, songs=9))
    data[5], data[0x50:0x70] = 3, b"\xa9" + b"x" * 31
    sound = registry.load_bytes(bytes(data))
    assert sound.tags == {"title": "Title", "author": "Author", "copyright": "©" + "x" * 31}
    assert (len(sound.tracks), sound.first_track) == (9, 3)


@pytest.mark.parametrize(
    ("offset", "patch", "size", "message"),
    [
        (0, b"", 50, "header of 112 bytes"),
        (0, b"", 0x71, "truncated: its play routine"),
        (3, b"\2", None, "version 2"),
        (4, b"\0", None, "no songs"),
        (6, b"\0\x90", None, "not in ROM"),
        (8, b"\0\1", None, "init routine"),
    ],
)
def test_a_bad_header_is_refused_with_its_cause(offset, patch, size, message):
    data = build_gbs(REPORT_EACH_TICK)
    with pytest.raises(FileError, match=message):
        registry.load_bytes((data[:offset] + patch + data[offset + len(patch) :])[:size])


def test_file_size_and_track_number_are_limited():
    largest = build_gbs(REPORT_EACH_TICK).ljust(0x70 + (4 << 20), b"\0")
    assert capture_reports(largest)
    with pytest.raises(LimitError):
        registry.load_bytes(largest + b"\0")
    with pytest.raises(ArgumentError, match="no track 2"):
        create_machine(largest, track=2)


def test_an_illegal_opcode_is_a_fault_that_names_its_address():
    machine = create_machine(build_gbs("Init: nop\ndb $DD"))
    machine.skip(100)
    assert "$DD" in machine.fault and "$0401" in machine.fault


@given(
    seed=st.integers(0, 2**32),
    format=st.sampled_from(["gbs", "gb", "sm83"]),
    rate=st.sampled_from([8000, RATE, 192_000]),
)
def test_random_code_neither_hangs_nor_crashes_and_skips_as_it_renders(seed, format, rate):
    generator = random.Random(seed)
    legal = [bytes([op]) for op in range(256) if op not in b"\xd3\xdb\xdd\xe3\xe4\xeb\xec\xed\xf4\xfc\xfd"]
    instructions = (
        bytes([0x3E, generator.choice(legal)[0], 0xE0, generator.randrange(0x50)])
        if generator.random() < 0.6
        else generator.choice(legal)
        for _ in range(12_000)
    )
    data = b"".join(instructions)[:0x7E00]
    if format == "gbs":
        data = b"GBS\1\1\1" + struct.pack("<3H", 0, 0, 0x200) + generator.randbytes(100) + data
    elif format == "gb":
        data = (data[:0x147] + bytes([generator.choice([0, 3, 0x13, 0x1B]), 0, 3]) + data[0x14A:]).ljust(0x8000, b"\0")
    rendered, skipped = (create_machine(data, format, rate=rate, model=["dmg", "cgb"][seed & 1]) for _ in range(2))
    skipped.skip(rate)
    assert rendered.render(rate + 500)[-2000:] == skipped.render(500)


def test_nightmode_is_the_same_music_as_libgme_and_gbsplay_make():
    data = gbsplay.NIGHTMODE.read_bytes()
    output, muted = create_machine(data), create_machine(data)
    muted.send(0, "mute", 1)
    output, muted = render_samples(output, 20), render_samples(muted, 20)
    peers = libgme.Libgme(data).render(20 * RATE), gbsplay.render_track(gbsplay.NIGHTMODE, 20)
    threshold = (
        compute_similarity(*peers) - 0.01
    )  # the players' noise and DAC pops differ, which moves the score by about this much
    assert min(compute_similarity(output, peer) for peer in peers) >= threshold > compute_similarity(muted, peers[0])


def test_the_demo_loops_on_all_four_channels():
    for channel in range(4):
        machine = create_machine(demo.gbs())
        machine.send(0, "mute", 15 ^ 1 << channel)
        machine.skip(40 * RATE)
        assert render_samples(machine, 2).std() > 100
    notes = capture_writes(create_machine(demo.gbs()), 61, 0xFF18)
    assert notes[:128] == notes[128:256]


def test_the_diagnostic_tone_is_half_a_second_of_250_hz():
    out = render_samples(create_machine(demo.build_tone_gbs()), 1)[:, 0]
    assert measure_pitch(out[2400:21_600]) == pytest.approx(250, abs=1)
    assert np.ptp(out[22_000:23_000]) > 1000 and np.ptp(out[28_000:]) < 8

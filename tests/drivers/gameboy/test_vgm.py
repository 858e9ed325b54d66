import gzip
import mmap
import struct

import numpy as np
import pytest

from chiplane.base.errors import FileError, LimitError
from chiplane.drivers import registry
from tests.drivers.gameboy.harness import build_vgm, compute_spectrum, create_machine, encode_vgm_writes, render_samples

POWER = {"NR52": 0x80, "NR51": 0xFF, "NR50": 0x77}
NOTE = {"NR22": 0xF0, "NR23": 0xD6, "NR24": 0x86}
SECOND = b"\x61\x44\xac"
TONE = encode_vgm_writes(**POWER, **NOTE) + SECOND + b"\x66"


def test_the_apu_starts_with_its_power_off():
    assert not render_samples(create_machine(build_vgm(encode_vgm_writes(**NOTE) + SECOND + b"\x66")), 0.5).any()


def test_a_loop_with_no_wait_is_dropped_and_one_with_a_wait_repeats():
    ends, repeats = (build_vgm(b"\x62\x62\x66", loop, fields={0x20: 735}) for loop in (2, 1))
    for data, length, end in (ends, 1470, 1470), (repeats, 1470 + 735, 2**63 - 1):
        machine = create_machine(data, rate=44_100)
        machine.skip(44_100)
        assert (registry.load_bytes(data).tracks[0].length, machine.end) == (length / 44_100, end)


def test_a_loop_plays_what_its_commands_would_if_written_out():
    intro, part = (
        encode_vgm_writes(**POWER, **NOTE) + b"\x63",
        encode_vgm_writes(NR23=0x10) + b"\x62\x7f" + encode_vgm_writes(NR23=0x90) + b"\x85\x62",
    )
    assert create_machine(build_vgm(intro + part + b"\x66", len(intro))).render(30_000) == create_machine(
        build_vgm(intro + part * 30 + b"\x66")
    ).render(30_000)


def test_two_chips_both_sound():
    data = build_vgm(encode_vgm_writes(1, **POWER, NR22=0xF0, NR23=0x6B, NR24=0x87) + TONE, clock=0x40400000)
    out = (
        render_samples(create_machine(data), 1)[4800:, 0] - render_samples(create_machine(build_vgm(TONE)), 1)[4800:, 0]
    )
    frequency_hz, amplitude = compute_spectrum(out)
    assert frequency_hz[amplitude.argmax()] == pytest.approx(879.7, abs=0.2)
    assert amplitude[np.abs(frequency_hz - 439.8) < 2].max() < 1


def test_the_headers_clock_and_volume_apply():
    plain, changed = (
        compute_spectrum(render_samples(create_machine(data), 1)[4800:, 0])
        for data in (build_vgm(TONE), build_vgm(TONE, clock=4_295_454, fields={0x7C: 0xE0}))
    )
    assert changed[0][changed[1].argmax()] == pytest.approx(4_295_454 / 32 / 298, abs=0.2)
    assert changed[1].max() == pytest.approx(plain[1].max() / 2, rel=0.01)


def build_dual_vgm(clocks=(), volumes=()):
    """Plays period 298 on the first chip and period 149 on the second. The lists are those of the extra header."""
    clock_list = bytes([len(clocks)]) + b"".join(struct.pack("<BI", *entry) for entry in clocks)
    volume_list = bytes([len(volumes)]) + b"".join(struct.pack("<BBH", *entry) for entry in volumes)
    extra = struct.pack("<III", 12, 8, 4 + len(clock_list)) + clock_list + volume_list
    commands = encode_vgm_writes(1, **POWER, NR21=0x80, NR22=0xF0, NR23=0x6B, NR24=0x87)
    commands += encode_vgm_writes(**POWER, NR21=0x80) + TONE
    return build_vgm(extra + commands, clock=0x40400000, fields={0x34: 0xCC + len(extra), 0xBC: 0x44})


def measure_amplitudes(data, *frequencies_hz):
    frequency_hz, amplitude = compute_spectrum(render_samples(create_machine(data, model="dmg"), 1)[4800:, 0])
    return np.array([amplitude[np.abs(frequency_hz - each) < 1].max() for each in frequencies_hz])


def test_the_extra_headers_clock_applies_to_the_second_chip():
    data = build_dual_vgm(clocks=[(0x00, 1_000_000), (0x13, 3_000_000)])
    first, second, nominal = measure_amplitudes(data, 4_194_304 / 32 / 298, 3_000_000 / 32 / 149, 4_194_304 / 32 / 149)
    assert second == pytest.approx(first, rel=0.01) and nominal < 1
    machine = create_machine(data)
    assert b"".join(machine.render(size) for size in (1, 4999, 333, 44_667)) == create_machine(data).render(50_000)
    assert machine.end == 48_000


@pytest.mark.parametrize(
    ("volumes", "expected_gains"),
    [
        ([(0x13, 0, 0x8080)], [0.5, 1]),
        ([(0x13, 1, 0x8200), (0x13, 0, 0x8040)], [0.25, 2]),
        ([(0x13, 1, 0x30)], [1, 0.5]),  # absolute: each of two chips has $60 by default
        ([(0x14, 0, 0x8000), (0x93, 0, 0x8000)], [1, 1]),  # another chip, and a paired chip
    ],
)
def test_the_extra_headers_volumes_apply_to_each_chip(volumes, expected_gains):
    plain, changed = (measure_amplitudes(build_dual_vgm(volumes=each), 439.8, 879.7) for each in ((), volumes))
    assert changed / plain == pytest.approx(expected_gains, rel=0.01)


@pytest.mark.parametrize("padding", [b"\0", bytes(500), b"\x1a" * 127, b"\xff", b"\0\0 trailing text"])
def test_padding_after_the_gzip_data_is_ignored(padding):
    data = build_vgm(TONE)
    assert registry.load_bytes(gzip.compress(data) + padding).data == registry.load_bytes(data).data


def test_a_log_without_an_end_command_ends_at_its_tags():
    sounds = [registry.load_bytes(build_vgm(commands, tags=["Title"])) for commands in (TONE, TONE[:-1])]
    assert sounds[0].tracks == sounds[1].tracks and sounds[0].tracks[0].length == 1


def test_the_machine_plays_a_read_only_mapping(tmp_path):
    data = registry.load_bytes(build_vgm(TONE)).data
    (tmp_path / "data").write_bytes(data)
    with (tmp_path / "data").open("rb") as file:
        machine = registry.get_format("vgm").create(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), 48_000, 1)
    assert machine.render(9000) == create_machine(build_vgm(TONE)).render(9000)


def test_data_blocks_and_other_chips_commands_are_skipped():
    noise = b"\x67\x66\x07\x03\0\0\0\x66\x66\x66" + b"\x50\x66" + b"\xc5\x66\x66\x66" + b"\x93" + b"\x66" * 10
    assert create_machine(build_vgm(noise + TONE)).render(9000) == create_machine(build_vgm(TONE)).render(9000)


def test_gzip_or_not_under_either_name_or_as_bytes_is_the_same(tmp_path):
    data = build_vgm(TONE, tags=["", "曲", "Game", "", "", "", "Someone", "", "1999"])
    sounds = []
    for content in data, gzip.compress(data):
        sounds.append(registry.load_bytes(content))
        for name in "a.vgm", "a.VGZ":
            (tmp_path / name).write_bytes(content)
            sounds.append(registry.load_path(tmp_path / name))
    assert len({sound.data for sound in sounds}) == 1
    assert all(sound.tags == {"title": "曲", "game": "Game", "author": "Someone", "date": "1999"} for sound in sounds)


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        (build_vgm(TONE, clock=0, fields={0x2C: 7_670_454}), FileError, "for the YM2612"),
        (gzip.compress(build_vgm(TONE))[:-12], FileError, "truncated"),
        (build_vgm(TONE)[:-3], FileError, "truncated"),
        (build_vgm(TONE)[:60], FileError, "truncated"),
        (build_vgm(SECOND + b"\x21" + TONE), FileError, "command 0x21 at offset 0x103 is undefined"),
        (build_vgm(SECOND + b"\x67\x66\0\xff\0\0\0" + TONE), FileError, "0x67 at offset 0x103 extends past the end"),
        (gzip.compress(build_vgm(TONE))[:-8] + bytes(20), FileError, "damaged"),
        (build_dual_vgm(clocks=[(0x13, 7)]), FileError, "clock is 7 Hz"),
        (build_vgm(TONE, clock=5), FileError, "clock is 5 Hz"),
        (build_vgm(encode_vgm_writes(NR50=1) * 1000 + b"\x70\x66", 0), LimitError, "more commands"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_refused_with_its_cause(data, error, message):
    with pytest.raises(error, match=message):
        registry.load_bytes(data)


def test_a_file_that_unpacks_past_the_limit_is_refused():
    with pytest.raises(LimitError, match="unpacks to more"):
        registry.load_bytes(gzip.compress(build_vgm(TONE)) + gzip.compress(bytes(1 << 20)) * 256)

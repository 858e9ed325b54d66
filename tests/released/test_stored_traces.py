"""The CSV traces of sources/album.gbs and sources/cart.wasm."""

import csv
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

import chiplane
from chiplane.wasm4 import Console

from .fixture_recipe import TONE_CALLS
from .helpers import assert_frequency, render_sound, run_cli

TRACE_ARGUMENTS = {
    "gameboy.csv": ("album.gbs", "--track", 2, "--seconds", 0.06),
    "wasm4.csv": ("cart.wasm", "--seconds", 1),
}


def read_rows(path):
    return list(csv.reader(path.read_text(encoding="utf-8").splitlines()))


@pytest.mark.parametrize("name", TRACE_ARGUMENTS)
def test_a_new_trace_equals_the_stored_one(data_directory, name):
    source, *options = TRACE_ARGUMENTS[name]
    stored_trace = data_directory / "traces" / name
    run_cli("trace", data_directory / "sources" / source, *options, "-o", "new.csv")
    assert Path("new.csv").read_bytes() == stored_trace.read_bytes()
    run_cli("diff", stored_trace, "new.csv")
    Path("short.csv").write_bytes(b"".join(stored_trace.read_bytes().splitlines(keepends=True)[:-1]))
    run_cli("diff", stored_trace, "short.csv", expected_status=1)


def test_the_game_boy_trace_follows_the_instruction_timings(data_directory):
    """The cycles are sums of those in the comments of GBS_SOURCE.

    The call of a routine takes 3 cycles. A tick ends 1 cycle after RET, with the fetch at the return address.
    """
    init_writes = ((5, "NR23", "$40"), (10, "NR21", "$80"), (15, "NR22", "$F0"), (20, "NR24", "$C7"))
    expected = [(0, 3 + cycle, register, value) for cycle, register, value in init_writes]
    expected.append((0, 3 + 24 + 1, "end", ""))
    for tick in (1, 2, 3):
        expected += [(tick, 3 + 5, "NR50", "$77"), (tick, 3 + 9 + 1, "end", "")]
    header, *rows = read_rows(data_directory / "traces/gameboy.csv")
    assert header == ["tick", "cycle", "register", "value"]
    assert [(int(tick), int(cycle), register, value) for tick, cycle, register, value in rows] == expected


def test_the_wasm4_trace_decodes_the_calls_of_the_cartridge(data_directory):
    header, *rows = read_rows(data_directory / "traces/wasm4.csv")
    assert header[:6] == ["frame", "frequency", "duration", "volume", "flags", "channel"]
    assert header[-6:] == ["pan", "first_sample", "last_sample", "largest_step", "click", "version"]
    assert [tuple(int(cell, 0) for cell in row[:5]) for row in rows] == list(TONE_CALLS)
    assert [(row[5], *map(float, row[6:16]), row[16], row[-1]) for row in rows] == [
        ("pulse1", 440, 0, 0, 0, 0, 10, 0, 80, 80, 0.5, "center", "1"),
        ("pulse2", 300, 600, 0, 1, 2, 4, 3, 100, 50, 0.25, "left", "1"),
        ("triangle", 440, 0, 1, 0, 0, 4, 2, 60, 60, 0.125, "right", "1"),
    ]


def test_the_wasm4_trace_plays_every_tone_call(data_directory):
    frames = render_sound(chiplane.register(data_directory / "traces/wasm4.csv", "music"), 0.5, 48_000)
    with chiplane.AudioSystem.offline() as audio:
        console = Console(audio)
        for update, *words in TONE_CALLS:
            console.tone(*words, at=update * 800)
        assert_array_equal(frames, audio.render(0.5))
    assert_frequency(frames[:8000], 440, 48_000)

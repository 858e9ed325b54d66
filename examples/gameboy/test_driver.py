"""Regression tests for a sound driver: `pytest examples/gameboy`.

They assert on the trace, which is stable across chiplane releases, rather than on samples, which may change.
"""

from pathlib import Path
from runpy import run_path

import pytest

from chiplane import AudioSystem

example = run_path(str(Path(__file__).with_name("host.py")))


@pytest.fixture
def driver():
    with AudioSystem.offline() as audio:
        yield audio.host(example["register_example_driver"](), trace=True)


def get_notes(driver):
    return [(tick, value) for tick, _, register, value in driver.trace if register == "NR13"]


def test_the_first_song_plays_its_notes_on_time(driver):
    driver.play(0)
    driver.step(40)
    assert get_notes(driver) == [(1, "$0B"), (13, "$72"), (25, "$B2"), (37, "$72")]
    assert driver.slots().row == 4


def test_an_effect_takes_the_channel_for_thirty_ticks(driver):
    driver.play(0)
    driver.step(4)
    driver.play(1, "sfx")
    driver.step(36)
    assert get_notes(driver) == [(1, "$0B"), (5, "$90"), (37, "$72")]


def test_restart_resets_the_song_position(driver):
    driver.play(1)
    driver.step(20)
    driver.restart()
    driver.step()
    assert driver.slots().row == 0


def test_no_tick_takes_more_than_two_scanlines(driver):
    driver.play(0)
    driver.play(1, "sfx")
    driver.step(60)
    assert max(cycle for _, cycle, register, _ in driver.trace if register == "end") <= 2 * 114

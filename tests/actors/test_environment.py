"""Systems under resource limits, beside a game's own modules, and with stalled actors."""

import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from chiplane import AudioSystem, NullSink
from chiplane.actors.platforms import capacity
from tests.support import (
    assert_refused,
    filter_alive,
    run_cli,
    start_cli,
    upload_machine,
    wait_for_machines,
    wait_until,
)

LIVE, OFFLINE = "chiplane.AudioSystem(sink=chiplane.NullSink())", "chiplane.AudioSystem.offline()"


@pytest.mark.parametrize(
    ("limit", "expression", "hint"),
    [
        ("--fsize=1000000", LIVE, "ulimit -f"),
        ("--as=900000000", LIVE, "ulimit -v"),
        ("--as=900000000", OFFLINE, "ulimit -v"),
        ("--nofile=16", LIVE, "ulimit -n"),
    ],
)
def test_a_resource_limit_raises_an_error_that_names_it(runtime_path, limit, expression, hint):
    script = f"import chiplane\ntry:\n    {expression}\nexcept chiplane.LimitError as error:\n    print(error)"
    result = subprocess.run(["prlimit", limit, sys.executable, "-c", script], capture_output=True, text=True)
    assert hint in result.stdout and result.stderr == ""
    assert not list(runtime_path.iterdir())


def test_actors_do_not_import_a_games_modules_in_place_of_the_standard_library(tmp_path, monkeypatch):
    for name in ("typing", "platform", "resource", "select"):
        (tmp_path / f"{name}.py").write_text("raise ImportError('the module of the game')")
    monkeypatch.syspath_prepend(tmp_path)
    with AudioSystem(sink=NullSink()) as audio:
        voice = audio.play(upload_machine(ends=100))
        assert voice.wait(10) and voice.error is None


def test_a_game_with_its_own_resource_module_starts(runtime_path, tmp_path):
    (tmp_path / "resource.py").write_text("IMAGES = {}")
    (tmp_path / "game.py").write_text(
        f"import chiplane, resource\nprint({LIVE}.play(chiplane.diagnostic_tone()).wait(10))"
    )
    result = subprocess.run([sys.executable, tmp_path / "game.py"], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("True\n", "")


def test_a_stopped_launcher_is_replaced_when_it_is_needed():
    with AudioSystem(sink=NullSink()) as audio:
        audio.play(upload_machine(saw=1), name="first")
        launcher = psutil.Process(wait_for_machines(audio, 1)["first"]["pid"]).parent()
        launcher.suspend()
        for index in range(8):  # more than the idle workers
            audio.play(upload_machine(saw=1), name=str(index))
        wait_for_machines(audio, 9)
        assert not filter_alive([launcher])


@pytest.mark.parametrize("portable", ["", "1"], ids=["linux", "portable"])
def test_nothing_is_left_when_the_host_is_killed_while_the_supervisor_is_stopped(runtime_path, monkeypatch, portable):
    monkeypatch.setenv("CHIPLANE_PORTABLE", portable)
    with start_cli("run", "--sink", "null", "--json") as (host, report):
        processes = psutil.Process(host.pid).children(recursive=True)
        os.kill(report["supervisor_pid"], signal.SIGSTOP)
        host.kill()
        host.wait()
        wait_until(lambda: not filter_alive(processes), 2)
    assert not list(runtime_path.iterdir())


def test_loads_are_read_for_the_right_cores_when_their_numbers_have_gaps(tmp_path, monkeypatch):
    (tmp_path / "online").write_text("0,2,4-5\n")
    monkeypatch.setattr(capacity, "ONLINE_CORES_PATH", tmp_path / "online")
    idle_seconds, clock = [0.0] * 4, [0.0]
    monkeypatch.setattr(psutil, "cpu_times", lambda percpu: [SimpleNamespace(idle=each) for each in idle_seconds])
    monkeypatch.setattr(capacity, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    loads = capacity.CoreLoads([2, 5])
    idle_seconds[:], clock[0] = [1.0, 0.75, 0.5, 0.25], 1.0
    assert loads.measure_loads() == {2: 0.25, 5: 0.75}


def test_a_broken_entry_point_affects_only_its_own_format(tmp_path):
    distribution = tmp_path / "broken-1.0.dist-info"
    distribution.mkdir()
    (distribution / "METADATA").write_text("Name: broken\nVersion: 1.0\n")
    (distribution / "entry_points.txt").write_text("[chiplane.formats]\nbroken = no_such_module:FORMAT\n")
    (tmp_path / "tone.asm").write_text("ret")  # identified by its extension, after every format has been asked
    (tmp_path / "tune.broken").write_text("unknown")
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    assert "gameboy" in run_cli("info", tmp_path / "tone.asm", env=environment).stdout
    assert_refused(run_cli("info", tmp_path / "tune.broken", env=environment), "'broken'", "no_such_module")

"""No process, socket or shared memory remains, however a system ends."""

import json
import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from tests.support import (
    CHIPLANE,
    assert_refused,
    filter_alive,
    get_final_report,
    read_wav,
    run_cli,
    start_cli,
    wait_until,
)


def kill_everything(host, report):
    processes = [psutil.Process(host), *psutil.Process(host).children(recursive=True)]
    for signal_number in (signal.SIGSTOP, signal.SIGKILL):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal_number)


ENDINGS = {
    "SIGKILL of everything": kill_everything,
    "Ctrl-C": lambda host, report: os.killpg(host, signal.SIGINT),
    "SIGTERM of the host": lambda host, report: os.kill(host, signal.SIGTERM),
    "SIGTERM of the group": lambda host, report: os.killpg(host, signal.SIGTERM),
    "SIGKILL of the host": lambda host, report: os.kill(host, signal.SIGKILL),
    "SIGKILL of the supervisor": lambda host, report: os.kill(report["supervisor_pid"], signal.SIGKILL),
    "SIGKILL of both": lambda host, report: [os.kill(pid, signal.SIGKILL) for pid in (report["supervisor_pid"], host)],
    "SIGKILL of the group": lambda host, report: os.killpg(host, signal.SIGKILL),
}


@pytest.mark.parametrize("portable", ["", "1"], ids=["linux", "portable"])
@pytest.mark.parametrize("ending", ENDINGS)
def test_nothing_is_left_and_the_recording_opens(runtime_path, tmp_path, monkeypatch, ending, portable):
    monkeypatch.setenv("CHIPLANE_PORTABLE", portable)
    with start_cli("run", "--sink", tmp_path / "live.wav", stderr=subprocess.PIPE) as (host, report):
        processes = psutil.Process(host.pid).children(recursive=True)
        os.kill(report["machines"][0]["pid"], signal.SIGSTOP)  # even one that cannot notice
        ENDINGS[ending](host.pid, report)
        status = host.wait(10)
        wait_until(lambda: not filter_alive(processes), 2)
        errors = host.stderr.read()
    assert status == (1 if ending == "SIGKILL of the supervisor" else -9 if "KILL" in ending else 0), errors
    assert errors == ("chiplane: the audio system's supervisor has exited\n" if status == 1 else "")
    assert read_wav(tmp_path / "live.wav").std() > 100
    if ending == "SIGKILL of everything":
        assert run_cli("run", "--sink", "null", "--seconds", 0.1).returncode == 0
    assert not list(runtime_path.iterdir())


def test_a_closed_terminal_leaves_nothing(runtime_path):
    pid, terminal = pty.fork()
    if not pid:
        os.execv(sys.executable, [*CHIPLANE, "run", "--sink", "null", "--json"])
    screen = b""
    while b"running" not in screen:
        screen += os.read(terminal, 4096)
    processes = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    os.close(terminal)
    wait_until(lambda: not filter_alive(processes), 3)
    os.waitpid(pid, 0)
    assert not list(runtime_path.iterdir())


def test_suspending_the_whole_group_restarts_nothing(runtime_path):
    with start_cli("run", "--sink", "null") as (host, before):
        os.killpg(host.pid, signal.SIGSTOP)
        time.sleep(3)
        os.killpg(host.pid, signal.SIGCONT)
        after = [json.loads(host.stdout.readline()) for _ in range(3)][-1]
    assert [(m["pid"], m["restarts"]) for m in after["machines"]] == [(m["pid"], 0) for m in before["machines"]]
    assert after["mixer_pid"] == before["mixer_pid"] and after["frames_mixed"] > before["frames_mixed"]


@pytest.mark.parametrize(("last_line", "status"), [("", 0), ("sys.exit(3)", 3), ("1 / 0", 1)])
def test_a_script_with_no_guard_that_never_closes_exits(runtime_path, tmp_path, last_line, status):
    (tmp_path / "game.py").write_text(f"""
import os, sys, chiplane
print("once", flush=True)
audio = chiplane.AudioSystem(sink=chiplane.NullSink())
audio.play(chiplane.diagnostic_tone("music")).on_end(print)
if not os.fork():
    chiplane.set_levels(music=3)
    sys.exit()
os.wait()
assert audio.status()["machines"]
{last_line}
""")
    result = subprocess.run([sys.executable, tmp_path / "game.py"], capture_output=True, text=True, timeout=15)
    assert (result.returncode, result.stdout.count("once")) == (status, 1), result.stderr
    assert not list(runtime_path.iterdir())


def test_the_portable_platform_plays_the_same_bytes(runtime_path, tmp_path, monkeypatch):
    monkeypatch.setenv("CHIPLANE_PORTABLE", "1")
    result = run_cli("run", "--sink", tmp_path / "live.wav", "--seconds", 1, "--latency", 300, "--json")
    assert get_final_report(result)["lane_underflow"] == 0
    assert run_cli("render", "-o", tmp_path / "offline.wav", "--seconds", 1).returncode == 0
    assert (tmp_path / "live.wav").read_bytes() == (tmp_path / "offline.wav").read_bytes()


def test_too_few_descriptors_is_a_refusal_and_a_low_soft_limit_is_raised(runtime_path):
    def run_with_limit(soft, hard):
        command = ["prlimit", f"--nofile={soft}:{hard}", *CHIPLANE, "stress", "--machines=100", "--seconds=3", "--json"]
        return subprocess.run(command, capture_output=True, text=True, timeout=60)

    assert_refused(run_with_limit(128, 128), "open files", "allows 64")
    assert len({machine["pid"] for machine in get_final_report(run_with_limit(64, 1024))["machines"]}) == 100

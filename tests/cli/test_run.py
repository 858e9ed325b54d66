"""`run`, and the commands that control it from other processes."""

import json
import os
import re
import signal
import subprocess
from contextlib import ExitStack

import psutil
import pytest
import zmq
from toy_console import encode_toy_file

from tests.support import (
    CHIPLANE,
    LEVEL,
    assert_refused,
    filter_alive,
    get_largest_step,
    read_wav,
    run_cli,
    start_cli,
    wait_until,
)

pytestmark = pytest.mark.usefixtures("runtime_path")


@pytest.fixture
def scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flat.toy").write_bytes(encode_toy_file(level=LEVEL))
    (tmp_path / "scene.toml").write_text('[entries.choir]\nfile = "flat.toy"\ncount = 3')
    return "scene.toml"


def get_status(*options):
    return json.loads(run_cli("status", "--json", *options).stdout)


def wait_until_running(count):
    def get_running_machines():
        machines = get_status()["machines"]
        return [machine["state"] for machine in machines] == ["running"] * count and machines

    return wait_until(get_running_machines)


def test_run_prints_a_json_report_each_second_and_at_the_end():
    result = run_cli("run", "--sink", "null", "--seconds", 2.5, "--json")
    reports = [json.loads(line) for line in result.stdout.splitlines()]
    assert [report.get("final") for report in reports] == [None, None, True] and result.returncode == 0
    counters = {"frames_buffered", "frames_dropped", "output_underflow", "lane_underflow", "frames_mixed"}
    for report in reports:
        assert counters <= set(report) and set(report["latency_ms"]) == {"p50", "p99", "max"}
        assert {"name", "pid", "state", "underflow_frames", "restarts"} <= set(report["machines"][0])
    assert reports[-1]["frames_mixed"] == 120_000 and reports[-1]["latency_ms"]["max"] <= 50 + 50 / 3


def test_without_a_terminal_run_prints_one_short_line_each_second(scene, tmp_path):
    (tmp_path / scene).write_text('[entries.choir]\nfile = "flat.toy"\ncount = 30')
    lines = run_cli("run", scene, "--sink", "null", "--seconds", 2.5, "--latency", 300).stdout.splitlines()
    pattern = r"0:0\d  voices 30  machines \d.*  latency p99 [\d.]+ ms  underflow [\d,]+ output, [\d,]+ lane"
    assert len(lines) == 3 and all(re.fullmatch(pattern, line) and len(line) < 120 for line in lines)


def test_a_file_name_that_is_not_utf8_can_be_added_and_removed(scene, tmp_path):
    stem = os.fsdecode(b"caf\xe9")
    (tmp_path / f"{stem}.toy").write_bytes(encode_toy_file(level=1))
    with start_cli("run", scene, "--sink", "null"):
        assert run_cli("add", f"{stem}.toy").stderr == ""
        assert [entry["name"] for entry in get_status()["entries"]] == ["choir", stem]
        assert run_cli("remove", stem).stderr == ""
        assert [entry["name"] for entry in get_status()["entries"]] == ["choir"]


def test_a_detached_supervisor_is_scaled_changed_and_stopped(scene, tmp_path, runtime_path):
    started = run_cli(
        "run", scene, "--detach", "--name", "hall", "--log", "log", "--sink", "live.wav", "--latency", 200
    )
    assert started.returncode == 0 and "hall" in started.stdout
    host = psutil.Process(get_status("--name", "hall")["pid"])
    try:
        oldest = wait_until_running(3)[:2]
        status_line, entry_line = run_cli("status").stdout.splitlines()
        assert "voices 3  machines 3 " in status_line and entry_line == "entry choir: 3 of 3 playing"
        assert_refused(run_cli("run", scene, "--name", "hall", "--detach"), "already running")
        assert_refused(run_cli("status", "--name", "hal"), "did you mean 'hall'")
        assert_refused(run_cli("scale", "chior", 5), "did you mean 'choir'")
        assert_refused(run_cli("scale", "choir", 5000), "4,096")
        assert_refused(run_cli("add", "absent.gbs"), "absent.gbs")
        assert run_cli("scale", "choir", 30).returncode == 0
        wait_until_running(30)
        run_cli("scale", "choir", 2)
        assert [machine["pid"] for machine in wait_until_running(2)] == [machine["pid"] for machine in oldest]
        os.kill(oldest[0]["pid"], signal.SIGKILL)
        run_cli("add", "flat.toy", "--as", "extra", "--gain", 0.5, "--count", 2)
        wait_until_running(4)
        run_cli("remove", "choir")
        assert [machine["name"] for machine in wait_until_running(2)] == ["extra#1", "extra#2"]
        assert json.loads(run_cli("levels", "--music", 128).stdout)["music"] == 128
        wait_until(lambda: read_wav("live.wav")[-1, 0] == round(LEVEL / 2 * (128 / 255) ** 1.66))
        with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
            socket.connect(f"ipc://{next(runtime_path.iterdir())}/control")
            socket.send(b"\xc1"), socket.send(bytes(100_000))
        wait_until(lambda: get_status()["rejected_messages"] == 2)
        assert run_cli("stop").returncode == 0
        wait_until(lambda: not filter_alive([host]))
    finally:
        for process in filter_alive([host]):
            process.kill()
    assert_refused(run_cli("status"), "no supervisor")
    assert get_largest_step(read_wav("live.wav")) <= LEVEL / 100
    log = (tmp_path / "log").read_text()
    assert all(text in log for text in ("choir#30 started", "signal 9", "choir#1 restarted", "hall has stopped"))


def test_cores_confines_every_actor_and_spreads_costly_machines(scene, tmp_path):
    cores = sorted(os.sched_getaffinity(0))[:2]
    with start_cli("run", scene, "--sink", "null", "--cores", 1) as (host, report):
        assert {tuple(child.cpu_affinity()) for child in psutil.Process(host.pid).children(True)} == {(cores[0],)}
    (tmp_path / "flat.toy").write_bytes(encode_toy_file(cost=0.05))
    with start_cli("run", scene, "--sink", "null", "--cores", ",".join(map(str, cores)) + ",") as (host, report):
        processes = [psutil.Process(machine["pid"]) for machine in report["machines"]]
        wait_until(lambda: {tuple(process.cpu_affinity()) for process in processes} == {(core,) for core in cores})
    assert_refused(run_cli("run", scene, "--sink", "null", "--cores", 5000), "cores")


def test_a_typo_in_a_scene_stops_it_before_anything_starts(scene, tmp_path):
    (tmp_path / scene).write_text('[entries.a]\nfile = "flat.toy"\ncuont = 3')
    assert_refused(run_cli("run", scene, "--sink", "live.wav", "--detach"), "line 3", "'count'")
    assert not (tmp_path / "live.wav").exists()


@pytest.mark.parametrize(("options", "expected_names"), [(["--name", "x"], ["x"]), ([], ["run-1", "run-2"])])
def test_supervisors_that_start_at_once_do_not_share_a_name(options, expected_names):
    command = [*CHIPLANE, "run", "--sink", "null", "--json", *options]
    with ExitStack() as stack:
        processes = [stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE)) for _ in range(2)]
        for process in processes:
            stack.callback(process.terminate)
        first_lines = [process.stdout.readline() for process in processes]
    assert sorted(json.loads(line)["name"] for line in first_lines if line) == expected_names

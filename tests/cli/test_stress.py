import json
import os
import re
import signal

import numpy as np
import pytest
from toy_console import encode_toy_file

from tests.support import assert_refused, get_final_report, read_wav, run_cli, start_cli

pytestmark = pytest.mark.usefixtures("runtime_path")


def test_without_a_terminal_stress_prints_status_lines_and_a_summary():
    result = run_cli("stress", "--machines", 3, "--seconds", 1.5, "--latency", 300)
    status_lines, summary = (part.splitlines() for part in result.stdout.split("\n\n"))
    assert len(status_lines) >= 2 and all(re.match(r"0:0\d  voices 3  machines \d", line) for line in status_lines)
    assert (result.returncode, summary[0]) == (0, "Met the target with 3 machines and 0 clips.")
    assert summary[-1].startswith("Bottleneck: ")


def test_each_machine_has_its_own_process_and_position(nightmode, tmp_path):
    options = ["--machines", 40, "--voices", 0, "--seconds", 3, "--latency", 300, "--sink", tmp_path / "mix.wav"]
    result = run_cli("stress", "--json", nightmode, *options)
    report = get_final_report(result)
    assert (result.returncode, report["held"], report["output_underflow"]) == (0, True, 0)
    assert len({machine["pid"] for machine in report["machines"]}) == 40
    assert report["pss_mb_each"] < 4
    # Forty uncorrelated signals at gain 1/40 are far quieter than one. Forty identical ones would be as loud.
    single_deviation = np.frombuffer(
        run_cli("render", nightmode, "--seconds", 20, "-o", "-", text=False).stdout, np.int16
    ).std()
    assert single_deviation / 15 < read_wav(tmp_path / "mix.wav")[-48_000:].std() < single_deviation / 3


def test_chaos_affects_only_the_machines_with_injected_faults(nightmode):
    result = run_cli(
        "stress", "--json", nightmode, "--machines", 60, "--voices", 50, "--seconds", 8, "--latency", 150, "--chaos"
    )
    report = get_final_report(result)
    assert (result.returncode, report["output_underflow"], report["voices"]) == (0, 0, 110), report["bottleneck"]
    assert report["chaos"]["kills"] + report["chaos"]["stalls"] >= 20 and report["chaos"]["silence"] > 0
    assert sum(machine["restarts"] for machine in report["machines"]) >= report["chaos"]["kills"] - 1 > 0


def test_above_capacity_the_newest_machines_are_parked_and_the_status_is_1(tmp_path):
    """At most six machines fit on a core. Other programs can reduce that, so the placement tests check the count."""
    (tmp_path / "heavy.toy").write_bytes(encode_toy_file(saw=1, cost=0.15))
    options = ["--cores", 1, "--seconds", 2, "--latency", 200, "--find-limit", "--plot", tmp_path / "plot.png"]
    result = run_cli("stress", "--json", tmp_path / "heavy.toy", "--machines", 4, *options)
    report = get_final_report(result)
    assert 1 <= report["limit"] <= 6 and report["bottleneck"].startswith("CPU")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    missed = run_cli(
        "stress", "--json", tmp_path / "heavy.toy", "--machines", 12, "--cores", 1, "--seconds", 4, "--latency", 200
    )
    states = [machine["state"] for machine in get_final_report(missed)["machines"]]
    running_count = states.count("running")
    assert missed.returncode == 1 and 1 <= running_count <= 6
    assert states == ["running"] * running_count + ["parked"] * (12 - running_count)


def test_too_many_machines_are_refused():
    assert_refused(run_cli("stress", "--machines", 4097), "4,097", "4,096")


@pytest.mark.parametrize("options", [[], ["--find-limit"]])
def test_sigterm_to_the_process_group_gives_a_verdict(options):
    with start_cli("stress", "--machines", 2, "--seconds", 60, "--latency", 500, *options) as (process, _):
        os.killpg(process.pid, signal.SIGTERM)
        report = json.loads(process.communicate(timeout=30)[0].splitlines()[-1])
    assert (report["final"], len(report["machines"]), process.returncode) == (True, 2, int(not report["held"]))

import io

from rich.console import Console

from chiplane.cli.views.dashboard import render_dashboard
from tests.support import get_final_report, run_cli


def test_the_dashboard_fits_the_screen_with_the_worst_machines_first(runtime_path):
    report = get_final_report(run_cli("run", "--sink", "null", "--seconds", 0.2, "--json"))
    machines = [
        {**report["machines"][0], "state": "running", "name": f"m{index}", "voice": index} for index in range(2000)
    ]
    machines[1500] |= {"underflow_frames": 5, "name": "[red]\x1b[2J"}
    machines[1700] |= {"state": "late"}
    console = Console(file=io.StringIO(), width=80, height=24)
    console.print(render_dashboard({**report, "machines": machines}, 24))
    lines = console.file.getvalue().splitlines()
    names = [line.split()[0] for line in lines[lines.index("") + 2 :]]
    assert len(lines) <= 24 and names[:3] == ["m1700", r"[red]\x1b[2J", "m0"]

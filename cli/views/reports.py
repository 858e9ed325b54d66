"""Shows the status reports of `run`, `stress` and `status`: as a dashboard, as status lines or as JSON."""

__lazy_modules__ = ["chiplane.cli.views.dashboard", "chiplane.tools.live.monitor", "json"]

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from chiplane.base.text import escape_control_characters, format_duration
from chiplane.cli.views.dashboard import open_live_display, render_dashboard
from chiplane.tools.live.monitor import Report


def is_dashboard(as_json: bool) -> bool:
    return not as_json and sys.stdout.isatty()


def format_status_line(report: Report) -> str:
    """Returns one line of totals. Its length does not depend on the number of machines."""
    state_counts = Counter(machine["state"] for machine in report["machines"])
    states = ", ".join(f"{count:,} {state}" for state, count in sorted(state_counts.items()))
    fields = [
        format_duration(report["seconds"]),
        f"voices {report['voices']:,}",
        f"machines {states or 0}",
        f"latency p99 {report['latency_ms']['p99']:.1f} ms",
        f"underflow {report['output_underflow']:,} output, {report['lane_underflow']:,} lane",
    ]
    if report["errors"]:
        fields.append(f"errors {len(report['errors']):,}")
    if report["sink_problem"]:
        fields.append("sink failed")
    return "  ".join(fields)


@contextmanager
def open_report_display(as_json: bool) -> Iterator[Callable[[Report], None]]:
    """Yields the function that shows each report."""
    if is_dashboard(as_json):
        with open_live_display(is_transient=False) as live:
            yield lambda report: live.update(render_dashboard(report, live.console.height), refresh=True)
    else:
        yield lambda report: print(json.dumps(report) if as_json else format_status_line(report), flush=True)


def print_status(report: Report, as_json: bool) -> None:
    """Shows a single report. A status line is followed by one line for each entry and each error."""
    with open_report_display(as_json) as show_report:
        show_report(report)
    if not as_json and not is_dashboard(as_json):
        lines = [
            f"entry {entry['name']}: {entry['playing']:,} of {entry['count']:,} playing" for entry in report["entries"]
        ]
        lines += [f"error: {error}" for error in (report["sink_problem"], *report["errors"]) if error]
        for line in lines:
            print(escape_control_characters(line))

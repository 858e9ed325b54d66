"""Renders a status report on one screen: the totals, then the machines in order of severity."""

__lazy_modules__ = ["chiplane.tools.live.monitor"]

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from rich.console import Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from chiplane.base.text import escape_control_characters, format_duration
from chiplane.tools.live.monitor import Report

# In descending order of severity.
STATE_COLORS = {"restarting": "red", "late": "red", "parked": "yellow", "starting": "cyan", "running": "green"}
METER_RANGE_DB = 48
MAX_LISTED_ERRORS = 3
MAX_CORE_BARS = 4  # with more cores, each gets one character
FIXED_ROW_COUNT = 11  # the screen rows that are neither a machine nor an error


@contextmanager
def open_live_display(is_transient: bool) -> Iterator[Live]:
    """Yields a manually refreshed display. If `is_transient`, it is erased on exit."""
    live = Live(auto_refresh=False, transient=is_transient)
    live.start()
    try:
        yield live
    finally:
        with suppress(OSError):  # the terminal may have closed
            live.stop()


def render_bar(fraction: float, width: int, style: str = "green") -> Text:
    filled_width = round(width * max(0.0, min(1.0, fraction)))
    return Text.assemble(("█" * filled_width, style), ("·" * (width - filled_width), "dim"))


def render_meter(peak: int, width: int) -> Text:
    """Renders `peak`, a 16-bit sample magnitude, on a decibel scale."""
    peak_db = 20 * math.log10(max(1, peak) / 32768)
    return render_bar(1 + peak_db / METER_RANGE_DB, width, "red" if peak >= 32767 else "green")


def _render_fault_count(count: int) -> Text:
    return Text(f"{count:,}", "red" if count else "")


def _render_core_loads(loads: list[float]) -> Text:
    if len(loads) > MAX_CORE_BARS:
        return Text("".join("▁▂▃▄▅▆▇█"[min(7, int(8 * load))] for load in loads), "cyan")
    return Text(" ").join(Text.assemble(render_bar(load, 8, "cyan"), f" {load:4.0%}") for load in loads)


def _render_totals(report: Report) -> Table:
    latency, buffered_ms = report["latency_ms"], 1000 * report["frames_buffered"] / report["rate"]
    late_fraction = report["lane_underflow"] / max(1, report["lane_frames"])
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(no_wrap=True)
    grid.add_row(
        "output", Text.assemble(render_meter(report["peak"], 24), f"  {report['frames_limited']:,} frames limited")
    )
    grid.add_row(
        "buffer",
        Text.assemble(
            render_bar(buffered_ms / report["target_ms"], 24),
            f"  {report['frames_buffered']:,} frames, {buffered_ms:.0f} of {report['target_ms']:g} ms",
        ),
    )
    grid.add_row("latency", f"p50 {latency['p50']:.1f} ms   p99 {latency['p99']:.1f} ms   max {latency['max']:.1f} ms")
    grid.add_row(
        "underflow",
        Text.assemble(
            *("output ", _render_fault_count(report["output_underflow"])),
            *("   lanes ", _render_fault_count(report["lane_underflow"]), f" ({late_fraction:.4%})"),
            *("   dropped ", _render_fault_count(report["frames_dropped"])),
        ),
    )
    grid.add_row("cores", _render_core_loads([core["load"] for core in report["cores"]]))
    entries = [f"{escape_control_characters(entry['name'])} x{entry['playing']:,}" for entry in report["entries"]]
    grid.add_row("entries", Text(", ".join(entries), overflow="ellipsis"))
    return grid


def _render_machines(machines: list[dict[str, Any]], row_count: int) -> Table:
    states = list(STATE_COLORS)

    def get_sort_key(machine: dict[str, Any]) -> tuple[int, ...]:
        return states.index(machine["state"]), -machine["underflow_frames"], -machine["restarts"], machine["voice"]

    table = Table(box=None, pad_edge=False, header_style="dim", caption_justify="left")
    table.add_column("machine", no_wrap=True, max_width=20)
    table.add_column("state")
    for heading in ("pid", "core", "cpu", "underflow", "restarts"):
        table.add_column(heading, justify="right")
    table.add_column("level")
    for machine in sorted(machines, key=get_sort_key)[:row_count]:
        table.add_row(
            Text(escape_control_characters(machine["name"])),
            Text(machine["state"], STATE_COLORS[machine["state"]]),
            *(str("-" if machine[key] is None else machine[key]) for key in ("pid", "core")),
            f"{machine['cost']:.2%}",
            _render_fault_count(machine["underflow_frames"]),
            _render_fault_count(machine["restarts"]),
            render_meter(machine["peak"], 10),
        )
    if len(machines) > row_count:
        table.caption = f"and {len(machines) - row_count:,} more, none of them worse"
    return table


def render_dashboard(report: Report, screen_height: int) -> RenderableType:
    state_counts = Counter(machine["state"] for machine in report["machines"])
    heading = Text.assemble(
        (escape_control_characters(report["name"]), "bold"),
        f"  {format_duration(report['seconds'])}  {report['voices']:,} voices",
        *(
            Text(f"  {state_counts[state]:,} {state}", color)
            for state, color in reversed(STATE_COLORS.items())
            if state_counts[state]
        ),
    )
    error_lines = [
        Text(escape_control_characters(error), "red", no_wrap=True, overflow="ellipsis")
        for error in (report["sink_problem"], *report["errors"][:MAX_LISTED_ERRORS])
        if error
    ]
    sections: list[RenderableType] = [heading, _render_totals(report), *error_lines]
    if report["machines"]:
        row_count = max(1, screen_height - FIXED_ROW_COUNT - len(error_lines))
        sections += ["", _render_machines(report["machines"], row_count)]
    return Group(*sections)

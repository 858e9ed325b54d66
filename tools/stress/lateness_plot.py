"""Plots the fraction of late frames against the voice count of each stress run."""

from pathlib import Path

from chiplane.base.files import atomic_write
from chiplane.tools.live.monitor import Report
from chiplane.tools.stress.evaluation import MAX_LATE_FRACTION


def plot_lateness(path: Path, reports: dict[int, Report], count_label: str) -> None:
    """Writes a PNG of `reports`, the final reports by count. `count_label` labels the horizontal axis."""
    from matplotlib.figure import Figure  # noqa: PLC0415 (an optional dependency)

    counts = sorted(reports)
    ordered_reports = [reports[count] for count in counts]
    late_percent = [100 * report["late_share"] for report in ordered_reports]
    underflow_percent = [
        100 * report["output_underflow"] / max(1, report["frames_mixed"]) for report in ordered_reports
    ]
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.plot(counts, late_percent, "o-", label="lane frames late")
    axes.plot(counts, underflow_percent, "x--", label="output underflow")
    axes.axhline(
        100 * MAX_LATE_FRACTION, color="grey", linestyle=":", label=f"target for lanes, {MAX_LATE_FRACTION:.2%}"
    )
    axes.set_yscale("symlog", linthresh=10 * MAX_LATE_FRACTION)
    axes.set(xlabel=count_label, ylabel="% of frames", xlim=(0, None), ylim=(-2 * MAX_LATE_FRACTION, 100))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.legend(loc="upper left")
    with atomic_write(path) as partial_path:
        figure.savefig(partial_path, format="png", dpi=110)

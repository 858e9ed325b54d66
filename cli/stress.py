"""`chiplane stress`."""

__lazy_modules__ = [
    "chiplane.base.files",
    "chiplane.cli.errors",
    "chiplane.cli.views.reports",
    "chiplane.tools.live.session",
    "chiplane.tools.plotting",
    "chiplane.tools.stress.evaluation",
    "chiplane.tools.stress.lateness_plot",
    "chiplane.tools.stress.runner",
]

from pathlib import Path

import click

from chiplane.base.files import check_outputs
from chiplane.base.text import escape_control_characters
from chiplane.cli import options, signals
from chiplane.cli.errors import print_error
from chiplane.cli.views.reports import is_dashboard, open_report_display
from chiplane.tools.live.session import ShutdownFlag
from chiplane.tools.plotting import check_plot_output
from chiplane.tools.stress.evaluation import format_summary
from chiplane.tools.stress.lateness_plot import plot_lateness
from chiplane.tools.stress.runner import StressConfig, run_stress_test


@click.command()
@click.argument(
    "files",
    type=options.PATH,
    nargs=-1,
    metavar="[FILE...]",
    help="The voices are divided among these; by default the demo's Game Boy song.",
)
@click.option("--machines", type=click.IntRange(min=0), metavar="N", help="The number of machines.  [default: 100]")
@click.option(
    "--voices", type=click.IntRange(min=0), default=0, metavar="N", help="Looping clips, from the files or a tone."
)
@options.define_float("--seconds", "S", 0.1, 1e7, help="[default: 10, or 5 for each run of --find-limit]")
@click.option("--find-limit", is_flag=True, help="Search for the largest count that meets the target.")
@click.option("--chaos", is_flag=True, help="Kill and stall the test's own machines at random.")
@options.define_float("--chaos-rate", "N", 0.01, 100, default=5, help="Kills and stalls per second.")
@click.option("--seed", default=0, metavar="N", help="The random seed of --chaos.")
@click.option("--plot", type=options.PATH, metavar="FILE", help="Plot lateness against count as a PNG file.")
@options.track
@options.rate
@options.latency
@options.device
@options.define_sink("null")
@options.model
@options.press
@options.cores
@options.json_report
def stress(
    files: tuple[Path, ...],
    machines: int | None,
    voices: int,
    seconds: float | None,
    find_limit: bool,
    chaos: bool,
    chaos_rate: float,
    seed: int,
    plot: Path | None,
    track: int | None,
    rate: int,
    latency: float,
    device: str | None,
    sink: str,
    model: str | None,
    press: tuple[str, ...],
    cores: str | None,
    as_json: bool,
) -> None:
    """Run many machines and measure their underflow.

    The target is no output underflow and at most 0.01% of lane frames late. The exit status is 0 if it was met.

    It shows a dashboard on a terminal. Otherwise it prints one status line a second. A summary follows.
    """
    if not files:
        options.reject_options("it requires a FILE", "--track", "--model", "--press")
    if not chaos:
        options.reject_options("it requires --chaos", "--chaos-rate", "--seed")
    settings = options.parse_live_settings(sink, device, rate, latency, cores)
    sounds = options.load_tracks(files, track, model=model, press=press)
    config = StressConfig(sounds, settings, seconds, find_limit, chaos_rate if chaos else 0, seed)
    counts = config.resolve_counts(machines, voices)
    if plot:
        check_plot_output(plot, config.input_paths)
        check_outputs([plot, settings.recording_path], ())
    shutdown = ShutdownFlag()
    signals.set_termination_handler(shutdown.request_shutdown)
    with open_report_display(as_json) as show_report:
        final_report, run_reports = run_stress_test(config, counts, shutdown, show_report)
        show_report(final_report)
    if not as_json:
        print("", *map(escape_control_characters, format_summary(final_report)), sep="\n", flush=True)
    if not final_report["held"] and not is_dashboard(as_json):
        print_error(f"missed the target; bottleneck: {final_report['bottleneck']}")
    if plot:
        plot_lateness(plot, run_reports, "machines" if counts.machine_count else "clips")
    if not final_report["held"]:
        raise click.exceptions.Exit(1)

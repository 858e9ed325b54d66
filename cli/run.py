"""`chiplane run`."""

__lazy_modules__ = ["chiplane.cli.errors", "chiplane.cli.views.reports", "chiplane.tools.live.service", "subprocess"]

import os
import subprocess
import sys
from pathlib import Path

import click

from chiplane.base.text import escape_control_characters
from chiplane.cli import options, signals
from chiplane.cli.errors import print_error
from chiplane.cli.views.reports import is_dashboard, open_report_display
from chiplane.tools.live.service import SceneService

DASHBOARD_INTERVAL_SECONDS = 0.25
LINE_INTERVAL_SECONDS = 1.0


def _start_detached(arguments: list[str]) -> None:
    """Runs `chiplane` with `arguments` in a new session, and relays its output until it plays or fails."""
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", "chiplane", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    assert child.stdout and child.stderr
    ready_line = child.stdout.readline()
    os.set_blocking(child.stderr.fileno(), not ready_line)
    sys.stderr.buffer.write(child.stderr.read() or b"")
    sys.stdout.buffer.write(ready_line)
    if not ready_line:
        raise click.exceptions.Exit(child.wait() or 1)


def _detach_output(name: str) -> None:
    """Prints the line that `_start_detached` waits for, and redirects further output to the null device."""
    print(escape_control_characters(f"{name} is running as process {os.getpid()}"), flush=True)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@click.command()
@click.argument("scene", type=options.PATH, required=False, help="A TOML scene; by default the demo.")
@click.option("--name", metavar="NAME", help="The name by which other commands select this supervisor.")
@click.option("--detach", is_flag=True, help="Continue in the background.")
@click.option("--log", type=options.PATH, metavar="FILE", help="Append starts, faults and restarts to this file.")
@options.seconds
@options.fade
@options.rate
@options.latency
@options.device
@options.define_sink("device")
@options.cores
@options.json_report
@click.option("--detached", "is_detached", is_flag=True, hidden=True)
def run(
    scene: Path | None,
    name: str | None,
    detach: bool,
    log: Path | None,
    seconds: float | None,
    fade: float | None,
    rate: int,
    latency: float,
    device: str | None,
    sink: str,
    cores: str | None,
    as_json: bool,
    is_detached: bool,
) -> None:
    """Play a scene under the supervisor until it is stopped.

    It shows a dashboard on a terminal. Otherwise it prints one status line a second.
    """
    options.check_fade(fade, seconds, is_endless=True)
    if detach:
        options.reject_options("a detached supervisor prints no reports; use `chiplane status --json`", "--json")
    if detach and not is_detached:
        _start_detached([*sys.argv[1:2], "--detached", *sys.argv[2:]])
        return
    with SceneService(scene, name, log, options.parse_live_settings(sink, device, rate, latency, cores)) as service:
        signals.set_termination_handler(service.shutdown.request_shutdown)
        service.start_scene(on_warning=print_error)
        service.start_clock(seconds, fade)
        if is_detached:
            _detach_output(service.name)
        display = open_report_display(as_json)
        if is_dashboard(as_json):
            service.serve_until_stopped(display, 0, DASHBOARD_INTERVAL_SECONDS)
        else:
            service.serve_until_stopped(display, LINE_INTERVAL_SECONDS, LINE_INTERVAL_SECONDS)

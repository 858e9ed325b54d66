"""`chiplane diff`."""

__lazy_modules__ = ["chiplane.tools.comparison"]

from pathlib import Path

import click

from chiplane.base.text import escape_control_characters
from chiplane.cli import options
from chiplane.tools.comparison import compare_sounds, compare_traces


@click.command()
@click.argument("path_a", type=options.PATH, metavar="A")
@click.argument("path_b", type=options.PATH, metavar="B")
@options.define_float(
    "--tolerance", "N", 0, 1e18, default=0, help="In 16-bit sample units, or in the units of a trace's numbers."
)
def diff(path_a: Path, path_b: Path, tolerance: float) -> None:
    """Compare two sound files or two CSV traces.

    It prints where they first differ. The exit status is 1 if they differ.
    """
    is_trace_a, is_trace_b = (path.suffix.lower() == ".csv" for path in (path_a, path_b))
    if is_trace_a != is_trace_b:
        raise click.BadParameter("give two sound files or two .csv traces")
    if lines := (compare_traces if is_trace_a else compare_sounds)(path_a, path_b, tolerance):
        print("\n".join(map(escape_control_characters, lines)))
        raise click.exceptions.Exit(1)
    print("the same" + (f", within {tolerance:g}" if tolerance else ""))

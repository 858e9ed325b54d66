"""`chiplane trace`."""

__lazy_modules__ = ["chiplane.base.files", "chiplane.drivers", "csv"]

import csv
import sys
from contextlib import ExitStack
from pathlib import Path

import click

from chiplane.base.errors import FileError, MachineError
from chiplane.base.files import atomic_write, check_outputs, writing_stdout
from chiplane.cli import options
from chiplane.drivers import registry

DEFAULT_SECONDS = 60


@click.command()
@options.file
@options.define_output("A CSV file, or - for standard output.", default="-")
@options.track
@options.define_float("--seconds", "S", 0, 1e7, help="[default: the track's length, or 60]")
@options.rate
@options.model
@options.press
@click.option("--profile", metavar="stream|wav|tones", help="The WASM-4 profile whose samples are measured.")
def trace(
    file: Path,
    output: Path,
    track: int | None,
    seconds: float | None,
    rate: int,
    model: str | None,
    press: tuple[str, ...],
    profile: str | None,
) -> None:
    """Write a file's commands to its sound chip as CSV.

    If the machine fails, the rows before the failure are kept and the exit status is 1.
    """
    sound = options.load_track(file, track, model=model, press=press, profile=profile)
    sound_format = registry.get_format(sound.sound.format)
    if not (sound_format.trace and sound_format.create):
        raise FileError(f"{file}: a {sound_format.name} file has no trace")
    machine = sound_format.create(sound.sound.data, rate, sound.track, **sound.options)
    frame_count = round(((sound.length or DEFAULT_SECONDS) if seconds is None else seconds) * machine.rate)
    with ExitStack() as stack:
        stream = sys.stdout
        if str(output) == "-":
            stack.enter_context(writing_stdout())
        else:
            check_outputs([output], sound.sound.inputs)
            partial_path = stack.enter_context(atomic_write(output))
            stream = stack.enter_context(partial_path.open("w", encoding="utf-8", newline=""))
        csv.writer(stream, lineterminator="\n").writerows(sound_format.trace(machine, frame_count))
    if machine.fault:
        raise MachineError(f"{file}: {machine.fault}")

"""`chiplane plot`."""

__lazy_modules__ = ["chiplane.tools.plotting", "chiplane.tools.rendering"]

from pathlib import Path

import click

from chiplane.cli import options
from chiplane.tools.plotting import check_plot_output, plot_sound
from chiplane.tools.rendering import PlaybackOptions

DEFAULT_SECONDS = 30.0
MIN_SECONDS, MAX_SECONDS = 0.01, 600.0


@click.command()
@options.file
@options.define_output("The PNG file to write.", required=True)
@options.track
@options.define_float("--seconds", "S", MIN_SECONDS, MAX_SECONDS, help="[default: the track's length, or 30]")
@options.rate
@options.model
@options.press
def plot(
    file: Path,
    output: Path,
    track: int | None,
    seconds: float | None,
    rate: int,
    model: str | None,
    press: tuple[str, ...],
) -> None:
    """Plot each chip channel and a spectrogram.

    Clicks and clipping are marked in the plot, and their counts are printed.
    """
    sound = options.load_track(file, track, model=model, press=press)
    check_plot_output(output, sound.sound.inputs)
    seconds = seconds or max(MIN_SECONDS, min(sound.length or DEFAULT_SECONDS, MAX_SECONDS))
    findings = plot_sound(sound, PlaybackOptions(rate, seconds), output)
    for frames, label in zip(findings, ("clicks", "clipped frames"), strict=True):
        print(f"{len(frames):,} {label}" + (f", the first at {frames[0] / rate:.4f} s" if len(frames) else ""))

"""`chiplane render`."""

__lazy_modules__ = [
    "chiplane.cli.errors",
    "chiplane.cli.views.progress",
    "chiplane.drivers.common.read_ahead",
    "chiplane.tools",
    "chiplane.tools.batch.runner",
    "chiplane.tools.playlist",
]

import sys
from contextlib import nullcontext
from pathlib import Path

import click

from chiplane.cli import options
from chiplane.cli.errors import print_error
from chiplane.cli.views.progress import show_progress
from chiplane.drivers.common.read_ahead import decode_in_parallel
from chiplane.tools import encoding, rendering
from chiplane.tools.batch.runner import Batch, BatchOptions
from chiplane.tools.playlist import is_playlist


def _render_batch(batch: Batch, paths: list[Path], job_count: int | None, scheduler_address: str | None) -> None:
    progress_display = show_progress if sys.stderr.isatty() else lambda task_count: nullcontext(lambda: None)
    batch.render_inputs(paths, job_count, scheduler_address, progress_display)
    summary = f"{batch.rendered_count:,} rendered, {batch.skipped_count:,} already done, {batch.failure_count:,} failed"
    print(summary + (f", {batch.unplayable_count:,} not playable" if batch.unplayable_count else ""))
    if batch.failure_count:
        raise click.exceptions.Exit(1)


@click.command()
@click.argument(
    "files",
    type=options.PATH,
    nargs=-1,
    metavar="[FILE...]",
    help="Sound files, directories, playlists or one scene; by default the demo.",
)
@options.define_output("A .wav, .flac, .ogg or .mp3 file, - for raw s16le, or a directory.", required=True)
@options.track
@click.option("--all-tracks", is_flag=True, help="Render every track of each file.")
@click.option("--stems", is_flag=True, help="Write a file for each chip channel, and the mix.")
@options.seconds
@options.fade
@options.loop
@options.rate
@options.model
@options.press
@options.mute
@options.solo
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["wav", "flac", "ogg", "mp3"], case_sensitive=False),
    metavar="<wav|flac|ogg|mp3>",
    help="The format of a batch's files.  [default: wav]",
)
@click.option("--force", is_flag=True, help="In a batch, replace files that no batch wrote.")
@click.option(
    "--jobs", type=click.IntRange(1, 1024), metavar="N", help="The number of worker processes.  [default: one per core]"
)
@click.option("--scheduler", metavar="ADDRESS", help="Render on this Dask cluster.")
def render(
    files: tuple[Path, ...],
    output: Path,
    track: int | None,
    all_tracks: bool,
    stems: bool,
    seconds: float | None,
    fade: float | None,
    loop: bool,
    rate: int,
    model: str | None,
    press: tuple[str, ...],
    mute: tuple[str, ...],
    solo: tuple[str, ...],
    output_format: str | None,
    force: bool,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Render offline to files or to standard output.

    Several sounds, or stems, are written to a directory. A rerun skips the tracks that are already done.
    """
    if loop and seconds is None and str(output) != "-":
        raise click.BadParameter("an endless sound cannot be written to a file; add --seconds", param_hint="--loop")
    if all_tracks and track is not None:
        raise click.BadParameter("it cannot be combined with --track", param_hint="--all-tracks")
    options.check_fade(fade, seconds, is_endless=loop)
    if scheduler:
        options.reject_options("the cluster determines the number of workers", "--jobs")
    playback = rendering.PlaybackOptions(
        rate, seconds, fade, loop, options.split_channels(mute), options.split_channels(solo)
    )
    is_batch = all_tracks or stems or output_format or scheduler or output.is_dir()
    if not files or (len(files) == 1 and files[0].suffix.lower() == ".toml"):
        options.reject_options("a scene sets this for each of its entries", "--track", "--loop", "--model", "--press")
        batch_flags = "--all-tracks", "--stems", "--format", "--jobs", "--scheduler"
        options.reject_options("a scene renders all of its voices to one file", "--mute", "--solo", *batch_flags)
        if is_batch:
            raise click.BadParameter("a scene renders all of its voices to one file", param_hint="--output")
        rendering.render_scene(files[0] if files else None, output, playback)
    elif is_batch or len(files) > 1 or files[0].is_dir() or is_playlist(files[0]):
        if not output.is_dir() and (str(output) == "-" or output.suffix.lower()[1:] in encoding.OUTPUT_FORMATS):
            raise click.BadParameter("a batch needs a directory; --format sets its file type", param_hint="--output")
        format_options = options.collect_format_options(model=model, press=press)
        batch_options = BatchOptions(track, all_tracks, stems, output_format or "wav", force, format_options, playback)
        batch = Batch(output, batch_options, lambda error: print_error(error))  # the lambda defers the import
        _render_batch(batch, list(files), jobs, scheduler)
    else:
        options.reject_options("only a batch has worker processes", "--jobs")
        sound = options.load_track(files[0], track, model=model, press=press)
        with (
            decode_in_parallel(),
            encoding.open_output(output, rate, encoding.get_output_tags(sound), sound.sound.inputs) as write_frames,
        ):
            rendering.render_sound(sound, playback, write_frames)

"""`chiplane play`."""

__lazy_modules__ = [
    "chiplane.cli.errors",
    "chiplane.cli.views.player_screen",
    "chiplane.tools.encoding",
    "chiplane.tools.live.session",
    "chiplane.tools.player",
    "chiplane.tools.playlist",
    "chiplane.tools.rendering",
]

import sys
import time
from functools import partial
from pathlib import Path

import click

from chiplane.base.text import escape_control_characters
from chiplane.cli import options, signals
from chiplane.cli.errors import print_error
from chiplane.cli.views.player_screen import PlayerScreen
from chiplane.tools.encoding import get_output_tags
from chiplane.tools.live.session import ShutdownFlag, check_sink, open_system, wait_until_ready
from chiplane.tools.player import PlaylistPlayer, select_tracks
from chiplane.tools.playlist import InputReader
from chiplane.tools.rendering import PlaybackOptions

POLL_INTERVAL_SECONDS = 0.01


def _play_without_screen(player: PlaylistPlayer, shutdown: ShutdownFlag) -> None:
    """Prints one line for each track until the playlist ends or a shutdown is requested."""
    printed_track_count = 0
    while not shutdown.is_set() and not player.is_finished:
        if printed_track_count != player.started_track_count:
            printed_track_count, sound = player.started_track_count, player.sound
            title = get_output_tags(sound).get("title", "")
            print(escape_control_characters(f"{sound.path}, track {sound.track}: {title}"), flush=True)
        time.sleep(POLL_INTERVAL_SECONDS)
        player.poll_voice()


@click.command()
@click.argument(
    "files",
    type=options.PATH,
    nargs=-1,
    required=True,
    metavar="FILE...",
    help="Sound files, directories and m3u playlists.",
)
@options.track
@click.option("--shuffle", is_flag=True, help="Play in a random order.")
@click.option("--repeat", is_flag=True, help="Restart the playlist when it ends.")
@options.seconds
@options.fade
@options.loop
@options.rate
@options.latency
@options.device
@options.define_sink("device")
@options.model
@options.press
@options.mute
@options.solo
def play(
    files: tuple[Path, ...],
    track: int | None,
    shuffle: bool,
    repeat: bool,
    seconds: float | None,
    fade: float | None,
    loop: bool,
    rate: int,
    latency: float,
    device: str | None,
    sink: str,
    model: str | None,
    press: tuple[str, ...],
    mute: tuple[str, ...],
    solo: tuple[str, ...],
) -> None:
    """Play files, directories and playlists.

    On a terminal, it shows level meters and responds to keys.
    """
    options.check_fade(fade, seconds, is_endless=loop)
    errors: list[Exception] = []

    def report_error(error: Exception) -> None:
        errors.append(error)
        print_error(error)

    settings, reader = options.parse_live_settings(sink, device, rate, latency), InputReader(report_error)
    tracks = [reference for item in reader.read_items(files) for reference in select_tracks(item, track)]
    if not tracks:
        raise click.exceptions.Exit(1)
    playback = PlaybackOptions(rate, seconds, fade, loop, options.split_channels(mute), options.split_channels(solo))
    format_options = options.collect_format_options(model=model, press=press)
    reader.check_options(track, format_options)
    shutdown = ShutdownFlag()
    signals.set_termination_handler(shutdown.request_shutdown)
    with shutdown, open_system(settings, reader.input_paths, shutdown) as audio:
        check_sink(audio)
        wait_for_machine = partial(wait_until_ready, audio, shutdown)
        player = PlaylistPlayer(audio, tracks, playback, format_options, wait_for_machine, report_error)
        player.is_repeating = repeat
        if shuffle:
            player.toggle_shuffle()
        player.start_track()
        if sys.stdout.isatty():
            PlayerScreen(player, shutdown).run_event_loop()
        else:
            _play_without_screen(player, shutdown)
    if errors:
        raise click.exceptions.Exit(1)

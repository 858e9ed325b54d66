"""The screen and the key bindings of `chiplane play`."""

import time
from collections.abc import Callable
from contextlib import ExitStack

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from chiplane.api.playback import levels
from chiplane.base.text import escape_control_characters, format_duration
from chiplane.cli.views.dashboard import open_live_display, render_bar, render_meter
from chiplane.cli.views.keyboard import is_foreground_job, open_keyboard
from chiplane.tools.encoding import get_output_tags
from chiplane.tools.live.session import ShutdownFlag
from chiplane.tools.player import PlaylistPlayer

SEEK_SECONDS = 5
REDRAW_INTERVAL_SECONDS = 0.08
MAX_SINGLE_COLUMN_CHANNELS = 8
KEY_HELP = (
    "space pause   n next   p previous   ← → seek   + - volume   q quit\n"
    "↑ ↓ channel   m mute   s solo   1-9 mute   z shuffle   r repeat"
)


class PlayerScreen:
    def __init__(self, player: PlaylistPlayer, shutdown: ShutdownFlag) -> None:
        self._player, self._shutdown = player, shutdown
        self._selected_index = 0  # of a chip channel
        self._key_bindings: dict[str, Callable[[], object]] = {
            " ": player.toggle_pause,
            "n": lambda: player.skip_tracks(1),
            "p": player.play_previous,
            "left": lambda: player.seek_relative(-SEEK_SECONDS),
            "right": lambda: player.seek_relative(SEEK_SECONDS),
            "+": lambda: player.change_volume(1),
            "=": lambda: player.change_volume(1),
            "-": lambda: player.change_volume(-1),
            "z": player.toggle_shuffle,
            "r": player.toggle_repeat,
            "q": shutdown.request_shutdown,
        }

    def _handle_key(self, key: str) -> None:
        channels = self._player.voice.channels
        if key in self._key_bindings:
            self._key_bindings[key]()
        elif key in ("up", "down") and channels:
            self._selected_index = (self._selected_index + (1 if key == "down" else -1)) % len(channels)
        elif key in ("m", "s") and channels:
            toggle_channel = self._player.toggle_mute if key == "m" else self._player.toggle_solo
            toggle_channel(channels[self._selected_index % len(channels)])
        elif key in map(str, range(1, min(9, len(channels)) + 1)):
            self._selected_index = int(key) - 1
            self._player.toggle_mute(channels[self._selected_index])

    def _render_channel_meters(self, width: int) -> Table:
        player = self._player
        channels, muted_channels = player.voice.channels, player.voice.muted
        peaks = {} if player.audio.paused else dict(zip(channels, player.channel_levels, strict=False))
        meter_width, column_count = (24, 1) if len(channels) <= MAX_SINGLE_COLUMN_CHANNELS else (8, max(1, width // 20))
        cells = [
            Text.assemble(
                "> " if index == self._selected_index % len(channels) else "  ",
                (f"{escape_control_characters(name):8} ", "dim strike" if name in muted_channels else ""),
                Text("muted", "yellow") if name in muted_channels else render_meter(peaks.get(name, 0), meter_width),
            )
            for index, name in enumerate(channels)
        ]
        row_count = -(-len(cells) // column_count)
        grid = Table.grid(padding=(0, 1))
        for row in range(row_count):
            grid.add_row(*cells[row::row_count])
        return grid

    def _render_screen(self, width: int, has_keyboard: bool) -> RenderableType:
        player, audio, sound = self._player, self._player.audio, self._player.sound
        tags = get_output_tags(sound)
        duration_seconds = player.end_policy.duration_seconds or (None if player.end_policy.loop else sound.length)
        modes = {"paused": audio.paused, "shuffle": player.is_shuffled, "repeat": player.is_repeating}
        credits = " · ".join(tags[key] for key in ("artist", "album", "copyright") if key in tags)
        lines = [
            Text(escape_control_characters(tags.get("title") or (sound.path.name if sound.path else "")), "bold"),
            Text(escape_control_characters(credits), "dim"),
            Text.assemble(
                f"track {sound.track}/{len(sound.sound.tracks)}  list {player.order_index + 1}/{len(player.tracks)}  ",
                f"volume {levels.levels().master}  ",
                ("  ".join(name for name, is_on in modes.items() if is_on), "yellow"),
            ),
            Text.assemble(
                f"{format_duration(player.elapsed_seconds)} ",
                render_bar(player.elapsed_seconds / duration_seconds if duration_seconds else 0, 30, "cyan"),
                f" {format_duration(duration_seconds)}" if duration_seconds else "",
            ),
        ]
        if problem := audio.stats().sink_problem:
            lines.append(Text(escape_control_characters(problem), "red"))
        for line in lines:
            line.truncate(width, overflow="ellipsis")
        meters = (
            self._render_channel_meters(width)
            if player.voice.channels
            else Text.assemble("  output   ", render_meter(audio.status()["peak"], 24))
        )
        return Group(*lines, "", meters, Text(f"\n{KEY_HELP}" if has_keyboard else "", "dim"))

    def run_event_loop(self) -> None:
        """Redraws the screen and handles keys until the playlist ends or a shutdown is requested."""
        player, has_keyboard = self._player, is_foreground_job()
        with ExitStack() as stack:
            read_keys = stack.enter_context(open_keyboard()) if has_keyboard else time.sleep
            live = stack.enter_context(open_live_display(is_transient=True))
            while not self._shutdown.is_set() and not player.is_finished:
                if player.voice.channels and not player.audio.paused:
                    player.voice.measure_channels()
                live.update(self._render_screen(live.console.width, has_keyboard), refresh=True)
                for key in read_keys(REDRAW_INTERVAL_SECONDS) or ():
                    self._handle_key(key.lower())
                player.poll_voice()

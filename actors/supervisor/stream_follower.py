"""Follows a stream's machine, so that the machine which replaces it at a seek continues its glide and play count."""

__lazy_modules__ = ["chiplane.drivers.pcm.playhead"]

from operator import attrgetter
from typing import Any

from chiplane.actors.protocol.machine_commands import ContinueStream, TimedCommand
from chiplane.drivers.engine_commands import EngineCommand
from chiplane.drivers.pcm.playhead import Playhead, restore_playhead


class PlayheadReplay:
    """Substitutes for a stream's machine, and executes each command at once."""

    def __init__(self, playhead: Playhead, frame: int) -> None:
        self.playhead, self.frame = playhead, frame

    def advance_to(self, frame: int) -> None:
        if frame > self.frame:
            self.playhead.advance(frame - self.frame)
            self.frame = frame

    def send(self, frame: int, name: str | EngineCommand, *args: object) -> int:
        self.advance_to(frame)
        if isinstance(name, EngineCommand):
            self.playhead.apply_command(self.frame, name, *args)
        return self.frame


class StreamFollower:
    """It receives every command that the machine does. `extent` is that of the stream's sound."""

    def __init__(self, extent: Any) -> None:
        self._replay = PlayheadReplay(Playhead(extent), 0)
        self._commands: list[TimedCommand] = []  # not yet executed, because their frames may still change

    def add_command(self, command: TimedCommand, played_frames: int) -> None:
        """`played_frames` is the number of the machine's frames that have been mixed."""
        self._commands.sort(key=attrgetter("frame"))
        while self._commands and self._commands[0].is_confirmed and self._commands[0].frame <= played_frames:
            self._commands.pop(0).queue_on(self._replay)
        self._commands.append(command)

    def build_continuation(self, frame: int) -> ContinueStream:
        """Returns the controls at the machine's `frame`. Commands for later frames are included, so none is lost."""
        replay = PlayheadReplay(restore_playhead(self._replay.playhead.get_mark()), self._replay.frame)
        for command in sorted(self._commands, key=attrgetter("frame")):
            command.command.queue_on(replay, min(frame, command.frame))
        replay.advance_to(frame)
        return ContinueStream(*replay.playhead.get_controls(replay.frame))

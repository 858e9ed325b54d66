"""Where a stream is in its sound. It needs no samples, so other processes can follow a stream with a copy."""

from typing import Any

import cython
from cython.cimports.chiplane.dsp.resampler import Cursor
from cython.cimports.chiplane.dsp.source import Source
from cython.cimports.libc.stdint import int64_t

from chiplane.base.errors import ArgumentError
from chiplane.drivers.engine_commands import EngineCommand

if not cython.compiled:
    from chiplane.dsp.resampler import advance_cursor, reset_cursor, seek_cursor, start_glide
    from chiplane.dsp.source import count_remaining_plays, get_position, set_play_count


@cython.final
@cython.cclass
class Playhead:
    """The position, playback rate and play count of a sound with the given `extent`, as a clip's voice has them."""

    if not cython.compiled:
        source: Source
        cursor: Cursor

    def __init__(self, extent: Any) -> None:
        self.source.extent = extent
        self.has_played = False
        reset_cursor(cython.address(self.cursor))

    @property
    def position(self) -> int:
        """The position in the sound, in frames of the system's rate."""
        return get_position(cython.address(self.source), self.cursor.index)

    def advance(self, frame_count: int64_t) -> None:
        """Moves on by `frame_count` output frames."""
        advance_cursor(cython.address(self.cursor), frame_count)

    def apply_command(self, frame: int, command: EngineCommand, *args: Any) -> None:
        """Executes one of the engine's commands for a stream, at `frame` of its machine."""
        source, cursor = cython.address(self.source), cython.address(self.cursor)
        if command == EngineCommand.SET_RATE:
            rate, fade_frames, min_fade_frames = args
            start_glide(
                cursor, rate, max(fade_frames, min_fade_frames) if fade_frames or frame or self.has_played else 0
            )
        elif command == EngineCommand.SET_PLAY_COUNT:
            set_play_count(source, cursor.index, args[0])
        elif command == EngineCommand.SET_POSITION:
            seek_cursor(source, cursor, args[0])
        elif command == EngineCommand.CONTINUE_STREAM:
            previous: Cursor = cursor[0]
            previous.speed, play_count, self.has_played = args
            advance_cursor(cython.address(previous), frame)
            cursor.speed = previous.speed
            set_play_count(source, cursor.index, play_count)
        else:
            raise ArgumentError(f"a stream does not support {EngineCommand(command).name}")

    def get_controls(self, frame: int) -> tuple[Any, int, bool]:
        """Returns the arguments of CONTINUE_STREAM for a seek at `frame` of its machine."""
        play_count = count_remaining_plays(cython.address(self.source), self.cursor.index)
        return self.cursor.speed, play_count, bool(self.has_played or frame)

    def get_mark(self) -> list[Any]:
        """Returns the state, in types that msgpack can encode."""
        return [
            self.source.extent,
            self.cursor,
            self.source.repeat_count,
            self.source.repeated_frames,
            self.has_played,
        ]


def restore_playhead(mark: list[Any]) -> Playhead:
    """Returns a playhead with the state that `Playhead.get_mark` returned."""
    playhead: Playhead = Playhead(mark[0])
    playhead.cursor, playhead.source.repeat_count, playhead.source.repeated_frames, playhead.has_played = mark[1:]
    return playhead

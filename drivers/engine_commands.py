"""The commands that the engine sends to a voice's machine.

They share the machine's queue with the console's commands, whose names are strings, so the two cannot collide.
"""

from enum import IntEnum


class EngineCommand(IntEnum):
    """A command that `Machine.apply_engine_command` executes. Each comment lists the arguments."""

    SET_PLAY_COUNT = 0  # (count): the total number of repetitions; 0 means unlimited.
    MEASURE_CHANNELS = 1  # (): the machine emits the event `levels([peak of each chip channel])`.
    SET_RATE = 2  # (rate, fade_frames, min_fade_frames): sets the playback rate of a stream.
    SET_POSITION = 3  # (frame): at frame 0 only; a stream starts there, and a console is skipped to there.
    UPDATE_MUTE = 4  # (): applies the latest mute mask, which arrived during the ramp of an earlier one.
    CAPTURE_STEMS = 5  # (): at frame 0 only; the machine emits `stems(frame_count, [frames of each stem, or None])`.
    CONTINUE_STREAM = 6  # (speed, play_count, has_played): the controls at frame 0, as they were before a seek.

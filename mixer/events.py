"""The events that the mixer reports, as `MixerHandle.take_events` returns them. Frames are system frames."""

from typing import NamedTuple


class CommandApplied(NamedTuple):
    """The command numbered `serial` took effect at `frame`. It is reported only while a journal is recorded."""

    serial: int
    frame: int


class CueApplied(NamedTuple):
    """Replaces `CommandApplied` for a start or a seek, which skipped `late_frames` and faded in over `fade_frames`."""

    serial: int
    frame: int
    late_frames: int
    fade_frames: int


class VoiceCut(NamedTuple):
    """The voice budget stole or refused the voice at `frame`. It is reported only while a journal is recorded."""

    voice_id: int
    frame: int


class LaneReleased(NamedTuple):
    """An open voice no longer reads the lane."""

    lane_index: int


class VoiceClosed(NamedTuple):
    """The voice ended at `frame`, and its slot and its lanes are free. `position` is the next frame of its source."""

    voice_id: int
    frame: int
    position: int
    underflow_frames: int
    is_refused: bool = False  # by the voice budget


type MixerEvent = CommandApplied | CueApplied | VoiceCut | LaneReleased | VoiceClosed

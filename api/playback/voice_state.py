"""The host's record of one voice, which its `Voice` handle and the `VoiceManager` share."""

from collections.abc import Callable, Mapping
from math import inf
from typing import Any

from msgspec import Struct, field

from chiplane.actors.protocol.commands import NOW, Command, SendToMachine, StartVoice
from chiplane.actors.protocol.machine_commands import ConsoleCommand, SetStreamRate
from chiplane.api.assets.library import AudioId
from chiplane.api.playback.controls import Group
from chiplane.api.playback.session import Session
from chiplane.api.playback.stream_position import StreamPosition
from chiplane.base import arguments
from chiplane.base.errors import ChiplaneError
from chiplane.drivers.sources import ConsoleSource
from chiplane.dsp.sound_converter import plan_extent
from chiplane.mixer.handle import VoiceStatus


def get_extent(sound: AudioId, rate: int) -> Any:
    """Returns the fields of a sampled file's Extent (see dsp/source.pxd) at `rate` Hz, or None for another sound."""
    source, length = sound.source, sound.length
    if isinstance(source, ConsoleSource) or length is None:
        return None
    return plan_extent(round(length * source.layout.rate), source.layout, rate)


class VoiceState(Struct, eq=False):
    session: Session
    id: int
    slot: int
    sound: AudioId
    group: Group | None
    rate: float
    play_count: int
    is_resident: bool
    on_event: Callable[..., object] | None
    broadcasts: Mapping[str, ConsoleCommand]  # that each new machine of its console receives
    stream_position: StreamPosition | None
    # These two apply before the mixer has the voice, and after it has ended.
    position: int = 0
    underflow_frames: int = 0
    mute_mask: int = 0
    seek_count: int = 0
    immediate_seek_number: int = 0  # of the last seek with no frame; `position` applies until it has taken effect
    replaced_at: float = inf  # the earliest frame at which a retrigger stops it
    error: ChiplaneError | None = None
    ended_at: int | None = None
    end_callbacks: list[Callable[[], object]] = field(default_factory=list)

    def convert_position(self, seconds: float) -> int:
        return round(
            arguments.validate_number("position", seconds, 0, arguments.MAX_POSITION_SECONDS) * self.session.rate
        )

    def wrap_position(self, position: int) -> tuple[int, int]:
        """Counts a position past the end of sampled sound on through its loop. Returns it and the plays that remain."""
        source, extent = self.sound.source, get_extent(self.sound, self.session.rate) if position else None
        if extent is None or isinstance(source, ConsoleSource) or position < extent["length"]:
            return position, self.play_count
        period_frames, period_iterations = extent["period_frames"], extent["period_iterations"]
        skipped_count = ((position - extent["loop_start"] + 1) * period_iterations - 1) // period_frames
        if self.play_count:
            skipped_count = min(skipped_count, self.play_count - 1)
        position -= skipped_count * period_frames // period_iterations
        # Only in the backward half of an alternating loop is that before the loop. The same frame then plays forward.
        loop_start = round(source.layout.loop_start * self.session.rate / source.layout.rate)
        return max(position, 2 * loop_start - position), max(0, self.play_count - skipped_count)

    def convert_to_seconds(self, position: int) -> float:
        """The last frame of a sound whose sample rate has been converted can end after the sound does."""
        seconds = max(0, position) / self.session.rate
        return seconds if isinstance(self.sound.source, ConsoleSource) else min(seconds, self.sound.length or seconds)

    def get_mixer_status(self) -> VoiceStatus | None:
        """Reads the voice from shared memory. It returns None unless the mixer has it now."""
        backend = self.session.backend
        return backend.memory.mixer.get_voice_status(self.slot, self.id) if backend and self.ended_at is None else None

    def get_position(self) -> int:
        """Returns the frame of the sound that is being mixed, or that a seek is about to reach."""
        status = self.get_mixer_status()
        if status is None or status.cue_position < 0 or status.seek_number < self.immediate_seek_number:
            return self.position
        if not status.has_started:
            return status.cue_position
        return self.locate_position(status.lane_index, status.position, status.cue_position)

    def locate_position(self, lane_index: int | None, mixer_position: int, default: int) -> int:
        """Returns the frame of the sound. For a stream, it is `default` until its lane has a mark."""
        if not self.stream_position:
            return mixer_position
        with self.session.lock:
            position = self.stream_position.locate_frame(lane_index, mixer_position)
        return default if position is None else position

    def build_start_commands(self, position: int, fade_frames: int, frame: int) -> list[Command]:
        """Starts or seeks the voice, and gives its new machine the broadcasts and the mute mask."""
        commands: list[Command] = [StartVoice(frame, self.id, position, frame, fade_frames, self.seek_count)]
        if self.broadcasts or self.mute_mask:
            mute = {"mute": ConsoleCommand("mute", [self.mute_mask])} if self.mute_mask else {}
            commands += [SendToMachine(NOW, self.id, each) for each in {**self.broadcasts, **mute}.values()]
        return commands

    def build_rate_command(self, rate: float, fade_frames: int, frame: int) -> Command:
        """A stream's machine does its own resampling, so it needs the rate as well as the mixer."""
        min_fade_frames = self.session.get_backend().memory.mixer.min_ramp_frames
        return SendToMachine(frame, self.id, SetStreamRate(rate, fade_frames, min_fade_frames))

    def mark_ended(self, frame: int, error: ChiplaneError | None) -> None:
        self.error, self.ended_at = error, frame
        callbacks, self.end_callbacks = self.end_callbacks, []
        for callback in callbacks:
            callback()

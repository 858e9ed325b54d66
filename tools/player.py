"""The state of `chiplane play`: the track order, the current voice and the playback controls."""

import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from chiplane.api.assets import library
from chiplane.api.assets.channels import get_muted_channels
from chiplane.api.assets.library import AudioId
from chiplane.api.enums import AudioKind
from chiplane.api.playback import levels
from chiplane.api.playback.system import AudioSystem
from chiplane.api.playback.voice import Voice
from chiplane.base import arguments
from chiplane.base.errors import ChiplaneError
from chiplane.drivers import registry
from chiplane.tools.end_policy import EndPolicy, choose_end_policy
from chiplane.tools.playlist import ErrorHandler, PlaylistItem, TrackReference, register_track
from chiplane.tools.rendering import PlaybackOptions

STOP_LOOKAHEAD_SECONDS = 0.5  # a track's fade-out is scheduled this long before it begins
RESTART_THRESHOLD_SECONDS = 3.0  # later in a track, "previous" restarts the track
VOLUME_STEP = 15  # of the master level, 0 to 255


def select_tracks(item: PlaylistItem, track: int | None) -> list[TrackReference]:
    """Returns the tracks to play: a playlist's selection, else `track`, else all from the file's first track."""
    if track is None or item.selection:
        return item.list_audio_tracks(item.sound.first_track)
    reference = TrackReference(item.file, track)
    del library.sounds_by_number[register_track(item.sound, reference, {}).number]  # validates the number
    return [reference]


class PlaylistPlayer:
    """Plays `tracks` on a live system whose clock is held at frame 0.

    `wait_until_ready` must block until a newly started machine has produced its first frames.
    """

    voice: Voice
    sound: AudioId
    end_policy: EndPolicy

    def __init__(
        self,
        audio: AudioSystem,
        tracks: Sequence[TrackReference],
        options: PlaybackOptions,
        format_options: Mapping[str, Any],
        wait_until_ready: Callable[[], None],
        on_error: ErrorHandler,
    ) -> None:
        self.audio, self.tracks = audio, list(tracks)
        self._options, self._format_options = options, format_options
        self._wait_until_ready, self._on_error = wait_until_ready, on_error
        self._play_order = list(range(len(tracks)))
        self.order_index = 0  # of the current track in `_play_order`
        self.is_shuffled = self.is_repeating = self.is_finished = False
        self.channel_levels: list[int] = []
        self.started_track_count = 0
        self._consecutive_failure_count = 0
        self._origin_frame = 0  # the clock frame that corresponds to position 0 of the track
        self._pause_frame = 0
        self._hold_frame: int | None = 0  # the clock stops on this frame
        self._is_stop_scheduled = self._detects_silence = False

    def start_track(self) -> None:
        """Plays the track at `order_index`, or the next one that loads."""
        while not self.is_finished:
            track = self.tracks[self._play_order[self.order_index]]
            options = self._options
            try:
                sound = register_track(registry.load_path(track.file), track, self._format_options)
                muted_channels = get_muted_channels(sound, options.muted_channels, options.solo_channels)
            except ChiplaneError as error:
                self._record_failure(error)
                self._advance_index(1)
                continue
            if self.started_track_count:
                library.unregister(self.sound)
            self.sound, self.channel_levels = sound, []
            self.started_track_count += 1
            self.end_policy = choose_end_policy(sound, options.seconds, options.fade_seconds, options.loop)
            self._start_voice(0.0, muted_channels)
            return

    def _start_voice(self, position_seconds: float, muted_channels: Sequence[str]) -> None:
        audio, is_clock_held = self.audio, self.audio.frame == self._hold_frame
        audio.stop()
        self._origin_frame = self._current_frame - round(position_seconds * audio.rate)
        self._detects_silence = bool(self.end_policy.silence_timeout_seconds and not muted_channels)
        self.voice = audio.play(
            self.sound,
            loop=self.end_policy.loop,
            silence=self.end_policy.silence_timeout_seconds if self._detects_silence else None,
            position=self._wrap_position(position_seconds),
            at=audio.frame if is_clock_held else None,  # with a running clock, the machine would miss that frame
            on_event=self._handle_event,
        )
        self.voice.mute(*muted_channels)
        self._hold_frame, self._is_stop_scheduled = None, False
        if is_clock_held:
            self._wait_until_ready()
        self._schedule_stop_if_due()
        audio.run_clock(self._hold_frame)

    def _wrap_position(self, seconds: float) -> float:
        """Converts elapsed time to a position in the sound. Looping sampled sound wraps at its length."""
        loop_seconds = self.end_policy.loop and self.sound.kind is AudioKind.PCM and self.sound.length
        return min(seconds % loop_seconds if loop_seconds else seconds, arguments.MAX_POSITION_SECONDS)

    def _handle_event(self, frame: int, name: str, *event_arguments: Any) -> None:
        if name == "levels":
            self.channel_levels = event_arguments[0]

    def _schedule_stop_if_due(self) -> None:
        """Schedules the end of the track as late as possible, because a pause or a seek changes its frame."""
        policy, audio = self.end_policy, self.audio
        if policy.duration_seconds is None or self._is_stop_scheduled or audio.paused:
            return
        if policy.duration_seconds - policy.fade_seconds - self.elapsed_seconds < STOP_LOOKAHEAD_SECONDS:
            policy.schedule_stop(self.voice, audio.rate, self._origin_frame)
            self._is_stop_scheduled = True
            if policy.is_exact:
                self._hold_frame = self._origin_frame + round(policy.duration_seconds * audio.rate)
                audio.run_clock(self._hold_frame)

    @property
    def _current_frame(self) -> int:
        return self._pause_frame if self.audio.paused else self.audio.frame

    @property
    def elapsed_seconds(self) -> float:
        """The playing time of the current track, including loops."""
        return max(0, self._current_frame - self._origin_frame) / self.audio.rate

    def poll_voice(self) -> None:
        """Starts the next track if the voice has ended or failed. Call it well within STOP_LOOKAHEAD_SECONDS."""
        if self.voice.error:
            self._record_failure(self.voice.error)
            self.skip_tracks(1)
            return
        self._schedule_stop_if_due()
        has_reached_hold = self._hold_frame is not None and self.audio.frame >= self._hold_frame
        if has_reached_hold if self.end_policy.is_exact else not self.voice.playing:
            self._consecutive_failure_count = 0
            self.skip_tracks(1)

    def _record_failure(self, error: ChiplaneError) -> None:
        self._on_error(error)
        self._consecutive_failure_count += 1
        self.is_finished = self._consecutive_failure_count >= len(self.tracks)

    def _advance_index(self, offset: int) -> None:
        index = self.order_index + offset
        self.is_finished |= index >= len(self.tracks) and not self.is_repeating
        self.order_index = index % len(self.tracks) if self.is_repeating or index >= 0 else 0

    # Playback controls

    def toggle_shuffle(self) -> None:
        """Turns shuffling on or off. A track that has started remains the current track."""
        current_index, self.is_shuffled = self._play_order[self.order_index], not self.is_shuffled
        self._play_order.sort()
        if self.is_shuffled:
            random.shuffle(self._play_order)
            if self.started_track_count:
                self._play_order.sort(key=lambda index: index != current_index)
        self.order_index = 0 if self.is_shuffled else current_index

    def toggle_repeat(self) -> None:
        self.is_repeating = not self.is_repeating

    def skip_tracks(self, offset: int) -> None:
        self._advance_index(offset)
        self.start_track()

    def play_previous(self) -> None:
        self.skip_tracks(0 if self.elapsed_seconds > RESTART_THRESHOLD_SECONDS else -1)

    def seek_relative(self, offset_seconds: float) -> None:
        policy, position_seconds = self.end_policy, max(0.0, self.elapsed_seconds + offset_seconds)
        duration_seconds = policy.duration_seconds or self.sound.length
        if (
            duration_seconds is not None
            and position_seconds >= duration_seconds
            and (policy.is_exact or not policy.loop)
        ):
            self.skip_tracks(1)
        elif self._is_stop_scheduled:
            self._start_voice(position_seconds, self.voice.muted)
        else:
            self._origin_frame = self._current_frame - round(position_seconds * self.audio.rate)
            self.voice.seek(self._wrap_position(position_seconds))

    def toggle_pause(self) -> None:
        if self.audio.paused:
            self._origin_frame += self.audio.frame - self._pause_frame
            self.audio.resume()
            return
        self._pause_frame = self.audio.frame
        self.audio.pause()
        if self._is_stop_scheduled:  # the scheduled stop would take effect during the pause
            self._start_voice(self.elapsed_seconds, self.voice.muted)

    def change_volume(self, step_count: int) -> None:
        levels.set_levels(master=max(0, min(levels.UNITY, levels.levels().master + step_count * VOLUME_STEP)))

    def toggle_mute(self, channel: str) -> None:
        self._set_muted_channels(set(self.voice.muted) ^ {channel})

    def toggle_solo(self, channel: str) -> None:
        other_channels = set(self.voice.channels) - {channel}
        self._set_muted_channels(set() if other_channels == set(self.voice.muted) else other_channels)

    def _set_muted_channels(self, channels: set[str]) -> None:
        if channels and self._detects_silence:  # silence in the remaining channels must not end the track
            self._start_voice(self.elapsed_seconds, sorted(channels))
        else:
            self.voice.mute(*channels)

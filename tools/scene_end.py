"""Schedules the end of each voice of a scene that `chiplane render` renders without --seconds."""

from chiplane.api.enums import AudioKind
from chiplane.api.scenes.player import Scene, SceneEntry, ScenePlayer
from chiplane.base.arguments import get_play_count
from chiplane.drivers.sources import ClipSource, StreamSource
from chiplane.tools.end_policy import DEFAULT_DURATION_SECONDS, DEFAULT_FADE_SECONDS, EndPolicy


def _get_finite_duration(entry: SceneEntry) -> float | None:
    """Returns the seconds for which the entry plays from position 0, or None if that is unknown or unlimited."""
    sound, source = entry.sound, entry.sound.source
    if sound.length is None or entry.loop is True:
        return None
    if isinstance(source, ClipSource | StreamSource):
        loop_seconds = source.layout.cycle_frames / source.layout.rate
        return sound.length + (get_play_count(entry.loop) - 1) * loop_seconds
    return get_play_count(entry.loop) * sound.length + sound.song.fade


def schedule_scene_end(scene: Scene, player: ScenePlayer, fade_seconds: float | None) -> None:
    """Stops each voice that has a length at that length, and the other voices at the end of the scene.

    Args:
        scene: The scene that `player` has started on frame 0.
        player: Its player.
        fade_seconds: The value of --fade, which fades out every voice at the end of the scene.
    """
    rate, scene_end_seconds = player.audio.rate, 0.0
    endless_voices, finite_voices = [], []
    for name, entry in scene.entries.items():
        duration_seconds = _get_finite_duration(entry)
        last_command_seconds = max((command[0] for command in entry.driver_commands or ()), default=0)
        for index, voice in enumerate(player.get_voices(name)):
            start_seconds = entry.start + entry.spread_time * index / entry.count
            if duration_seconds is None:
                endless_voices.append(voice)
                onset_seconds = start_seconds + last_command_seconds
                is_late = onset_seconds >= DEFAULT_DURATION_SECONDS - DEFAULT_FADE_SECONDS
                end_seconds = DEFAULT_DURATION_SECONDS + (onset_seconds if is_late else 0)
            else:
                remaining_seconds = max(0, duration_seconds - entry.get_voice_position(index))
                end_seconds = start_seconds + remaining_seconds
                finite_voices.append((voice, entry.sound, end_seconds, remaining_seconds))
            scene_end_seconds = max(scene_end_seconds, end_seconds)
    scene_policy = EndPolicy(scene_end_seconds, DEFAULT_FADE_SECONDS if fade_seconds is None else fade_seconds)
    for voice in endless_voices:
        scene_policy.schedule_stop(voice, rate)
    for voice, sound, end_seconds, remaining_seconds in finite_voices:
        if fade_seconds and end_seconds > scene_end_seconds - fade_seconds:
            EndPolicy(end_seconds, end_seconds - (scene_end_seconds - fade_seconds)).schedule_stop(voice, rate)
        elif sound.kind is not AudioKind.PCM:  # sampled sound ends by itself
            EndPolicy(end_seconds, min(sound.song.fade, remaining_seconds)).schedule_stop(voice, rate)

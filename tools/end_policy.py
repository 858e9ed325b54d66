"""When and how a sound ends under `chiplane play` and `chiplane render`."""

from collections.abc import Callable

from msgspec import Struct

from chiplane.api.assets.library import AudioId
from chiplane.api.enums import AudioKind
from chiplane.api.playback.system import AudioSystem
from chiplane.api.playback.voice import Voice
from chiplane.mixer.handle import MIN_RAMP_SECONDS

# For chip music that has no length tag.
DEFAULT_DURATION_SECONDS = 150.0
DEFAULT_FADE_SECONDS = 5.0
SILENCE_TIMEOUT_SECONDS = 6.0


class EndPolicy(Struct, frozen=True):
    duration_seconds: float | None = None  # including the fade; None plays until the sound itself ends
    fade_seconds: float = 0.0
    is_exact: bool = False  # the output lasts `duration_seconds` even if the sound ends earlier
    silence_timeout_seconds: float | None = None
    loop: bool = False

    def play_sound(self, audio: AudioSystem, sound: AudioId, on_event: Callable[..., object] | None = None) -> Voice:
        """Plays `sound` with this policy on an offline system that is at frame 0."""
        voice = audio.play(sound, loop=self.loop, silence=self.silence_timeout_seconds, on_event=on_event)
        self.schedule_stop(voice, audio.rate)
        return voice

    def schedule_stop(self, target: Voice | AudioSystem, rate: int, origin_frame: int = 0) -> None:
        """Schedules the fade-out of one voice, or of all voices of a system, that started on `origin_frame`."""
        if self.duration_seconds is not None and (self.fade_seconds or not self.is_exact):
            fade_seconds = min(max(self.fade_seconds, MIN_RAMP_SECONDS), self.duration_seconds)
            end_frame = origin_frame + round(self.duration_seconds * rate)
            target.stop(fade=fade_seconds, at=max(0, end_frame - round(fade_seconds * rate)))


def choose_end_policy(sound: AudioId, seconds: float | None, fade_seconds: float | None, loop: bool) -> EndPolicy:
    """Returns the policy for `sound` under the options --seconds, --fade and --loop."""
    if seconds is not None:
        return EndPolicy(seconds, fade_seconds or 0.0, is_exact=True, loop=loop)
    if loop:
        return EndPolicy(loop=True)
    if sound.kind is AudioKind.PCM:
        return EndPolicy(sound.length, fade_seconds) if fade_seconds else EndPolicy()
    if sound.length is not None:
        fade_seconds = sound.song.fade if fade_seconds is None else fade_seconds
        return EndPolicy(sound.length + fade_seconds, fade_seconds)
    fade_seconds = DEFAULT_FADE_SECONDS if fade_seconds is None else fade_seconds
    return EndPolicy(DEFAULT_DURATION_SECONDS, fade_seconds, silence_timeout_seconds=SILENCE_TIMEOUT_SECONDS)

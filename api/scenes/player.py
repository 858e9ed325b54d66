"""A scene, and its playback on a live or offline system. Entries can be added, removed and scaled during playback."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from chiplane.actors.protocol.settings import GOLDEN_RATIO_FRACTION
from chiplane.api.assets.library import AudioId
from chiplane.api.playback.system import AudioSystem
from chiplane.api.playback.voice import Voice
from chiplane.base import arguments
from chiplane.base.errors import ArgumentError, LimitError, MachineError
from chiplane.drivers.sources import ClipSource
from chiplane.mixer.handle import MAX_VOICES

SCALE_FADE_SECONDS = 0.1


@dataclass
class SceneEntry:
    """One sound, played by `count` voices that share `gain`. Fields are named after the keys of a scene file."""

    sound: AudioId
    count: int = 1
    gain: float = 1.0
    pan: float = 0.0
    group: str | None = None
    priority: int = 0
    start: float = 0.0  # seconds on the system's clock
    position: float = 0.0  # seconds into the sound
    loop: bool | int = False
    spread_time: float = 0.0  # the voices start at equal intervals over this many seconds
    spread_position: float = 0.0  # each voice adds its own offset, below this many seconds, to `position`
    spread_pan: float = 0.0  # the voices are panned evenly from `pan - spread_pan` to `pan + spread_pan`
    driver_commands: list[Any] | None = None  # the `cues` key: (seconds after the start, command, *arguments)

    def get_voice_position(self, voice_index: int) -> float:
        offset_seconds = self.spread_position * (voice_index * GOLDEN_RATIO_FRACTION % 1)
        return min(self.position + offset_seconds, arguments.MAX_POSITION_SECONDS)

    def get_voice_pan(self, voice_index: int) -> float:
        offset = 2 * voice_index / (self.count - 1) - 1 if self.count > 1 else 0
        return max(-1.0, min(1.0, self.pan + self.spread_pan * offset))


@dataclass
class Scene:
    """Entries, group controls (`gain`, `pan`) and levels, each by name. `path` is the scene file, if there is one."""

    entries: dict[str, SceneEntry] = field(default_factory=dict)
    groups: dict[str, dict[str, float]] = field(default_factory=dict)
    levels: dict[str, int] = field(default_factory=dict)
    path: Path | None = None

    @property
    def input_paths(self) -> list[Path]:
        """The scene file, and every file that its sounds read."""
        paths = [path for entry in self.entries.values() for path in entry.sound.sound.inputs]
        return [self.path, *paths] if self.path else paths


class EntryStatus(NamedTuple):
    name: str
    requested_count: int
    playing_count: int


def check_voice_limit(voice_count: int) -> None:
    """Raises LimitError if one system cannot play `voice_count` voices."""
    if voice_count > MAX_VOICES:
        raise LimitError(f"a system plays at most {MAX_VOICES:,} voices at once")


class ScenePlayer:
    """Starts the voices of `scene` on `audio`.

    If `is_synchronized`, the clock must be at frame 0 and each voice starts on its exact frame. Otherwise each voice
    starts as soon as it is ready.
    """

    def __init__(self, audio: AudioSystem, scene: Scene, is_synchronized: bool = True) -> None:
        self.audio = audio
        self._entries: dict[str, SceneEntry] = {}
        self._voices: dict[str, list[Voice]] = {}  # by entry name, oldest first
        self._check_capacity([(entry, entry.count) for entry in scene.entries.values()])
        audio.set_levels(**scene.levels)
        for name, controls in scene.groups.items():
            audio.group(name).set(gain=controls.get("gain"), pan=controls.get("pan"))
        for name, entry in scene.entries.items():
            self._entries[name], self._voices[name] = replace(entry), []
            self._start_voices(name, 0 if is_synchronized else None, 0.0)

    def schedule_changes(self) -> None:
        """Lets a subclass automate the scene. It is called at least once for each second of audio."""

    def add_entry(self, name: str, entry: SceneEntry) -> None:
        if name in self._entries:
            raise ArgumentError(f"there is already an entry {name!r}; scale it, or add this one under another name")
        self._check_capacity([(entry, entry.count)])
        self._entries[name], self._voices[name] = replace(entry), []
        self._start_voices(name, None, SCALE_FADE_SECONDS)

    def remove_entry(self, name: str) -> None:
        self.scale_entry(name, 0)
        del self._entries[name], self._voices[name]

    def scale_entry(self, name: str, count: int) -> None:
        """Sets the entry's voice count. The newest voices stop first, and gain and pan are redistributed."""
        if name not in self._entries:
            raise ArgumentError(f"there is no entry {name!r}; {arguments.suggest_name(name, self._entries)}")
        entry, voices = self._entries[name], [voice for voice in self._voices[name] if voice.playing]
        self._check_capacity([(entry, arguments.validate_integer("count", count, 0, 2**31) - len(voices))])
        entry.count, self._voices[name] = count, voices[:count]
        for voice in voices[count:]:
            voice.stop(fade=SCALE_FADE_SECONDS)
        for index, voice in enumerate(voices[:count]):
            voice.set(gain=entry.gain / count, pan=entry.get_voice_pan(index), fade=SCALE_FADE_SECONDS)
        self._start_voices(name, None, SCALE_FADE_SECONDS)

    def get_voices(self, name: str) -> list[Voice]:
        """Returns the voices of the entry `name`, oldest first."""
        return self._voices[name]

    def get_entry_statuses(self) -> list[EntryStatus]:
        return [
            EntryStatus(name, entry.count, sum(voice.playing for voice in self._voices[name]))
            for name, entry in self._entries.items()
        ]

    def get_machine_errors(self) -> list[str]:
        """Returns the distinct error messages of the machines that have failed."""
        errors = (voice.error for voices in self._voices.values() for voice in voices)
        return list(dict.fromkeys(str(error) for error in errors if isinstance(error, MachineError)))

    def _check_capacity(self, additions: list[tuple[SceneEntry, int]]) -> None:
        """Raises LimitError unless each entry in `additions` can start that many more voices."""
        self.audio.check_machine_limit(
            sum(count for entry, count in additions if not isinstance(entry.sound.source, ClipSource))
        )
        check_voice_limit(len(self.audio.voices) + sum(count for _, count in additions))

    def _start_voices(self, name: str, origin_frame: int | None, fade_seconds: float) -> None:
        """Starts the entry's missing voices. Delays count from `origin_frame`, or from now if that is None."""
        entry, voices, audio = self._entries[name], self._voices[name], self.audio
        first_index, current_frame = len(voices), audio.frame
        for index in range(first_index, entry.count):
            delay_seconds = 0 if fade_seconds else entry.start
            delay_seconds += entry.spread_time * (index - first_index) / (entry.count - first_index)
            start_frame = (current_frame if origin_frame is None else origin_frame) + round(delay_seconds * audio.rate)
            voice = audio.play(
                entry.sound,
                gain=entry.gain / entry.count,
                pan=entry.get_voice_pan(index),
                loop=entry.loop,
                position=entry.get_voice_position(index),
                fade=fade_seconds,
                at=None if origin_frame is None and not delay_seconds else start_frame,
                resident=entry.driver_commands is not None,
                group=entry.group,
                priority=entry.priority,
                name=f"{name}#{index + 1}" if entry.count > 1 else name,
            )
            for seconds, *command in entry.driver_commands or ():
                voice.send(*command, at=start_frame + round(seconds * audio.rate))
            voices.append(voice)

"""The data of the sounds that the host has loaded into one system."""

from collections import Counter
from contextlib import suppress

from chiplane.actors.protocol.commands import LoadClip, LoadSound
from chiplane.actors.protocol.memory import SharedMemory
from chiplane.base.errors import LimitError


class SoundStore:
    """A sound's data is freed once the host has unloaded it and its last voice has closed."""

    def __init__(self, memory: SharedMemory) -> None:
        self._memory = memory
        self.machine_sounds: dict[int, LoadSound] = {}  # this and the next three are by sound id
        self._clip_offsets: dict[int, int] = {}
        self._unplaced_clips: dict[int, LoadClip] = {}  # the clip memory had no room for them
        self._reference_counts: Counter[int] = Counter()  # one for the host, and one for each open voice

    def load_sound(self, command: LoadClip | LoadSound) -> None:
        self.add_reference(command.sound_id)
        if isinstance(command, LoadSound):
            self.machine_sounds[command.sound_id] = command
        else:
            self._unplaced_clips[command.sound_id] = command
            with suppress(LimitError):  # the voice that needs the clip reports it
                self.get_clip_offset(command.sound_id)

    def get_clip_offset(self, sound_id: int) -> int:
        """Raises LimitError if the clip memory has no room for the clip."""
        if clip := self._unplaced_clips.get(sound_id):
            self._clip_offsets[sound_id] = self._memory.add_clip(clip.samples, clip.layout)
            del self._unplaced_clips[sound_id]
        return self._clip_offsets[sound_id]

    def add_reference(self, sound_id: int) -> None:
        self._reference_counts[sound_id] += 1

    def remove_reference(self, sound_id: int) -> None:
        self._reference_counts[sound_id] -= 1
        if self._reference_counts[sound_id] <= 0:
            del self._reference_counts[sound_id]
            self.machine_sounds.pop(sound_id, None)
            self._unplaced_clips.pop(sound_id, None)
            if sound_id in self._clip_offsets:
                self._memory.remove_clip(self._clip_offsets.pop(sound_id))

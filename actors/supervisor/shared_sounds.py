"""Maps the files in which the host hands over large sounds. All the machines of such a sound map the same file."""

import mmap
import weakref
from pathlib import Path
from typing import cast

from chiplane.actors.protocol.commands import NOW, LoadSound, LoadSoundFile
from chiplane.actors.protocol.settings import Settings
from chiplane.actors.supervisor.instances import MachineInstance
from chiplane.drivers import registry


class SharedSoundFiles:
    """A file is removed when nothing in this process refers to its data any longer."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def map_sound(self, message: LoadSoundFile) -> LoadSound:
        path = self._settings.get_sound_path(message.sound_id)
        with path.open("rb") as file:
            mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ, trackfd=False)
        weakref.finalize(mapping, path.unlink, missing_ok=True)
        return LoadSound(NOW, message.sound_id, message.format, cast(bytes, memoryview(mapping)))

    def get_path(self, instance: MachineInstance) -> Path | None:
        """Returns the file that the instance's machine can map, or None if it needs a copy of the data."""
        if isinstance(cast(object, instance.data), memoryview) and registry.get_format(instance.format).maps_data:
            return self._settings.get_sound_path(instance.voice.sound_id)
        return None

"""The built-in demo scene. One song for each console plays continuously, and crossfades make one audible at a time."""

__lazy_modules__ = ["chiplane.api.consoles", "chiplane.api.scenes.reader"]

from pathlib import Path

from chiplane.api.assets import library
from chiplane.api.assets.library import AudioId
from chiplane.api.consoles import registry
from chiplane.api.playback.system import AudioSystem
from chiplane.api.scenes.player import Scene, SceneEntry, ScenePlayer
from chiplane.api.scenes.reader import load_scene

SEGMENT_SECONDS = 20  # how long each console is audible
CROSSFADE_SECONDS = 1.0
LOOKAHEAD_SECONDS = 5  # a crossfade is scheduled at most this far ahead


def load_demo_song(console: str) -> AudioId:
    """Builds and uploads the demo song of `console`, a key of `registry.DEMO_SONG_BUILDERS`."""
    return library.upload(registry.DEMO_SONG_BUILDERS[console](), "music", name=console)


def load_scene_or_demo(file: Path | None) -> tuple[Scene, type[ScenePlayer]]:
    """Returns the scene in `file`, or the demo if `file` is None, and the class that plays it."""
    if file is not None:
        return load_scene(file), ScenePlayer
    entries = {name: SceneEntry(load_demo_song(name), group=name, loop=True) for name in registry.DEMO_SONG_BUILDERS}
    return Scene(entries), DemoPlayer


class DemoPlayer(ScenePlayer):
    """Plays a scene in which each entry has a group of the same name, and crossfades between the groups in order."""

    def __init__(self, audio: AudioSystem, scene: Scene, is_synchronized: bool = True) -> None:
        self._groups = [audio.group(name) for name in scene.entries]
        for group in self._groups[1:]:
            group.set(gain=0)
        self._segment_index = 0
        super().__init__(audio, scene, is_synchronized)

    def schedule_changes(self) -> None:
        crossfade_frame = (self._segment_index + 1) * SEGMENT_SECONDS * self.audio.rate
        if len(self._groups) > 1 and crossfade_frame - self.audio.frame < LOOKAHEAD_SECONDS * self.audio.rate:
            for index, gain in ((self._segment_index, 0), (self._segment_index + 1, 1)):
                self._groups[index % len(self._groups)].set(gain=gain, fade=CROSSFADE_SECONDS, at=crossfade_frame)
            self._segment_index += 1

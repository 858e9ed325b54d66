"""The hooks through which scenes and banks reach console-specific code. Each imports its console when called."""

__lazy_modules__ = [
    "chiplane.api.consoles.gameboy",
    "chiplane.api.consoles.gameboy.linker",
    "chiplane.drivers.gameboy",
    "chiplane.drivers.saturn",
    "chiplane.drivers.wasm4",
]

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from chiplane.api.assets.library import AudioId
from chiplane.api.consoles.gameboy import scene as gameboy_scene
from chiplane.api.consoles.gameboy.linker import link_recipe
from chiplane.drivers.format import Sound
from chiplane.drivers.gameboy import demo as gameboy_demo
from chiplane.drivers.saturn import demo as saturn_demo
from chiplane.drivers.wasm4 import demo as wasm4_demo

# For each console, in playing order, a function that returns the file content of its demo song. The lambdas defer the
# imports.
DEMO_SONG_BUILDERS: dict[str, Callable[[], bytes]] = {
    "gameboy": lambda: gameboy_demo.gbs(),
    "wasm4": lambda: wasm4_demo.cart(),
    "saturn": lambda: saturn_demo.ssf(),
}
DEFAULT_STRESS_CONSOLE = "gameboy"  # `chiplane stress` plays this console's demo song if it is given no file


class SceneDriver(NamedTuple):
    """A sound driver that the `driver` table of a scene entry declares."""

    sound: AudioId
    read_commands: Callable[[Any], list[Any]]  # converts the entry's `cues` value to (seconds, command, *arguments)


def read_scene_driver(name: str, table: Any, directory: Path) -> SceneDriver:
    """Reads the `driver` table of the entry `name`. Its paths are relative to `directory`."""
    driver = gameboy_scene.read_driver(name, table, directory)
    return SceneDriver(driver.sound, partial(gameboy_scene.read_cues, driver))


def link_stored_driver(standalone: bytes, paths: Sequence[Path]) -> Sound:
    """Rebuilds a sound that has `external_parts`, from its `standalone` bytes and the file of each part."""
    return link_recipe(standalone, paths)

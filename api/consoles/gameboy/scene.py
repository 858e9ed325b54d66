"""Reads a scene entry that hosts a driver: its `driver` table is the declaration, and its `cues` are timed commands."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import make_dataclass
from pathlib import Path
from typing import Any, NamedTuple

from chiplane.api.consoles.gameboy.binding import Action, Call, Image, Write, banked, slot
from chiplane.api.consoles.gameboy.driver import Driver, register_driver
from chiplane.base import arguments
from chiplane.base.errors import ArgumentError
from chiplane.drivers.gameboy.program import DriverCommand, Operation

DRIVER_KEYS = (
    "images",
    "tick",
    "play",
    "sfx",
    "vocals",
    "init",
    "stop",
    "slots",
    "symbols",
    "mapper",
    "stack",
    "stealing",
    "model",
)
ACTION_KEYS = ("play", "sfx", "vocals", "stop", "restart", "slots")


class ScheduledCommand(NamedTuple):
    seconds: float  # from the start of the entry
    name: str
    console_index: int | None
    operations: Sequence[Operation]


def _validate_table(parameter: str, value: Any, keys: Collection[str], *required: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ArgumentError(f"{parameter} must be a table, not {value!r}")
    for key in value.keys() - set(keys):
        raise ArgumentError(f"{parameter} has no key {key!r}; {arguments.suggest_name(key, keys)}")
    for key in set(required) - value.keys():
        raise ArgumentError(f"{parameter} needs the key {key}")
    return dict(value)


def _validate_list(parameter: str, value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise ArgumentError(f"{parameter} must be a list of tables")
    return value


def _resolve_path(directory: Path, name: Any) -> Path:
    if not isinstance(name, str):
        raise ArgumentError(f"a file's name must be text in quotes, not {name!r}")
    return directory / name


def _read_action(parameter: str, value: Any) -> Action:
    if isinstance(value, dict) and "write" in value:
        table = _validate_table(parameter, value, ("write", "width", "value"))
        return Write(table.pop("write"), **table)
    table = _validate_table(parameter, value, ("call", "write", "register", "value"), "call")
    return Call(table.pop("call"), **table)


def _read_image(value: Any, directory: Path) -> Image:
    table = _validate_table("an image", value, ("file", "base", "bank"), "file")
    base = banked(table["bank"], table.get("base", 0x4000)) if "bank" in table else table.get("base", 0)
    return Image(_resolve_path(directory, table["file"]), base)


def read_driver(name: str, value: Any, directory: Path) -> Driver:
    table = _validate_table("driver", value, DRIVER_KEYS, "images", "tick", "play")
    play_actions = {
        "music" if key == "play" else key: _read_action(key, table.pop(key)) for key in ACTION_KEYS[:3] if key in table
    }
    table |= {key: _read_action(key, table[key]) for key in ("init", "stop") if key in table}
    if "symbols" in table:
        table["symbols"] = _resolve_path(directory, table["symbols"])
    if "slots" in table:
        addresses = _validate_table("slots", table["slots"], table["slots"])
        try:
            table["slots"] = make_dataclass(
                "Slots", [(key, int, slot(address, "write")) for key, address in addresses.items()]
            )
        except TypeError as error:
            raise ArgumentError(f"slots: {error}") from None
    images = [_read_image(image, directory) for image in _validate_list("images", table.pop("images"))]
    return register_driver(images, play=play_actions, name=name, **table)


def read_cues(driver: Driver, value: Any) -> list[ScheduledCommand]:
    command_factories: Mapping[str, Callable[[Any], DriverCommand]] = {
        "play": lambda number: driver.linked.create_play_command(number, "music"),
        "sfx": lambda number: driver.linked.create_play_command(number, "sfx"),
        "vocals": lambda number: driver.linked.create_play_command(number, "vocals"),
        "stop": lambda _: driver.linked.create_stop_command(),
        "restart": lambda _: driver.linked.create_restart_command(),
        "slots": lambda values: driver.linked.create_write_command(_validate_table("slots", values, values)),
    }
    commands = []
    for item in _validate_list("cues", value):
        table = _validate_table("a cue", item, ("at", *ACTION_KEYS))
        seconds = arguments.validate_number("at", table.pop("at", 0), 0, arguments.MAX_POSITION_SECONDS)
        commands += [
            ScheduledCommand(seconds, "perform", *command_factories[key](argument))
            for key, argument in table.items()
            if argument is not False
        ]
    return commands

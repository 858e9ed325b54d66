"""Resolves a driver's declaration to addresses, builds its ROM, and translates requests into machine commands."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from chiplane.api.consoles.gameboy.binding import SLOT_METADATA_KEY, Action, Address, Call, Direction, Write
from chiplane.api.consoles.gameboy.declaration import Declaration, Recipe, pack_recipe, unpack_recipe
from chiplane.api.consoles.gameboy.layout import (
    LoadedImage,
    RomLayout,
    format_address,
    load_image,
    read_symbols,
)
from chiplane.api.enums import AssetPolicy, AudioType
from chiplane.base import arguments
from chiplane.base.errors import ArgumentError
from chiplane.drivers.format import Sound
from chiplane.drivers.gameboy import hosted, program
from chiplane.drivers.gameboy.program import DriverCommand, Operation

REGISTERS = ("a", "b", "c", "d", "e", "h", "l", "bc", "de", "hl")
CALL_TIMEOUT_SECONDS = 2  # of emulated time


class Slot(NamedTuple):
    address: int
    direction: Direction
    width: int
    signed: bool


class LinkedDriver:
    """A validated driver.

    Args:
        declaration: The driver.
        symbols: The symbols of its .sym file. By default the file is read.
        cached_images: For each image, its content from an earlier link, or None to read it. By default all are read.

    Attributes:
        sound: What its machine runs. `Sound.standalone` contains only the images whose policy is embed.
        cached_images: The content of each image, or None if its policy is load_from_path.
    """

    def __init__(
        self,
        declaration: Declaration,
        symbols: dict[str, int] | None = None,
        cached_images: Sequence[LoadedImage | None] = (),
    ) -> None:
        self.declaration, self.name = declaration, declaration.name
        if symbols is None:
            symbols = read_symbols(declaration.symbols) if declaration.symbols else {}
        self.layout = layout = RomLayout(symbols, declaration.is_banked)
        self.cached_images: list[LoadedImage | None] = []
        external_parts: list[tuple[Path, ...]] = []
        inputs = [declaration.symbols] if declaration.symbols else []
        for index, image in enumerate(declaration.images):
            base = layout.resolve_value("an image's base", image.base)
            layout.get_rom_offset("an image's base", base)
            loaded = (cached_images and cached_images[index]) or load_image(image, base, layout.symbols)
            self.cached_images.append(None if image.policy is AssetPolicy.LOAD_FROM_PATH else loaded)
            if image.policy is not AssetPolicy.EMBED:
                external_parts.append(tuple(loaded.input_paths))
            inputs += loaded.input_paths
            layout.add_image(loaded.data, base)
            layout.symbols |= loaded.labels

        self.slots = self._resolve_slots(declaration.slots)
        self.readable_slots = {name: slot for name, slot in self.slots.items() if slot.direction is not Direction.WRITE}
        for audio_type, action in declaration.play.items():
            self._create_operation(f"play for {audio_type.value}", action, 0)
        self._stop_operation = declaration.stop and self._create_operation("stop", declaration.stop, 0)
        self._init_operation = declaration.init and self._create_operation("init", declaration.init, 0)
        stack = layout.resolve_value("stack", declaration.stack, 0xFFFF)
        self._resolve_ram_address("the stack", (stack - 2) & 0xFFFF, 2)
        watched_addresses = tuple(slot.address + i for slot in self.readable_slots.values() for i in range(slot.width))
        tick = layout.resolve_entry("tick", declaration.tick)
        driver_program = program.Program(
            layout.build_rom(),
            tick,
            stack,
            0x7F if declaration.is_banked else 0,
            timeout_seconds=CALL_TIMEOUT_SECONDS,
            watched_addresses=watched_addresses,
        )
        data = hosted.pack_driver(
            driver_program,
            [program.ROUTE_ALL_CHANNELS, *([self._init_operation] if self._init_operation else [])],
            len(declaration.play),
        )
        standalone = data
        if external_parts:
            standalone = pack_recipe(Recipe(declaration, symbols, self.cached_images)) if all(external_parts) else b""
        sound = Sound("gb-driver", data, standalone=standalone, external_parts=tuple(external_parts))
        self.sound = sound.with_inputs(*inputs)

    def reload_images(self) -> LinkedDriver:
        """Returns a driver with the current contents of the load_from_path images, or this one if there are none."""
        return self if all(self.cached_images) else LinkedDriver(self.declaration, None, self.cached_images)

    def create_play_command(self, number: Address, audio_type: AudioType | str) -> DriverCommand:
        actions, audio_type = self.declaration.play, arguments.validate_enum("lane", audio_type, AudioType)
        if audio_type not in actions:
            raise ArgumentError(f"{self.name} declares no {audio_type.value} lane")
        operation = self._create_operation("the number to play", actions[audio_type], number)
        return DriverCommand(list(actions).index(audio_type), [operation])

    def create_stop_command(self) -> DriverCommand:
        if not self._stop_operation:
            raise ArgumentError(f"{self.name} declares no stop")
        return DriverCommand(None, [self._stop_operation])

    def create_restart_command(self) -> DriverCommand:
        if not self._init_operation:
            raise ArgumentError(f"{self.name} declares no init, so it cannot restart")
        return DriverCommand(None, [self._init_operation])

    def create_write_command(self, values: Mapping[str, int]) -> DriverCommand:
        operations: list[Operation] = []
        for name, value in values.items():
            if name not in self.slots:
                raise ArgumentError(f"{self.name} has no slot {name!r}; {arguments.suggest_name(name, self.slots)}")
            address, direction, width, signed = self.slots[name]
            if direction is Direction.READ:
                raise ArgumentError(f"the slot {name} is read-only")
            low = -(1 << 8 * width - 1) * signed
            number = arguments.validate_integer(name, value, low, low + (1 << 8 * width) - 1)
            operations.append(program.Write(address, number.to_bytes(width, "little", signed=signed)))
        return DriverCommand(None, operations)

    def _resolve_ram_address(self, parameter: str, address: Address, width: int) -> int:
        start = self.layout.resolve_value(parameter, address, 0xFFFF)
        if not any(low <= start <= high - width for low, high in ((0x8000, 0xE000), (0xFF00, 0x10000))):
            raise ArgumentError(f"{parameter}, {format_address(start)}, is not in RAM")
        return start

    def _create_operation(self, parameter: str, action: Action, number: Address) -> Operation:
        if isinstance(action, Call) and str(action.register).lower() not in REGISTERS:
            raise ArgumentError(f"{parameter}: register must be one of {', '.join(REGISTERS)}, not {action.register!r}")
        if not isinstance(action, Call | Write):
            raise ArgumentError(f"{parameter} must be a Call or a Write, not {action!r}")
        width = (
            len(action.register)
            if isinstance(action, Call)
            else arguments.validate_integer("width", action.width, 1, 2)
        )
        argument = number if action.value is None else action.value
        value = self.layout.resolve_value(parameter, argument) & 0xFFFF if isinstance(argument, str) else argument
        value = arguments.validate_integer(parameter, value, 0, (1 << 8 * width) - 1)
        if isinstance(action, Write):
            return program.Write(
                self._resolve_ram_address(parameter, action.address, width), value.to_bytes(width, "little")
            )
        entry = self.layout.resolve_entry(parameter, action.entry)
        # A routine in bank 0 that receives a banked symbol needs that symbol's bank selected.
        bank = self.layout.resolve_value(parameter, argument) & ~0xFFFF if entry < program.BANK_SIZE else 0
        return program.Call(entry | bank, action.register.lower(), value)

    def _resolve_slots(self, slots_class: type | None) -> dict[str, Slot]:
        if slots_class is not None and not (isinstance(slots_class, type) and dataclasses.is_dataclass(slots_class)):
            raise ArgumentError(f"slots must be a dataclass, not {slots_class!r}")
        slots = {}
        for field in dataclasses.fields(slots_class) if slots_class else ():
            if SLOT_METADATA_KEY not in field.metadata:
                raise ArgumentError(f"the field {field.name} must be declared with = slot(address)")
            address, direction, width, signed = field.metadata[SLOT_METADATA_KEY]
            if width not in (1, 2, 4):
                raise ArgumentError(f"the slot {field.name} must be 1, 2 or 4 bytes wide, not {width!r}")
            direction = arguments.validate_enum("direction", direction, Direction)
            slots[field.name] = Slot(
                self._resolve_ram_address(f"the slot {field.name}", address, width), direction, width, bool(signed)
            )
        return slots


def link_recipe(data: bytes, paths: Sequence[Path]) -> Sound:
    """Links a driver that a bank stored, with the current content of the files of its load_from_path images."""
    return LinkedDriver(*unpack_recipe(data, paths)).sound

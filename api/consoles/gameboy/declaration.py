"""A driver's declaration, and its recipe: the form in which a bank stores a driver that has load_from_path images.

A recipe holds the embedded images and the unresolved addresses, so a label may move when one of the files is edited.
Version 2 banks store it, so its keys must not change.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields, make_dataclass
from operator import index
from pathlib import Path
from typing import Any, NamedTuple

import msgpack

from chiplane.api.consoles.gameboy.binding import SLOT_METADATA_KEY, Action, Address, Call, Image, Write, slot
from chiplane.api.consoles.gameboy.layout import LoadedImage
from chiplane.api.enums import AssetPolicy, AudioType

ACTION_TYPES: dict[str, type[Action]] = {"call": Call, "write": Write}


@dataclass(frozen=True)
class Declaration:
    """The arguments of `register_driver`, normalised. `play` is in the order of the machine's consoles."""

    images: list[Image]
    tick: Address
    init: Action | None
    play: dict[AudioType, Action]
    stop: Action | None
    slots: type | None
    symbols: Path | None
    is_banked: bool
    stack: Address
    name: str
    options: dict[str, str | bool]


class Recipe(NamedTuple):
    """What linking needs besides the load_from_path files, whose items in `embedded_images` are None."""

    declaration: Declaration
    symbols: dict[str, int]
    embedded_images: list[LoadedImage | None]


def _encode_action(action: Action | None) -> list[Any] | None:
    return ["call" if isinstance(action, Call) else "write", *astuple(action)] if action else None


def _decode_action(encoded: list[Any]) -> Action:
    return ACTION_TYPES[encoded[0]](*encoded[1:])


def pack_recipe(recipe: Recipe) -> bytes:
    declaration = recipe.declaration
    slots = [field.metadata[SLOT_METADATA_KEY] for field in fields(declaration.slots)] if declaration.slots else []
    stored = {
        "bases": [image.base for image in declaration.images],
        "images": [loaded and [loaded.data, loaded.labels] for loaded in recipe.embedded_images],
        "symbols": recipe.symbols,
        "tick": declaration.tick,
        "init": _encode_action(declaration.init),
        "play": {audio_type.value: _encode_action(action) for audio_type, action in declaration.play.items()},
        "slots": [[address, getattr(direction, "value", direction), width] for address, direction, width, _ in slots],
        "is_banked": declaration.is_banked,
        "stack": declaration.stack,
    }
    return msgpack.packb(stored, default=index)  # an address may be a NumPy integer


def unpack_recipe(data: bytes, paths: Sequence[Path]) -> Recipe:
    """`paths` are the files of the load_from_path images, in order."""
    stored, remaining_paths = msgpack.unpackb(data), iter(paths)
    slot_fields = [
        (f"slot_{number}", int, slot(address, direction, width=width))
        for number, (address, direction, width) in enumerate(stored["slots"])
    ]
    declaration = Declaration(
        images=[
            Image(Path(), base, AssetPolicy.EMBED)
            if image
            else Image(next(remaining_paths), base, AssetPolicy.LOAD_FROM_PATH)
            for base, image in zip(stored["bases"], stored["images"], strict=True)
        ],
        tick=stored["tick"],
        init=stored["init"] and _decode_action(stored["init"]),
        play={AudioType(name): _decode_action(action) for name, action in stored["play"].items()},
        stop=None,
        slots=make_dataclass("Slots", slot_fields),
        symbols=None,
        is_banked=stored["is_banked"],
        stack=stored["stack"],
        name="the driver",
        options={},
    )
    return Recipe(
        declaration, stored["symbols"], [image and LoadedImage(image[0], image[1], []) for image in stored["images"]]
    )

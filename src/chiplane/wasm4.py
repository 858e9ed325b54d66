"""The WASM-4 interface: tones, cartridge input, output profiles and the hard mute."""

from chiplane.api.consoles.wasm4.console import Console as Console
from chiplane.api.consoles.wasm4.console import set_sound as set_sound
from chiplane.api.consoles.wasm4.console import sound_is_on as sound_is_on
from chiplane.api.consoles.wasm4.profiles import Status as Status

__all__ = ["Console", "Status", "set_sound", "sound_is_on"]

"""The Game Boy from Python: hosted sound drivers, and the assembler."""

from chiplane.api.consoles.gameboy.binding import Call as Call
from chiplane.api.consoles.gameboy.binding import Direction as Direction
from chiplane.api.consoles.gameboy.binding import Image as Image
from chiplane.api.consoles.gameboy.binding import Write as Write
from chiplane.api.consoles.gameboy.binding import banked as banked
from chiplane.api.consoles.gameboy.binding import slot as slot
from chiplane.api.consoles.gameboy.driver import Driver as Driver
from chiplane.api.consoles.gameboy.driver import register_driver as register_driver
from chiplane.api.consoles.gameboy.hosted import HostedDriver as HostedDriver
from chiplane.drivers.gameboy.assembler import assemble as assemble

__all__ = [
    "Call",
    "Direction",
    "Driver",
    "HostedDriver",
    "Image",
    "Write",
    "assemble",
    "banked",
    "register_driver",
    "slot",
]

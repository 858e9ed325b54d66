"""An SM83 assembler for RGBDS syntax, enough for routines and small drivers."""

from chiplane.drivers.gameboy.assembler.statements import Assembly, assemble

__all__ = ["Assembly", "assemble"]

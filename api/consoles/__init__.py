"""The Python interface of each console."""

__lazy_modules__ = ["chiplane.drivers.gameboy.demo"]

from chiplane.drivers.gameboy.demo import build_tone_gbs


def build_diagnostic_tone() -> bytes:
    """Returns the file that `chiplane.diagnostic_tone` registers."""
    return build_tone_gbs()

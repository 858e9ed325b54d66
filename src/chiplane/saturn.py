"""Ponésound, the sound driver of Saturn homebrew, on a resident Saturn."""

from chiplane.api.consoles.saturn.ponesound import Ponesound as Ponesound
from chiplane.drivers.saturn.ponesound.host import Sample as Sample
from chiplane.drivers.saturn.ponesound.protocol import Control as Control

__all__ = ["Control", "Ponesound", "Sample"]

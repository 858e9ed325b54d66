"""The origin of a sound's frames. Each sound has exactly one source, in `Sound.source`."""

from dataclasses import dataclass

from chiplane.dsp.sample_layout import FrameReader as FrameReader
from chiplane.dsp.sample_layout import SampleLayout as SampleLayout


@dataclass(frozen=True)
class ConsoleSource:
    """An emulated console runs `Sound.data` in a machine process."""


@dataclass(frozen=True)
class ClipSource:
    """`Sound.data` holds decoded samples, which the mixer plays itself."""

    layout: SampleLayout


@dataclass(frozen=True)
class StreamSource:
    """A machine process decodes the file that `Sound.data` describes while it plays."""

    layout: SampleLayout


@dataclass(frozen=True)
class HostSource:
    """The game generates the samples, so the machine runs in the game's process. It cannot seek or loop."""

    layout: SampleLayout
    reader: FrameReader


type SoundSource = ConsoleSource | ClipSource | StreamSource | HostSource

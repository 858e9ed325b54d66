"""Opens and closes the sound device. The mixer starts this process after PortAudio has aborted an earlier mixer."""

import resource
from contextlib import suppress

from chiplane.actors.protocol.settings import Settings
from chiplane.base.errors import DeviceError
from chiplane.base.ring import OutputRing, get_ring_size
from chiplane.sinks.device import DeviceStream, scan_devices
from chiplane.sinks.output_reader import OutputReader
from chiplane.sinks.spec import DeviceSinkSpec


def main(settings: Settings, _: int) -> None:
    """The exit status is 0 unless PortAudio ends the process."""
    assert isinstance(settings.sink, DeviceSinkSpec)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    reader = OutputReader(OutputRing(bytearray(get_ring_size(1)), 1), is_open=False)
    with suppress(DeviceError):
        scan_devices()
        DeviceStream(settings.sink.device, settings.rate, 0.02, reader).abort()

"""The sound device, through PortAudio.

sounddevice has no public way to rescan the devices or to pass a callback that is a C function, so this module uses
five of its private names. tests/sinks/test_device.py fails if a release changes them.
"""
# ruff: noqa: SLF001

import sys
import time
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from chiplane.base.errors import DeviceError
from chiplane.sinks.device_callback import DeviceCallback
from chiplane.sinks.output_reader import OutputReader

NO_DEVICE = "there is no sound device: connect one, or start the sound server (PipeWire, PulseAudio)"
INSTALL_HINT = "install it with `sudo apt install libportaudio2` (Debian, Ubuntu) or `sudo dnf install portaudio`"
COMMON_RATES = (48_000, 44_100)


class Device(NamedTuple):
    """The field names are the keys of `chiplane devices --json`."""

    number: int
    name: str
    interface: str
    rate: int
    default: bool


def _load_sounddevice() -> ModuleType:
    try:
        return import_module("sounddevice")  # which loads PortAudio and scans the devices
    except OSError:
        raise DeviceError(f"the PortAudio library is missing: {INSTALL_HINT}") from None
    except Exception as error:  # sounddevice.PortAudioError, whose module has not loaded
        raise _describe_scan_error(error) from None


def _describe_scan_error(error: Exception) -> DeviceError:
    return DeviceError(f"{NO_DEVICE}; PortAudio reports: {' '.join(str(error).split())}")


def scan_devices() -> None:
    """Updates PortAudio's list of devices, while no stream is open. Raises DeviceError if there is no output."""
    if sounddevice := sys.modules.get("sounddevice"):
        try:
            if sounddevice._initialized:
                sounddevice._terminate()  # PortAudio scans the devices only when it is initialised
            sounddevice._initialize()
        except sounddevice.PortAudioError as error:
            raise _describe_scan_error(error) from None
    if not list_devices():
        raise DeviceError(NO_DEVICE)


def list_devices() -> list[Device]:
    """Lists the outputs that PortAudio finds."""
    sounddevice = _load_sounddevice()
    return [
        Device(
            info["index"],
            info["name"],
            sounddevice.query_hostapis(info["hostapi"])["name"],
            round(info["default_samplerate"]),
            info["index"] == sounddevice.default.device[1],
        )
        for info in sounddevice.query_devices()
        if info["max_output_channels"] > 0
    ]


class DeviceStream:
    """Plays what `reader` gives, converted if the device does not accept stereo at `rate`. Raises DeviceError.

    Args:
        device: A device's number or words of its name, or None for the default device.
        rate: The system's frames per second.
        buffer_seconds: The latency to request from PortAudio.
        reader: The source of the frames.
    """

    def __init__(self, device: str | int | None, rate: int, buffer_seconds: float, reader: OutputReader) -> None:
        self.buffer_seconds, self.reader = buffer_seconds, reader
        self._device = int(device) if isinstance(device, str) and device.isdecimal() else device
        sounddevice = _load_sounddevice()
        try:
            self._open_supported_format(sounddevice, rate)
            self._stream.start()
        except (sounddevice.PortAudioError, ValueError) as error:
            cause = " ".join(str(error).split())
            raise DeviceError(f"cannot open the sound device: {cause}; `chiplane devices` lists them") from None

    def _open_supported_format(self, sounddevice: ModuleType, rate: int) -> None:
        """Tries `rate` first, because it needs no conversion. If every rate fails, it raises the first error."""
        info = sounddevice.query_devices(self._device, "output")
        channel_count, errors = min(2, info["max_output_channels"]), []
        for device_rate in dict.fromkeys((rate, round(info["default_samplerate"]), *COMMON_RATES)):
            self.callback = DeviceCallback(self.reader, rate, device_rate, channel_count)  # PortAudio has no reference
            function_address, userdata_address = self.callback.get_addresses()
            try:
                self._stream = sounddevice._StreamBase(
                    "output",
                    samplerate=device_rate,
                    device=self._device,
                    channels=channel_count,
                    dtype="int16",
                    latency=self.buffer_seconds,
                    dither_off=True,
                    callback=sounddevice._ffi.cast("PaStreamCallback*", function_address),
                    userdata=sounddevice._ffi.cast("void*", userdata_address),
                )
                return
            except sounddevice.PortAudioError as error:
                errors.append(error)
        raise errors[0]

    @property
    def latency_seconds(self) -> float:
        """The size of the buffer that PortAudio has granted."""
        return self._stream.latency or self.buffer_seconds

    def stop(self) -> None:
        # PortAudio documents that it plays its pending buffers, but a sound server drops the last milliseconds.
        time.sleep(2 * self.buffer_seconds + 0.02)
        self._stream.stop(ignore_errors=True)
        self._stream.close(ignore_errors=True)

    def abort(self) -> None:
        """Closes a device that has stopped playing, without waiting for it."""
        self._stream.close(ignore_errors=True)

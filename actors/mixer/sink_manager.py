"""Runs the sink inside the mixer process. While it is unavailable, the output is discarded in real time."""

__lazy_modules__ = ["chiplane.actors.mixer.device_manager", "chiplane.sinks.paced"]

import os

from chiplane.actors.mixer.device_manager import DeviceManager
from chiplane.actors.mixer.mix_loop import MixLoop
from chiplane.actors.protocol.recording_errors import send_error
from chiplane.actors.protocol.settings import Settings
from chiplane.base.errors import ChiplaneError, FileError
from chiplane.base.ring import OutputRing
from chiplane.sinks.output_reader import OutputReader
from chiplane.sinks.paced import WavSink
from chiplane.sinks.spec import DeviceSinkSpec, NullSinkSpec, WavSinkSpec

CHECK_INTERVAL_SECONDS, IDLE_CHECK_INTERVAL_SECONDS = 0.1, 1.0


class SinkManager:
    """The mix loop pulls its `clock_reader` by the clock. It serves as the null sink, and in place of a failed sink."""

    def __init__(self, settings: Settings, loop: MixLoop) -> None:
        clock_reader = loop.clock_reader
        self._settings, self._clock_reader = settings, clock_reader
        self._device: DeviceManager | None = None
        self._recording: WavSink | None = None
        self._recording_problem: str | None = None
        clock_reader.is_audible = clock_reader.is_open = isinstance(settings.sink, NullSinkSpec)
        match settings.sink:
            case DeviceSinkSpec(device):
                self._device = DeviceManager(settings, device, loop)
                self._device.wait_for_first_result()
            case WavSinkSpec(path):
                self._start_recording(WavSink(os.fsdecode(path)), loop.output)

    def _start_recording(self, sink: WavSink, output: OutputRing) -> None:
        sink.is_locked_by_host, sink.period_seconds = True, self._settings.mix_period_seconds
        sink.on_error = self._send_recording_error
        try:
            sink.start(self._settings.rate, 2, OutputReader(output))
        except ChiplaneError as error:
            self._send_recording_error(str(error))
            self._drop_recording(str(error))
        else:
            self._recording = sink

    def _send_recording_error(self, message: str) -> None:
        send_error(self._settings.directory, message)

    def _drop_recording(self, problem: str) -> None:
        self._recording, self._recording_problem, self._clock_reader.is_open = None, problem, True

    @property
    def check_interval_seconds(self) -> float:
        return CHECK_INTERVAL_SECONDS if self._device or self._recording else IDLE_CHECK_INTERVAL_SECONDS

    def check_sink(self) -> str | None:
        """Detects a failed sink. Returns why there is no output now, or None."""
        if self._device:
            self._device.check_timeouts()
            return self._device.problem
        if self._recording and (problem := self._recording.problem):
            self.close()
            self._drop_recording(problem)
        return self._recording_problem

    def close(self) -> None:
        if self._device:
            self._device.close()
        try:
            if self._recording:
                self._recording.stop()
        except FileError as error:
            self._send_recording_error(str(error))

"""Adapts a console's machine to a voice: converts its rate, repeats it, ramps its mutes, and ends it on silence."""

from collections.abc import Buffer, Callable, Mapping
from contextlib import suppress
from typing import Any

import cython
import msgpack
from cython.cimports.chiplane.base.native import simd_void
from cython.cimports.chiplane.drivers.looping import (
    AUDIBLE_THRESHOLD,
    SKIP_BUFFER_SAMPLES,
    VECTOR_FRAMES,
    VECTOR_SAMPLES,
    WINDOW_FRAMES,
    LoopState,
    SilenceDetector,
)
from cython.cimports.libc.stdint import int16_t, int64_t
from cython.cimports.libc.string import memcpy, memset

from chiplane.drivers import registry
from chiplane.drivers.engine_commands import EngineCommand
from chiplane.drivers.meters import measure_channel_levels
from chiplane.drivers.resampled import ResampledMachine
from chiplane.drivers.stems import SoloMachines

if not cython.compiled:
    from chiplane.drivers.machine import Machine
    from chiplane.drivers.mute_ramp import MuteRamp
    from chiplane.drivers.stems import StemRecorder


def create_machine(format: str, data: Buffer, rate: int, track: int, options: Mapping[str, Any]) -> Machine:
    """Creates a machine that renders at `rate` Hz, resampling its output if its native rate differs.

    Args:
        format: The name of a registered format.
        data: The `Sound.data` of a sound of that format.
        rate: The sample rate of the output, in Hz.
        track: The track number, from 1.
        options: The format's options, already validated.
    """
    create = registry.get_format(format).create
    assert create is not None
    machine = create(data, rate, track, **options)
    return machine if machine.rate == rate else ResampledMachine(machine, rate)


def update_extremes(
    detector: cython.pointer[SilenceDetector], samples: cython.pointer[int16_t], count: cython.int
) -> simd_void:
    """Includes `count` frames in the extremes of the current window."""
    local: SilenceDetector = detector[0]
    vector_count: cython.Py_ssize_t = count // VECTOR_FRAMES
    i: cython.Py_ssize_t
    element: cython.Py_ssize_t
    for i in range(vector_count):
        for element in range(VECTOR_SAMPLES):
            local.minimum[element] = min(local.minimum[element], samples[VECTOR_SAMPLES * i + element])
            local.maximum[element] = max(local.maximum[element], samples[VECTOR_SAMPLES * i + element])
    detector[0] = local
    for i in range(VECTOR_SAMPLES * vector_count, 2 * count):
        detector.minimum[i & 1] = min(detector.minimum[i & 1], samples[i])
        detector.maximum[i & 1] = max(detector.maximum[i & 1], samples[i])


def close_window(detector: cython.pointer[SilenceDetector]) -> cython.bint:
    """Returns whether the current window is audible, and starts a new window."""
    is_audible: cython.bint = False
    stereo_channel: cython.int
    element: cython.int
    for stereo_channel in range(2):
        minimum: int16_t = 32767
        maximum: int16_t = -32768
        for element in range(stereo_channel, VECTOR_SAMPLES, 2):
            minimum, maximum = min(minimum, detector.minimum[element]), max(maximum, detector.maximum[element])
            detector.minimum[element], detector.maximum[element] = 32767, -32768
        is_audible |= maximum - minimum >= AUDIBLE_THRESHOLD
    return is_audible


def is_window_audible(window: cython.pointer[int16_t]) -> cython.bint:
    detector = cython.declare(SilenceDetector)
    memset(cython.address(detector), 0, cython.sizeof(detector))
    close_window(cython.address(detector))
    update_extremes(cython.address(detector), window, WINDOW_FRAMES)
    return close_window(cython.address(detector))


@cython.final
@cython.cclass
class LoopingMachine(Machine):
    """Plays a sound a number of times without a gap, with a new inner machine for each repetition.

    A repetition ends when the inner machine ends or a silence timeout expires. A fault, or a repetition of no frames,
    ends the whole sound. This class executes the engine's commands, and forwards the console's to the inner machine.

    `mute` applies at once up to the first played frame, and is ramped later. During a cross-fade, it waits for the end.

    Args:
        create: Returns a new inner machine at frame 0.
        play_count: The number of repetitions; 0 means unlimited.
        silence_timeout_frames: A repetition ends this many frames after its last audible window; 0 disables both
            timeouts.
        initial_silence_timeout_frames: A repetition ends after this many frames if none of them is audible.
    """

    if not cython.compiled:
        loop: LoopState
        mute_ramp: MuteRamp

    def __init__(
        self,
        create: Callable[[], Machine],
        play_count: int = 1,
        silence_timeout_frames: int = 0,
        initial_silence_timeout_frames: int = 0,
    ) -> None:
        inner = create()
        super().__init__(inner.rate)
        self.inner = inner
        self.channels = tuple(inner.channels)
        self.create = create
        self.persistent_arguments: dict[str, tuple[Any, ...]] = {}
        self.meter_machine: Machine | None = None
        self.stem_recorder: StemRecorder | None = None
        self.captured_stem_mask = 0
        self.mute_ramp = None  # type: ignore[assignment]  # Created by the first mute that needs it.
        self.first_frame = self.ramp_end_frame = self.requested_mute_mask = self.applied_mute_mask = 0
        self.silence_timeout_frames = silence_timeout_frames
        self.initial_silence_timeout_frames = initial_silence_timeout_frames
        self.loop.play_count = play_count
        self.begin_repetition(0)

    def begin_repetition(self, frame: int64_t) -> cython.void:
        close_window(cython.address(self.loop.detector))
        self.loop.start_frame = frame
        self.loop.deadline_frame = frame + self.initial_silence_timeout_frames

    def detect_silence(self, samples: cython.pointer[int16_t], frame: int64_t, stop: int64_t) -> cython.void:
        """Postpones the deadline for each audible window in `samples`, which holds the frames `frame` to `stop`."""
        window_end: int64_t = stop - stop % WINDOW_FRAMES
        if window_end - WINDOW_FRAMES >= frame and is_window_audible(
            samples + 2 * (window_end - WINDOW_FRAMES - frame)
        ):
            close_window(cython.address(self.loop.detector))  # Earlier windows cannot affect the deadline.
            self.loop.deadline_frame = window_end + self.silence_timeout_frames
            samples, frame = samples + 2 * (window_end - frame), window_end
        while frame < stop:
            size: cython.int = min(stop - frame, WINDOW_FRAMES - frame % WINDOW_FRAMES)
            update_extremes(cython.address(self.loop.detector), samples, size)
            samples, frame = samples + 2 * size, frame + size
            if frame % WINDOW_FRAMES == 0 and close_window(cython.address(self.loop.detector)):
                self.loop.deadline_frame = frame + self.silence_timeout_frames

    def fill(self, out: cython.pointer[int16_t], count: cython.int) -> cython.void:
        if self.stem_recorder is None:
            self.render_repetitions(out, count)
            return
        self.render_repetitions(self.stem_recorder.planes, count)
        if out:
            memcpy(out, self.stem_recorder.planes, 4 * count)
        with cython.gil:
            self.stem_recorder.store_frames(self.captured_stem_mask, min(count, self.end - self.frame))
        self.has_pending_events = True

    def render_repetitions(self, out: cython.pointer[int16_t], count: cython.int) -> cython.void:
        skip_buffer = cython.declare(int16_t[SKIP_BUFFER_SAMPLES])
        if self.silence_timeout_frames and not out:
            out = skip_buffer  # Silence detection needs the samples, even during a skip.
        frame: int64_t = self.frame
        stop: int64_t = frame + count
        while frame < min(stop, self.end):
            segment_end: int64_t = stop
            if self.silence_timeout_frames:
                segment_end = min(stop, self.loop.deadline_frame, frame + self.silence_timeout_frames)
            if frame < self.ramp_end_frame:
                segment_end = min(segment_end, self.ramp_end_frame)
            if not out:
                self.inner.skip_end_frame = self.skip_end_frame - self.loop.start_frame
            self.inner.run(out, segment_end - frame)
            self.captured_stem_mask |= self.inner.stem_mask
            if self.inner.has_pending_events:
                with cython.gil:
                    self.forward_events()
            has_ended: cython.bint = self.inner.end < self.inner.frame
            if has_ended:
                segment_end = self.loop.start_frame + self.inner.end
            if frame < self.ramp_end_frame:
                self.mute_ramp.blend_frames(out, frame, segment_end - frame)
            if self.silence_timeout_frames:
                self.detect_silence(out, frame, segment_end)
            if has_ended or (self.silence_timeout_frames and segment_end == self.loop.deadline_frame):
                with cython.gil:
                    self.end_repetition(segment_end)
            if out:
                out += 2 * (segment_end - frame)
            frame = segment_end

    def forward_events(self) -> None:
        for frame, name, *args in self.inner.events():
            if name != "ended":
                self.relay(self.loop.start_frame + frame, name, *args)

    def end_repetition(self, frame: int) -> None:
        if self.loop.play_count == 1 or self.fault or frame == self.loop.start_frame:
            self.finish(frame)
        else:
            self.loop.play_count = max(0, self.loop.play_count - 1)
            self.inner = self.create_repetition(self.applied_mute_mask)
            if self.stem_recorder is not None:
                self.enable_inner_stems()
            if frame < self.ramp_end_frame:
                self.mute_ramp.replace_machine(self.create_repetition(self.mute_ramp.previous_mask))
            self.begin_repetition(frame)

    def create_repetition(self, mute_mask: int) -> Machine:
        machine = self.create()
        for name, args in self.persistent_arguments.items():
            machine.send(0, name, *args)
        if mute_mask and "mute" in machine.persistent_commands:
            machine.send(0, "mute", mute_mask)
        return machine

    def enable_inner_stems(self) -> int:
        if stem_count := self.inner.enable_stems():
            return stem_count
        self.inner = SoloMachines(self.inner, self.create)
        return self.inner.enable_stems()

    def collect(self) -> None:
        if self.stem_recorder is not None and self.stem_recorder.frame_count:
            self.emit(min(self.frame, self.end), "stems", *self.stem_recorder.take_stems())

    def update_mute(self) -> None:
        mask, previous_mask = self.requested_mute_mask, self.applied_mute_mask
        is_ramping = self.frame < self.ramp_end_frame
        if is_ramping and self.frame > self.mute_ramp.start_frame:
            self.send(self.ramp_end_frame, EngineCommand.UPDATE_MUTE)
        elif mask != previous_mask:
            has_started = self.frame > self.first_frame
            if has_started and not is_ramping and not self.inner.ramps_mute:
                with suppress(NotImplementedError):  # A machine that has no snapshots is muted without a ramp.
                    self.start_mute_ramp(self.frame, self.inner.snapshot(), previous_mask)
            self.inner.send(0, "ramp_mute" if has_started and self.inner.ramps_mute else "mute", mask)
            self.applied_mute_mask = mask

    def start_mute_ramp(self, frame: int, snapshot: bytes, previous_mask: int) -> None:
        if self.mute_ramp is None:
            self.mute_ramp = MuteRamp(self.create())
        self.mute_ramp.start_ramp(frame, snapshot, previous_mask)
        self.ramp_end_frame = self.mute_ramp.end_frame

    def apply_engine_command(self, command: EngineCommand, *args: Any) -> None:
        if command == EngineCommand.SET_PLAY_COUNT:
            (self.loop.play_count,) = args
        elif command == EngineCommand.MEASURE_CHANNELS:
            self.meter_machine = self.meter_machine or self.create()
            self.emit(self.frame, "levels", measure_channel_levels(self.inner, self.meter_machine))
        elif command == EngineCommand.SET_POSITION:
            (self.first_frame,) = args
        elif command == EngineCommand.UPDATE_MUTE:
            self.update_mute()
        elif command == EngineCommand.CAPTURE_STEMS and not self.frame:
            self.stem_recorder = StemRecorder(self.enable_inner_stems())
        else:
            super().apply_engine_command(command, *args)

    def apply(self, name: str, *args: Any) -> None:
        if name == "mute" and self.channels:
            (self.requested_mute_mask,) = args
            self.update_mute()
            return
        self.inner.send(0, name, *args)
        if self.frame < self.ramp_end_frame:
            self.mute_ramp.send_command(name, args)
        if name in self.inner.persistent_commands:
            self.persistent_arguments[name] = args

    def save_state(self) -> bytes:
        mute = self.first_frame, self.requested_mute_mask, self.applied_mute_mask
        ramp = self.mute_ramp.save_state() if self.frame < self.ramp_end_frame else None
        return msgpack.packb([self.inner.snapshot(), self.loop, self.persistent_arguments, mute, ramp])

    def load_state(self, state: bytes) -> None:
        snapshot, self.loop, self.persistent_arguments, mute, ramp = msgpack.unpackb(state)
        self.first_frame, self.requested_mute_mask, self.applied_mute_mask = mute
        self.ramp_end_frame = 0
        if ramp:
            self.start_mute_ramp(*ramp)
        self.inner.restore(snapshot)

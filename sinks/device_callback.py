"""PortAudio's callback. It never takes the GIL, and converts the output to the device's rate and channel count."""

from __future__ import annotations

import cython
from cython.cimports.chiplane.base.native import MONOTONIC, read_clock_ns, store_release
from cython.cimports.chiplane.base.ring import FRAME_BYTES
from cython.cimports.chiplane.dsp.converter import Conversion
from cython.cimports.chiplane.dsp.source import Source
from cython.cimports.chiplane.sinks.device_callback import (
    CHUNK_FRAMES,
    CHUNK_SAMPLES,
    PA_CONTINUE,
    PA_OUTPUT_UNDERFLOW,
    TimeInfo,
)
from cython.cimports.libc.stdint import int16_t, int64_t, uintptr_t
from cython.cimports.libc.stdlib import llabs
from cython.cimports.libc.string import memmove

if not cython.compiled:
    from chiplane.dsp.converter import convert_frames, locate_output_frame, plan_conversion
    from chiplane.dsp.source import reset_source
    from chiplane.sinks.output_reader import OutputReader

# A device's estimates of its delay are smoothed, except across a change larger than this.
MAX_JITTER_NS = cython.declare(int64_t, 3_000_000)
STARTUP_CALL_COUNT = cython.declare(int64_t, 16)


@cython.final
@cython.cclass
class DeviceCallback:
    """Fills the buffers of a device that has `device_rate` and `channel_count` (1 or 2) from `reader`.

    Attributes:
        call_count: The number of buffers that the device has requested.
        underflow_count: The number of underflows so far.
        silent_frames: The number of frames in the latest buffers that were entirely silent.
    """

    if not cython.compiled:
        call_count: int
        underflow_count: int
        silent_frames: int
        conversion: Conversion

    def __init__(self, reader: OutputReader, rate: int, device_rate: int, channel_count: int) -> None:
        self.reader, self.channel_count, self.needs_resampling = reader, channel_count, rate != device_rate
        self.ns_per_frame = 1e9 / rate
        self.call_count = self.underflow_count = self.silent_frames = self.deadline_ns = 0
        discarded = cython.declare(int16_t[2])
        if self.needs_resampling:
            self.conversion = plan_conversion(rate, device_rate)
            capacity = 2 * self.conversion.half_width + (CHUNK_FRAMES * self.conversion.step >> 32) + 2
            self.window = memoryview(bytearray(FRAME_BYTES * capacity)).cast("h")
            # Resampling one frame of silence builds the filter, which the callback must not do.
            self.window_start, self.window_frames = -self.conversion.half_width, capacity
            self.resample_chunk(discarded, 1)
            self.device_frame = 0
            self.window_start, self.window_frames = -self.conversion.half_width, self.conversion.half_width

    def get_addresses(self) -> tuple[int, int]:
        """Returns the addresses of the PaStreamCallback and of its user data, which is this object."""
        return cython.cast(uintptr_t, fill_portaudio_buffer), cython.cast(uintptr_t, cython.cast(cython.p_void, self))

    def handle_request(
        self, output: cython.pointer[int16_t], frame_count: int64_t, time_info: cython.pointer[TimeInfo], flags: int64_t
    ) -> cython.void:
        self.call_count += 1
        if self.reader.is_open:
            now_ns: int64_t = read_clock_ns(MONOTONIC)
            delay_ns: int64_t = self.get_delay_ns(time_info)
            self.detect_underflow(now_ns, delay_ns, frame_count, flags)
            self.update_playback_origin(now_ns + delay_ns)
        self.fill_buffer(output, frame_count)
        set_bits: int16_t = 0
        i: int64_t
        for i in range(self.channel_count * frame_count):
            set_bits |= output[i]
        self.silent_frames = 0 if set_bits else self.silent_frames + frame_count

    def get_delay_ns(self, time_info: cython.pointer[TimeInfo]) -> int64_t:
        """Returns the time until the device plays the first frame of the requested buffer."""
        delay_seconds: cython.double = time_info.output_time - time_info.current_time
        if time_info.current_time and delay_seconds >= 0:
            return cython.cast(int64_t, 1e9 * delay_seconds)
        return cython.cast(int64_t, self.reader.ring.status.device_frames * self.ns_per_frame)

    def detect_underflow(self, now_ns: int64_t, delay_ns: int64_t, frame_count: int64_t, flags: int64_t) -> cython.void:
        """Through a sound server, PortAudio misses most underflows, so a callback that comes too late also counts."""
        status = self.reader.ring.status
        missed_frames: int64_t = cython.cast(int64_t, (now_ns - self.deadline_ns) / self.ns_per_frame)
        if self.deadline_ns and missed_frames > 0:
            self.underflow_count += 1
            status.underflow_frames += missed_frames
        elif flags & PA_OUTPUT_UNDERFLOW:
            self.underflow_count += 1
            status.underflow_frames += frame_count  # PortAudio does not report the length
        queued_ns: cython.double = max(delay_ns, status.device_frames * self.ns_per_frame)
        # The first callbacks have no deadline, because a sound server may take long to wake the device.
        if self.call_count > STARTUP_CALL_COUNT:
            self.deadline_ns = now_ns + cython.cast(int64_t, queued_ns + frame_count * self.ns_per_frame)

    def update_playback_origin(self, playback_ns: int64_t) -> cython.void:
        """`playback_ns` is the monotonic time at which the next frame to be read will be played."""
        status = self.reader.ring.status
        next_frame: int64_t = status.indexes.read_index - self.conversion.half_width  # which is 0 without resampling
        origin_ns: int64_t = playback_ns - cython.cast(int64_t, next_frame * self.ns_per_frame)
        if llabs(origin_ns - status.playback_origin_ns) < MAX_JITTER_NS:
            origin_ns = status.playback_origin_ns + (origin_ns - status.playback_origin_ns) // 8
        store_release(cython.address(status.playback_origin_ns), origin_ns)

    def resample_chunk(self, output: cython.pointer[int16_t], frame_count: cython.int) -> cython.void:
        """Writes `frame_count` stereo frames, at most CHUNK_FRAMES, and reads only the frames that they need."""
        window: cython.pointer[int16_t] = cython.address(self.window[0])
        conversion = cython.address(self.conversion)
        next_index: int64_t = locate_output_frame(conversion, self.device_frame + frame_count).index - self.window_start
        missing_count: int64_t = next_index + conversion.half_width + 1 - self.window_frames
        if missing_count > 0:
            self.reader.read_frames(cython.cast(cython.p_uchar, window + 2 * self.window_frames), missing_count)
            self.window_frames += missing_count
        source = cython.declare(Source)
        reset_source(cython.address(source), window, 2, False, self.window_frames)
        converted = cython.cast(cython.p_char, output)
        convert_frames(conversion, cython.address(source), self.window_start, self.device_frame, converted, frame_count)
        used_count: int64_t = max(0, next_index - conversion.half_width)
        self.device_frame += frame_count
        self.window_start += used_count
        self.window_frames -= used_count
        memmove(window, window + 2 * used_count, FRAME_BYTES * self.window_frames)

    def fill_buffer(self, output: cython.pointer[int16_t], frame_count: int64_t) -> cython.void:
        if self.channel_count == 2 and not self.needs_resampling:
            self.reader.read_frames(cython.cast(cython.p_uchar, output), frame_count)
            return
        stereo = cython.declare(int16_t[CHUNK_SAMPLES])
        i: cython.int
        while frame_count:
            count: cython.int = min(frame_count, CHUNK_FRAMES)
            if self.needs_resampling:
                self.resample_chunk(stereo, count)
            else:
                self.reader.read_frames(cython.cast(cython.p_uchar, stereo), count)
            if self.channel_count == 2:
                memmove(output, stereo, FRAME_BYTES * count)
            else:
                for i in range(count):
                    output[i] = stereo[2 * i] + stereo[2 * i + 1] >> 1
            output, frame_count = output + self.channel_count * count, frame_count - count


def fill_portaudio_buffer(
    input: cython.p_void,
    output: cython.p_void,
    frame_count: cython.ulong,
    time_info: cython.pointer[TimeInfo],
    flags: cython.ulong,
    userdata: cython.p_void,
) -> cython.int:
    samples = cython.cast(cython.pointer[int16_t], output)
    cython.cast(DeviceCallback, userdata).handle_request(samples, frame_count, time_info, flags)
    return PA_CONTINUE

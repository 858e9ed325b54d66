cimport cython
from libc.stdint cimport int16_t, int64_t

from chiplane.dsp.converter cimport Conversion, convert_frames, locate_output_frame, plan_conversion
from chiplane.dsp.source cimport Source, reset_source
from chiplane.sinks.output_reader cimport OutputReader

cdef enum:
    PA_OUTPUT_UNDERFLOW = 4  # paOutputUnderflow, a bit of PaStreamCallbackFlags
    PA_CONTINUE = 0          # paContinue, a PaStreamCallbackResult
    CHUNK_FRAMES = 256       # device frames that are converted at a time
    CHUNK_SAMPLES = 2 * CHUNK_FRAMES

cdef struct TimeInfo:  # PaStreamCallbackTimeInfo, in seconds of the stream's own clock
    double input_time
    double current_time
    double output_time  # when the buffer's first frame is played

@cython.final
cdef class DeviceCallback:
    cdef OutputReader reader
    cdef double ns_per_frame     # at the system's rate
    cdef int64_t deadline_ns     # the monotonic time at which the device runs out of frames; 0 if it is unknown
    cdef int channel_count
    cdef bint needs_resampling
    cdef Conversion conversion
    cdef int64_t device_frame    # the next one to convert
    cdef int64_t window_start    # the system frame at the start of `window`, counted from the first one read
    cdef int16_t[::1] window     # frames that have been read and that the filter still needs
    cdef int64_t window_frames
    cdef readonly int64_t call_count
    cdef readonly int64_t underflow_count
    cdef readonly int64_t silent_frames

    cdef void handle_request(self, int16_t* output, int64_t frame_count, TimeInfo* time_info, int64_t flags) noexcept nogil
    cdef int64_t get_delay_ns(self, TimeInfo* time_info) noexcept nogil
    cdef void detect_underflow(self, int64_t now_ns, int64_t delay_ns, int64_t frame_count, int64_t flags) noexcept nogil
    cdef void update_playback_origin(self, int64_t playback_ns) noexcept nogil
    cdef void resample_chunk(self, int16_t* output, int frame_count) noexcept nogil
    cdef void fill_buffer(self, int16_t* output, int64_t frame_count) noexcept nogil

# Private to this module.
cdef int fill_portaudio_buffer(
    void* input, void* output, unsigned long frame_count, TimeInfo* time_info, unsigned long flags, void* userdata
) noexcept nogil

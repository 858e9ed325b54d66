from libc.stdint cimport int16_t, int64_t

from chiplane.drivers.machine cimport MAX_FILL, Machine
from chiplane.drivers.pcm.playhead cimport Playhead
from chiplane.dsp.rate_filters cimport MAX_RATE_HALF_WIDTH
from chiplane.dsp.resampler cimport advance_cursor, get_max_step, get_reach, resample
from chiplane.dsp.sound_converter cimport SoundConverter
from chiplane.dsp.source cimport get_loop_end, locate_frame, reset_source

cdef enum:
    WINDOW_FRAMES = 8192 + 3 * MAX_RATE_HALF_WIDTH
    WINDOW_BYTES = 8 * WINDOW_FRAMES
    MAX_FILL_SAMPLES = 2 * MAX_FILL

cdef class Stream(Machine):
    cdef SoundConverter converter
    cdef Playhead playhead
    cdef int64_t window_start  # the indexes of the converted frames in `window`
    cdef int64_t window_end
    cdef char[WINDOW_BYTES] window

    cdef void fill(self, int16_t* out, int count) noexcept nogil

from libc.stdint cimport int64_t

from chiplane.dsp.convolution cimport Trajectory, Window, filter_rate_zone
from chiplane.dsp.rate_filters cimport find_rate_zone
from chiplane.dsp.sample_format cimport get_sample_bytes
from chiplane.dsp.source cimport (
    Source, count_remaining_plays, fill_window, get_frames, get_loop_end, set_play_count
)

# A cursor's speed. A step is the distance that the cursor moves for each output frame, in units of 2^-32 source frame.
# A glide is a linear change of the step.
cdef struct Speed:
    int64_t target_step   # the step after the glide
    int64_t step_slope    # change of the step for each output frame of the glide
    int64_t glide_frames  # output frames that remain in the glide

cdef struct Cursor:
    int64_t index
    int64_t fraction  # in units of 2^-32 source frame
    Speed speed

cdef void reset_cursor(Cursor* cursor) noexcept nogil
cdef void start_glide(Cursor* cursor, double rate, int64_t frame_count) noexcept nogil
cdef int64_t get_max_step(const Cursor* cursor) noexcept nogil
cdef int get_reach(const Cursor* cursor) noexcept nogil
cdef void seek_cursor(Source* source, Cursor* cursor, int64_t position) noexcept nogil
cdef void advance_cursor(Cursor* cursor, int64_t frame_count) noexcept nogil
cdef const void* take_unfiltered_frames(const Source* source, Cursor* cursor, int* frame_count) noexcept nogil
cdef int resample(const Source* source, Cursor* cursor, void* output, int frame_count) noexcept nogil

# Private to this module.
cdef int64_t get_step(const Cursor* cursor) noexcept nogil
cdef bint is_unfiltered(const Cursor* cursor) noexcept nogil
cdef void copy_as_stereo(const Source* source, const void* samples, void* output, int frame_count) noexcept nogil
cdef int filter_batch(const Source* source, Cursor* cursor, void* output, int frame_count) noexcept nogil

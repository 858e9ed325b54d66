from libc.stdint cimport int64_t

from chiplane.dsp.convolution cimport Window, load_window
from chiplane.dsp.sample_format cimport get_sample_bytes

# Where the loop is in a sound, and how its frames are stored: the tail, then the head, then the `length` plain frames.
cdef struct Extent:
    int64_t length
    int64_t loop_start
    int64_t period_frames   # of `period_iterations` iterations of the loop
    int period_iterations   # 1, unless the loop is short and an iteration is no whole number of frames
    int tail_frames         # replace the plain frames before a jump back to the start of the loop
    int head_frames         # replace the plain frames after such a jump

cdef struct Source:
    const void* samples       # interleaved
    short channels
    short is_float
    Extent extent
    int64_t repeat_count      # the number of jumps back to the start of the loop
    int64_t repeated_frames   # frames that those repetitions add to the length

cdef void reset_source(Source* source, const void* samples, int channels, bint is_float, int64_t length) noexcept nogil
cdef int64_t get_loop_end(const Extent* extent) noexcept nogil
cdef void set_play_count(Source* source, int64_t index, int64_t play_count) noexcept nogil
cdef int64_t count_remaining_plays(const Source* source, int64_t index) noexcept nogil
cdef int64_t get_position(const Source* source, int64_t index) noexcept nogil
cdef int64_t locate_frame(const Source* source, int64_t index, int64_t* contiguous_count) noexcept nogil
cdef const void* get_frames(const Source* source, int64_t index, int64_t* contiguous_count) noexcept nogil
cdef void fill_window(const Source* source, int64_t first_index, int frame_count, Window* window) noexcept nogil

# Private to this module.
cdef int64_t count_iterations(const Extent* extent, int64_t index) noexcept nogil
cdef int64_t count_loop_frames(const Extent* extent, int64_t iteration_count) noexcept nogil

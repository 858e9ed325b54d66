from libc.stdint cimport int64_t

from chiplane.dsp.conversion_filters cimport get_conversion_filter, get_cycle_filter, get_half_width, get_phase_count
from chiplane.dsp.convolution cimport filter_cycle, filter_trajectory
from chiplane.dsp.sample_format cimport get_sample_bytes
from chiplane.dsp.source cimport Source, fill_window

# The conversion between two sample rates.
cdef struct Conversion:
    int64_t step          # the distance between output frames, in units of 2^-32 source frame
    int64_t phase_count   # if nonzero, that distance is exactly `phase_stride` / `phase_count` source frames
    int64_t phase_stride
    int half_width        # source frames that the filter reads on either side of a position

cdef struct Instant:
    int64_t index     # of a source frame
    int64_t fraction  # in units of 2^-32 source frame

cdef Conversion plan_conversion(int64_t source_rate, int64_t output_rate) noexcept nogil
cdef Instant locate_output_frame(const Conversion* conversion, int64_t frame) noexcept nogil
cdef void convert_with_step(
    const Conversion* conversion, const Source* source, Instant start, int64_t step, char* output, int64_t frame_count
) noexcept nogil
cdef void convert_frames(
    const Conversion* conversion, const Source* source, int64_t source_start, int64_t frame, char* output,
    int64_t frame_count
) noexcept nogil

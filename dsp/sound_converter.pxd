cimport cython
from libc.stdint cimport int64_t

from chiplane.dsp.converter cimport Conversion, convert_frames, convert_with_step, locate_output_frame, plan_conversion
from chiplane.dsp.sample_format cimport copy_samples
from chiplane.dsp.source cimport Extent, Source, get_loop_end, reset_source

@cython.final
cdef class SoundConverter:
    cdef Extent extent
    cdef Conversion conversion
    cdef object reader
    cdef object layout
    cdef object output_rate
    cdef int channels
    cdef int frame_bytes
    cdef int64_t segment_frames   # converted frames that correspond to one read
    cdef bytearray source_frames  # the most recently read frames, which start at `source_start`
    cdef int64_t source_start
    cdef bytearray seam           # the tail and the head, or None until they are needed

    cdef void read_frames(self, int64_t first, int64_t count, char* output)
    cdef void read_all_frames(self, char* output)
    cdef Source describe_frames(self, bytearray frames)
    cdef void convert_plain_frames(
        self, bytearray frames, int64_t source_start, int64_t first, int64_t count, char* output
    )

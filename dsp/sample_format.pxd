from chiplane.base.native cimport simd_void

cdef enum:
    FULL_SCALE = 32768  # the 16-bit value that corresponds to a float sample of 1.0

cdef int get_sample_bytes(bint is_float) noexcept nogil
cdef void copy_samples(void* output, const void* samples, Py_ssize_t sample_count, bint is_float) noexcept nogil
cdef int measure_float_peak(const float* samples, Py_ssize_t sample_count) noexcept nogil

# Private to this module.
cdef simd_void sanitize_floats(float* output, const float* samples, Py_ssize_t sample_count) noexcept nogil

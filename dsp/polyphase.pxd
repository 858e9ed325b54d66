from libc.stdint cimport int64_t

cdef enum:
    VECTOR_LENGTH = 8      # elements of a `float_vector`, which is also the number of output frames in a block
    MAX_HALF_WIDTH = 1024  # maximum number of source frames that a filter reads on either side of a position
    MAX_TAPS = 2 * MAX_HALF_WIDTH

# A Kaiser-windowed sinc function.
cdef struct Lowpass:
    int tap_count  # a multiple of VECTOR_LENGTH
    double cutoff  # in cycles per source frame
    double beta    # of the window

# A filter for any position, which interpolates linearly between 2^`phase_bits` phases. For each phase, `table` has a
# row of taps and then a row of their increase for each 2^-32 frame.
cdef struct Polyphase:
    float* table
    int tap_count
    int phase_bits

cdef void design_taps(float* output, Lowpass lowpass, double phase) noexcept nogil
cdef float* allocate_aligned_floats(size_t count) noexcept nogil
cdef Polyphase get_polyphase(int64_t* table_address, Lowpass lowpass, int phase_bits) noexcept nogil

# Private to this module.
cdef double compute_bessel_i0(double x) noexcept nogil

from libc.stdint cimport uint32_t

cdef struct Flags:
    uint32_t negative  # N, in bit 31
    uint32_t nonzero  # Z is set when this value is 0
    uint32_t overflow  # V, in bit 31
    uint32_t carry  # C, 0 or 1
    uint32_t extend  # X, 0 or 1

cdef uint32_t compute_extended(
    Flags* flags, bint is_addition, uint32_t target, uint32_t source, int bit_count
) noexcept nogil
cdef uint32_t compute_decimal(Flags* flags, bint is_addition, uint32_t target, uint32_t source) noexcept nogil
cdef uint32_t shift_or_rotate(
    Flags* flags, int operation_type, bint is_left, uint32_t value, int count, int bit_count
) noexcept nogil
cdef int multiply_words(Flags* flags, bint is_signed, uint32_t* target, uint32_t source) noexcept nogil
cdef int divide_by_word(Flags* flags, bint is_signed, uint32_t* target, uint32_t source) noexcept nogil

# Private functions, declared here so that they need no decorators.
cdef int _count_unsigned_division_cycles(uint32_t dividend, uint32_t divisor) noexcept nogil

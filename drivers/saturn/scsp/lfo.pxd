from libc.stdint cimport int64_t, uint8_t

cdef enum:
    SAW, SQUARE, TRIANGLE, NOISE

cdef enum:
    NOISE_PERIOD = 131071

cdef struct Lfo:
    bint is_reset  # LFORE: the phase stays 0
    int period  # samples per phase step, 1-1020, from LFOF
    int pitch_wave, pitch_depth  # PLFOWS; PLFOS, 0-7
    int level_wave, level_depth  # ALFOWS; ALFOS, 0-7
    int phase  # 0-255
    int64_t next_step_sample

cdef uint8_t[NOISE_PERIOD] NOISE_BYTES
cdef int[32] STEP_PERIODS

cdef int get_lfo_period(int frequency_index) noexcept nogil
cdef int get_noise_byte(int64_t sample, int slot) noexcept nogil
cdef void advance_lfo(Lfo* lfo, int64_t sample) noexcept nogil
cdef int advance_and_get_run_length(Lfo* lfo, int wave, int64_t sample) noexcept nogil
cdef int get_pitch_offset(Lfo* lfo, int64_t sample, int slot) noexcept nogil
cdef int get_attenuation(Lfo* lfo, int64_t sample, int slot) noexcept nogil

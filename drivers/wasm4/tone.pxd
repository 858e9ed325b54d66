from libc.stdint cimport int64_t, uint32_t

cdef enum:
    UPDATES_PER_SECOND = 60
    TRIANGLE = 2
    NOISE = 3
    CHANNEL_COUNT = 4
    PAN_LEFT = 1
    PAN_RIGHT = 2

cdef struct Tone:  # Has no padding, which would put uninitialised bytes into snapshots.
    double hz
    double end_hz  # 0 means no slide.
    double duty
    int channel
    int attack  # Attack, decay, sustain and release are in updates, 0 to 255.
    int decay
    int sustain
    int release
    int peak  # Peak and volume are in percent, 0 to 100.
    int volume
    int pan  # 0 (both stereo channels), PAN_LEFT or PAN_RIGHT.
    int length_updates  # The sum of the four envelope stages.
    int max_level  # The highest level that the envelope reaches, in percent.

cdef Tone decode_tone(uint32_t frequency, uint32_t duration, uint32_t volume, uint32_t flags) noexcept nogil
cdef int64_t get_update_frame(int64_t update, int rate) noexcept nogil
cdef double get_full_amplitude(int channel) noexcept nogil

# Module-private functions.
cdef double _decode_frequency(uint32_t halfword, bint is_note_mode) noexcept nogil

from libc.stdint cimport int32_t, int64_t

cdef enum:
    ATTACK, DECAY_1, DECAY_2, RELEASE_FRAMES

cdef enum:
    ATTACK_START = 0x280
    INAUDIBLE = 0x3C0  # at this attenuation and above, a slot stops reading its waveform
    SILENCE = 0x3FF

cdef struct Envelope:
    int[4] rates  # AR, D1R, D2R and RR after key scaling, 0-31; 0 holds the level
    bint has_instant_attack  # AR plus key scaling exceeds 31
    int decay_level  # DL, 0-31
    bint has_attack_hold  # EGHOLD: full level during the attack
    bint is_loop_linked  # LPSLNK: the attack lasts until the loop starts
    bint is_bypassed  # EGBYPASS: always full level
    bint has_key_event  # a key-on or key-off takes effect at the end of the next sample
    bint is_key_on
    int stage
    int level  # attenuation, 0 to SILENCE; 64 units are 6 dB

cdef int advance_envelope(Envelope* envelope, int64_t start, int count, int loop_start, int32_t* levels) noexcept nogil

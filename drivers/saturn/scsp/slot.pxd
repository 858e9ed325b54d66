from libc.stdint cimport int16_t, int32_t, int64_t, uint16_t, uint32_t

from chiplane.base.native cimport simd_void
from chiplane.drivers.saturn.scsp cimport lfo as oscillator
from chiplane.drivers.saturn.scsp.envelope cimport Envelope
from chiplane.drivers.saturn.scsp.lfo cimport Lfo
from chiplane.drivers.saturn.scsp.constants cimport BLOCK_FRAMES

cdef enum:  # the word indexes of a slot's registers
    KEY_CONTROL, START_ADDRESS, LOOP_START, LOOP_END, ENVELOPE_1, ENVELOPE_2
    TOTAL_LEVEL, MODULATION, PITCH, LFO, DSP_SEND, MIXER_SENDS
    REGISTER_COUNT

cdef enum:
    KEY_EXECUTE = 0x1000  # KYONEX
    KEY_ON = 0x0800  # KYONB

cdef enum:
    NO_LOOP, FORWARD, REVERSE, ALTERNATING

cdef enum:
    FROM_RAM, FROM_NOISE

cdef enum:
    FRACTION_BITS = 14
    POSITION_MASK = 0x3FFFFFFF
    HISTORY_LENGTH = 4

cdef struct Slot:
    uint16_t[16] words
    int index  # 0-31

    # The registers, decoded.
    int source  # SSCTL
    int xor_mask  # SBCTL, as the sample bits to invert
    int loop_mode  # LPCTL
    int width_shift  # log2 of the bytes per sample, from PCM8B
    uint32_t address  # SA, in bytes
    int32_t loop_start, loop_end  # LSA and LEA, in samples with FRACTION_BITS
    int attenuation  # TL, 0-1020, in envelope units
    bint is_direct  # SDIR: no envelope, TL or LFO
    bint is_stack_inhibited  # STWINH
    int modulation  # MDL, 5-15, or 0 for none
    int[2] modulators  # MDXSL, MDYSL, 0-63
    int octave  # OCT + 8, 0-15
    int frequency  # FNS with its implicit bit, 0-2047; 1024 is the octave's base rate
    int dsp_input, dsp_level  # ISEL; IMXL, 0-7
    # Left and right gains in units of 1/16384, from DISDL and DIPAN, and from EFSDL and EFPAN.
    int[2] direct_gains, effect_gains

    # Running state.
    Envelope envelope
    Lfo lfo
    int64_t sample  # the index of the next sample to synthesise
    uint32_t position  # in samples, with FRACTION_BITS
    bint is_reading, is_looping, is_backward
    int16_t[HISTORY_LENGTH] stack_history  # its last outputs to the sound stack, oldest first

# The read position and attenuation of a slot for each sample of a block.
cdef struct Trajectory:
    uint32_t[BLOCK_FRAMES + 8] positions
    int32_t[BLOCK_FRAMES] levels
    int read_count  # the count of samples before the slot stops reading

cdef void decode_registers(Slot* slot) noexcept nogil
cdef int predict_last_index(Slot* slot) noexcept nogil
cdef void apply_key(Slot* slot) noexcept nogil
cdef void advance_slot(Slot* slot, int count, Trajectory* trajectory) noexcept nogil

# Private functions, declared here so that they need no decorators.
cdef int _get_step_gain(int step_count) noexcept nogil
cdef void _decode_send(int* gains, int send) noexcept nogil
cdef void _configure_envelope(Slot* slot, int first_word, int second_word) noexcept nogil
cdef simd_void _advance_slot(Slot* slot, int count, Trajectory* trajectory) noexcept nogil

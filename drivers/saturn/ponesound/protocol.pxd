from libc.stdint cimport int8_t, uint32_t, uint8_t

cdef enum:
    SHARED_ADDRESS = 0xC008
    SAMPLES_START = 0xC028
    SAMPLES_END = 0x7F800  # the original driver's stack is above this address
    ENTRY_COUNT = 93
    SH2_RAM_BASE = 0x25A00000  # the address of sound RAM on the main CPU's bus

cdef enum:  # values of `start`
    TICK = 1
    READY = 0x7777
    BOOTING = 0xFFFF

cdef enum:  # values of `control`; positive values are the SCSP's loop modes
    INSTANCED = -4  # an extension of the built-in driver
    ADX_STREAM = -3
    SEMI = -2
    PROTECTED = -1
    VOLATILE = 0
    FORWARD_LOOP = 1

cdef enum:  # values of `encoding`
    PCM_16, PCM_8, ADX

cdef enum:
    NO_SLOT = -1
    STREAM_FRAMES = 1024  # the length of an ADX stream's ring buffer
    # The driver's frame counter starts here, so the first cycle of the ring is that much shorter.
    STREAM_FIRST_FRAME = 2
    ADX_UNITS = 6  # the size of the original driver's shared ADX buffer, in units of one sixth

# Fields wider than a byte are big-endian, so they are byte arrays. The comments give Ponésound's names.
cdef struct SharedBlock:
    uint8_t[4] stream_frames  # adx_stream_length
    uint8_t[2] start
    uint8_t[2] is_half_consumed  # adx_buffer_pass: the driver has read that half of the stream's ring
    uint8_t[2][2] weights  # drv_adx_coef_1 and 2
    uint8_t[4] table  # pcmCtrl
    uint8_t[2] cd  # the effect sends of the CD's two channels

cdef struct Entry:
    int8_t control  # loopType
    uint8_t encoding  # bitDepth
    uint8_t[4] address
    uint8_t[2] loop_start  # LSA
    uint8_t[2] size  # playsize: samples, or frames of ADX
    uint8_t[2] pitch  # pitchword
    uint8_t pan, volume
    uint8_t[2] bytes_per_vblank  # bytes_per_blank
    uint8_t[2] work_size  # decompression_size
    uint8_t permit  # sh2_permit
    int8_t slot  # icsr_target

# Decoder parameters that precede the ADX frames. The original driver never reads this area.
cdef struct Preamble:
    uint8_t[2][2] weights, history
    uint8_t[4] samples
    uint8_t[4] version

# The original driver's ADX parameters, indexed by bytes per vblank / 64. They are 0 at an unsupported rate.
cdef enum:
    ADX_MODE_COUNT = (768 >> 6) + 1

cdef int[ADX_MODE_COUNT] ADX_UNIT_COUNTS
cdef int[ADX_MODE_COUNT] ADX_CORRECTION_INTERVALS

cdef uint32_t read_big_endian(const uint8_t* field, int size) noexcept nogil
cdef void write_big_endian(uint8_t* field, int size, uint32_t value) noexcept nogil
cpdef int get_phase_increment(int pitch_word) noexcept nogil
cpdef int get_adx_buffer_units(int bytes_per_vblank) noexcept nogil
cpdef int get_adx_correction_interval(int bytes_per_vblank) noexcept nogil
cpdef int get_adx_duration_vblanks(int frames, int bytes_per_vblank, int work_size) noexcept nogil

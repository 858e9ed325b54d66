from libc.stdint cimport int64_t, uint32_t, uint8_t

cdef enum:  # the common registers, by offset
    MASTER_CONTROL = 0x400
    RING_BUFFER = 0x402
    MIDI_IN = 0x404
    MIDI_OUT = 0x406
    SLOT_MONITOR = 0x408
    DMA_ADDRESS = 0x412
    DMA_REGISTER = 0x414
    DMA_CONTROL = 0x416
    TIMER_A = 0x418
    TIMER_C = 0x41C
    SOUND_ENABLE = 0x41E
    SOUND_PENDING = 0x420
    SOUND_RESET = 0x422
    LEVEL_0 = 0x424
    LEVEL_2 = 0x428
    MAIN_ENABLE = 0x42A
    MAIN_PENDING = 0x42C
    MAIN_RESET = 0x42E

cdef enum:  # interrupt sources
    MIDI_RECEIVED = 0x008
    DMA_DONE = 0x010
    SOFTWARE_INTERRUPT = 0x020
    TIMER_A_DONE = 0x040
    MIDI_SENT = 0x200
    SAMPLE_INTERRUPT = 0x400

cdef enum:
    MIDI_FIFO_BYTES = 4
    MIDI_QUEUE_BYTES = 1024  # the capacity of the queue of bytes in transit to the MIDI input
    MIDI_BYTE_SAMPLES = 14  # ten bits at 31,250 baud

cdef struct Timer:
    int shift  # TxCTL, 0-7: the timer ticks every 2 ** shift samples
    int count  # 0-255; reaching 255 raises the interrupt
    int reload  # TIMx, 0-255, loaded on the next tick; -1 if none is pending

cdef struct Control:
    int64_t sample  # the last sample that has been processed
    Timer[3] timers
    uint32_t[2] enabled, pending  # SCIEB and MCIEB; SCIPD and MCIPD
    uint32_t[3] levels  # SCILV0-2: bit s of register b is bit b of the level of source s
    uint8_t[MIDI_QUEUE_BYTES] midi_queue
    int midi_queue_start, midi_queue_size
    int64_t next_midi_sample
    uint32_t fifo  # MIBUF, with the oldest byte in the lowest bits
    int fifo_size
    bint has_overflowed  # MIOVF

cdef void raise_interrupt(Control* control, uint32_t sources) noexcept nogil
cdef void advance_control(Control* control, int64_t sample) noexcept nogil
cdef int64_t get_next_event_sample(Control* control) noexcept nogil
cdef int get_interrupt_level(Control* control) noexcept nogil
cdef bint send_midi(Control* control, const uint8_t* data, Py_ssize_t size) noexcept nogil
cdef uint32_t read_control(Control* control, uint32_t offset, uint32_t byte_mask) noexcept nogil
cdef void write_control(Control* control, uint32_t offset, uint32_t value, uint32_t byte_mask) noexcept nogil

# Private functions, declared here so that they need no decorators.
cdef uint32_t _read_midi(Control* control, uint32_t byte_mask) noexcept nogil

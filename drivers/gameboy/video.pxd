from libc.stdint cimport int64_t, uint32_t

cdef enum:
    LCDC = 0x40
    STAT = 0x41
    LY = 0x44
    LYC = 0x45

cdef enum:  # in ticks of 2 MHz
    LINE_TICKS = 228
    FRAME_TICKS = 35112

cdef struct Video:
    int64_t origin_tick  # a tick at which line 0 began
    int64_t vblank_tick  # the tick of the next vblank interrupt, or INT64_MAX
    int64_t stat_tick  # the tick of the next STAT interrupt, or INT64_MAX
    uint32_t control  # LCDC
    uint32_t stat_sources  # STAT bits 6-3
    uint32_t compare_line  # LYC

cdef void schedule_interrupts(Video* video, int64_t now) noexcept nogil
cdef uint32_t read_register(Video* video, uint32_t register, int64_t now) noexcept nogil
cdef void write_register(Video* video, uint32_t register, uint32_t value, int64_t now) noexcept nogil

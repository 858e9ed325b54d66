from libc.stdint cimport int64_t, uint16_t, uint8_t

cdef enum:
    MEMORY_BYTES = 0x10000
    DRAW_COLORS = 0x14
    FRAMEBUFFER = 0xA0
    SCREEN_SIZE = 160  # The width and the height, in pixels.
    ROW_BYTES = SCREEN_SIZE // 4

cdef enum:  # The flags of `draw_sprite`.
    TWO_BITS_PER_PIXEL = 1
    FLIP_X = 2
    FLIP_Y = 4
    ROTATE = 8

ctypedef uint16_t PixelTable[2][2][256]

cdef void clear_framebuffer(uint8_t* memory) noexcept nogil
cdef int64_t fill_rectangle(uint8_t* memory, int64_t x, int64_t y, int64_t width, int64_t height) noexcept nogil
cdef int64_t draw_rectangle(uint8_t* memory, int64_t x, int64_t y, int64_t width, int64_t height) noexcept nogil
cdef int64_t draw_oval(uint8_t* memory, int64_t x, int64_t y, int64_t width, int64_t height) noexcept nogil
cdef int64_t draw_line(uint8_t* memory, int64_t x1, int64_t y1, int64_t x2, int64_t y2) noexcept nogil
cdef int64_t draw_sprite(
    uint8_t* memory, int sprite, int64_t x, int64_t y, int64_t width, int64_t height,
    int64_t source_x, int64_t source_y, int64_t stride, int flags,
) noexcept nogil

# Module-private functions.
cdef void _build_pixel_table()

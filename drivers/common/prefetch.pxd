from libc.stdint cimport int16_t, uint16_t

from chiplane.drivers.machine cimport Machine

cdef enum:
    MAX_RANGES = 34
    CACHE_LINE_SIZE = 64
    PAGE_TABLE_LINE_SPAN = 0x8000  # the bytes that one cache line of page table entries maps
    MAX_ZERO_GAP_WORDS = 32  # a longer run of zero words splits a range in `add_nonzero_ranges`
    REFRESH_INTERVAL = 256  # wakes between calls of `list_hot_memory`
    FIRST_REFRESH = 2  # by this wake, the guest program has initialised its RAM
    MAX_LIVE_FRAMES = 2048  # a request this large is an offline render, whose caches are warm

ctypedef const void* Address

cdef struct PrefetchRange:
    const char* start
    int size  # bytes
    uint16_t stride  # bytes between prefetches
    uint16_t bits_per_frame  # added to `size` for each frame requested

cdef class PrefetchingMachine(Machine):
    cdef unsigned wake_count
    cdef int range_count
    cdef PrefetchRange ranges[MAX_RANGES]

    cdef void list_hot_memory(self) noexcept nogil
    cdef void add_private_range(self, Address start, int size, int bits_per_frame) noexcept nogil
    cdef void add_shared_range(self, Address start, int size) noexcept nogil
    cdef void add_nonzero_ranges(self, Address start, int size) noexcept nogil
    cdef void prefetch_hot_memory(self, int16_t* out, int frame_count) noexcept nogil

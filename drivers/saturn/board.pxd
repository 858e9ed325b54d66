from libc.stdint cimport int16_t, int64_t, uint32_t, uint8_t

from chiplane.drivers.common.m68000.cpu cimport M68000
from chiplane.drivers.machine cimport Machine, get_next_plane, view_bytes
from chiplane.drivers.saturn.scsp.chip cimport Scsp
from chiplane.drivers.saturn.scsp.constants cimport BLOCK_FRAMES
from chiplane.drivers.saturn.scsp.mute cimport set_mute_mask

cdef enum:
    SCSP_BASE = 0x100000  # the address of the SCSP registers on the 68000's bus
    ADDRESS_MASK = 0x1FFFFF

cdef class SoundCpu(M68000):
    cdef Scsp scsp

    cdef uint32_t read_bus(self, uint32_t address, uint32_t byte_mask) noexcept nogil
    cdef void write_bus(self, uint32_t address, uint32_t value, uint32_t byte_mask) noexcept nogil

cdef struct FrameBuffer:  # the frames of the last block that `fill` has not returned yet
    int16_t[2 * BLOCK_FRAMES] frames
    int start, end

cdef class SoundBoard(Machine):
    cdef readonly object memory
    cdef object image
    cdef readonly SoundCpu cpu
    cdef Scsp scsp
    cdef uint8_t* ram
    cdef bint is_cpu_enabled
    cdef int gain  # output gain, in units of 1/4096
    cdef FrameBuffer buffered
    cdef int16_t* buffered_planes  # `buffered.frames`, or `stem_storage` once stems are enabled
    cdef bytearray stem_storage

    cdef int prepare_block(self) noexcept nogil
    cdef const int16_t* read_cd_frames(self, int count) noexcept nogil
    cdef void render_block(self, int16_t* output, int count) noexcept nogil
    cdef void fill(self, int16_t* output, int count) noexcept nogil

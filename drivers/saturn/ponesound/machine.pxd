from libc.stdint cimport int16_t, int64_t

from chiplane.drivers.machine cimport view_bytes
from chiplane.drivers.saturn.board cimport SoundBoard
from chiplane.drivers.saturn.ponesound.driver cimport Driver
from chiplane.drivers.saturn.ponesound.command_processor cimport CommandProcessor
from chiplane.drivers.saturn.ponesound.protocol cimport SharedBlock, read_big_endian, write_big_endian

cdef struct Timing:
    int64_t origin_sample  # the SCSP's sample index at frame 0
    int64_t last_vblank_frame
    double next_vblank_frame, vblank_period  # in frames
    int64_t next_service_frame  # the next frame at which the command processor has work
    int missed_vblanks  # consecutive vblanks whose tick the driver has not acknowledged
    int64_t cd_frame  # the index of the next CD frame, or -1 if the CD is stopped

cdef class PonesoundMachine(SoundBoard):
    cdef Driver driver
    cdef CommandProcessor processor
    cdef SharedBlock* shared
    cdef Timing timing
    cdef double vblank_period  # the nominal period of the video standard, in frames
    cdef list cd_region  # the fields of a FileRegion, or empty if the CD is stopped
    cdef bytes cd_chunk
    cdef int16_t* cd_data
    cdef int64_t cd_start, cd_end

    cdef int prepare_block(self) noexcept nogil
    cdef const int16_t* read_cd_frames(self, int count) noexcept nogil

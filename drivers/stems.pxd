from libc.stdint cimport int16_t, uint64_t

from chiplane.drivers.machine cimport Machine, view_bytes

cdef class SoloMachines(Machine):
    cdef list machines
    cdef readonly tuple persistent_commands

    cdef void fill(self, int16_t* out, int count) noexcept nogil
    cdef void run_machines(self, int16_t* out, int count) noexcept

cdef class StemRecorder:
    cdef bytearray storage
    cdef int16_t* planes
    cdef list chunks
    cdef int frame_count

    cdef void store_frames(self, uint64_t stem_mask, int count) noexcept

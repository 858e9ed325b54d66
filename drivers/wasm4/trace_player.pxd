from libc.stdint cimport uint32_t

from chiplane.drivers.machine cimport view_bytes
from chiplane.drivers.wasm4.console cimport Console
from chiplane.drivers.wasm4.tone cimport get_update_frame

cdef class TracePlayer(Console):
    cdef bytes data
    cdef uint32_t* words  # Points into `data`.
    cdef Py_ssize_t word_count
    cdef Py_ssize_t word_index  # The start of the next tone call.

    cdef void run_update(self) noexcept nogil

from chiplane.drivers.saturn.ponesound.protocol cimport Entry, SharedBlock, read_big_endian, write_big_endian

cdef class CommandProcessor:
    cdef object memory
    cdef SharedBlock* shared
    cdef Entry* table
    cdef public list calls
    cdef public dict streams
    cdef public list cd_levels

    cdef Entry* get_entry(self, int index) except *

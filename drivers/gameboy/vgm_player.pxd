from libc.stdint cimport int64_t, uint8_t

from chiplane.drivers.common.vgm_commands cimport LogPosition, advance_command
from chiplane.drivers.gameboy.apu cimport Apu, create_apu
from chiplane.drivers.gameboy.apu_machine cimport MAX_APUS, ApuMachine
from chiplane.drivers.machine cimport view_bytes
from chiplane.dsp.synthesizer cimport convert_tick_to_frame

cdef enum:
    WRITE_COMMAND = 0xB3  # followed by a register offset, whose bit 7 selects the second chip, and a value

cdef class VgmPlayer(ApuMachine):
    cdef object log  # a memoryview, which keeps `data` valid
    cdef const uint8_t* data  # the contents of `log`
    cdef int64_t length
    cdef int64_t loop_offset
    cdef int64_t ticks_per_second[MAX_APUS]
    cdef bint is_tracing
    cdef LogPosition positions[MAX_APUS]

    cdef void run_until(self, int index, int64_t end_tick) noexcept nogil

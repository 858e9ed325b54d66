from libc.stdint cimport int64_t

from chiplane.drivers.gameboy.apu_machine cimport MAX_APUS, ApuMachine
from chiplane.drivers.gameboy.console cimport Console
from chiplane.drivers.gameboy.driver_console cimport DriverConsole
from chiplane.drivers.gameboy.video cimport schedule_interrupts
from chiplane.dsp.synthesizer cimport convert_tick_to_frame

cdef class GameBoy(ApuMachine):
    cdef list consoles
    cdef void* console_pointers[MAX_APUS]  # `consoles`, for code that runs without the GIL
    cdef object command_handlers

    cdef void run_until(self, int index, int64_t end_tick) noexcept nogil
    cdef void list_hot_memory(self) noexcept nogil

# Private to this module.
cdef void list_console_memory(GameBoy machine, Console console) noexcept nogil

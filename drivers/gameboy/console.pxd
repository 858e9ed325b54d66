from libc.stdint cimport int64_t, uint32_t, uint64_t, uint8_t

from chiplane.drivers.gameboy.apu cimport Apu, create_apu
from chiplane.drivers.gameboy.cpu cimport PAGE_COUNT, Cpu
from chiplane.drivers.gameboy.timer cimport Timer
from chiplane.drivers.gameboy.video cimport Video
from chiplane.drivers.machine cimport view_bytes

cdef enum:  # bits of IE and IF
    VBLANK = 1
    LCD_STATUS = 2
    TIMER = 4
    SERIAL = 8

cdef enum:  # registers from FF00 that the console handles itself
    JOYP = 0x00
    SB = 0x01
    SC = 0x02
    IF_REGISTER = 0x0F
    SOUND = 0x10
    SOUND_END = 0x40
    KEY1 = 0x4D
    VBK = 0x4F
    HDMA5 = 0x55
    SVBK = 0x70
    PCM12 = 0x76
    PCM34 = 0x77
    IE_REGISTER = 0xFF

cdef enum:
    RETURN_ADDRESS = 0xFEF0  # an address with no memory, to which called routines return

cdef struct Board:
    int64_t tick_base  # tick = tick_base + (cycle << cycle_shift)
    int cycle_shift  # 1 at normal speed, 0 at double speed (KEY1 bit 7)
    uint32_t interrupt_enable  # IE
    uint32_t interrupt_flags  # IF bits 4-0
    uint32_t raised_interrupts  # a copy of IF that the program cannot clear
    int64_t serial_end_cycle  # INT64_MAX if no transfer is running
    int64_t timeout_cycle  # when `handle_event` is called, or INT64_MAX
    uint64_t written_page_mask  # one bit per RAM page; an unwritten page reads as zeros and uses no memory
    bint has_failed
    bint is_tracing
    Timer timer
    Video video
    uint8_t io_registers[0x80]  # the last value written to each register

cdef class Console(Cpu):
    cdef Board board
    cdef Apu apu
    cdef const uint8_t* rom_start
    cdef uint8_t* ram_start
    cdef uint8_t ram_page_indexes[PAGE_COUNT]  # the RAM page mapped at each CPU page
    cdef uint32_t bank_count
    cdef int ram_page_count
    cdef bint is_dispatching_interrupts
    cdef uint32_t timer_vector
    cdef bint is_halt_end_of_tick
    cdef bint has_events
    cdef list events
    cdef object rom
    cdef uint8_t* ram  # as allocated, before it is aligned

    cdef int64_t convert_cycle_to_tick(self, int64_t cycle) noexcept nogil
    cdef int64_t convert_tick_to_cycle(self, int64_t tick) noexcept nogil
    cdef void run(self, int64_t end_tick) noexcept nogil
    cdef uint32_t read(self, uint32_t address, int64_t cycle) noexcept nogil
    cdef void write(self, uint32_t address, uint32_t value, int64_t cycle) noexcept nogil
    cdef void map_rom(self, int page, uint32_t bank) noexcept nogil
    cdef void map_ram(self, int page, int page_count, int first_ram_page) noexcept nogil
    cdef void map_memory(self) noexcept nogil
    cdef void handle_event(self) noexcept nogil
    cdef void handle_stop(self) noexcept nogil

# Private to this module.
cdef void dispatch_interrupt(Console console, uint32_t pending) noexcept nogil
cdef void handle_halt(Console console) noexcept nogil

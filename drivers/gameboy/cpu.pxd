from libc.stdint cimport int64_t, uint32_t, uint8_t

cdef enum:  # indexes of `CpuState.registers`, as opcodes number them
    B, C, D, E, H, L, AT_HL, A

cdef enum:  # values of `CpuState.mode`
    RUNNING, HALTED, STOPPED, LOCKED

cdef enum:
    PAGE_BITS = 12
    PAGE_SIZE = 0x1000
    PAGE_COUNT = 0x10000 >> PAGE_BITS
    BANK_SIZE = 0x4000
    HRAM = 0xFF80
    HRAM_SIZE = 0x7F
    MAX_RUN_CYCLES = 4096  # bounds the C stack in a build without tail-call optimisation

ctypedef const uint8_t* CodePtr

cdef struct Bus:
    int64_t deadline_cycle  # no instruction starts at or after it; `write` may set it to 0
    int64_t run_end_cycle  # the same for the current run
    CodePtr window  # the contiguous host memory that contains PC
    int64_t window_size  # an instruction that starts below this offset fits the window; set to 0 on a remapping
    CodePtr origin  # `window` minus its guest address, so that PC = code - origin
    CodePtr code  # with `cycles_left`, the cursor during a slow-path access
    int64_t cycles_left
    uint32_t value  # the result of a slow-path read
    uint32_t rst_base  # added to RST targets: the load address in a GBS, otherwise 0
    uint32_t hram_size  # the number of bytes from FF80 that are stored in `CpuState.hram`
    void* owner  # the Cpu
    CodePtr read_pages[PAGE_COUNT]
    uint8_t* write_pages[PAGE_COUNT]

cdef struct CpuState:
    uint32_t registers[8]
    uint32_t pc, sp
    uint32_t zero_test  # flag Z is set when this is 0
    uint32_t carry  # flag C, 0 or 1
    uint32_t half_carry  # flag H in bit 4; the other bits are undefined
    uint32_t subtract  # flag N, 0 or 1
    int64_t cycle  # machine cycles since power-on
    int mode
    bint ime  # interrupt master enable
    bint is_ei_pending  # EI has run, so IME is set after one more instruction
    bint has_halt_bug  # the next fetch does not advance PC
    uint8_t hram[HRAM_SIZE]
    Bus bus  # last, because snapshots exclude it

ctypedef CpuState* StatePtr

cdef struct Cursor:  # what every instruction changes, kept in the host's registers
    StatePtr state
    CodePtr code  # at PC
    int64_t cycles_left  # until `Bus.run_end_cycle`

ctypedef void (*Handler)(StatePtr state, CodePtr code, int64_t cycles_left) noexcept nogil
ctypedef void (*HandlerEntry)(StatePtr state, CodePtr code, int64_t cycles_left) except *  # an undecorated def's type

cdef class Cpu:
    cdef CpuState state

    cdef uint32_t read(self, uint32_t address, int64_t cycle) noexcept nogil
    cdef void write(self, uint32_t address, uint32_t value, int64_t cycle) noexcept nogil
    cdef uint32_t peek(self, uint32_t address) noexcept nogil
    cdef void poke(self, uint32_t address, uint32_t value) noexcept nogil
    cdef void call(self, uint32_t address) noexcept nogil
    cdef void execute(self, int64_t deadline_cycle) noexcept nogil

# Private to this module.
cdef StatePtr read_slow_path(StatePtr state, CodePtr code, int64_t cycles_left, uint32_t address) noexcept nogil
cdef StatePtr write_slow_path(
    StatePtr state, CodePtr code, int64_t cycles_left, uint32_t address, uint32_t value
) noexcept nogil
cdef StatePtr push_slow_path(StatePtr state, CodePtr code, int64_t cycles_left, uint32_t value) noexcept nogil
cdef StatePtr pop_slow_path(StatePtr state, CodePtr code, int64_t cycles_left, uint32_t address) noexcept nogil
cdef void save_cursor(StatePtr state, CodePtr code, int64_t cycles_left) noexcept nogil

from libc.stdint cimport int32_t, uint32_t, uint8_t

from chiplane.base.native cimport simd_void
from chiplane.drivers.saturn.scsp.dsp_plan cimport CELL_COUNT, Plan, Program, MAX_ROW_VALUES
from chiplane.drivers.saturn.scsp.dsp_schedule cimport schedule_nodes
from chiplane.drivers.saturn.scsp.synthesis cimport MixBuffers

cdef enum:  # the DSP's registers, by offset
    COEFFICIENTS = 0x700
    ADDRESSES = 0x780
    ADDRESSES_END = 0x7C0
    PROGRAM = 0x800
    TEMP_WORDS = 0xC00
    MIX_WORDS = 0xE80
    EFFECT_WORDS = 0xEC0
    CD_WORDS = 0xEE0
    END = 0xEE4

cdef enum:
    COEFFICIENT_COUNT = (ADDRESSES - COEFFICIENTS) >> 1

cdef struct Dsp:
    Program program
    int32_t[COEFFICIENT_COUNT] coefficients  # COEF, signed 13-bit
    int32_t[CELL_COUNT] cells
    int ring_start  # RBP, in words
    int counter  # MDEC_CT
    int nonzero_word_count  # the count of nonzero MPRO words; the DSP is idle at 0

# Data derived from a Dsp, and scratch memory. It is not saved, and most of its pages are never accessed.
cdef struct DspWorkspace:
    bint is_plan_valid
    Plan plan
    int32_t[MAX_ROW_VALUES] rows

cdef uint32_t read_dsp(Dsp* dsp, uint32_t offset) noexcept nogil
cdef void write_dsp(Dsp* dsp, DspWorkspace* workspace, uint32_t offset, uint32_t value) noexcept nogil
cdef void run_dsp(
    Dsp* dsp, DspWorkspace* workspace, uint8_t* ram, MixBuffers* buffers, int first, int count
) noexcept nogil
cdef const int32_t* get_effect_output(Dsp* dsp, DspWorkspace* workspace, int register_index) noexcept nogil

# Private functions, declared here so that they need no decorators.
cdef int32_t* _get_cell(Dsp* dsp, uint32_t offset) noexcept nogil
cdef simd_void _run_groups(
    Dsp* dsp, DspWorkspace* workspace, uint8_t* ram, MixBuffers* buffers, Py_ssize_t first, int count
) noexcept nogil
cdef void _rotate_temp_cells(Dsp* dsp, int count) noexcept nogil

from libc.stdint cimport int32_t, uint16_t

from chiplane.drivers.saturn.scsp.constants cimport BLOCK_FRAMES

# Cells are the DSP registers that persist from one sample to the next.
cdef enum:
    TEMP = 0  # 128 cells indexed relative to MDEC_CT, so each value moves up one index per sample
    MEMS = 128  # 32 cells
    EFREG = 160  # 16 cells, stored as 24-bit values
    ACCUMULATOR = 176
    FRACTION  # FRC_REG
    Y_LATCH  # Y_REG
    OFFSET  # ADRS_REG
    INPUT_LATCH  # INPUTS
    READ_STAGE_1, READ_STAGE_2  # the pipeline of a RAM read, one and two steps after MRD
    CELL_COUNT

# Node kinds. The operands are x, y and z.
cdef enum:
    INPUT  # MIXS or EXTS; `parameter` is the input index
    HOLD  # a cell that no step writes
    FIELD  # a bit field of x; `parameter` is FIELD_SIGNED | lowest bit << 8 | bit count
    SCALE  # x * COEF[parameter] + sign * z
    MULTIPLY  # x * y + sign * z
    SHIFT  # the shifter applied to x; `parameter` is SHFT
    READ, WRITE  # a RAM access at `parameter` (MADRS + NXADR) + y; WRITE stores x

cdef enum:
    STEP_COUNT = 128
    FIELD_SIGNED = 0x10000
    NO_NODE = -1
    MAX_NODES = 7 * STEP_COUNT + 2 * MEMS  # 7 per step; the rest covers the inputs and the cells outside TEMP
    MAX_ROW_VALUES = MAX_NODES * (BLOCK_FRAMES + 8) + 2 * STEP_COUNT  # the upper bound on the total length of all rows

cdef struct Program:
    uint16_t[4 * STEP_COUNT] steps  # MPRO
    uint16_t[32] addresses  # MADRS
    int ring_size  # RBL, in words

# The value of `node`, `delay` samples earlier. During `build_graph`, a `node` below NO_NODE is a placeholder for the
# value of a cell at the start of the sample.
cdef struct Value:
    int node
    int delay

cdef struct Node:
    int kind, parameter, sign
    bint is_table, is_integer  # TABLE, NOFL
    Value[3] operands  # x, y, z
    int history_length  # the count of earlier values stored before its row
    int row  # the offset of its values in DspWorkspace.rows, or NO_NODE if they are unused
    int[3] sources  # the offsets of its operands' values

# A feedback loop of nodes, or a single node. The members run in order, `stride` samples at a time.
cdef struct Group:
    int first, size, stride
    bint is_one_pole  # a sum of products and its SHIFT, in which only the first product uses the previous output

cdef struct Plan:
    Node[MAX_NODES] nodes  # in program order
    int node_count
    int[MAX_NODES] order  # node indexes, ordered by group
    Group[MAX_NODES] groups
    int group_count
    Value[CELL_COUNT] initial_values  # the value of each cell at the start of a sample
    bint[CELL_COUNT] is_live_in  # the cell's value is read, so it is copied into its row before each block

cdef void build_graph(Plan* plan, Program* program) noexcept nogil

# Private functions, declared here so that they need no decorators.
cdef int _add_node(Plan* plan, int kind, int parameter, int x, int y, int z) noexcept nogil
cdef int _add_field_node(Plan* plan, int value, int lowest_bit, int bits, bint is_signed) noexcept nogil
cdef int _add_product_node(Plan* plan, uint16_t* words, int* cells) noexcept nogil
cdef int _add_memory_node(Plan* plan, Program* program, uint16_t* words, int value, int offset) noexcept nogil
cdef void _trace_step(Plan* plan, Program* program, uint16_t* words, int* cells) noexcept nogil
cdef void _resolve_initial_values(Plan* plan, int* cells) noexcept nogil

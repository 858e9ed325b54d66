"""Compiles the DSP's 128 steps into a data-flow graph whose edges carry a delay in samples.

Each step has four words, with these bit fields:

    0  TRA 14-8, TWT 7, TWA 6-0
    1  XSEL 15, YSEL 14-13, IRA 11-6, IWT 5, IWA 4-0
    2  TABLE 15, MWT 14, MRD 13, EWT 12, EWA 11-8, ADRL 7, FRCL 6, SHFT 5-4, YRL 3, NEGB 2, ZERO 1, BSEL 0
    3  CRA 14-9, NOFL 8, MASA 6-2, ADREB 1, NXADR 0
"""

import cython
from cython.cimports.chiplane.drivers.saturn.scsp import dsp_plan as graph
from cython.cimports.chiplane.drivers.saturn.scsp.constants import INPUT_COUNT
from cython.cimports.chiplane.drivers.saturn.scsp.dsp_plan import (
    CELL_COUNT,
    FIELD_SIGNED,
    MEMS,
    NO_NODE,
    STEP_COUNT,
    Node,
    Plan,
    Program,
    Value,
)
from cython.cimports.libc.stdint import uint16_t
from cython.cimports.libc.string import memset


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_placeholder(cell: cython.int) -> cython.int:
    """Maps a cell index to the placeholder for its value at the start of a sample. The mapping is its own inverse."""
    return NO_NODE - 1 - cell


def _add_node(
    plan: cython.pointer[Plan], kind: cython.int, parameter: cython.int, x: cython.int, y: cython.int, z: cython.int
) -> cython.int:
    node: cython.pointer[Node] = plan.nodes + plan.node_count
    memset(node, 0, cython.sizeof(Node))
    node.kind, node.parameter, node.row = kind, parameter, NO_NODE
    node.operands[0].node, node.operands[1].node, node.operands[2].node = x, y, z
    plan.node_count += 1
    return plan.node_count - 1


def _add_field_node(
    plan: cython.pointer[Plan], value: cython.int, lowest_bit: cython.int, bits: cython.int, is_signed: cython.bint
) -> cython.int:
    return _add_node(plan, graph.FIELD, FIELD_SIGNED * is_signed | lowest_bit << 8 | bits, value, NO_NODE, NO_NODE)


def _add_product_node(
    plan: cython.pointer[Plan], words: cython.pointer[uint16_t], cells: cython.pointer[cython.int]
) -> cython.int:
    temp: cython.int = cells[words[0] >> 8 & 0x7F]
    x: cython.int = cells[graph.INPUT_LATCH] if words[1] & 0x8000 else temp
    addend: cython.int = NO_NODE if words[2] & 2 else cells[graph.ACCUMULATOR] if words[2] & 1 else temp
    y_select: cython.int = words[1] >> 13 & 3
    y: cython.int = cells[graph.FRACTION] if y_select == 0 else NO_NODE
    if y_select >= 2:
        y = _add_field_node(
            plan, cells[graph.Y_LATCH], 11 if y_select == 2 else 4, 13 if y_select == 2 else 12, y_select == 2
        )
    node: cython.int = _add_node(
        plan, graph.SCALE if y_select == 1 else graph.MULTIPLY, words[3] >> 9 & 63, x, y, addend
    )
    plan.nodes[node].sign = 0 if addend == NO_NODE else -1 if words[2] & 4 else 1
    return node


def _add_memory_node(
    plan: cython.pointer[Plan],
    program: cython.pointer[Program],
    words: cython.pointer[uint16_t],
    value: cython.int,
    offset: cython.int,
) -> cython.int:
    """Adds a WRITE node that stores `value`, or a READ node if `value` is NO_NODE."""
    address: cython.int = program.addresses[words[3] >> 2 & 31] + (words[3] & 1)
    kind: cython.int = graph.READ if value == NO_NODE else graph.WRITE
    node: cython.int = _add_node(plan, kind, address, value, offset if words[3] & 2 else NO_NODE, NO_NODE)
    plan.nodes[node].is_table, plan.nodes[node].is_integer = words[2] >> 15, words[3] >> 8 & 1
    return node


def _trace_step(
    plan: cython.pointer[Plan],
    program: cython.pointer[Program],
    words: cython.pointer[uint16_t],
    cells: cython.pointer[cython.int],
) -> cython.void:
    """Adds the nodes of one step. `cells` maps each cell to the node that produces its current value."""
    source: cython.int = words[1] >> 6 & 63
    if source < 32 + INPUT_COUNT:
        cells[graph.INPUT_LATCH] = cells[MEMS + source] if source < 32 else source - 32
    shifted: cython.int = _add_node(plan, graph.SHIFT, words[2] >> 4 & 3, cells[graph.ACCUMULATOR], NO_NODE, NO_NODE)
    # SHFT 3 splits the value into an address and a fraction.
    is_interpolation_mode: cython.bint = words[2] >> 4 & 3 == 3
    cells[graph.ACCUMULATOR] = _add_product_node(plan, words, cells)
    if words[2] & 0x0008:
        cells[graph.Y_LATCH] = cells[graph.INPUT_LATCH]
    if words[2] & 0x0040:
        cells[graph.FRACTION] = _add_field_node(
            plan, shifted, 0 if is_interpolation_mode else 11, 13 - is_interpolation_mode, not is_interpolation_mode
        )
    if words[2] & 0x1000:
        cells[graph.EFREG + (words[2] >> 8 & 15)] = shifted
    if words[0] & 0x0080:
        cells[words[0] & 0x7F] = shifted
    if words[1] & 0x0020:
        cells[MEMS + (words[1] & 31)] = cells[graph.READ_STAGE_2]
    cells[graph.READ_STAGE_2] = cells[graph.READ_STAGE_1]
    if words[2] & 0x2000:
        cells[graph.READ_STAGE_1] = _add_memory_node(plan, program, words, NO_NODE, cells[graph.OFFSET])
    if words[2] & 0x4000:
        _add_memory_node(plan, program, words, shifted, cells[graph.OFFSET])
    if words[2] & 0x0080 and is_interpolation_mode:
        cells[graph.OFFSET] = _add_field_node(plan, shifted, 12, 12, True)
    elif words[2] & 0x0080:
        cells[graph.OFFSET] = _add_field_node(plan, cells[graph.INPUT_LATCH], 16, 8, True)


def _resolve_initial_values(plan: cython.pointer[Plan], cells: cython.pointer[cython.int]) -> cython.void:
    """Fills `plan.initial_values` with the node and delay of each cell's value at the start of a sample.

    A live-in cell gets a row of its own, so that the row's history can be initialised from the cell before each block.
    """
    cell: cython.int
    i: cython.int
    for cell in range(CELL_COUNT):
        plan.is_live_in[cell] = cell < MEMS
    for i in range(3 * plan.node_count):
        if plan.nodes[i // 3].operands[i % 3].node < NO_NODE:
            plan.is_live_in[_get_placeholder(plan.nodes[i // 3].operands[i % 3].node)] = True
    for cell in range(MEMS, CELL_COUNT):
        if cells[cell] < NO_NODE and cells[cell] != _get_placeholder(cell):
            plan.is_live_in[_get_placeholder(cells[cell])] = True
    last: cython.int = NO_NODE  # the highest TEMP cell that is written
    for cell in range(MEMS):
        if cells[cell] >= 0:
            last, plan.nodes[cells[cell]].history_length = cell, 1
    if last == NO_NODE:
        last, cells[MEMS - 1] = MEMS - 1, _add_field_node(plan, _get_placeholder(MEMS - 1), 0, 32, True)
    for cell in range(MEMS):
        plan.initial_values[cell].node, plan.initial_values[cell].delay = (
            cells[last],
            ((cell - last - 1) & (MEMS - 1)) + 1,
        )
        plan.nodes[cells[last]].history_length = max(
            plan.nodes[cells[last]].history_length, plan.initial_values[cell].delay
        )
        if cells[cell] >= 0:
            last = cell
    for cell in range(MEMS, CELL_COUNT):
        node: cython.int = cells[cell]
        if node == _get_placeholder(cell):
            node = _add_node(plan, graph.HOLD, 0, NO_NODE, NO_NODE, NO_NODE) if plan.is_live_in[cell] else NO_NODE
        elif node < 0 or (plan.is_live_in[cell] and plan.nodes[node].history_length):
            node = _add_field_node(plan, node, 0, 32, True)
        if plan.is_live_in[cell]:
            plan.nodes[node].history_length = 1
        plan.initial_values[cell].node, plan.initial_values[cell].delay = node, 1


def build_graph(plan: cython.pointer[Plan], program: cython.pointer[Program]) -> cython.void:
    """Fills `plan.nodes` and `plan.initial_values` from `program`."""
    cells = cython.declare(cython.int[CELL_COUNT])
    i: cython.int
    plan.node_count = 0
    for i in range(INPUT_COUNT):
        _add_node(plan, graph.INPUT, i, NO_NODE, NO_NODE, NO_NODE)
    for i in range(CELL_COUNT):
        cells[i] = _get_placeholder(i)
    for i in range(STEP_COUNT):
        _trace_step(plan, program, program.steps + 4 * i, cells)
    _resolve_initial_values(plan, cells)
    for i in range(3 * plan.node_count):
        operand: cython.pointer[Value] = plan.nodes[i // 3].operands + i % 3
        if operand.node < NO_NODE:
            operand[0] = plan.initial_values[_get_placeholder(operand.node)]

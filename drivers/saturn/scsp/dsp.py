# distutils: define_macros=CYTHON_INLINE=__attribute__((always_inline))inline
"""The effects DSP: its registers, and the evaluation of the node graph from dsp_plan.py.

Values have 24 bits, the accumulator has 26, and coefficients have 13. RAM holds 16-bit floats unless a step sets NOFL.
"""

import cython
from cython.cimports.chiplane.base.native import simd_void
from cython.cimports.chiplane.drivers.saturn.scsp import dsp as dsp_unit
from cython.cimports.chiplane.drivers.saturn.scsp import dsp_plan as graph
from cython.cimports.chiplane.drivers.saturn.scsp.constants import MIX_INPUT_COUNT, RAM_SIZE
from cython.cimports.chiplane.drivers.saturn.scsp.dsp import Dsp, DspWorkspace
from cython.cimports.chiplane.drivers.saturn.scsp.dsp_plan import CELL_COUNT, MEMS, NO_NODE, Group, Node, Plan, Value
from cython.cimports.chiplane.drivers.saturn.scsp.synthesis import MixBuffers
from cython.cimports.libc.stdint import int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t
from cython.cimports.libc.string import memcpy, memset

if not cython.compiled:
    from chiplane.drivers.saturn.scsp.dsp_schedule import schedule_nodes


def _get_cell(dsp: cython.pointer[Dsp], offset: uint32_t) -> cython.pointer[int32_t]:
    """Returns the cell at a register offset. A TEMP or MEMS cell has two words, low 8 bits first. EFREG has one."""
    if offset >= dsp_unit.EFFECT_WORDS:
        return dsp.cells + graph.EFREG + (offset - dsp_unit.EFFECT_WORDS) // 2
    index: cython.int = (offset - dsp_unit.TEMP_WORDS) // 4
    return dsp.cells + (index if index >= MEMS else (index - dsp.counter) & (MEMS - 1))


def read_dsp(dsp: cython.pointer[Dsp], offset: uint32_t) -> uint32_t:
    """Returns the DSP register at byte `offset`, except for MIXS and EXTS."""
    if offset < dsp_unit.ADDRESSES:
        return dsp.coefficients[offset >> 1 & 63] << 3 & 0xFFFF
    if offset < dsp_unit.PROGRAM:
        return dsp.program.addresses[offset >> 1 & 31] if offset < dsp_unit.ADDRESSES_END else 0
    if offset < dsp_unit.TEMP_WORDS:
        return dsp.program.steps[offset >> 1 & 511]
    value: int32_t = _get_cell(dsp, offset)[0]
    return value >> 8 & 0xFFFF if offset & 2 or offset >= dsp_unit.EFFECT_WORDS else value & 0xFF


def write_dsp(
    dsp: cython.pointer[Dsp], workspace: cython.pointer[DspWorkspace], offset: uint32_t, value: uint32_t
) -> cython.void:
    if offset < dsp_unit.ADDRESSES:
        dsp.coefficients[offset >> 1 & 63] = cython.cast(int16_t, value) >> 3
    elif offset < dsp_unit.PROGRAM:
        if offset < dsp_unit.ADDRESSES_END:
            dsp.program.addresses[offset >> 1 & 31], workspace.is_plan_valid = value, False
    elif offset < dsp_unit.TEMP_WORDS:
        dsp.nonzero_word_count += (value != 0) - (dsp.program.steps[offset >> 1 & 511] != 0)
        dsp.program.steps[offset >> 1 & 511], workspace.is_plan_valid = value, False
    elif offset & 2 or offset >= dsp_unit.EFFECT_WORDS:
        _get_cell(dsp, offset)[0] = _get_cell(dsp, offset)[0] & 0xFF | cython.cast(int16_t, value) << 8
    else:
        _get_cell(dsp, offset)[0] = _get_cell(dsp, offset)[0] & ~0xFF | value & 0xFF


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _multiply_accumulate(x: int32_t, y: int32_t, addend: int32_t) -> int32_t:
    """Returns x * y / 4096 + addend. The 37-bit product is split in two so that it fits 32-bit SIMD elements."""
    return ((x >> 12) * y + ((x & 0xFFF) * y >> 12) + addend) << 6 >> 6


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _apply_shifter(value: int32_t, mode: cython.int) -> int32_t:
    value <<= mode == 1 or mode == 2
    if mode & 2:
        return value << 8 >> 8
    return max(min(value, cython.cast(int32_t, 0x7FFFFF)), cython.cast(int32_t, -0x800000))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _pack_float(value: int32_t) -> int32_t:
    """Encodes a sign bit, a 4-bit count of redundant sign bits (at most 12) and an 11-bit mantissa."""
    magnitude: int32_t = value ^ value >> 31
    exponent: int32_t = (magnitude < 1 << 15) << 3
    exponent += (magnitude << exponent < 1 << 19) << 2
    exponent += (magnitude << exponent < 1 << 21) << 1
    exponent += magnitude << exponent < 1 << 22
    return value >> 8 & 0x8000 | min(exponent, cython.cast(int32_t, 12)) << 11 | value >> max(0, 11 - exponent) & 0x7FF


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _unpack_float(word: int32_t) -> int32_t:
    exponent: int32_t = word >> 11 & 15
    sign: int32_t = word << 16 >> 31
    leading: int32_t = (sign if exponent > 11 else ~sign) & 0x400000
    return (sign << 23 | leading | (word & 0x7FF) << 11) >> min(exponent, cython.cast(int32_t, 11))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_ram_address(
    dsp: cython.pointer[Dsp], node: cython.pointer[Node], offsets: cython.pointer[int32_t], i: cython.Py_ssize_t
) -> uint32_t:
    word: cython.int = node.parameter + (0 if node.operands[1].node == NO_NODE else offsets[i])
    word = word & 0xFFFF if node.is_table else (word + dsp.counter - i) & (dsp.program.ring_size - 1)
    return 2 * (word + dsp.ring_start) & 0xFFFFF


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_contiguous_words(
    dsp: cython.pointer[Dsp],
    node: cython.pointer[Node],
    ram: cython.pointer[uint8_t],
    first: cython.Py_ssize_t,
    stop: cython.Py_ssize_t,
) -> cython.pointer[uint16_t]:
    """Returns the address of sample 0's word if samples `first` to `stop` use descending adjacent words, or NULL."""
    if stop - first < 8 or node.is_table or node.operands[1].node != NO_NODE:
        return cython.NULL
    top: uint32_t = _get_ram_address(dsp, node, cython.NULL, first)
    if top >= RAM_SIZE or _get_ram_address(dsp, node, cython.NULL, stop - 1) + 2 * (stop - 1 - first) != top:
        return cython.NULL
    return cython.cast(cython.pointer[uint16_t], ram + top) + first


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _convert_big_endian(word: uint16_t) -> uint16_t:
    """Converts between big-endian and native byte order."""
    probe: uint16_t = 1
    return word << 8 | word >> 8 if cython.cast(cython.pointer[uint8_t], cython.address(probe))[0] else word


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _run_read_node(
    dsp: cython.pointer[Dsp],
    node: cython.pointer[Node],
    rows: cython.pointer[int32_t],
    ram: cython.pointer[uint8_t],
    first: cython.Py_ssize_t,
    stop: cython.Py_ssize_t,
) -> cython.void:
    output: cython.pointer[int32_t] = rows + node.row
    words: cython.pointer[uint16_t] = _get_contiguous_words(dsp, node, ram, first, stop)
    i: cython.Py_ssize_t
    if words:
        for i in range(first, stop):
            output[i] = _convert_big_endian(words[-i])
    else:
        for i in range(first, stop):
            address: uint32_t = min(
                _get_ram_address(dsp, node, rows + node.sources[1], i), cython.cast(uint32_t, RAM_SIZE)
            )
            output[i] = _convert_big_endian(cython.cast(cython.pointer[uint16_t], ram + address)[0])
    is_integer: cython.bint = node.is_integer
    for i in range(first, stop):
        output[i] = output[i] << 16 >> 8 if is_integer else _unpack_float(output[i])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _run_write_node(
    dsp: cython.pointer[Dsp],
    node: cython.pointer[Node],
    rows: cython.pointer[int32_t],
    ram: cython.pointer[uint8_t],
    first: cython.Py_ssize_t,
    stop: cython.Py_ssize_t,
) -> cython.void:
    output: cython.pointer[int32_t] = rows + node.row
    x: cython.pointer[int32_t] = rows + node.sources[0]
    words: cython.pointer[uint16_t] = _get_contiguous_words(dsp, node, ram, first, stop)
    is_integer: cython.bint = node.is_integer
    i: cython.Py_ssize_t
    for i in range(first, stop):
        output[i] = x[i] >> 8 if is_integer else _pack_float(x[i])
    if words:
        for i in range(first, stop):
            words[-i] = _convert_big_endian(output[i])
    else:
        for i in range(first, stop):
            address: uint32_t = _get_ram_address(dsp, node, rows + node.sources[1], i)
            if address < RAM_SIZE:
                cython.cast(cython.pointer[uint16_t], ram + address)[0] = _convert_big_endian(output[i])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _run_scale_node(
    dsp: cython.pointer[Dsp],
    node: cython.pointer[Node],
    rows: cython.pointer[int32_t],
    first: cython.Py_ssize_t,
    stop: cython.Py_ssize_t,
) -> cython.void:
    output: cython.pointer[int32_t] = rows + node.row
    x: cython.pointer[int32_t] = rows + node.sources[0]
    z: cython.pointer[int32_t] = rows + node.sources[2]
    coefficient: int32_t = dsp.coefficients[node.parameter]
    sign: int32_t = node.sign
    i: cython.Py_ssize_t
    for i in range(first, stop):
        output[i] = _multiply_accumulate(x[i], coefficient, sign * z[i])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _run_node(
    dsp: cython.pointer[Dsp],
    node: cython.pointer[Node],
    rows: cython.pointer[int32_t],
    ram: cython.pointer[uint8_t],
    first: cython.Py_ssize_t,
    stop: cython.Py_ssize_t,
) -> cython.void:
    output: cython.pointer[int32_t] = rows + node.row
    x: cython.pointer[int32_t] = rows + node.sources[0]
    y: cython.pointer[int32_t] = rows + node.sources[1]
    z: cython.pointer[int32_t] = rows + node.sources[2]
    parameter: int32_t = node.parameter
    sign: int32_t = node.sign
    value: int32_t
    i: cython.Py_ssize_t
    if node.kind == graph.SCALE:
        _run_scale_node(dsp, node, rows, first, stop)
    elif node.kind == graph.SHIFT:
        for i in range(first, stop):
            output[i] = _apply_shifter(x[i], parameter)
    elif node.kind == graph.READ:
        _run_read_node(dsp, node, rows, ram, first, stop)
    elif node.kind == graph.WRITE:
        _run_write_node(dsp, node, rows, ram, first, stop)
    elif node.kind == graph.MULTIPLY:
        for i in range(first, stop):
            output[i] = _multiply_accumulate(x[i], y[i], sign * z[i])
    elif node.kind == graph.FIELD:
        unused_bits: cython.int = 32 - (parameter & 0xFF)
        mask: int32_t = -1 if parameter & graph.FIELD_SIGNED else (1 << (parameter & 0xFF)) - 1
        for i in range(first, stop):
            output[i] = x[i] >> (parameter >> 8 & 0xFF) << unused_bits >> unused_bits & mask
    elif node.kind == graph.HOLD:
        value = output[-1]
        for i in range(first, stop):
            output[i] = value


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _run_one_pole(
    dsp: cython.pointer[Dsp], workspace: cython.pointer[DspWorkspace], group: Group, count: cython.int
) -> cython.void:
    """Runs a one-pole filter.

    The accumulator wraps, so addition is associative, and every term except the feedback is computed for the whole
    block first.
    """
    members: cython.pointer[cython.int] = workspace.plan.order + group.first
    shifter: Node = workspace.plan.nodes[members[group.size - 1]]
    output: cython.pointer[int32_t] = workspace.rows + shifter.row
    partial_sums: cython.pointer[int32_t] = workspace.rows + shifter.sources[0]
    weight: int64_t = dsp.coefficients[workspace.plan.nodes[members[0]].parameter]
    previous: int32_t = output[-1]
    value: int32_t = previous
    sign: int32_t = 1
    gain_shift: cython.int = shifter.parameter == 1 or shifter.parameter == 2
    i: cython.Py_ssize_t
    memset(output - 1, 0, count * cython.sizeof(int32_t))
    for i in range(group.size - 1):
        _run_scale_node(dsp, workspace.plan.nodes + members[i], workspace.rows, 0, count)
        sign *= workspace.plan.nodes[members[i]].sign if i else 1
    output[-1] = previous
    for i in range(count):
        term: int32_t = value * weight >> 12
        total: int32_t = partial_sums[i] + term if sign > 0 else partial_sums[i] - term
        value = total << gain_shift
        while value != value << 8 >> 8:  # runs at most once; the branch keeps saturation off the critical path
            value = _apply_shifter(total << 6 >> 6, shifter.parameter)
        output[i] = value
    for i in range(group.size - 1):
        _run_scale_node(dsp, workspace.plan.nodes + members[i], workspace.rows, 0, count)


def _run_groups(
    dsp: cython.pointer[Dsp],
    workspace: cython.pointer[DspWorkspace],
    ram: cython.pointer[uint8_t],
    buffers: cython.pointer[MixBuffers],
    first: cython.Py_ssize_t,
    count: cython.int,
) -> simd_void:
    plan: cython.pointer[Plan] = cython.address(workspace.plan)
    rows: cython.pointer[int32_t] = workspace.rows
    group_index: cython.int
    i: cython.Py_ssize_t
    for group_index in range(plan.group_count):
        group: Group = plan.groups[group_index]
        members: cython.pointer[cython.int] = plan.order + group.first
        node: cython.pointer[Node] = plan.nodes + members[0]
        offset: cython.int = 0
        if node.kind == graph.INPUT:
            source: cython.pointer[int32_t] = buffers.inputs[node.parameter] + first
            output: cython.pointer[int32_t] = rows + node.row
            unused_bits: cython.int = 12 if node.parameter < MIX_INPUT_COUNT else 16
            for i in range(count):
                output[i] = source[i] << unused_bits >> 8
        elif group.is_one_pole:
            _run_one_pole(dsp, workspace, group, count)
        elif group.stride < 4:
            for offset in range(count):  # inlining `_run_node` for one sample eliminates its loops
                for i in range(group.size):
                    _run_node(dsp, plan.nodes + members[i], rows, ram, offset, offset + 1)
        else:
            while offset < count:
                for i in range(group.size):
                    _run_node(dsp, plan.nodes + members[i], rows, ram, offset, min(count, offset + group.stride))
                offset += group.stride


def _rotate_temp_cells(dsp: cython.pointer[Dsp], count: cython.int) -> cython.void:
    """Advances an idle DSP. TEMP is indexed relative to MDEC_CT, so its cells rotate by `count`."""
    previous = cython.declare(int32_t[MEMS])
    i: cython.Py_ssize_t
    if count % MEMS:
        memcpy(previous, dsp.cells, cython.sizeof(previous))
        for i in range(MEMS):
            dsp.cells[(i + count) % MEMS] = previous[i]


def run_dsp(
    dsp: cython.pointer[Dsp],
    workspace: cython.pointer[DspWorkspace],
    ram: cython.pointer[uint8_t],
    buffers: cython.pointer[MixBuffers],
    first: cython.int,
    count: cython.int,
) -> cython.void:
    """Runs the program for `count` samples, starting at offset `first` in the block."""
    plan: cython.pointer[Plan] = cython.address(workspace.plan)
    initial_values: cython.pointer[Value] = plan.initial_values
    cell: cython.int
    if dsp.nonzero_word_count:
        if not workspace.is_plan_valid:
            graph.build_graph(plan, cython.address(dsp.program))
            schedule_nodes(plan, dsp.program.ring_size)
            workspace.is_plan_valid = True
        for cell in range(CELL_COUNT):
            if plan.is_live_in[cell]:
                workspace.rows[plan.nodes[initial_values[cell].node].row - initial_values[cell].delay] = dsp.cells[cell]
        _run_groups(dsp, workspace, ram, buffers, first, count)
        for cell in range(CELL_COUNT):
            if initial_values[cell].node != NO_NODE:
                dsp.cells[cell] = workspace.rows[
                    plan.nodes[initial_values[cell].node].row + count - initial_values[cell].delay
                ]
    else:
        _rotate_temp_cells(dsp, count)
    dsp.counter = (dsp.counter - count) & (dsp.program.ring_size - 1)


def get_effect_output(
    dsp: cython.pointer[Dsp], workspace: cython.pointer[DspWorkspace], register_index: cython.int
) -> cython.pointer[cython.const[int32_t]]:
    """Returns the 24-bit values of an EFREG during the last run, or NULL if the program does not write it."""
    node: cython.int = (
        workspace.plan.initial_values[graph.EFREG + register_index].node if dsp.nonzero_word_count else NO_NODE
    )
    return cython.NULL if node == NO_NODE else workspace.rows + workspace.plan.nodes[node].row

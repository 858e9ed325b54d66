"""Orders the nodes of a DSP graph so that most of them can process a whole block per call.

Only feedback within a block forces a shorter stride, and only for the nodes of that loop. The loops are the strongly
connected components, found by Tarjan's algorithm. Nodes with unused results are never visited and never run.
"""

import cython
from cython.cimports.chiplane.drivers.saturn.scsp import dsp_plan as graph
from cython.cimports.chiplane.drivers.saturn.scsp.constants import BLOCK_FRAMES
from cython.cimports.chiplane.drivers.saturn.scsp.dsp_plan import (
    CELL_COUNT,
    MAX_NODES,
    NO_NODE,
    Group,
    Node,
    Plan,
    Value,
)
from cython.cimports.chiplane.drivers.saturn.scsp.dsp_schedule import SearchState
from cython.cimports.libc.string import memset


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_ram_access(node: cython.pointer[Node]) -> cython.bint:
    return node.kind == graph.READ or node.kind == graph.WRITE


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_offset_range(node: cython.pointer[Node]) -> cython.int:
    """Returns the largest distance in words by which ADRS_REG can offset the node's address."""
    return 0 if node.operands[1].node == NO_NODE else 2048


def _get_ram_dependency_delay(
    search: cython.pointer[SearchState], earlier: cython.int, later: cython.int
) -> cython.int:
    """Returns the minimum delay in samples, at most BLOCK_FRAMES, after which `later` may conflict with `earlier`.

    Two accesses conflict if they use the same word and at least one is a write.
    """
    first: cython.pointer[Node] = search.plan.nodes + earlier
    second: cython.pointer[Node] = search.plan.nodes + later
    min_delay: cython.int = earlier >= later
    offset_range: cython.int = _get_offset_range(first) + _get_offset_range(second)
    if earlier == later or (first.kind == graph.READ and second.kind == graph.READ):
        return BLOCK_FRAMES
    if first.is_table != second.is_table:
        table: cython.pointer[Node] = first if first.is_table else second
        return (
            min_delay
            if (table.parameter + _get_offset_range(table)) & 0xFFFF < search.ring_size + 2 * _get_offset_range(table)
            else BLOCK_FRAMES
        )
    if first.is_table:
        return (
            min_delay
            if (second.parameter - first.parameter + offset_range) & 0xFFFF <= 2 * offset_range
            else BLOCK_FRAMES
        )
    # The ring base decrements once per sample, so the distance between two offsets is a delay in samples.
    max_delay: cython.int = (second.parameter - first.parameter + offset_range - min_delay) & (search.ring_size - 1)
    return min(min_delay + max(0, max_delay - 2 * offset_range), cython.cast(cython.int, BLOCK_FRAMES))


def _get_max_stride(
    search: cython.pointer[SearchState], members: cython.pointer[cython.int], size: cython.int
) -> cython.int:
    """Returns the shortest delay with which a member depends on itself or on a later member."""
    stride: cython.int = BLOCK_FRAMES
    i: cython.int
    j: cython.int
    for i in range(size):
        node: cython.pointer[Node] = search.plan.nodes + members[i]
        for j in range(3):
            if node.operands[j].node >= members[i] and _is_member(search, node.operands[j]):
                stride = min(stride, node.operands[j].delay)
        for j in range(i + 1, size if _is_ram_access(node) else 0):
            if _is_ram_access(search.plan.nodes + members[j]):
                stride = min(stride, _get_ram_dependency_delay(search, members[j], members[i]))
    return stride


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_member(search: cython.pointer[SearchState], value: Value) -> cython.bint:
    """Returns whether `value` belongs to the group that is being scheduled."""
    return value.node != NO_NODE and search.visit_order[value.node] < MAX_NODES


def _is_one_pole(
    search: cython.pointer[SearchState], members: cython.pointer[cython.int], size: cython.int
) -> cython.bint:
    """Returns whether the group is a one-pole low-pass filter, as used in the feedback loops of Sega's reverbs."""
    i: cython.int
    for i in range(size):
        node: cython.pointer[Node] = search.plan.nodes + members[i]
        chain_operand: cython.int = 2 if 0 < i < size - 1 else 0  # the operand that refers to the preceding member
        if node.kind != (graph.SCALE if i < size - 1 else graph.SHIFT) or _is_member(
            search, node.operands[2 - chain_operand]
        ):
            return False
        if node.operands[chain_operand].node != members[(i or size) - 1] or node.operands[chain_operand].delay != (
            i == 0
        ):
            return False
    return True


def _schedule_group(search: cython.pointer[SearchState], root: cython.int) -> cython.void:
    """Pops the stack down to `root` into a group in program order, and allocates a row for each member."""
    plan: cython.pointer[Plan] = search.plan
    members: cython.pointer[cython.int] = plan.order + search.scheduled_count
    size: cython.int = 0
    node: cython.int = NO_NODE
    i: cython.int
    while node != root:
        search.depth -= 1
        node, i = search.stack[search.depth], size
        while i and members[i - 1] > node:
            members[i] = members[i - 1]
            i -= 1
        members[i] = node
        size += 1
    group: cython.pointer[Group] = plan.groups + plan.group_count
    group.first, group.size, group.stride = search.scheduled_count, size, _get_max_stride(search, members, size)
    group.is_one_pole = size > 1 and _is_one_pole(search, members, size)
    plan.group_count += 1
    search.scheduled_count += size
    for i in range(size):
        search.visit_order[members[i]] = MAX_NODES
        plan.nodes[members[i]].row = search.next_row + ((plan.nodes[members[i]].history_length + 7) & ~7)
        search.next_row = plan.nodes[members[i]].row + BLOCK_FRAMES


def _visit_node(search: cython.pointer[SearchState], index: cython.int) -> cython.int:
    """Schedules the dependencies of a node and then the node. Returns its low-link, or MAX_NODES once scheduled."""
    if index == NO_NODE:
        return MAX_NODES
    if search.visit_order[index]:
        return search.visit_order[index]
    search.visit_count += 1
    search.visit_order[index] = search.visit_count
    search.stack[search.depth] = index
    search.depth += 1
    node: cython.pointer[Node] = search.plan.nodes + index
    low_link: cython.int = search.visit_count
    i: cython.int
    for i in range(3):
        low_link = min(low_link, _visit_node(search, node.operands[i].node))
    for i in range(search.access_count if _is_ram_access(node) else 0):
        if _get_ram_dependency_delay(search, search.accesses[i], index) < BLOCK_FRAMES:
            low_link = min(low_link, _visit_node(search, search.accesses[i]))
    if low_link < search.visit_order[index]:
        return low_link
    _schedule_group(search, index)
    return MAX_NODES


def schedule_nodes(plan: cython.pointer[Plan], ring_size: cython.int) -> cython.void:
    """Fills the groups and row offsets of a plan from `build_graph`."""
    search = cython.declare(SearchState)
    memset(cython.address(search), 0, cython.sizeof(SearchState))
    search.plan, search.ring_size, plan.group_count = plan, ring_size, 0
    i: cython.int
    j: cython.int
    for i in range(plan.node_count):
        if _is_ram_access(plan.nodes + i):
            search.accesses[search.access_count] = i
            search.access_count += 1
    for i in range(search.access_count):
        if plan.nodes[search.accesses[i]].kind == graph.WRITE:
            _visit_node(cython.address(search), search.accesses[i])
    for i in range(CELL_COUNT):
        _visit_node(cython.address(search), plan.initial_values[i].node)
    for i in range(search.scheduled_count):
        node: cython.pointer[Node] = plan.nodes + plan.order[i]
        for j in range(3):
            if node.operands[j].node == NO_NODE:
                node.sources[j] = node.sources[0] if j else node.row
            else:
                node.sources[j] = plan.nodes[node.operands[j].node].row - node.operands[j].delay

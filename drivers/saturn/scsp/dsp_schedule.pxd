from chiplane.drivers.saturn.scsp.dsp_plan cimport MAX_NODES, Plan, STEP_COUNT

cdef struct SearchState:
    Plan* plan
    int ring_size
    int[2 * STEP_COUNT] accesses  # the indexes of READ and WRITE nodes
    int access_count
    int[MAX_NODES] visit_order  # the depth-first index of each node, from 1; MAX_NODES once it is scheduled
    int[MAX_NODES] stack
    int visit_count, depth, scheduled_count, next_row

cdef void schedule_nodes(Plan* plan, int ring_size) noexcept nogil

# Private functions, declared here so that they need no decorators.
cdef int _get_ram_dependency_delay(SearchState* search, int earlier, int later) noexcept nogil
cdef int _get_max_stride(SearchState* search, int* members, int size) noexcept nogil
cdef bint _is_one_pole(SearchState* search, int* members, int size) noexcept nogil
cdef void _schedule_group(SearchState* search, int root) noexcept nogil
cdef int _visit_node(SearchState* search, int index) noexcept nogil

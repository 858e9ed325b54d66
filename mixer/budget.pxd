from libc.stdint cimport int64_t

from chiplane.mixer.handle cimport MixerHandle
from chiplane.mixer.local_time cimport get_end_frame
from chiplane.mixer.state cimport State, Voice

cdef void set_quota(State* state, int track_index, int quota) noexcept nogil
cdef Voice* choose_voice_to_cut(MixerHandle handle, Voice** voices, int voice_count, Voice* new_voice) noexcept nogil

# Private to this module.
cdef int get_budget_group(const State* state, int track_index) noexcept nogil
cdef bint is_holding_slot(MixerHandle handle, const Voice* voice) noexcept nogil
cdef Voice* choose_victim(
    const State* state, Voice** candidates, const int* slot_counts, int own_group, bint is_reclaiming
) noexcept nogil

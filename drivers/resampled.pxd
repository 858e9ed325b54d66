from libc.stdint cimport int16_t, int64_t

from chiplane.drivers.machine cimport MAX_FILL, Machine, get_next_plane, view_bytes
from chiplane.dsp.converter cimport Conversion, convert_frames, locate_output_frame, plan_conversion
from chiplane.dsp.source cimport reset_source, set_play_count

cdef enum:
    HISTORY_FRAMES = MAX_FILL  # The capacity of the ring buffer that holds the inner machine's output.

cdef class ResampledMachine(Machine):
    cdef Machine inner
    cdef readonly tuple channels
    cdef readonly tuple persistent_commands
    cdef readonly bint ramps_mute
    cdef readonly int command_delay_frames
    cdef Conversion conversion
    cdef int max_block_frames  # The largest output block whose input fits in `history`.
    cdef int16_t* history  # `mix_history`, or `stem_history` once stems are enabled.
    cdef bytearray stem_history  # A ring buffer for each plane.
    cdef int16_t mix_history[2 * HISTORY_FRAMES]

    cdef void render_input(self, int64_t first, int64_t last) noexcept nogil
    cdef void fill(self, int16_t* out, int count) noexcept nogil

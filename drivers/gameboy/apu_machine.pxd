from libc.stdint cimport int16_t, int64_t

from chiplane.drivers.common.prefetch cimport PrefetchingMachine
from chiplane.drivers.gameboy.apu cimport Apu, create_apu
from chiplane.drivers.gameboy.channel cimport advance_channel
from chiplane.drivers.machine cimport view_bytes
from chiplane.dsp.synthesizer cimport MAX_CHUNK_FRAMES, Synthesizer, begin_chunk, convert_frame_to_tick, merge_edges, read_frames

cdef enum:
    MAX_APUS = 3
    UNITY_GAIN = 256
    CHUNK_SAMPLES = 2 * MAX_CHUNK_FRAMES

cdef class ApuMachine(PrefetchingMachine):
    cdef list apus
    cdef void* apu_pointers[MAX_APUS]  # `apus`, for code that runs without the GIL
    cdef int apu_count
    cdef int gains[MAX_APUS]  # in units of 1 / UNITY_GAIN
    cdef Synthesizer* synthesizer  # the first APU's

    cdef void run_until(self, int index, int64_t end_tick) noexcept nogil
    cdef void read_output(self, int index, Synthesizer* synthesizer, int16_t* out, int frame_count) noexcept nogil
    cdef void list_hot_memory(self) noexcept nogil
    cdef void fill(self, int16_t* out, int count) noexcept nogil

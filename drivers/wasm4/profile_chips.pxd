from libc.stdint cimport int16_t, int64_t

from chiplane.drivers.machine cimport view_bytes
from chiplane.drivers.wasm4.apu cimport Apu
from chiplane.drivers.wasm4.tone cimport CHANNEL_COUNT, Tone, decode_tone, get_full_amplitude

cdef class WavChip(Apu):
    cdef list buffers
    cdef unsigned char* samples[CHANNEL_COUNT]  # The data of each buffer; NULL until it is rendered.

    cdef void start_tone(self, Tone tone, int64_t frame) noexcept nogil
    cdef void render(self, int16_t* out, int64_t frame, int64_t count, int mute_mask) noexcept nogil

cdef class SquareWaveChip(Apu):
    cdef int source_channel  # The channel whose tone is playing.

    cdef void start_tone(self, Tone tone, int64_t frame) noexcept nogil
    cdef void render(self, int16_t* out, int64_t frame, int64_t count, int mute_mask) noexcept nogil

# Module-private functions.
cdef int16_t[::1] _render_isolated_tone(Apu apu, Tone tone)
cdef bytearray _render_wav_buffer(Tone tone)

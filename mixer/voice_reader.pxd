from libc.stdint cimport int64_t

from chiplane.dsp.resampler cimport resample, take_unfiltered_frames
from chiplane.dsp.sample_format cimport copy_samples
from chiplane.mixer.chunk cimport Chunk, ChunkBuffer, make_silent_chunk
from chiplane.mixer.handle cimport MixerHandle
from chiplane.mixer.state cimport Voice

cdef int64_t count_available_frames(MixerHandle handle, int lane_index, int64_t read_index) noexcept nogil
cdef void prefetch_lane(MixerHandle handle, const Voice* voice, int frame_count) noexcept nogil
cdef Chunk read_lane(MixerHandle handle, Voice* voice, ChunkBuffer* scratch, int frame_count) noexcept nogil
cdef Chunk read_clip(MixerHandle handle, Voice* voice, ChunkBuffer* scratch, int frame_count) noexcept nogil

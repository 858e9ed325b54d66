from libc.stdint cimport int16_t, int32_t, int64_t, uint16_t, uint32_t, uint64_t

from chiplane.base.native cimport float_vector, simd_void

# Qn is fixed point with n fractional bits. A time is a Q32 number of frames from `SynthesizerState.origin_time`.

cdef enum:
    BLOCK_FRAMES = 8
    BLOCK_SAMPLES = 2 * BLOCK_FRAMES
    SPAN_BLOCKS = 3  # the blocks to which one edge's response is added
    GROUP_FRAMES = 4 * BLOCK_FRAMES  # the levels of a group's four blocks are computed in one vector
    STEP_FRAMES = 16  # the width of a band-limited step
    PHASE_BITS = 7
    PHASE_COUNT = 1 << PHASE_BITS  # edge positions per frame
    ROW_FRAMES = (SPAN_BLOCKS + 1) * BLOCK_FRAMES  # a span, plus the edge's offset within its block
    STEP_TABLE_SIZE = ROW_FRAMES * PHASE_COUNT
    MAX_CHUNK_FRAMES = 2048
    LOOKAHEAD_GROUPS = 2  # after a chunk: for a partial group, a CPU's overshoot of the end tick, and a span
    GROUP_COUNT = MAX_CHUNK_FRAMES // GROUP_FRAMES + LOOKAHEAD_GROUPS
    DELTA_BIAS = 16
    DELTA_COUNT = 2 * DELTA_BIAS

cdef struct Transition:  # a sample of a periodic waveform that differs from the previous one
    uint16_t index
    int16_t delta  # -15 to 15

cdef struct EdgeTrain:  # the edges of a periodic waveform over an interval
    const Transition* transitions
    uint32_t transition_count  # per cycle of the waveform
    uint32_t first_transition  # 0 to `transition_count`
    uint32_t edge_count
    uint64_t start_time  # the time of sample 0 of the first cycle
    uint64_t sample_period  # frames, Q32
    uint64_t cycle_period  # frames, Q32
    int32_t left, right  # the amplitude for a delta of 1, in half sample units

cdef union SpanBuffer:
    int16_t samples[SPAN_BLOCKS * BLOCK_SAMPLES]
    uint32_t frames[SPAN_BLOCKS * BLOCK_FRAMES]

cdef union LevelBuffer:  # one stereo frame per block
    int16_t samples[8 * GROUP_COUNT]
    uint32_t frames[4 * GROUP_COUNT]

cdef union TailBuffer:  # the tails that start at each block, beginning with the previous group, Q15
    int64_t blocks[4 * (1 + GROUP_COUNT)]  # left + (right << 32)
    int32_t samples[8 * (1 + GROUP_COUNT)]

cdef struct BlockDecay:  # the high-pass filter's decay factors
    float one_block, two_blocks, three_blocks, four_blocks

cdef struct EdgePhase:  # for one edge position within a block
    uint16_t row_offset  # the index of its response in `FilterTables.rows`
    int16_t tail  # the response at the end of its span, Q14

cdef struct FilterTables:
    int16_t rows[PHASE_COUNT * 2 * ROW_FRAMES]  # the step response at each phase, duplicated for stereo, Q14
    EdgePhase phases[BLOCK_FRAMES * PHASE_COUNT]
    int16_t decay[SPAN_BLOCKS * BLOCK_SAMPLES]  # the decay factor at each frame of a block, repeated, Q15
    float_vector zeros  # a literal zero would compile to memset, whose pages are cold after a sleep
    BlockDecay block_decay
    int rate  # with `high_pass_hz`, the cache key
    double high_pass_hz
    FilterTables* next

cdef struct EdgeBuffers:  # a copy of the pointers that `accumulate_edge` uses, so that they stay in registers
    int16_t* responses
    int64_t* tails
    const FilterTables* filter

cdef struct SynthesizerState:
    int64_t frame  # the next frame to be read
    uint64_t origin_time  # the first frame of that frame's group, Q32
    bint is_audible  # false while edges cannot affect any output that is used, so they need not be added
    float_vector level  # the sum of all tails at each block of the previous group, Q15
    float_vector recent_level  # the same for only the edges in this epoch's last `history_frames`

cdef struct Synthesizer:
    SynthesizerState state
    const FilterTables* filter
    int16_t* responses  # the sum of the edges' responses within their spans; aligned within `response_storage`
    uint64_t frames_per_tick  # Q32
    int64_t history_frames  # a power of two
    int64_t ticks_per_frame  # rounded down
    TailBuffer tails
    float exact_levels[8 * GROUP_COUNT]  # the sum of the tails at each block, Q15
    LevelBuffer levels  # `exact_levels`, rounded to sample units
    int16_t response_storage[2 * GROUP_FRAMES * GROUP_COUNT + 32]

cdef FilterTables* get_filter_tables(int rate, double high_pass_hz) except NULL
cdef void initialize_synthesizer(Synthesizer* synthesizer, int rate, int64_t ticks_per_second, double high_pass_hz)
cdef Synthesizer* copy_synthesizer(const Synthesizer* source, int count) except NULL
cdef int begin_chunk(Synthesizer* synthesizer, int max_frames, int64_t first_audible_frame) noexcept nogil
cdef int64_t convert_frame_to_tick(Synthesizer* synthesizer, int64_t frame) noexcept nogil
cdef int64_t convert_tick_to_frame(Synthesizer* synthesizer, int64_t tick) noexcept nogil
cdef void add_edge(Synthesizer* synthesizer, int64_t tick, int32_t left, int32_t right) noexcept nogil
cdef void add_edge_train(Synthesizer* synthesizer, const EdgeTrain* train) noexcept nogil
cdef void merge_edges(Synthesizer* target, const Synthesizer* sources, int source_count, int frame_count) noexcept nogil
cdef void read_frames(Synthesizer* synthesizer, int16_t* out, int frame_count, bint is_additive) noexcept nogil

# Private to this module.
cdef void design_filter(FilterTables* tables, double retention, double cutoff) noexcept nogil
cdef simd_void add_single_edge(Synthesizer* synthesizer, uint64_t time, int64_t left, int64_t right) noexcept nogil
cdef simd_void add_consecutive_edges(Synthesizer* synthesizer, const EdgeTrain* source) noexcept nogil
cdef simd_void add_repeating_edges(Synthesizer* synthesizer, const EdgeTrain* source) noexcept nogil
cdef simd_void sum_buffers(Synthesizer* target, const Synthesizer* sources, int source_count, size_t group_count) noexcept nogil
cdef simd_void write_chunk(Synthesizer* synthesizer, int16_t* out, int chunk_frames, bint is_additive) noexcept nogil

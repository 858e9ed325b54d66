"""Band-limited step synthesis for chips whose output is piecewise constant, followed by a first-order high-pass filter.

An edge is a change of the output level at one tick of the chip's clock. Output is rendered in chunks: call
`begin_chunk`, add the edges up to the tick at which the chunk ends, and call `read_frames`.

Each edge adds a filtered step response to its span, which is three aligned blocks of eight frames. The rest of the
response, its tail, is a pure exponential decay, so all tails are summed into one running level per stereo channel.
There is no per-frame integrator, and responses are summed as integers, so the order of edges does not affect the
output.

The high-pass filter's state is truncated at fixed intervals, called epochs: at the end of each, it retains only the
edges of the last `history_frames` frames. Older edges have decayed to less than 1/30 of a sample unit. A skip therefore
reaches exactly the same state as a render by synthesising only its last epoch and one history.
"""

import cython
from cython.cimports.chiplane.base.native import float_vector, simd_void
from cython.cimports.chiplane.dsp.synthesizer import (
    BLOCK_FRAMES,
    BLOCK_SAMPLES,
    DELTA_BIAS,
    DELTA_COUNT,
    GROUP_FRAMES,
    LOOKAHEAD_GROUPS,
    MAX_CHUNK_FRAMES,
    PHASE_BITS,
    PHASE_COUNT,
    ROW_FRAMES,
    SPAN_BLOCKS,
    STEP_FRAMES,
    STEP_TABLE_SIZE,
    BlockDecay,
    EdgeBuffers,
    EdgePhase,
    EdgeTrain,
    FilterTables,
    SpanBuffer,
    Synthesizer,
    SynthesizerState,
    Transition,
)
from cython.cimports.libc.math import M_PI, ceil, cos, exp, lround, pow, sin
from cython.cimports.libc.stdint import int16_t, int32_t, int64_t, uint32_t, uint64_t
from cython.cimports.libc.stdlib import calloc
from cython.cimports.libc.string import memcpy

LOW_PASS_CUTOFF = 0.44  # the -6 dB frequency, as a fraction of the frame rate
HISTORIES_PER_EPOCH = cython.declare(cython.const[cython.int], 4)
HISTORY_TIME_CONSTANTS = 14  # of the high-pass filter: a full-scale level decays to less than 1/30 of a sample unit
# covers the edges before a history whose responses extend into it
PREROLL_FRAMES = cython.declare(cython.const[cython.int], 256)

# A C linked list rather than a dict: updating a reference count in a forked machine would copy the page.
FILTER_CACHE = cython.declare(cython.pointer[FilterTables], cython.NULL)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def align_to_cache_line(address: cython.p_void) -> cython.p_void:
    """Rounds `address` up to a multiple of 64 bytes."""
    return cython.cast(cython.p_char, address) + (-cython.cast(cython.size_t, address) & 63)


def get_filter_tables(rate: cython.int, high_pass_hz: cython.double) -> cython.pointer[FilterTables]:
    """Returns the cached tables for these arguments. Call it before machines fork, so that they share them."""
    global FILTER_CACHE
    tables: cython.pointer[FilterTables] = FILTER_CACHE
    while tables and (tables.rate != rate or tables.high_pass_hz != high_pass_hz):
        tables = tables.next
    if not tables:
        storage: cython.p_void = calloc(1, cython.sizeof(FilterTables) + 64)
        if not storage:
            raise MemoryError
        tables = cython.cast(cython.pointer[FilterTables], align_to_cache_line(storage))
        design_filter(tables, exp(-2 * M_PI * high_pass_hz / rate), LOW_PASS_CUTOFF)
        tables.rate, tables.high_pass_hz, tables.next = rate, high_pass_hz, FILTER_CACHE
        FILTER_CACHE = tables
    return tables


def design_filter(tables: cython.pointer[FilterTables], retention: cython.double, cutoff: cython.double) -> cython.void:
    """Integrates a Hamming-windowed sinc into a step response that decays by the factor `retention` per frame."""
    step = cython.declare(cython.double[STEP_TABLE_SIZE])
    phase_retention: cython.double = pow(retention, 1.0 / PHASE_COUNT)
    level: cython.double = 0
    area: cython.double = 0
    i: cython.int
    for i in range(ROW_FRAMES * PHASE_COUNT):
        step[i] = level
        level *= phase_retention
        if i < STEP_FRAMES * PHASE_COUNT:
            x: cython.double = (i + 0.5) / PHASE_COUNT - STEP_FRAMES // 2
            impulse: cython.double = sin(2 * M_PI * cutoff * x) / x * (0.54 + 0.46 * cos(2 * M_PI * x / STEP_FRAMES))
            level += impulse
            area += impulse
    for i in range(PHASE_COUNT * 2 * ROW_FRAMES):
        age: cython.int = (i % (2 * ROW_FRAMES) // 2 - BLOCK_FRAMES + 2) * PHASE_COUNT - i // (2 * ROW_FRAMES)
        tables.rows[i] = lround(step[max(age, 0)] / area * (1 << 14))
    for i in range(BLOCK_FRAMES * PHASE_COUNT):
        tables.phases[i].row_offset = 2 * (i % PHASE_COUNT * ROW_FRAMES + BLOCK_FRAMES - 1 - i // PHASE_COUNT)
        tables.phases[i].tail = lround(step[SPAN_BLOCKS * BLOCK_FRAMES * PHASE_COUNT - i] / area * (1 << 14))
    for i in range(SPAN_BLOCKS * BLOCK_SAMPLES):
        tables.decay[i] = lround(pow(retention, i % BLOCK_SAMPLES // 2 + 1) * (1 << 15))
    tables.block_decay = BlockDecay(
        pow(retention, BLOCK_FRAMES),
        pow(retention, 2 * BLOCK_FRAMES),
        pow(retention, 3 * BLOCK_FRAMES),
        pow(retention, 4 * BLOCK_FRAMES),
    )


def initialize_synthesizer(
    synthesizer: cython.pointer[Synthesizer], rate: cython.int, ticks_per_second: int64_t, high_pass_hz: cython.double
) -> cython.void:
    """Initialises a zero-filled synthesiser.

    Args:
        synthesizer: The memory to initialise, which must not move afterwards.
        rate: Output frames per second.
        ticks_per_second: The clock in which edges are timed.
        high_pass_hz: The -3 dB frequency of the high-pass filter. The Q15 tables require at least 1 Hz.
    """
    synthesizer.filter = get_filter_tables(rate, high_pass_hz)
    synthesizer.responses = cython.cast(cython.pointer[int16_t], align_to_cache_line(synthesizer.response_storage))
    synthesizer.frames_per_tick = (cython.cast(int64_t, rate) << 32) // ticks_per_second
    synthesizer.ticks_per_frame = ticks_per_second // rate
    synthesizer.history_frames, synthesizer.state.is_audible = 1024, True
    history_ms: int64_t = cython.cast(int64_t, ceil(1000 * HISTORY_TIME_CONSTANTS / (2 * M_PI * high_pass_hz)))
    while synthesizer.history_frames <= rate * history_ms // 1000:
        synthesizer.history_frames *= 2


def copy_synthesizer(
    source: cython.pointer[cython.const[Synthesizer]], count: cython.int
) -> cython.pointer[Synthesizer]:
    """Returns an array of `count` copies of `source`, which has no edges yet. The caller frees it."""
    copies: cython.pointer[Synthesizer] = cython.cast(
        cython.pointer[Synthesizer], calloc(count, cython.sizeof(Synthesizer))
    )
    i: cython.int
    if not copies:
        raise MemoryError
    for i in range(count):
        memcpy(copies + i, source, cython.sizeof(Synthesizer))
        copies[i].responses = cython.cast(cython.pointer[int16_t], align_to_cache_line(copies[i].response_storage))
    return copies


def begin_chunk(
    synthesizer: cython.pointer[Synthesizer], max_frames: cython.int, first_audible_frame: int64_t
) -> cython.int:
    """Returns the next chunk's length, at most `max_frames`. Output before `first_audible_frame` will be discarded."""
    skipped_frames: int64_t = (
        (first_audible_frame & -HISTORIES_PER_EPOCH * synthesizer.history_frames)
        - synthesizer.history_frames
        - PREROLL_FRAMES
        - synthesizer.state.frame
    )
    synthesizer.state.is_audible = skipped_frames <= 0
    if skipped_frames > 0:
        return min(max_frames, skipped_frames)
    return min(
        max_frames,
        MAX_CHUNK_FRAMES,
        synthesizer.history_frames - (synthesizer.state.frame & (synthesizer.history_frames - 1)),
    )


def convert_frame_to_tick(synthesizer: cython.pointer[Synthesizer], frame: int64_t) -> int64_t:
    """Returns the first tick at or after `frame`."""
    high: uint64_t = cython.cast(uint64_t, frame) << 16  # in two steps, as frame << 32 overflows within a day
    return (high // synthesizer.frames_per_tick << 16) + (
        (high % synthesizer.frames_per_tick << 16) + synthesizer.frames_per_tick - 1
    ) // synthesizer.frames_per_tick


def convert_tick_to_frame(synthesizer: cython.pointer[Synthesizer], tick: int64_t) -> int64_t:
    return ((tick >> 16) * synthesizer.frames_per_tick + ((tick & 0xFFFF) * synthesizer.frames_per_tick >> 16)) >> 16


# Adding edges


def add_edge(synthesizer: cython.pointer[Synthesizer], tick: int64_t, left: int32_t, right: int32_t) -> cython.void:
    """Adds a level change at `tick`. `left` and `right` are in half sample units."""
    add_single_edge(synthesizer, tick * synthesizer.frames_per_tick - synthesizer.state.origin_time, left, right)


def add_edge_train(
    synthesizer: cython.pointer[Synthesizer], train: cython.pointer[cython.const[EdgeTrain]]
) -> cython.void:
    """Adds all the edges of a periodic waveform over an interval."""
    if train.edge_count > 8 and train.first_transition + train.edge_count <= train.transition_count:
        add_consecutive_edges(synthesizer, train)
    else:
        add_repeating_edges(synthesizer, train)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def multiply_q15(a: int16_t, b: int16_t) -> int16_t:
    """Returns a * b / 2^15, rounded. Compilers recognise this form as one vector instruction."""
    return ((cython.cast(int32_t, a) * b >> 14) + 1) >> 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def accumulate_edge(buffers: EdgeBuffers, time: uint64_t, packed_16: uint32_t, packed_32: int64_t) -> cython.void:
    """Adds one edge, whose amplitude is given twice: as left | right << 16 and as left + (right << 32)."""
    response = cython.declare(SpanBuffer)
    i: cython.int
    block: cython.size_t = (time >> 32) // BLOCK_FRAMES
    phase: cython.pointer[cython.const[EdgePhase]] = buffers.filter.phases + (
        time >> (32 - PHASE_BITS) & (BLOCK_FRAMES * PHASE_COUNT - 1)
    )
    row: cython.pointer[cython.const[int16_t]] = buffers.filter.rows + phase.row_offset
    responses: cython.pointer[int16_t] = buffers.responses + BLOCK_SAMPLES * block
    buffers.tails[block + SPAN_BLOCKS] += packed_32 * phase.tail
    for i in range(SPAN_BLOCKS * BLOCK_FRAMES):
        response.frames[i] = packed_16
    for i in range(SPAN_BLOCKS * BLOCK_SAMPLES):
        response.samples[i] = multiply_q15(response.samples[i], row[i])
    for i in range(SPAN_BLOCKS * BLOCK_SAMPLES):
        responses[i] += response.samples[i]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def get_edge_buffers(synthesizer: cython.pointer[Synthesizer]) -> EdgeBuffers:
    return EdgeBuffers(synthesizer.responses, cython.address(synthesizer.tails.blocks[4]), synthesizer.filter)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def pack_frame(left: uint32_t, right: uint32_t) -> uint32_t:
    return left & 0xFFFF | right << 16


def add_single_edge(
    synthesizer: cython.pointer[Synthesizer], time: uint64_t, left: int64_t, right: int64_t
) -> simd_void:
    accumulate_edge(get_edge_buffers(synthesizer), time, pack_frame(left, right), left + (right << 32))


def add_consecutive_edges(
    synthesizer: cython.pointer[Synthesizer], source: cython.pointer[cython.const[EdgeTrain]]
) -> simd_void:
    """Adds a train that stays within one cycle of its waveform.

    It visits the edges with a stride of 8, because adjacent edges overlap and each would wait for the previous store.
    """
    train: EdgeTrain = source[0]
    buffers: EdgeBuffers = get_edge_buffers(synthesizer)
    transitions: cython.pointer[cython.const[Transition]] = train.transitions + train.first_transition
    packed_32: int64_t = train.left + (cython.cast(int64_t, train.right) << 32)
    count: cython.size_t = train.edge_count
    frames = cython.declare(uint32_t[DELTA_COUNT])
    i: cython.int
    j: cython.size_t = 0
    for i in range(DELTA_COUNT):
        frames[i] = pack_frame((i - DELTA_BIAS) * train.left, (i - DELTA_BIAS) * train.right)
    next_offset: uint64_t = transitions[0].index * train.sample_period
    for _ in range(count):
        time: uint64_t = train.start_time + next_offset
        delta: cython.Py_ssize_t = transitions[j].delta
        j = j + 8 if j + 8 < count else (j & 7) + 1
        # Loaded one iteration early, because a load may stall on the addresses of earlier stores.
        next_offset = transitions[j].index * train.sample_period
        accumulate_edge(buffers, time, frames[DELTA_BIAS + delta], delta * packed_32)


def add_repeating_edges(
    synthesizer: cython.pointer[Synthesizer], source: cython.pointer[cython.const[EdgeTrain]]
) -> simd_void:
    """Adds each transition of the waveform in turn, with all its repetitions."""
    train: EdgeTrain = source[0]
    buffers: EdgeBuffers = get_edge_buffers(synthesizer)
    packed_32: int64_t = train.left + (cython.cast(int64_t, train.right) << 32)
    j: cython.size_t
    for j in range(min(train.edge_count, train.transition_count)):
        # A mask, because a branch would be mispredicted.
        wrap_mask: uint64_t = -cython.cast(uint64_t, train.first_transition + j >= train.transition_count)
        transition: Transition = train.transitions[train.first_transition + j - (train.transition_count & wrap_mask)]
        time: uint64_t = train.start_time + transition.index * train.sample_period + (train.cycle_period & wrap_mask)
        k: cython.size_t = j
        while k < train.edge_count:
            accumulate_edge(
                buffers,
                time,
                pack_frame(transition.delta * train.left, transition.delta * train.right),
                transition.delta * packed_32,
            )
            time += train.cycle_period
            k += train.transition_count


def merge_edges(
    target: cython.pointer[Synthesizer],
    sources: cython.pointer[cython.const[Synthesizer]],
    source_count: cython.int,
    frame_count: cython.int,
) -> cython.void:
    """Gives `target` the edges of all `sources`, before any of them reads the chunk of `frame_count` frames.

    Responses are summed as integers, so `target` then outputs the same bytes as if it had received each edge itself.
    """
    whole_groups: cython.size_t = ((target.state.frame & (GROUP_FRAMES - 1)) + frame_count) // GROUP_FRAMES
    sum_buffers(target, sources, source_count, whole_groups + LOOKAHEAD_GROUPS)


def sum_buffers(
    target: cython.pointer[Synthesizer],
    sources: cython.pointer[cython.const[Synthesizer]],
    source_count: cython.int,
    group_count: cython.size_t,
) -> simd_void:
    responses: cython.pointer[int16_t] = target.responses
    tails: cython.pointer[int64_t] = target.tails.blocks
    source: cython.int
    i: cython.size_t
    memcpy(responses, sources.responses, 4 * GROUP_FRAMES * group_count)
    memcpy(tails, sources.tails.blocks, 4 * (1 + group_count) * cython.sizeof(int64_t))
    for source in range(1, source_count):
        source_responses: cython.pointer[cython.const[int16_t]] = sources[source].responses
        for i in range(2 * GROUP_FRAMES * group_count):
            responses[i] += source_responses[i]
        for i in range(4 * (1 + group_count)):
            tails[i] += sources[source].tails.blocks[i]


# Reading frames


def read_frames(
    synthesizer: cython.pointer[Synthesizer],
    out: cython.pointer[int16_t],
    frame_count: cython.int,
    is_additive: cython.bint,
) -> cython.void:
    """Ends the chunk. Its frames overwrite `out`, or are added to it if `is_additive`. A NULL `out` discards them."""
    if synthesizer.state.is_audible:
        write_chunk(synthesizer, out, frame_count, is_additive)
    synthesizer.state.frame += frame_count
    synthesizer.state.origin_time = cython.cast(uint64_t, synthesizer.state.frame & -GROUP_FRAMES) << 32


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def compute_levels(synthesizer: cython.pointer[Synthesizer], frame_count: cython.int) -> cython.void:
    """Computes the sum of the tails at each block of the chunk, and advances the state past the complete groups.

    Each level depends on the level four blocks earlier and the tails added since, so a group's four levels are
    independent and fit one vector.
    """
    state: cython.pointer[SynthesizerState] = cython.address(synthesizer.state)
    tails: cython.pointer[int32_t] = synthesizer.tails.samples
    groups: cython.pointer[float_vector] = cython.cast(cython.pointer[float_vector], synthesizer.exact_levels)
    decay: BlockDecay = synthesizer.filter.block_decay
    whole_groups: cython.size_t = ((state.frame & (GROUP_FRAMES - 1)) + frame_count) // GROUP_FRAMES
    sample_count: cython.size_t = 16 * (whole_groups // 2 + 1)
    level: float_vector = state.level
    recent_level: float_vector = state.recent_level
    i: cython.size_t
    for i in range(sample_count):
        tail_sum: cython.float = (
            tails[i + 6] * decay.one_block
            + tails[i + 4] * decay.two_blocks
            + (tails[i + 2] * decay.three_blocks + tails[i + 8])
        )
        # The offset of 1 prevents denormals.
        synthesizer.exact_levels[i] = tail_sum + cython.cast(cython.float, 1)
    for i in range(whole_groups):
        recent_level = recent_level * decay.four_blocks + groups[i]
        level = level * decay.four_blocks + groups[i]
        groups[i] = level
    groups[whole_groups] += level * decay.four_blocks
    for i in range(sample_count):
        synthesizer.levels.samples[i] = cython.cast(int32_t, synthesizer.exact_levels[i]) + 0x4000 >> 15
    # The frames of this epoch that follow the current frame.
    epoch_frames_left: int64_t = ~state.frame & (HISTORIES_PER_EPOCH * synthesizer.history_frames - 1)
    state.level = recent_level if frame_count > epoch_frames_left else level
    state.recent_level = recent_level if epoch_frames_left < synthesizer.history_frames else synthesizer.filter.zeros


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_saturating(a: int32_t, b: int32_t) -> int16_t:
    return max(-0x8000, min(a + b, 0x7FFF))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def write_blocks(
    out: cython.pointer[int16_t],
    synthesizer: cython.pointer[Synthesizer],
    first_block: cython.size_t,
    block_count: cython.size_t,
) -> cython.void:
    """Writes complete blocks. It scales a span and uses one block, as GCC vectorises `multiply_q15` only there."""
    responses: cython.pointer[int16_t] = synthesizer.responses + BLOCK_SAMPLES * first_block
    tables: cython.pointer[cython.const[FilterTables]] = synthesizer.filter
    span = cython.declare(SpanBuffer)
    block: cython.size_t
    i: cython.Py_ssize_t
    for block in range(block_count):
        for i in range(SPAN_BLOCKS * BLOCK_FRAMES):
            span.frames[i] = synthesizer.levels.frames[first_block + block]
        for i in range(SPAN_BLOCKS * BLOCK_SAMPLES):
            span.samples[i] = multiply_q15(span.samples[i], tables.decay[i])
        for i in range(BLOCK_SAMPLES):
            span.samples[i] += responses[BLOCK_SAMPLES * block + i]
        for i in range(BLOCK_SAMPLES):
            out[BLOCK_SAMPLES * block + i] = span.samples[i]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def shift_down(
    start: cython.p_void, shift_count: cython.size_t, keep_count: cython.size_t, zeros: float_vector
) -> cython.void:
    """Moves `keep_count` 32-byte units down by `shift_count`. The memory after them is zero, before and after."""
    units: cython.pointer[float_vector] = cython.cast(cython.pointer[float_vector], start)
    i: cython.size_t
    for i in range(keep_count):
        units[i] = units[shift_count + i]
    for i in range(keep_count, keep_count + shift_count, 4):
        units[i] = units[i + 1] = units[i + 2] = units[i + 3] = zeros


def write_chunk(
    synthesizer: cython.pointer[Synthesizer],
    out: cython.pointer[int16_t],
    chunk_frames: cython.int,
    is_additive: cython.bint,
) -> simd_void:
    """Writes the chunk's frames, then shifts the data after its complete groups to the start of the buffers."""
    position: cython.size_t = synthesizer.state.frame & (GROUP_FRAMES - 1)  # frames from the origin
    end: cython.size_t = position + chunk_frames
    partial_block = cython.declare(int16_t[BLOCK_SAMPLES])
    i: cython.size_t
    compute_levels(synthesizer, chunk_frames)
    while out and position < end:
        frame_count: cython.size_t = (end - position) & -BLOCK_FRAMES
        is_direct: cython.bint = frame_count and not position % BLOCK_FRAMES and not is_additive
        write_blocks(
            out if is_direct else cython.address(partial_block[0]),
            synthesizer,
            position // BLOCK_FRAMES,
            frame_count // BLOCK_FRAMES if is_direct else 1,
        )
        if not is_direct:
            frame_count = min(end - position, BLOCK_FRAMES - position % BLOCK_FRAMES)
            for i in range(2 * frame_count):
                out[i] = add_saturating(out[i] & -is_additive, partial_block[2 * (position % BLOCK_FRAMES) + i])
        position += frame_count
        out += 2 * frame_count
    shift_down(synthesizer.responses, end // GROUP_FRAMES * 4, LOOKAHEAD_GROUPS * 4, synthesizer.filter.zeros)
    shift_down(synthesizer.tails.samples, end // GROUP_FRAMES, 1 + LOOKAHEAD_GROUPS, synthesizer.filter.zeros)

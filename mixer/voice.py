"""Applies one voice's gains to its frames, declicks their discontinuities, and adds them to a submix."""

import cython
from cython.cimports.chiplane.base.native import store_release
from cython.cimports.chiplane.base.ring import FRAME_BYTES
from cython.cimports.chiplane.mixer.chunk import Chunk, ChunkBuffer
from cython.cimports.chiplane.mixer.state import BLOCK_SAMPLES, MAX_SUCCESSORS, Ramp, State, Voice
from cython.cimports.chiplane.mixer.voice import GAIN_RAMP_COUNT
from cython.cimports.libc.stdint import int16_t, int64_t
from cython.cimports.libc.string import memcpy, memset

if not cython.compiled:
    from chiplane.mixer.chunk import add_scaled, add_weighted, add_weighted_constant, get_last_sample, make_silent_chunk
    from chiplane.mixer.handle import MixerHandle
    from chiplane.mixer.ramp import compute_gains, get_value, is_unity, set_value, start_ramp
    from chiplane.mixer.voice_reader import count_available_frames, read_clip, read_lane


def start_declick(voice: cython.pointer[Voice], frame: int64_t, fade_frames: int64_t) -> cython.void:
    """Holds the voice's last frame and fades it to zero, because the source is interrupted at `frame`."""
    voice.declick_samples[0], voice.declick_samples[1] = voice.last_samples[0], voice.last_samples[1]
    set_value(cython.address(voice.declick_ramp), 1)
    start_ramp(cython.address(voice.declick_ramp), 0, frame, fade_frames)
    voice.ramps_end_frame = max(voice.ramps_end_frame, frame + fade_frames)


def start_fade_in(voice: cython.pointer[Voice], frame: int64_t, fade_frames: int64_t) -> cython.void:
    """Fades the source in from silence, starting at `frame`."""
    set_value(cython.address(voice.fade_in_ramp), 0)
    start_ramp(cython.address(voice.fade_in_ramp), 1, frame, fade_frames)
    voice.ramps_end_frame = max(voice.ramps_end_frame, frame + fade_frames)


def count_playing_frames(voice: cython.pointer[cython.const[Voice]], frame: int64_t, frame_count: int64_t) -> int64_t:
    """Returns how many of the `frame_count` frames from `frame` on come before the voice pauses or closes."""
    return max(0, min(frame_count, voice.pause_frame - frame, voice.close_frame - frame)) if voice.has_started else 0


def add_successor(state: cython.pointer[State], voice: cython.pointer[cython.const[Voice]]) -> cython.void:
    """Records a voice that starts at the current frame with no fade, and so may continue one that ends there."""
    if state.successor_frame != state.frame:
        state.successor_frame, state.successor_count = state.frame, 0
    if state.successor_count < MAX_SUCCESSORS:
        state.successor_slots[state.successor_count] = voice - state.voices
        state.successor_count += 1


def take_successor(
    state: cython.pointer[State], voice: cython.pointer[cython.const[Voice]], frame: int64_t
) -> cython.bint:
    """Returns whether a voice with the same routing, gain and pan starts at `frame`. Each continues one voice."""
    index: cython.int
    for index in range(state.successor_count if state.successor_frame == frame else 0):
        other = state.voices + state.successor_slots[index]
        if (
            other.group == voice.group
            and other.bus == voice.bus
            and other.fader.gain.target == voice.fader.gain.target
            and other.fader.pan.target == voice.fader.pan.target
            and count_playing_frames(other, frame, 1)
        ):
            state.successor_count -= 1
            state.successor_slots[index] = state.successor_slots[state.successor_count]
            return True
    return False


def track_underflow(handle: MixerHandle, voice: cython.pointer[Voice], chunk: Chunk, frame: int64_t) -> cython.void:
    """Counts a chunk that the voice's lane did not supply, and declicks the start and the end of such a gap."""
    if not chunk.frame_count:
        return
    if chunk.samples:
        if voice.is_underflowing:
            voice.is_underflowing = False
            start_fade_in(voice, frame, handle.state.min_ramp_frames)
        return
    if not voice.is_underflowing:
        voice.is_underflowing, voice.underflow_start_frame = True, frame
        start_declick(voice, frame, handle.state.min_ramp_frames)
    voice.underflow_frames += chunk.frame_count
    handle.state.lane_underflow += chunk.frame_count
    handle.get_lane_status(voice.lane_index).underflow_frames += chunk.frame_count


def save_last_samples(voice: cython.pointer[Voice], chunk: Chunk) -> cython.void:
    voice.last_samples[0], voice.last_samples[1] = get_last_sample(chunk, 0), get_last_sample(chunk, 1)


def mix_with_constant_gain(voice: cython.pointer[Voice], chunk: Chunk, accumulator: cython.p_float) -> cython.void:
    """Gives bit for bit what `mix_with_ramps` gives after its ramps have ended."""
    one: cython.float = 1
    gain: cython.float = voice.fader.gain.target
    pan: cython.float = voice.fader.pan.target
    if chunk.samples and gain:
        add_scaled(accumulator, chunk, gain * min(one, one - pan), gain * min(one, one + pan))
    save_last_samples(voice, chunk)


def mix_with_ramps(
    voice: cython.pointer[Voice], chunk: Chunk, accumulator: cython.p_float, frame: int64_t
) -> cython.void:
    gains = cython.declare(cython.float[BLOCK_SAMPLES])
    ramps = cython.declare(Ramp[GAIN_RAMP_COUNT])
    ramps[0], ramps[1], ramps[2] = voice.envelope_ramp, voice.pause_ramp, voice.fade_in_ramp
    if chunk.samples:
        compute_gains(cython.address(voice.fader), ramps, GAIN_RAMP_COUNT, gains, frame, chunk.frame_count)
        add_weighted(accumulator, chunk, gains)
    if frame < voice.declick_ramp.end_frame:
        declick_count: cython.int = min(chunk.frame_count, voice.declick_ramp.end_frame - frame)
        ramps[2] = voice.declick_ramp
        compute_gains(cython.address(voice.fader), ramps, GAIN_RAMP_COUNT, gains, frame, declick_count)
        add_weighted_constant(accumulator, voice.declick_samples[0], voice.declick_samples[1], gains, declick_count)
    save_last_samples(voice, chunk)
    fade_in_gain: cython.float = get_value(cython.address(voice.fade_in_ramp), frame + chunk.frame_count - 1)
    declick_gain: cython.float = get_value(cython.address(voice.declick_ramp), frame + chunk.frame_count - 1)
    voice.last_samples[0] = voice.last_samples[0] * fade_in_gain + voice.declick_samples[0] * declick_gain
    voice.last_samples[1] = voice.last_samples[1] * fade_in_gain + voice.declick_samples[1] * declick_gain


def mix_voice(
    handle: MixerHandle,
    voice: cython.pointer[Voice],
    accumulator: cython.p_float,
    first_frame: int64_t,
    frame_count: cython.int,
) -> cython.void:
    """Adds the voice to `accumulator`, for a block of up to BLOCK_FRAMES frames that starts at `first_frame`."""
    scratch = cython.declare(ChunkBuffer)
    chunk: Chunk
    frame: int64_t = max(first_frame, voice.next_frame)  # later only if the previous mixer died in this block
    while True:
        remaining_count: cython.int = count_playing_frames(voice, frame, first_frame + frame_count - frame)
        if not remaining_count:
            break
        if voice.has_source_ended:
            chunk = make_silent_chunk(remaining_count)
        elif voice.clip_offset < 0:
            chunk = read_lane(handle, voice, cython.address(scratch), remaining_count)
            track_underflow(handle, voice, chunk, frame)
        else:
            chunk = read_clip(handle, voice, cython.address(scratch), remaining_count)
        if not chunk.frame_count:
            voice.has_source_ended = True
            is_discontinuous: cython.bint = voice.last_samples[0] != 0 or voice.last_samples[1] != 0
            is_discontinuous = is_discontinuous and not take_successor(handle.state, voice, frame)
            start_declick(voice, frame, handle.state.min_ramp_frames if is_discontinuous else 0)
            voice.close_frame = min(voice.close_frame, voice.declick_ramp.end_frame)
        elif frame < voice.ramps_end_frame:
            mix_with_ramps(voice, chunk, accumulator + 2 * (frame - first_frame), frame)
        else:
            mix_with_constant_gain(voice, chunk, accumulator + 2 * (frame - first_frame))
        frame += chunk.frame_count
        voice.has_produced_output = True
    publish_progress(handle, voice, frame, first_frame + frame_count)


def copy_voice(
    handle: MixerHandle,
    voice: cython.pointer[Voice],
    output: cython.pointer[int16_t],
    frame: int64_t,
    frame_count: int64_t,
) -> cython.int:
    """Copies up to `frame_count` frames from the voice's lane if they need no gain, and returns the number copied."""
    if voice.lane_index < 0 or voice.is_underflowing or voice.has_source_ended:
        return 0
    if frame < max(voice.ramps_end_frame, voice.next_frame):
        return 0
    status = handle.get_lane_status(voice.lane_index)
    available_count: int64_t = count_available_frames(handle, voice.lane_index, voice.cursor.index)
    frame_count = min(count_playing_frames(voice, frame, frame_count), available_count)
    if not frame_count or not is_unity(cython.address(voice.fader), frame):
        return 0
    chunk: Chunk = read_lane(handle, voice, cython.NULL, min(frame_count, handle.lane_capacity))
    if not chunk.frame_count:
        return 0
    track_underflow(handle, voice, chunk, frame)
    if chunk.samples:
        memcpy(output, chunk.samples, FRAME_BYTES * chunk.frame_count)
        # The copy is read, because the lane's memory belongs to another process.
        save_last_samples(voice, Chunk(output, 2, False, chunk.frame_count))
        voice.has_produced_output = True
        handle.state.limiter.peak = max(handle.state.limiter.peak, min(32767, status.peak))
    else:
        memset(output, 0, FRAME_BYTES * chunk.frame_count)  # the producer has moved its write index back
    publish_progress(handle, voice, frame + chunk.frame_count, frame + chunk.frame_count)
    return chunk.frame_count


def publish_progress(
    handle: MixerHandle, voice: cython.pointer[Voice], next_frame: int64_t, block_end: int64_t
) -> cython.void:
    """Records how far the voice has played. `next_frame` is before `block_end` if it paused or closed."""
    voice.next_frame = next_frame
    if voice.lane_index >= 0:
        status = handle.get_lane_status(voice.lane_index)
        store_release(cython.address(status.indexes.read_index), voice.cursor.index)
        store_release(cython.address(status.origin), block_end - voice.cursor.index)

"""The compiled steps of an offline render. A span is a range of frames in which no mixer command is due."""

from collections.abc import Iterable, Sequence

import cython
from cython.cimports.chiplane.actors.client.offline_loop import MAX_BATCH_SIZE
from cython.cimports.chiplane.base.ring import FRAME_BYTES
from cython.cimports.chiplane.dsp.resampler import Cursor
from cython.cimports.chiplane.mixer.state import MAX_VOICES, Voice
from cython.cimports.libc.stdint import int16_t, int64_t

if not cython.compiled:
    from chiplane.actors.machine.render_loop import RenderLoop
    from chiplane.dsp.resampler import advance_cursor
    from chiplane.mixer.core import Mixer
    from chiplane.mixer.local_time import get_end_frame
    from chiplane.mixer.voice import count_playing_frames

BATCH_SIZE: int = MAX_BATCH_SIZE


def apply_due_commands(mixer: Mixer) -> bool:
    """Applies the commands that are due. Returns False if the caller must take the mixer's events and call again."""
    return mixer.apply_due_commands()


def plan_span(mixer: Mixer, max_frames: int64_t) -> int:
    """Returns the length of the next span, and sets each lane's render limit to exactly the frames that it needs."""
    frame_count: int64_t = mixer.get_span_length(max_frames)
    index: cython.int
    for index in range(mixer.machine_voice_count):
        voice = mixer.machine_voices[index]
        if voice.lane_index >= 0:
            status = mixer.handle.get_lane_status(voice.lane_index)
            status.indexes.read_index = voice.cursor.index
            status.render_limit = voice.cursor.index + count_playing_frames(voice, mixer.state.frame, frame_count)
            status.has_started = True
    return frame_count


def watch_voice(mixer: Mixer, slot: cython.int, voice_id: int64_t) -> None:
    """Makes `count_frames_to_watched_end` consider the voice, if `slot` holds it."""
    if 0 <= slot < MAX_VOICES and mixer.state.voices[slot].id == voice_id:
        mixer.state.voices[slot].is_watched = True


def has_watched_machine(mixer: Mixer) -> bool:
    """Returns whether a watched voice that plays a lane is running."""
    index: cython.int
    for index in range(mixer.machine_voice_count):
        voice = mixer.machine_voices[index]
        if voice.is_watched and count_playing_frames(voice, mixer.state.frame, 1):
            return True
    return False


@cython.cfunc
def count_source_frames(mixer: Mixer, voice: cython.pointer[Voice], max_frames: int64_t) -> int64_t:
    """Returns how many frames the voice's source has left, as far as is known, or `max_frames` if that is smaller."""
    if voice.clip_offset < 0:
        end_frame: int64_t = mixer.handle.get_lane_status(voice.lane_index).end_frame
        return min(max_frames, end_frame - voice.cursor.index) if end_frame > voice.cursor.index else 0
    low: int64_t = 0
    high: int64_t = max_frames
    frame_count: int64_t = max_frames  # most clips outlast the span, which this first probe shows
    while low < high:
        cursor: Cursor = voice.cursor
        advance_cursor(cython.address(cursor), frame_count - 1)
        if cursor.index < voice.source.extent.length + voice.source.repeated_frames:
            low = frame_count
        else:
            high = frame_count - 1
        frame_count = (low + high + 1) // 2
    return low


def count_frames_to_watched_end(mixer: Mixer, max_frames: int64_t) -> int:
    """Returns the frames until a watched voice closes or its source is found to have ended, up to `max_frames`."""
    frame: int64_t = mixer.state.frame
    index: cython.int
    for index in range(mixer.voice_count):
        voice = mixer.voices[index]
        if voice.is_watched:
            max_frames = min(max_frames, max(1, get_end_frame(mixer.state, voice) - frame))
            if not voice.has_source_ended and count_playing_frames(voice, frame, 1):
                max_frames = min(max_frames, count_source_frames(mixer, voice, max_frames) + 1)
    return max_frames


def render_machines(batches: Iterable[Sequence[RenderLoop]]) -> list[RenderLoop]:
    """Runs each machine to its lane's render limit, and returns the render loops that have pending events.

    A batch has at most BATCH_SIZE loops. The GIL is released once for each batch, so threads seldom contend for it.
    """
    started_loops = cython.declare(cython.p_void[MAX_BATCH_SIZE])
    loops_with_events = []
    loop: RenderLoop
    index: cython.int
    for batch in batches:
        if len(batch) > MAX_BATCH_SIZE:
            raise ValueError(f"a batch has at most {BATCH_SIZE} render loops, not {len(batch)}")
        started_count: cython.int = 0
        for loop in batch:
            if loop.lane.status.has_started:
                started_loops[started_count] = cython.cast(cython.p_void, loop)
                started_count += 1
        with cython.nogil:
            for index in range(started_count):
                render_limit: int64_t = cython.cast(RenderLoop, started_loops[index]).lane.status.render_limit
                cython.cast(RenderLoop, started_loops[index]).render_until(render_limit)
        for loop in batch:
            if loop.machine.has_pending_events:
                loops_with_events.append(loop)
    return loops_with_events


def mix_span(mixer: Mixer, output: cython.uchar[::1], first_frame: int64_t, frame_count: int64_t) -> None:
    """Mixes `frame_count` frames into `output`, starting at its frame `first_frame`."""
    capacity: int64_t = len(output) // FRAME_BYTES
    if not 0 <= first_frame < first_frame + frame_count <= capacity:
        raise ValueError(f"{frame_count} frames from frame {first_frame} do not fit in a buffer of {capacity} frames")
    samples = cython.cast(cython.pointer[int16_t], cython.address(output[FRAME_BYTES * first_frame]))
    with cython.nogil:
        mixer.mix_frames(samples, frame_count)

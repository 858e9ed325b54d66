"""A machine that decodes a file during playback.

It runs the converter and the resampler that clips use over a sliding window of frames, so both give the same samples.
After each engine command it emits a "mark" event, from which a `Playhead` follows its position.
"""

from typing import Any

import cython
import msgpack
from cython.cimports.chiplane.drivers.pcm.stream import MAX_FILL_SAMPLES, WINDOW_FRAMES
from cython.cimports.chiplane.dsp.rate_filters import MAX_RATE_HALF_WIDTH
from cython.cimports.chiplane.dsp.resampler import Cursor
from cython.cimports.chiplane.dsp.source import Source
from cython.cimports.libc.stdint import int16_t, int64_t
from cython.cimports.libc.string import memmove

from chiplane.base.errors import ChiplaneError
from chiplane.drivers.engine_commands import EngineCommand
from chiplane.drivers.pcm.decoder_factory import open_decoder
from chiplane.drivers.pcm.playhead import restore_playhead
from chiplane.drivers.pcm.recording import Recording
from chiplane.drivers.sources import FrameReader

if not cython.compiled:
    from chiplane.drivers.machine import Machine
    from chiplane.drivers.pcm.playhead import Playhead
    from chiplane.dsp.resampler import advance_cursor, get_max_step, get_reach, resample
    from chiplane.dsp.sound_converter import SoundConverter
    from chiplane.dsp.source import get_loop_end, locate_frame, reset_source


def create_stream(data: Any, rate: int, track: int, decoder: FrameReader | None = None, **options: object) -> Machine:
    """Creates a stream from a packed Recording, which already includes the options, or from `decoder` if given."""
    return Stream(decoder or open_decoder(Recording.unpack(data)), rate)


@cython.final
@cython.cclass
class Stream(Machine):
    """Plays the frames of the FrameReader `decoder` at `rate` Hz."""

    if not cython.compiled:
        window_start: int
        window_end: int
        window: cython.p_char

    def __init__(self, decoder: FrameReader, rate: int) -> None:
        super().__init__(rate)
        self.is_float = decoder.layout.is_float
        self.converter = SoundConverter(decoder, rate)
        self.playhead = Playhead(self.converter.extent)

    def fill(self, out: cython.pointer[int16_t], count: cython.int) -> cython.void:
        discarded = cython.declare(cython.float[MAX_FILL_SAMPLES])
        window_source = cython.declare(Source)
        source, cursor = cython.address(self.playhead.source), cython.address(self.playhead.cursor)
        if not out:
            skipped_cursor: Cursor = cursor[0]
            advance_cursor(cython.address(skipped_cursor), count)
            if skipped_cursor.index < source.extent.length + source.repeated_frames:
                cursor[0] = skipped_cursor
                return
            out = cython.cast(cython.pointer[int16_t], discarded)  # rendering finds the exact end frame
        rendered_frames: cython.int = 0
        while rendered_frames < count and self.frame + rendered_frames < self.end:
            has_more_frames: cython.bint = self.window_end < source.extent.length + source.repeated_frames
            available_frames: int64_t = self.window_end - cursor.index - (get_reach(cursor) if has_more_frames else 0)
            if available_frames <= 0:
                with cython.gil:
                    self.refill_or_finish(self.frame + rendered_frames)
                continue
            window_frames: int64_t = self.window_end - self.window_start
            reset_source(
                cython.address(window_source), self.window, self.converter.channels, self.is_float, window_frames
            )
            batch_frames: cython.int = min(
                count - rendered_frames, (available_frames - 1 << 32) // get_max_step(cursor) + 1
            )
            batch_output: cython.pointer[int16_t] = out + (2 * rendered_frames << self.is_float)
            cursor.index -= self.window_start
            rendered_frames += resample(cython.address(window_source), cursor, batch_output, batch_frames)
            cursor.index += self.window_start

    def refill_or_finish(self, frame: int) -> None:
        if self.playhead.cursor.index >= self.playhead.source.extent.length + self.playhead.source.repeated_frames:
            self.finish(frame)
            return
        try:
            self.read_segment()
        except Exception as error:
            self.fail(frame, str(error) if isinstance(error, ChiplaneError) else repr(error))

    def read_segment(self) -> None:
        """Slides the window up to the cursor, and appends one segment of converted frames."""
        source = cython.address(self.playhead.source)
        frame_bytes: cython.int = self.converter.frame_bytes
        window: cython.p_char = self.window
        start: int64_t = max(0, self.playhead.cursor.index - MAX_RATE_HALF_WIDTH)
        if start < self.window_end:
            memmove(window, window + frame_bytes * (start - self.window_start), frame_bytes * (self.window_end - start))
        self.window_start, self.window_end = start, max(start, self.window_end)
        stop: int64_t = min(self.window_end + self.converter.segment_frames, start + WINDOW_FRAMES)
        run_frames: int64_t = 0
        previous_frame: int64_t = -1
        previous_count: int64_t = 0
        while self.window_end < min(stop, source.extent.length + source.repeated_frames):
            stored_frame: int64_t = locate_frame(source, self.window_end, cython.address(run_frames))
            run_frames = min(run_frames, stop - self.window_end)
            output: cython.p_char = window + frame_bytes * (self.window_end - start)
            if stored_frame == previous_frame and run_frames <= previous_count:  # a short loop repeats the same read
                memmove(output, output - frame_bytes * previous_count, frame_bytes * run_frames)
            else:
                self.converter.read_frames(stored_frame, run_frames, output)
            previous_frame, previous_count = stored_frame, run_frames
            source.extent.length = self.converter.extent.length
            self.window_end = max(
                start, min(self.window_end + run_frames, source.extent.length + source.repeated_frames)
            )

    def apply_engine_command(self, command: EngineCommand, *args: Any) -> None:
        source = cython.address(self.playhead.source)
        previous_index, previous_repeated_frames = self.playhead.cursor.index, source.repeated_frames
        self.playhead.apply_command(self.frame, command, *args)
        unchanged_end: int64_t = get_loop_end(cython.address(source.extent)) - source.extent.tail_frames
        unchanged_end += min(previous_repeated_frames, source.repeated_frames)
        if self.playhead.cursor.index != previous_index or (
            source.repeated_frames != previous_repeated_frames and self.window_end > unchanged_end
        ):
            self.window_start = self.window_end = 0
        self.emit(self.frame, "mark", self.playhead.get_mark())

    def save_state(self) -> bytes:
        return msgpack.packb(self.playhead.get_mark())

    def load_state(self, state: bytes) -> None:
        self.playhead = restore_playhead(msgpack.unpackb(state))
        self.window_start = self.window_end = 0  # the window is decoded again

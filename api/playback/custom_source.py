"""Sound that the game generates while it plays."""

import threading
from collections import deque
from typing import Any

from chiplane.api.assets import library
from chiplane.api.enums import AudioType
from chiplane.api.playback.system import AudioSystem
from chiplane.api.playback.voice import Voice
from chiplane.base import arguments
from chiplane.base.errors import ArgumentError
from chiplane.drivers.format import Sound
from chiplane.drivers.pcm.options import MAX_SAMPLE_RATE
from chiplane.drivers.sources import HostSource, SampleLayout

ENDLESS_FRAMES = 2**48


class Source:
    """The base of a sound that the game generates. Override `fill`, and any of the attributes.

    A live system calls `fill` on a thread of the source's own, and an offline system calls it inside `render`.

    Attributes:
        rate: The source's frames per second.
        channels: 1 or 2.
        segment_frames: The size of the buffer that `fill` receives, from 1 to 1,048,576 frames.
        segments: How many buffers are filled ahead, from 1 to 1,024. More tolerate a slow `fill`, and add latency.
        prebuffer: How many buffers are filled before the sound starts, from 1 to `segments`.
    """

    rate = 48_000
    channels = 2
    segment_frames = 2048
    segments = 4
    prebuffer = 1

    def fill(self, buffer: memoryview) -> int:
        """Generates the next frames. An exception ends the voice with a `MachineError`.

        Args:
            buffer: Zeroed signed 16-bit samples to overwrite, interleaved if there are two channels.

        Returns:
            The number of frames written. Fewer than `segment_frames` ends the sound.
        """
        raise NotImplementedError

    def on_end(self) -> None:
        """Called once the voice has ended, for any reason. `fill` is not called after it."""

    def play(self, audio: AudioSystem, type: AudioType | str = AudioType.MUSIC, **controls: Any) -> Voice:
        """Starts a voice that plays this source.

        Args:
            audio: The system to play on.
            type: The type, which selects the bus.
            **controls: The keywords of `AudioSystem.play`, except `loop` and `position`.

        Raises:
            ArgumentError: An attribute or a keyword is out of range, or `loop` or `position` is given.
        """
        if controls.get("loop") or controls.get("position"):
            raise ArgumentError("a source only goes forward: it cannot seek or loop")
        reader = _SegmentReader(self, audio.is_live)
        sound = Sound("raw", b"", source=HostSource(reader.layout, reader))
        voice = audio.play(library.create_unlisted_sound(sound, type, self.__class__.__name__, {}), **controls)
        reader.start()
        voice.on_end(reader.close)
        return voice


class _SegmentReader:
    """The `FrameReader` of a source's stream. It serves only forward reads."""

    def __init__(self, source: Source, is_threaded: bool) -> None:
        rate = arguments.validate_integer("rate", source.rate, 1, MAX_SAMPLE_RATE)
        self.layout = SampleLayout(
            arguments.validate_integer("channels", source.channels, 1, 2), rate, 0, ENDLESS_FRAMES
        )
        self.length = ENDLESS_FRAMES
        self.segment_frames = arguments.validate_integer("segment_frames", source.segment_frames, 1, 1 << 20)
        self._max_queued = arguments.validate_integer("segments", source.segments, 1, 1024)
        self._min_queued = arguments.validate_integer("prebuffer", source.prebuffer, 1, self._max_queued)
        self._source, self._is_threaded, self._frame_bytes = source, is_threaded, 2 * self.layout.channels
        self._queue: deque[bytearray | Exception] = deque()
        self._condition = threading.Condition()
        self._is_exhausted = self._is_closed = False
        self._buffer, self._buffer_start = bytearray(), 0

    def start(self) -> None:
        if self._is_threaded:
            threading.Thread(target=self._fill_queue, name="chiplane-source", daemon=True).start()

    def close(self, voice: Voice) -> None:
        with self._condition:
            self._is_closed = True
            self._condition.notify_all()
        if not self._is_threaded:
            self._source.on_end()

    @property
    def _buffer_end(self) -> int:
        return self._buffer_start + len(self._buffer) // self._frame_bytes

    def read(self, first: int, count: int) -> bytearray:
        while True:
            skipped_count = min(first, self._buffer_end) - self._buffer_start
            del self._buffer[: skipped_count * self._frame_bytes]
            self._buffer_start += skipped_count
            if self._buffer_end >= min(first + count, self.length):
                return self._buffer[: count * self._frame_bytes]
            segment = self._take_segment()
            self._buffer += segment
            if len(segment) < self.segment_frames * self._frame_bytes:
                self.length = self._buffer_end

    def _fill_segment(self) -> bytearray:
        segment = bytearray(self.segment_frames * self._frame_bytes)
        frame_count = self._source.fill(memoryview(segment).cast("h"))
        return segment[
            : arguments.validate_integer("what fill returns", frame_count, 0, self.segment_frames) * self._frame_bytes
        ]

    def _take_segment(self) -> bytearray:
        if not self._is_threaded:
            return self._fill_segment()
        with self._condition:
            self._condition.wait_for(
                lambda: len(self._queue) >= self._min_queued or self._is_exhausted or self._is_closed
            )
            segment, self._min_queued = self._queue.popleft() if self._queue else bytearray(), 1
            self._condition.notify_all()
        if isinstance(segment, Exception):
            raise segment
        return segment

    def _needs_segment(self) -> bool:
        return len(self._queue) < self._max_queued and not self._is_exhausted

    def _fill_queue(self) -> None:
        while True:
            with self._condition:
                self._condition.wait_for(lambda: self._is_closed or self._needs_segment())
                if self._is_closed:
                    break
            try:
                segment: bytearray | Exception = self._fill_segment()
            except Exception as error:
                segment = error
            with self._condition:
                self._queue.append(segment)
                self._is_exhausted = (
                    isinstance(segment, Exception) or len(segment) < self.segment_frames * self._frame_bytes
                )
                self._condition.notify_all()
        self._source.on_end()

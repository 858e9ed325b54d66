"""Writes the stems that one voice's machine captures, in step with that voice's mix."""

import struct
import sys
from collections import deque
from collections.abc import Mapping
from typing import Any

from chiplane.api.assets import library
from chiplane.api.assets.channels import get_stem_names
from chiplane.api.assets.library import AudioId
from chiplane.api.playback.system import AudioSystem
from chiplane.drivers import registry
from chiplane.drivers.stems import scale_samples
from chiplane.tools.encoding import FrameWriter
from chiplane.tools.end_policy import EndPolicy

UNITY_FRAME = struct.pack("=hh", 1 << 14, 1 << 14)  # the scale of `scale_samples`
BYTES_PER_FRAME = len(UNITY_FRAME)
ENVELOPE_CLIP_FRAMES = 4096
ENVELOPE_LEAD_SECONDS = 0.1  # covers the ramp of a stop that has no fade


class StemWriter:
    """Receives the `stems` events of a voice of `sound` that plays under `policy`.

    Stems precede the mixer, so they lack the voice's fade-out. `envelope_audio`, an unused offline system, plays a
    constant with the same fade-out, and its output is the gain of each frame. It runs only from shortly before then.
    """

    def __init__(
        self, sound: AudioId, policy: EndPolicy, envelope_audio: AudioSystem, writers: Mapping[str, FrameWriter]
    ) -> None:
        self._writers = {get_stem_names(sound).index(name): writer for name, writer in writers.items()}
        self._chunks: deque[tuple[int, list[memoryview | None]]] = deque()  # a frame count, and each stem's frames
        self._last_frames = dict.fromkeys(self._writers, bytes(BYTES_PER_FRAME))
        options = {"sample_rate": envelope_audio.rate, "channels": 2, "encoding": "s16le"}
        constant = registry.load_bytes(UNITY_FRAME * ENVELOPE_CLIP_FRAMES, "raw")
        envelope_sound = library.add_sound(constant, sound.type, options=options)
        self._envelope_audio, self._envelope_voice = envelope_audio, envelope_audio.play(envelope_sound, loop=True)
        library.unregister(envelope_sound)
        envelope_audio.render_into(bytearray(BYTES_PER_FRAME))  # The mixer ramps only a voice that has been audible.
        self._unity_frame_count = sys.maxsize  # of the frames that precede the envelope and are not written yet
        if policy.duration_seconds is not None:
            unity_seconds = max(0, policy.duration_seconds - policy.fade_seconds - ENVELOPE_LEAD_SECONDS)
            self._unity_frame_count = round(unity_seconds * envelope_audio.rate)
            policy.schedule_stop(self._envelope_voice, envelope_audio.rate, 1 - self._unity_frame_count)
        self._silence = memoryview(b"")

    def handle_event(self, frame: int, name: str, *args: Any) -> None:
        if name == "stems":
            self._chunks.append((args[0], [chunk and memoryview(chunk) for chunk in args[1]]))

    def write_frames(self, frame_count: int) -> None:
        """Writes the next `frame_count` frames of each stem, which the voice's system must have rendered."""
        while frame_count:
            if not self._chunks:  # The sound has ended. Like the mix, each stem fades from its last frame.
                self._envelope_voice.stop()
                self._unity_frame_count = 0
                tails = {index: frame * frame_count for index, frame in self._last_frames.items() if any(frame)}
                self._write_chunks(frame_count, tails)
                return
            available_count, chunks = self._chunks.popleft()
            count = min(frame_count, available_count, self._unity_frame_count or frame_count)
            size = BYTES_PER_FRAME * count
            if count < available_count:
                self._chunks.appendleft((available_count - count, [chunk and chunk[size:] for chunk in chunks]))
            heads = {index: chunk[:size] for index in self._writers if (chunk := chunks[index])}
            self._last_frames = {index: bytes(head[-BYTES_PER_FRAME:]) for index, head in heads.items()}
            self._write_chunks(count, heads)
            frame_count -= count

    def _write_chunks(self, frame_count: int, chunks: Mapping[int, Any]) -> None:
        """A stem that `chunks` omits is silent."""
        size, envelope = BYTES_PER_FRAME * frame_count, None
        if self._unity_frame_count:
            self._unity_frame_count -= frame_count
        else:
            envelope = bytearray(size)
            self._envelope_audio.render_into(envelope)
        if len(self._silence) < size:
            self._silence = memoryview(bytes(size))
        for index, write in self._writers.items():
            if index not in chunks:
                write(self._silence[:size])
            else:
                write(memoryview(scale_samples(chunks[index], envelope) if envelope else chunks[index]))

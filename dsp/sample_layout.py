"""Describes decoded sound, before its conversion to the system's sample rate."""

from typing import NamedTuple, Protocol

LOOP_FORWARD, LOOP_ALTERNATING, LOOP_BACKWARD = 0, 1, 2  # the loop types of a WAV file's smpl chunk


class SampleLayout(NamedTuple):
    """The layout of sampled sound, which is stored as interleaved frames.

    Attributes:
        channels: The number of samples per frame.
        rate: The sample rate, in Hz.
        loop_start: The first frame of the loop.
        loop_end: The frame after the last one of the loop.
        is_float: Whether the samples are native-endian 32-bit floats, whose full scale is 1.0 and which may exceed it.
            Otherwise they are signed 16-bit integers.
        loop_type: A LOOP_* constant, which is the direction of the repetitions after the first pass.
    """

    channels: int
    rate: int
    loop_start: int
    loop_end: int
    is_float: bool = False
    loop_type: int = LOOP_FORWARD

    @property
    def frame_bytes(self) -> int:
        """The size of one frame."""
        return self.channels * (4 if self.is_float else 2)

    @property
    def cycle_runs(self) -> list[range]:
        """The frames of one repetition of the loop, in playback order."""
        forward = range(self.loop_start, self.loop_end)
        if self.loop_type == LOOP_ALTERNATING:
            return [forward[-2:0:-1], forward]
        return [forward[::-1] if self.loop_type == LOOP_BACKWARD else forward]

    @property
    def cycle_frames(self) -> int:
        """The length of one repetition of the loop."""
        return sum(map(len, self.cycle_runs))


class FrameReader(Protocol):
    """Supplies frames to a stream.

    Attributes:
        layout: The layout of the frames.
        length: The length of the sound, in frames. A read that reaches the end of the sound may reduce it.
    """

    layout: SampleLayout
    length: int

    def read(self, first: int, count: int, /) -> bytes | bytearray:
        """Returns up to `count` frames from frame `first` on."""

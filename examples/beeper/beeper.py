"""A complete console in plain Python, with two square wave channels.

Install it with `pip install ./examples/beeper`, then run `chiplane play tune.beep`.
"""

from pathlib import Path

import numpy as np

from chiplane import FileError
from chiplane.drivers.format import Format, Sound
from chiplane.drivers.machine import Machine

NOTES_PER_SECOND = 8
AMPLITUDE = 4000  # In 16-bit sample steps.
CHANNELS = ("lead", "bass")


def parse_tune(data: bytes) -> list[list[int]]:
    """Returns the MIDI notes of each channel."""
    lines = [line.partition("#")[0].split() for line in data.decode("utf-8-sig", "replace").splitlines()]
    sequences = [line for line in lines if line]
    if len(sequences) != 2 or not all(
        note.isdecimal() and len(note) < 3 for sequence in sequences for note in sequence
    ):
        raise FileError("a tune is two lines of notes from 0 to 99")
    return [[int(note) for note in sequence] for sequence in sequences]


def load_tune(data: bytes, path: Path | None) -> Sound:
    parse_tune(data)
    return Sound("beeper", data)


class Beeper(Machine):
    """Each sample is a function of its frame index, so the mute mask is the only state."""

    channels = CHANNELS

    def __init__(self, data: bytes, rate: int, track: int) -> None:
        super().__init__(rate)
        self.sequences = [np.array(sequence) for sequence in parse_tune(data)]
        self.mute_mask = bytearray(1)  # A mutable object, so that a snapshot can be restored in place.

    def produce(self, out: memoryview) -> None:
        frames = np.asarray(out).reshape(-1, 2)
        frame_indexes = np.arange(self.frame, self.frame + len(frames))
        for bit, sequence in enumerate(self.sequences):
            notes = sequence[frame_indexes * NOTES_PER_SECOND // self.rate % len(sequence)]
            hertz = np.rint(440 * 2 ** ((notes - 69) / 12)).astype(int)
            square = np.where(2 * frame_indexes * hertz // self.rate % 2, -AMPLITUDE, AMPLITUDE)
            frames += (square * (notes > 0) * (not self.mute_mask[0] >> bit & 1)).astype(np.int16)[:, None]

    def apply(self, name: str, *args: int) -> None:
        if name == "mute":
            (self.mute_mask[0],) = args
        else:
            super().apply(name, *args)

    def get_state_parts(self) -> list[bytearray]:
        return [self.mute_mask]


FORMAT = Format(
    "beeper", "beeper", 1 << 16, load_tune, Beeper, extensions=(".beep",), preload=("beeper",), channels=CHANNELS
)

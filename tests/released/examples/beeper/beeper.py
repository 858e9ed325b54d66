"""A whole console in plain Python. Beside chiplane: `pip install ./examples/beeper`, then `chiplane play tune.beep`."""

from pathlib import Path

import numpy as np

from chiplane import FileError
from chiplane.drivers.format import Format, Sound
from chiplane.drivers.machine import Machine

NOTES_A_SECOND = 8
LEVEL = 4000


def read_voices(data: bytes) -> list[list[int]]:
    lines = [line.partition("#")[0].split() for line in data.decode("utf-8-sig", "replace").splitlines()]
    voices = [line for line in lines if line]
    if len(voices) != 2 or not all(note.isdecimal() and len(note) < 3 for voice in voices for note in voice):
        raise FileError("a tune is two lines of notes from 0 to 99")
    return [[int(note) for note in voice] for voice in voices]


def load(data: bytes, path: Path | None) -> Sound:
    read_voices(data)
    return Sound("beeper", data)


class Beeper(Machine):
    """Each sample follows from its frame number, so any split gives the same bytes and the mute is the only state."""

    channels = ("lead", "bass")

    def __init__(self, data: bytes, rate: int, track: int) -> None:
        super().__init__(rate)
        self.voices = [np.array(voice) for voice in read_voices(data)]
        self.muted = 0

    def produce(self, out: memoryview) -> None:
        frames = np.asarray(out).reshape(-1, 2)
        clock = np.arange(self.frame, self.frame + len(frames))
        for bit, voice in enumerate(self.voices):
            notes = voice[clock * NOTES_A_SECOND // self.rate % len(voice)]
            hertz = np.rint(440 * 2 ** ((notes - 69) / 12)).astype(int)
            square = np.where(2 * clock * hertz // self.rate % 2, -LEVEL, LEVEL)
            frames += (square * (notes > 0) * (not self.muted >> bit & 1)).astype(np.int16)[:, None]

    def apply(self, name: str, *args: int) -> None:
        if name == "mute":
            (self.muted,) = args
        else:
            super().apply(name, *args)

    def save_state(self) -> bytes:
        return bytes([self.muted])

    def load_state(self, state: bytes) -> None:
        (self.muted,) = state


FORMAT = Format("beeper", "beeper", 1 << 16, load, Beeper, extensions=(".beep",), preload=("beeper",))

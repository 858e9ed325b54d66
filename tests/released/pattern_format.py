"""A third-party format with an option of type bytes. It repeats the 16-bit samples in the option `pattern`."""

import numpy as np

from chiplane.drivers.format import Format, Sound
from chiplane.drivers.machine import Machine


class PatternMachine(Machine):
    def __init__(self, data, rate, track, pattern):
        super().__init__(rate)
        self.samples = np.frombuffer(pattern, "<i2")

    def produce(self, out):
        frames = np.asarray(out).reshape(-1, 2)
        frames[:] = self.samples[(self.frame + np.arange(len(frames))) % len(self.samples), None]

    def save_state(self):
        return b""

    def load_state(self, state):
        """The output depends only on the frame number."""


def load_sound(data, path):
    return Sound("pattern", data)


FORMAT = Format("pattern", "pattern", 64, load_sound, PatternMachine, options={"pattern": bytes})

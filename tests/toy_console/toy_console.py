"""A console in plain Python with arithmetically predictable output. It is discovered through its entry point."""

import json
import os
import time

import numpy as np

from chiplane.drivers.format import Format, Sound
from chiplane.drivers.machine import Machine


def encode_toy_file(**settings):
    """Returns the content of a file for the toy console. `Toy` describes the settings."""
    return b"TOY!" + json.dumps(settings).encode()


def compute_expected_samples(first, count, level=0, square=0, saw=0, hertz=0, rate=48_000, quiet_from=None, **_):
    """Returns one stereo channel of the output: DC, a square of 100 frames, a sawtooth of 1,009 frames and a sine."""
    frame = np.arange(first, first + count)
    waveform = np.where(frame % 100 < 50, square, -square) + saw * (frame % 1009)
    waveform = waveform + np.round(30_000 * np.sin(2 * np.pi * hertz * frame / rate))
    return (level + waveform * (frame < (np.inf if quiet_from is None else quiet_from))).astype(np.int16)


class Toy(Machine):
    """Accepts the keywords of `expected` as settings, and the frame at which it `ends`, `fails` or `crashes`.

    The setting `cost` is the fraction of a core that it consumes while it renders.
    """

    channels = ("square", "saw")

    def __init__(self, data, rate, track):
        self.settings = {"rate": rate, **json.loads(data[4:])}
        self.mute_mask = bytearray(1)
        super().__init__(self.settings["rate"])

    def produce(self, out):
        count = len(out) // 2
        muted_settings = {name: 0 for bit, name in enumerate(self.channels) if self.mute_mask[0] >> bit & 1}
        np.asarray(out).reshape(-1, 2)[:] = compute_expected_samples(
            self.frame, count, **self.settings | muted_settings
        )[:, None]
        busy_until = time.process_time() + self.settings.get("cost", 0) * count / self.rate * (
            self.skip_end_frame <= self.frame
        )
        while time.process_time() < busy_until:
            pass
        triggers = {name for name, frame in self.settings.items() if self.frame <= frame < self.frame + count}
        if "ends" in triggers:
            self.finish(self.settings["ends"])
        if "fails" in triggers:
            self.fail(self.settings["fails"], "the toy broke")
        if "crashes" in triggers:
            os._exit(3)

    def apply(self, name, *args):
        if name == "mute":
            (self.mute_mask[0],) = args
        elif name == "set":
            self.settings[args[0]] = args[1]
            self.emit(self.frame, "set", *args)
        else:
            super().apply(name, *args)

    def get_state_parts(self):
        return [self.settings, self.mute_mask]


TOY = Format("toy", "toy", 4096, lambda data, path: Sound("toy", data), Toy, lambda head: head.startswith(b"TOY!"))

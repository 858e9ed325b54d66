"""A Ponésound machine connected directly to its host API, without the engine."""

import numpy as np

from chiplane.drivers.saturn.ponesound.host import Host
from chiplane.drivers.saturn.ponesound.machine import PonesoundMachine
from tests.drivers.saturn.assembly import decode_frames

RATE = 44_100
PERIODS = {"ntsc": RATE / 59.826, "pal": RATE / 49.92}
SEND, KEY_ON = 22, 0x800


class PonesoundHarness(Host):
    def __init__(self, driver=b"", **options):
        super().__init__(lambda *call: self.machine.send(0, *call), is_built_in=not driver, **options)
        self.machine = PonesoundMachine(driver, self.video, self.adx_rate, self.strict)
        self.period, self.next_vblank = PERIODS[self.video], 0.0

    def run_vblanks(self, vblanks):
        """Renders `vblanks` vblank periods."""
        for _ in range(vblanks):
            self.next_vblank += self.period
        return self.render(int(self.next_vblank) - self.machine.frame)

    def render(self, frames):
        output = decode_frames(self.machine.render(frames))
        assert self.machine.fault is None, self.machine.fault
        return output

    def get_keyed_slots(self):
        """Maps each keyed-on slot to its send register."""
        return {
            index: self.machine.read_register(32 * index + SEND)
            for index in range(32)
            if self.machine.read_register(32 * index) & KEY_ON
        }


def encode_pcm(wave, bits=16):
    return np.asarray(wave).astype(">i2").tobytes() if bits == 16 else (np.asarray(wave) // 256).astype("i1").tobytes()


def generate_tone(frequency_hz, seconds, rate, level=12_000):
    return np.round(level * np.sin(2 * np.pi * frequency_hz / rate * np.arange(round(seconds * rate))))


def apply_full_volume(wave):
    """Applies the gain of the envelope at zero attenuation, which is 127/128."""
    return np.asarray(wave).astype(int) * 127 >> 7


def predict_output(wave, word, first, count):
    """Returns the frames that a slot outputs for `wave` at pitch `word`, by linear interpolation in 64ths."""
    step = (1024 + (word & 1023)) << (word >> 11 ^ 8) >> 4
    position = np.arange(first, first + count, dtype=np.int64) * step
    index, fraction = position >> 14, position >> 8 & 63
    before, after = (wave.take(index + offset, mode="wrap").astype(int) for offset in (0, 1))
    return apply_full_volume((before * (64 - fraction) + after * fraction) >> 6)


def find_nonzero_range(frames):
    """Returns the index of the first nonzero frame, and the index after the last."""
    nonzero_frames = np.flatnonzero(frames.reshape(len(frames), -1).any(axis=1))
    return nonzero_frames[0], nonzero_frames[-1] + 1

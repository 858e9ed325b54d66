"""Builds the game's sounds into one bank: `python make_bank.py sounds.bank`."""

import io
import sys

import numpy as np
import soundfile

import chiplane
from chiplane import AudioType
from chiplane.drivers.gameboy import demo


def synthesize_catch_sound() -> bytes:
    """Returns a WAV file with 0.2 s of a decaying 143 Hz sine."""
    time = np.arange(9600) / 48_000
    file = io.BytesIO()
    soundfile.write(file, 0.5 * np.sin(900 * time) * np.exp(-25 * time), 48_000, format="WAV")
    return file.getvalue()


# A real game registers its files: chiplane.register("overworld.gbs", AudioType.MUSIC, track=2)
chiplane.upload(demo.gbs(), AudioType.MUSIC, name="music")
chiplane.upload(demo.build_tone_gbs(), AudioType.SFX, name="miss")
chiplane.upload(synthesize_catch_sound(), AudioType.SFX, name="catch")
chiplane.save_bank(sys.argv[1])

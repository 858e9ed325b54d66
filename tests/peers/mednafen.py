"""Runs Mednafen (the Debian package `mednafen`) as a reference SSF player."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

WAV_HEADER_BYTES = 44
OPTIONS = "-sound.driver dummy -sound.rate 44100 -video.driver softfb -ssfplay.xscale 1 -ssfplay.yscale 1"


def apply_output_gain(frames):
    """Applies Mednafen's output gain of 27/32, with rounding."""
    return (frames * 27 + 16) >> 5


def record_ssf(file, frames):
    """Returns the first `frames` frames of `file`, a path or bytes. Recording runs in real time."""
    program = shutil.which("mednafen", path=f"{os.environ['PATH']}:/usr/games") or "mednafen"
    with tempfile.TemporaryDirectory() as directory:
        output_path = Path(directory, "out.wav")
        if isinstance(file, bytes):
            Path(directory, "in.ssf").write_bytes(file)
            file = Path(directory, "in.ssf")
        environment = {**os.environ, "SDL_VIDEODRIVER": "dummy", "MEDNAFEN_HOME": directory}
        deadline = time.monotonic() + 60 + frames / 10_000
        command = [program, *OPTIONS.split(), "-soundrecord", output_path, file]
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as player:
            while player.poll() is None and time.monotonic() < deadline:
                if output_path.exists() and output_path.stat().st_size >= WAV_HEADER_BYTES + 4 * frames:
                    break
                time.sleep(0.05)
            player.kill()
        return (
            np.frombuffer(output_path.read_bytes()[WAV_HEADER_BYTES : WAV_HEADER_BYTES + 4 * frames], "<i2")
            .reshape(-1, 2)
            .astype(int)
        )

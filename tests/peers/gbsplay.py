"""gbsplay (Debian's gbsplay) as a black box."""

import subprocess
from pathlib import Path

import numpy as np

NIGHTMODE = Path("/usr/share/doc/gbsplay/examples/nightmode.gbs")


def render_track(path, seconds, track=1, rate=48_000):
    """Returns the first `seconds` (an integer) of a track, as int16 of shape (frames, 2)."""
    options = f"-q -o stdout -E l -r {rate} -t {seconds + 1} -f 0 -g 0 -T {seconds + 1}".split()
    command = ["gbsplay", *options, str(path), str(track), str(track)]
    raw = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout
    return np.frombuffer(raw, "<i2").reshape(-1, 2)[: seconds * rate]

"""Measures the CPU time of an offline system."""

from collections.abc import Callable

import numpy as np

from chiplane import AudioSystem
from scripts.benchmarks.figures import measure_cpu_seconds


def measure_offline_cpu_seconds(start_playback: Callable[[AudioSystem], object], seconds: int, rate: int) -> float:
    """Returns the CPU time to render `seconds` of audio. Start-up is excluded, as it is for a peer."""
    with AudioSystem.offline(rate=rate) as audio:
        start_playback(audio)
        block = np.empty((rate, 2), np.int16)
        audio.render_into(block[:1])
        return measure_cpu_seconds(lambda: [audio.render_into(block) for _ in range(seconds)])

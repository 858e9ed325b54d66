import os
import signal
from pathlib import Path

import numpy as np
import pytest

from chiplane import AudioSystem, CaptureSink
from chiplane.actors.supervisor.prototypes import MIN_INSTANCE_COUNT
from chiplane.api.consoles.registry import DEMO_SONG_BUILDERS
from chiplane.api.scenes import demo
from tests.support import get_machines, wait_for_machines, wait_for_playback, wait_until


@pytest.mark.parametrize("console", DEMO_SONG_BUILDERS)
def test_machines_forked_from_a_prototype_sound_like_machines_built_one_by_one(console):
    song, sink, count = demo.load_demo_song(console), CaptureSink(), 2 * MIN_INSTANCE_COUNT
    with AudioSystem(sink=sink, latency=0.5, journal=True) as audio:
        voices = [audio.play(song, gain=1 / count, position=n / 50, name=str(n)) for n in range(count)]
        last = wait_for_machines(audio, count)[str(count - 1)]
        assert len(list(Path(audio.status()["directory"]).glob("prototype-*"))) == 1
        voices[-2].stop()
        wait_until(lambda: len(get_machines(audio)) == count - 1)
        audio.play(song, gain=1 / count, name="again")  # in a process that has used up its prototype
        wait_for_playback(audio, 1)
        output, journal = sink.frames, audio.journal()
        assert audio.stats().lane_underflow == 0
        os.kill(last["pid"], signal.SIGKILL)
        wait_until(lambda: get_machines(audio)[last["name"]]["pid"] not in (None, last["pid"]))
        wait_for_machines(audio, count)
    with AudioSystem.offline() as offline:
        offline.replay(journal)
        assert np.array_equal(offline.render(frames=len(output)), output)
    assert output.std() > 50

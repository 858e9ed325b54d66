"""The mix reads clips, lanes and voices whose pages its process has already mapped."""

from pathlib import Path

import pytest

from chiplane import AudioSystem, NullSink
from tests.support import RATE, make_noise, upload_clip, upload_machine, wait_until


def count_mix_faults(pid):
    """Returns the minor page faults of a process, other than those of its main thread and of ZeroMQ's threads."""
    paths = [path for path in Path(f"/proc/{pid}/task").iterdir() if path.name != str(pid)]
    paths = [path for path in paths if not (path / "comm").read_text().startswith("ZMQ")]
    return sum(int((path / "stat").read_text().rpartition(")")[2].split()[7]) for path in paths)


def play_for(audio, seconds):
    end_frame = audio.frame + round(seconds * RATE)
    wait_until(lambda: audio.frame >= end_frame)


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="it needs Linux's counters for each thread")
def test_new_clips_rates_and_voices_cause_no_page_faults_in_the_mix():
    sounds = [upload_clip(make_noise(8 * 44_100, seed=seed), rate=44_100) for seed in range(8)]
    with AudioSystem(sink=NullSink(), latency=0.2) as audio:
        # The first voices run code for the first time, which maps the pages of the compiled modules.
        audio.play(upload_clip(make_noise(RATE)), rate=1.42, fade=0.1, loop=True)
        audio.play(upload_machine())
        for sound in sounds:
            audio.play(sound, gain=0).stop()
        play_for(audio, 0.5)
        pid = audio.status()["mixer_pid"]
        fault_count = count_mix_faults(pid)
        for index in range(400):
            audio.play(sounds[index % 8], gain=0.001, position=index / 60, rate=1 + index % 50 / 4 * (index < 50))
        audio.play(upload_machine())
        play_for(audio, 1)
        assert count_mix_faults(pid) - fault_count < 10  # the clips alone have 3,000 pages

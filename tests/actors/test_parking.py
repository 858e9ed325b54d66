from chiplane import AudioSystem, NullSink
from tests.support import RATE, get_machines, upload_machine, wait_for_playback, wait_until


def test_the_lowest_priority_is_parked_and_returns_when_cpu_time_is_free():
    """Two never fit and one always plays, whatever the load from other programs."""
    heavy = upload_machine(saw=1, cost=0.5)

    def get_states():
        return {name: each["state"] for name, each in get_machines(audio).items()}

    with AudioSystem(sink=NullSink(), cores=1, latency=0.2) as audio:
        low = audio.play(heavy, name="low", priority=-1)
        normal = audio.play(heavy, name="normal")
        high = audio.play(heavy, name="high", priority=1)
        wait_until(lambda: get_states() == {"low": "parked", "normal": "parked", "high": "running"})
        silence = low.underflow_frames
        wait_for_playback(audio, 0.5)
        assert low.underflow_frames - silence >= 0.3 * RATE
        high.stop()
        wait_until(lambda: get_states() == {"low": "parked", "normal": "running"})
        normal.stop()
        wait_until(lambda: get_states() == {"low": "running"})
        assert audio.stats().output_underflow == 0

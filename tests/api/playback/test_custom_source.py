import threading

import numpy as np
import pytest

import chiplane
from chiplane import ArgumentError, AudioSystem, CaptureSink, MachineError, NullSink
from chiplane.sampled import PumpState, Source
from tests.support import RATE, make_noise, wait_for_playback, wait_until


class Playback(Source):
    def __init__(self, samples, **attributes):
        self.rest, self.channels, self.calls, self.ends = samples, samples.shape[1], 0, []
        vars(self).update(attributes)

    def fill(self, buffer):
        self.calls += 1
        piece, self.rest = np.split(self.rest, [len(buffer) // self.channels])
        np.asarray(buffer)[: piece.size] = piece.ravel()
        return len(piece)

    def on_end(self):
        self.ends.append(threading.current_thread())


class Broken(Source):
    def fill(self, buffer):
        raise KeyError("out of tape")


@pytest.mark.parametrize(("frames", "segment"), [(1, 2048), (4096, 2048), (9001, 7), (20_000, 50_000)])
@pytest.mark.parametrize(("channels", "rate", "speed"), [(2, RATE, 1), (1, 22_050, 1), (2, 44_100, 1.3)])
def test_a_source_sounds_as_a_clip_of_its_samples_does(frames, segment, channels, rate, speed):
    samples = make_noise(frames, channels)
    source = Playback(samples, rate=rate, segment_frames=segment)
    with AudioSystem.offline() as audio, AudioSystem.offline() as other:
        voice = source.play(audio, rate=speed, pan=0.5)
        clip = other.play(chiplane.upload(samples, "music", sample_rate=rate), rate=speed, pan=0.5)
        assert np.array_equal(audio.render(1.0), other.render(1.0))
        assert (voice.ended_at, len(source.ends)) == (clip.ended_at, 1)


def test_a_source_only_goes_forward(audio):
    voice = Playback(make_noise(9000)).play(audio)
    for call in (lambda: voice.seek(0), lambda: voice.set(loop=True), lambda: Broken().play(audio, loop=2)):
        with pytest.raises(ArgumentError, match="forward"):
            call()
    assert np.array_equal(audio.render(frames=9000), make_noise(9000))


def test_an_exception_is_its_voices_error(audio):
    Broken().play(audio)
    with pytest.raises(MachineError, match=r"Broken.*out of tape"):
        audio.render(0.1)


def test_live_a_source_and_a_stream_are_complete(runtime_path):
    first, second, sink = make_noise(20_000), make_noise(20_000, seed=1), CaptureSink()
    source = Playback(first)
    with AudioSystem(sink=sink, latency=0.4) as audio:
        voice = source.play(audio)
        assert voice.wait(15) and voice.position == 20_000 / RATE
        voice = audio.play(chiplane.upload(second, "music", sample_rate=RATE, stream_above=0), position=0.1)
        assert voice.wait(15) and voice.position == 20_000 / RATE
    output = np.asarray(sink.frames).tobytes()
    assert first.tobytes() in output and second[4800:].tobytes() in output
    assert len(source.ends) == 1 and source.ends[0] is not threading.current_thread()


def test_live_it_waits_for_the_prebuffer_and_a_stuck_or_broken_source_harms_only_itself(runtime_path):
    permits = threading.Semaphore(2)

    class Gated(Playback):
        def fill(self, buffer):
            assert permits.acquire(timeout=30)
            return super().fill(buffer)

    gated, other = Gated(make_noise(RATE), prebuffer=3), Playback(make_noise(30 * RATE))
    with AudioSystem(sink=NullSink(), latency=0.2) as audio:
        voice, broken, playing = gated.play(audio), Broken().play(audio), other.play(audio)
        wait_for_playback(audio, 0.5)
        assert (voice.state, gated.calls) == (PumpState.BUFFERING, 2)
        permits.release()
        wait_until(lambda: voice.underflow_frames and playing.position > 0.5 and broken.error)
        assert "out of tape" in str(broken.error) and playing.state is PumpState.RUNNING
        assert other.calls * 2048 < (playing.position + 0.6) * RATE  # only its segments ahead
        voice.stop()
        assert voice.wait(15)
    permits.release()
    wait_until(lambda: gated.ends and other.ends)
    wait_until(lambda: not any(each.name in ("chiplane-lane", "chiplane-source") for each in threading.enumerate()))

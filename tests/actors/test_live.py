"""Live systems, with real processes and sockets. Latencies are generous, so that a busy computer makes nothing late."""

import asyncio
import gc
import os
import signal
import threading
import time

import numpy as np
import psutil
import pytest
import zmq
from toy_console import compute_expected_samples

import chiplane
from chiplane import AudioSystem, CaptureSink, NullSink
from chiplane.actors.protocol.codec import encode_message
from chiplane.actors.protocol.commands import NOW, SetControls, StopVoice
from chiplane.actors.supervisor.pool import BURST_WORKERS
from tests.support import (
    LEVEL,
    RATE,
    RELEASE_FRAMES,
    get_largest_step,
    get_machines,
    make_noise,
    read_wav,
    upload_clip,
    upload_constant,
    upload_machine,
    wait_for_machines,
    wait_for_playback,
    wait_until,
)

SAFE_LATENCY = 0.3


def test_a_run_with_live_commands_equals_its_replay(nightmode):
    song, sink = chiplane.register(nightmode, "music"), CaptureSink()
    with AudioSystem(sink=sink, latency=SAFE_LATENCY, journal=True) as audio:
        voices = [audio.play(song, gain=0.3, position=index, group="band") for index in range(4)]
        steps = [
            lambda: voices[0].set(gain=0.1, pan=-0.5, fade=0.2),
            lambda: voices[1].send("mute", 3),
            lambda: audio.play(chiplane.diagnostic_tone(), gain=0.3),
            lambda: voices[2].pause(),
            lambda: audio.play(upload_clip(make_noise(3000), rate=22_050), rate=1.2, loop=3),
            lambda: voices[3].seek(20),
            lambda: voices[2].resume(fade=0.05),
            lambda: voices[1].send("mute", 0, at=audio.frame + RATE // 2),
            lambda: chiplane.set_levels(music=200),
            lambda: audio.group("band").set(pan=0.3),
            lambda: voices[0].stop(),
        ]
        for step in steps:
            wait_for_playback(audio, 0.11)
            step()
        wait_for_playback(audio, 1)
        output, journal = sink.frames, audio.journal()
        assert audio.stats().lane_underflow == 0
    chiplane.set_levels(music=255)
    with AudioSystem.offline() as offline:
        offline.replay(journal)
        assert np.array_equal(offline.render(frames=len(output)), output)
    assert output.std() > 500 and len(output) > 1.5 * RATE


@pytest.mark.parametrize("signal_number", [signal.SIGSTOP, signal.SIGKILL])
def test_a_stopped_or_killed_machine_harms_only_itself(signal_number):
    sink = CaptureSink()
    with AudioSystem(sink=sink, latency=0.2, held=True) as audio:
        others = [audio.play(upload_machine(saw=1), at=0, pan=-1, name=f"other {n}") for n in range(3)]
        victim = audio.play(upload_machine(level=LEVEL, crashes=-1), at=0, pan=1, name="victim")
        pid = wait_for_machines(audio, 4)["victim"]["pid"]
        launcher = psutil.Process(pid).parent()
        audio.run_clock()
        wait_for_playback(audio, 0.3)
        launcher.suspend()  # so that no replacement hides the gap
        os.kill(pid, signal_number)
        wait_until(lambda: victim.underflow_frames > 0.4 * RATE)
        launcher.resume()
        wait_until(lambda: sink.frames[-1, 1] == LEVEL and get_machines(audio)["victim"]["restarts"] == 1)
        output, stats = sink.frames, audio.stats()
        assert [voice.underflow_frames for voice in others] == [0, 0, 0]
        assert (stats.output_underflow, stats.lane_underflow) == (0, victim.underflow_frames)
    assert np.array_equal(output[:, 0], compute_expected_samples(0, len(output), saw=3))
    assert output[:, 1].min() == 0 and get_largest_step(output[:, 1]) <= LEVEL / 100


def test_a_stopped_mixer_is_output_underflow():
    with AudioSystem(sink=NullSink()) as audio:
        wait_for_playback(audio, 0.2)
        mixer = psutil.Process(audio.status()["mixer_pid"])
        mixer.suspend()
        time.sleep(0.2)
        mixer.resume()
        wait_until(lambda: audio.stats().output_underflow >= 0.14 * RATE)
        assert audio.status()["mixer_restarts"] == 0


@pytest.mark.parametrize("victim", ["mixer", "stuck mixer", "launcher"])
def test_a_dead_actor_is_replaced_and_the_recording_continues(tmp_path, victim):
    with AudioSystem(sink=chiplane.WavSink(tmp_path / "live.wav"), latency=SAFE_LATENCY, held=True) as audio:
        audio.play(upload_machine(saw=2), at=0, pan=-1, name="it")
        audio.play(upload_clip(compute_expected_samples(0, 1009, saw=5)), at=0, pan=1, loop=True)
        wait_for_machines(audio, 1)
        audio.run_clock()
        wait_for_playback(audio, 0.5)
        mixer = psutil.Process(audio.status()["mixer_pid"])
        target = psutil.Process(get_machines(audio)["it"]["pid"]).parent() if victim == "launcher" else mixer
        target.send_signal(signal.SIGSTOP if victim == "stuck mixer" else signal.SIGKILL)
        wait_until(lambda: audio.status()["mixer_restarts"] or get_machines(audio)["it"]["restarts"])
        wait_for_machines(audio, 1)
        wait_for_playback(audio, 1)
        end = audio.frame
    output = read_wav(tmp_path / "live.wav")
    assert len(output) >= end - 2000
    assert np.array_equal(output[:10_000, 0], compute_expected_samples(0, 10_000, saw=2))
    last = output[-20_000:-10_000].astype(int)
    assert np.array_equal(5 * last[:, 0], 2 * last[:, 1]) and last.any()


def test_a_new_mixer_starts_what_the_old_one_had_scheduled(tmp_path):
    with AudioSystem(sink=chiplane.WavSink(tmp_path / "live.wav"), latency=SAFE_LATENCY, held=True) as audio:
        voice = audio.play(upload_clip(np.full(1000, LEVEL)), at=RATE)
        audio.run_clock(100)
        wait_until(lambda: audio.frame == 100)
        os.kill(audio.status()["mixer_pid"], signal.SIGKILL)
        wait_until(lambda: audio.status()["mixer_restarts"])
        audio.run_clock()
        assert voice.wait(15)
    assert voice.ended_at == RATE + 1000 + RELEASE_FRAMES
    assert np.count_nonzero(read_wav(tmp_path / "live.wav")[:, 0] == LEVEL) == 1000


@pytest.mark.parametrize(("failure", "words"), [("fails", "the toy broke"), ("crashes", "not restarted.*status 3")])
def test_a_machine_that_fails_or_keeps_dying_ends_with_the_reason(failure, words):
    with AudioSystem(sink=NullSink()) as audio:
        other_voice, voice = audio.play(upload_machine(saw=1)), audio.play(upload_machine(**{failure: 4800}))
        assert voice.wait(20)
        with pytest.raises(chiplane.MachineError, match=words):
            raise voice.error
        assert other_voice.playing


def test_when_the_supervisor_dies_calls_raise_and_waiters_wake():
    with AudioSystem(sink=NullSink()) as audio:
        voice = audio.play(upload_machine(saw=1))
        os.kill(audio.status()["supervisor_pid"], signal.SIGKILL)
        assert voice.wait(5) and isinstance(voice.error, chiplane.BrokenError)
        for call in (lambda: audio.play(upload_constant()), audio.status, audio.stats):
            with pytest.raises(chiplane.BrokenError):
                call()
        chiplane.set_levels(master=1)


def test_a_host_that_outruns_the_supervisor_reaches_a_limit(monkeypatch):
    monkeypatch.setattr("chiplane.actors.client.connection.TIMEOUT_SECONDS", 0.3)
    with AudioSystem(sink=NullSink()) as audio:
        supervisor = psutil.Process(audio.status()["supervisor_pid"])
        supervisor.suspend()
        with pytest.raises(chiplane.LimitError, match="4,096 waiting"):
            for _ in range(200_000):
                audio.set(gain=0.5)
        supervisor.resume()
        monkeypatch.undo()
        assert audio.play(upload_clip([1, 0])).wait(10)


def test_malformed_messages_are_dropped_and_counted():
    malformed_messages = [
        b"\xc1",
        b"",
        encode_message(7),
        encode_message([StopVoice(NOW, 1, 10**9, 0)]),
        encode_message([["StopVoice", NOW, "one", 0, 0]]),
        encode_message([["nonsense"]]),
    ]
    with AudioSystem(sink=NullSink()) as audio, zmq.Context() as context:
        directory = audio.status()["directory"]
        assert os.stat(directory).st_mode & 0o777 == 0o700
        for kind, name in ((zmq.PUSH, "commands"), (zmq.DEALER, "actors"), (zmq.PUSH, "notifications")):
            with context.socket(kind) as socket:
                socket.connect(f"ipc://{directory}/{name}")
                for data in malformed_messages:
                    socket.send(data)
        wait_until(lambda: audio.status()["rejected_messages"] == 3 * len(malformed_messages))
        assert audio.play(upload_machine(ends=10)).wait(10)


def test_an_error_in_a_handler_ends_only_its_voice_and_is_not_counted_as_malformed():
    with AudioSystem(sink=NullSink()) as audio:
        other, voice = (audio.play(upload_constant(), loop=True) for _ in range(2))
        audio._session.submit([SetControls(NOW, voice._voice_id, voice._slot, -1.0, None, None, 0)])
        assert voice.wait(10)
        assert "SetControls failed" in str(voice.error) and "gain" in str(voice.error)
        assert other.playing and audio.status()["rejected_messages"] == 0


@pytest.mark.parametrize("name", ["passes", "rate", "start", "meter"])
def test_a_console_command_cannot_reach_the_engine(name):
    with AudioSystem(sink=NullSink()) as audio:
        other, voice = audio.play(upload_machine(saw=1)), audio.play(upload_machine(saw=1))
        voice.send(name, at=audio.frame + RATE // 10)
        assert voice.wait(10)
        assert f"no command {name!r}" in str(voice.error)
        assert other.playing and len(wait_for_machines(audio, 1)) == 1


def test_a_name_that_is_not_unicode_is_escaped():
    with AudioSystem(sink=NullSink()) as audio:
        audio.play(upload_machine(saw=1), name=os.fsdecode(b"caf\xe9"))
        assert list(wait_for_machines(audio, 1)) == ["caf\\udce9"]


def test_many_cues_leave_processes_and_descriptors_as_they_were():
    effect, shot = upload_machine("sfx", square=100, ends=500), upload_clip([1, 0], "sfx")
    with AudioSystem(sink=NullSink()) as audio:
        supervisor = psutil.Process(audio.status()["supervisor_pid"])

        def count_resources():
            return len(supervisor.children(recursive=True)), supervisor.num_fds(), psutil.Process().num_fds()

        wait_until(lambda: count_resources()[0] == 2 + BURST_WORKERS)  # with the launcher and the mixer
        wait_for_playback(audio, 0.3)
        gc.collect()  # which closes the memory mappings of earlier tests' systems
        before = count_resources()
        for _ in range(6):
            voices = [audio.play(sound) for sound in [effect] * 50 + [shot] * 1000]
            assert all(voice.wait(20) and voice.error is None for voice in voices)
        wait_until(lambda: count_resources() == before)
        assert not audio.is_playing and not audio.status()["machines"]


def test_a_users_own_sink_gets_the_mix_and_the_closing_release():
    class Collector:
        def start(self, rate, channels, pull):
            self.format, self.pull, self.blocks = (rate, channels), pull, []
            self.thread = threading.Thread(target=self.run)
            self.thread.start()

        def run(self):
            while pull := self.pull:
                block = np.zeros((256, 2), np.int16)
                self.blocks.append(block[: pull(block)])
                time.sleep(0.004)

        def stop(self):
            self.pull = None
            self.thread.join()

    sink = Collector()
    with AudioSystem(sink=sink, rate=44_100, held=True) as audio:
        audio.play(upload_constant(), loop=True, at=0)
        audio.status()
        audio.run_clock()
        wait_for_playback(audio, 0.2)
    output = np.concatenate(sink.blocks)
    assert sink.format == (44_100, 2)
    assert (output[0, 0], output[-1, 0]) == (LEVEL, 0) and get_largest_step(output) <= LEVEL / 100


def test_short_lived_threads_and_asyncio_can_use_a_system():
    systems = []
    creator = threading.Thread(target=lambda: systems.append(AudioSystem(sink=NullSink())))
    creator.start(), creator.join()
    effect, voices = upload_machine("sfx", ends=4800), []
    with systems[0] as audio:
        threads = [threading.Thread(target=lambda: voices.append(audio.play(effect))) for _ in range(20)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

        async def main():
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(audio.play(upload_machine()), 0.05)
            await asyncio.wait_for(asyncio.gather(*voices), 20)

        asyncio.run(main())
        assert [voice.position for voice in voices] == [0.1] * 20


def test_a_callback_may_call_the_system():
    answers = []
    with AudioSystem(sink=NullSink()) as audio:
        audio.play(upload_clip([0] * 4800)).on_end(lambda voice: answers.append(audio.status()["machines"]))
        assert wait_until(lambda: answers) == [[]]


def test_systems_are_independent():
    sinks = CaptureSink(), CaptureSink()
    with AudioSystem(sink=sinks[0]) as first, AudioSystem(sink=sinks[1]) as second:
        sound = upload_constant("machine")
        first.play(sound), second.play(sound, gain=0.5)
        wait_until(lambda: [sink.frames[-1:, 0].tolist() for sink in sinks] == [[LEVEL], [LEVEL // 2]])
        first.close()
        wait_for_playback(second, 0.2)
        assert second.is_playing

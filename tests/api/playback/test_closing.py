"""Closing from signal handlers, callbacks, other threads and forked children."""

import signal
import subprocess
import sys
import threading

import numpy as np
import psutil
import pytest

from chiplane import AudioSystem, ClosedError, NullSink
from chiplane.sampled import Source
from tests.support import upload_clip, upload_constant, upload_machine, wait_until


def run_script(source):
    return subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, timeout=30)


@pytest.mark.parametrize("call", ["voice.set(gain=0.5)", "audio.status()", "audio.play(tone).stop()"])
def test_a_signal_handler_can_close_the_system_during_a_call(runtime_path, call):
    result = run_script(f"""
import signal, sys, threading, zmq.backend, chiplane
from chiplane.actors.client import connection
tone = chiplane.diagnostic_tone()
audio = chiplane.AudioSystem(sink=chiplane.NullSink())
voice = audio.play(tone, loop=True)
def handle_signal(*_):
    audio.close()
    sys.exit(7)
signal.signal(signal.SIGTERM, handle_signal)
class SignallingSocket:
    def send(socket, data):
        if threading.current_thread() is threading.main_thread():
            connection.zmq = zmq
            signal.raise_signal(signal.SIGTERM)
        socket.send(data)
connection.zmq = type("zmq", (), dict(vars(zmq), backend=type("backend", (), dict(Socket=SignallingSocket))))
{call}
""")
    assert (result.returncode, result.stderr) == (7, "")
    assert not list(runtime_path.iterdir())


def test_ctrl_c_inside_play_leaves_a_voice_that_ends(monkeypatch):
    with AudioSystem(sink=NullSink()) as audio:
        sound, submit = upload_clip(np.full(4800, 100)), audio._session.submit
        audio.play(sound).wait(10)

        def interrupt_and_submit(commands):
            signal.raise_signal(signal.SIGINT)
            submit(commands)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(audio._session, "submit", interrupt_and_submit)
            audio.play(sound)
        wait_until(lambda: not audio.is_playing)


@pytest.mark.parametrize("is_live", [False, True])
def test_a_callback_that_plays_the_next_sound_does_not_disturb_close(is_live, capfd):
    audio, sound, calls = AudioSystem(sink=NullSink()) if is_live else AudioSystem.offline(), upload_constant(), []

    def play_next(voice):
        calls.append(voice)
        audio.play(sound, loop=True).on_end(play_next)

    audio.play(sound, loop=True).on_end(play_next)
    audio.close()
    assert calls and not audio.is_playing
    assert capfd.readouterr().err == ""


def test_callbacks_continue_after_one_calls_sys_exit():
    with AudioSystem(sink=NullSink()) as audio:
        voice, calls = audio.play(upload_constant(), loop=True), []
        voice.on_end(lambda voice: sys.exit())
        voice.on_end(calls.append)
        voice.stop()
        assert wait_until(lambda: calls) == [voice]


def test_close_from_a_second_thread_returns_only_when_the_processes_are_gone():
    audio = AudioSystem(sink=NullSink())
    audio.play(upload_machine(saw=1))
    supervisor = psutil.Process(audio.status()["supervisor_pid"])
    first = threading.Thread(target=audio.close)
    first.start()
    wait_until(lambda: audio._is_closing)
    audio.close()
    assert not supervisor.is_running()
    first.join()


def test_in_a_forked_child_every_voice_has_ended(runtime_path):
    result = run_script("""
import os, chiplane
with chiplane.AudioSystem(sink=chiplane.NullSink()) as audio:
    voice = audio.play(chiplane.diagnostic_tone("music"))
    voice.on_end(lambda voice: print("ended in", "parent" if os.getpid() == parent else "child", flush=True))
    parent = os.getpid()
    if not os.fork():
        print(voice.wait(), voice.playing, flush=True)
        os._exit(0)
    os.wait()
    print(voice.playing, flush=True)
""")
    assert result.stdout.splitlines() == ["True False", "True", "ended in parent"], result.stderr


class CallingSource(Source):
    def __init__(self, call):
        self.call = call

    def fill(self, buffer):
        self.call()
        return self.segment_frames


def test_offline_a_source_that_calls_its_system_gets_an_error_even_beside_heavy_machines():
    with AudioSystem.offline(cores=2) as audio:
        machines = [audio.play(upload_machine(saw=1, cost=0.01)) for _ in range(4)]
        audio.render(1)
        voices = [CallingSource(lambda: machines[0].set(gain=0.5)).play(audio) for _ in range(4)]
        with pytest.raises(Exception, match="cannot call its offline system"):
            audio.render(1)
        audio.render(0.1)
        assert all("cannot call" in str(voice.error) for voice in voices)
        assert machines[0].playing and machines[0].gain == 1


def test_offline_a_source_can_close_its_system():
    audio = AudioSystem.offline()
    voice = CallingSource(audio.close).play(audio)
    assert len(audio.render(frames=100)) == 100
    assert voice.wait(10)
    audio.close()
    with pytest.raises(ClosedError):
        audio.render(frames=100)

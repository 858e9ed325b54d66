"""The real device sink, into a PulseAudio server of the test's own."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from importlib.util import find_spec

import numpy as np
import psutil
import pytest

from chiplane import AudioSystem
from tests.peers.pulseaudio import PulseServer
from tests.support import (
    RATE,
    assert_refused,
    encode_wav,
    make_noise,
    run_cli,
    upload_clip,
    upload_machine,
    wait_for_machines,
    wait_for_playback,
    wait_until,
)

SAMPLES = make_noise(RATE // 2)


class Pulse(PulseServer):
    def read_recording(self):
        data = self.socket.with_name("recorded.raw").read_bytes()
        return np.frombuffer(data[: len(data) // 4 * 4], np.int16)

    @contextmanager
    def record_monitor(self):
        """Yields a function that returns whether SAMPLES has been recorded exactly."""
        path = self.socket.with_name("recorded.raw")
        command = self.get_record_command(latency_ms=20)
        with path.open("wb") as file, subprocess.Popen(command, stdout=file) as recorder:
            try:
                wait_until(lambda: path.stat().st_size)
                yield lambda: SAMPLES.tobytes() in path.read_bytes()
            finally:
                recorder.kill()


@pytest.fixture
def pulse(runtime_path, monkeypatch):
    """Not yet started. ALSA knows no other device."""
    if not shutil.which("pulseaudio"):
        pytest.skip("install libportaudio2, pulseaudio, pulseaudio-utils and libasound2-plugins")
    server = Pulse(runtime_path)
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    yield server
    server.kill()


def test_a_sound_is_recorded_back_intact(pulse):
    pulse.start()
    with pulse.record_monitor() as output, AudioSystem(latency=0.1) as audio:
        audio.play(upload_clip(SAMPLES), loop=True)
        wait_until(output)
        assert audio.stats().sink_problem is None


def test_the_command_lists_the_device_and_plays_to_the_last_frame(pulse, tmp_path):
    pulse.start()
    assert "default" in run_cli("devices").stdout
    (tmp_path / "a.wav").write_bytes(encode_wav(np.concatenate([np.zeros((RATE // 2, 2)), SAMPLES])))
    assert_refused(run_cli("play", tmp_path / "a.wav", "--device", "no such thing"), "no such thing")
    with pulse.record_monitor() as output:
        for _ in range(2):  # the server has no real-time priority here, and may itself drop out once
            assert run_cli("play", tmp_path / "a.wav", "--latency", 200).returncode == 0
        wait_until(output)


def test_a_host_that_holds_the_gil_causes_no_underflow(pulse):
    import ctypes

    pulse.start()
    with AudioSystem(latency=0.2) as audio:
        for index in range(10):
            audio.play(upload_machine(saw=1), name=str(index))
        wait_for_machines(audio, 10)
        wait_for_playback(audio, 0.5)
        before = audio.stats()
        ctypes.PyDLL(None).sleep(1)
        after = audio.stats()
    assert after.frames_mixed - before.frames_mixed > 0.8 * RATE
    assert (after.output_underflow, after.lane_underflow) == (before.output_underflow, before.lane_underflow)


def test_the_device_buffer_starts_small_and_grows_after_an_underflow(pulse):
    pulse.start()
    with AudioSystem(latency=0.2) as audio:
        initial_ms = audio.stats().output_latency_ms
        assert initial_ms < 20
        audio.play(upload_clip(SAMPLES), loop=True)
        mixer = psutil.Process(audio.status()["mixer_pid"])

        def has_grown_after_a_stall():
            mixer.suspend()
            time.sleep(0.15)
            mixer.resume()
            wait_for_playback(audio, 0.3)
            return audio.stats().output_latency_ms == 100

        wait_until(has_grown_after_a_stall)
        assert audio.stats().output_underflow and audio.stats().sink_problem is None
        with pulse.record_monitor() as output:
            wait_until(output)


def test_the_playback_frame_trails_the_clock_by_the_output_latency(pulse):
    pulse.start()
    with AudioSystem(latency=0.2, output_latency=0.1) as audio:
        wait_for_playback(audio, 0.5)
        readings = np.array([(time.sleep(0.003), audio.playback_frame, audio.frame)[1:] for _ in range(100)])
        assert audio.stats().output_latency_ms == 100
    assert (np.diff(readings[:, 0]) >= 0).all()
    assert 0.08 < np.median(readings[:, 1] - readings[:, 0]) / RATE < 0.14


def test_with_no_device_time_continues_and_sound_comes_when_there_is_one(pulse):
    with pytest.warns(RuntimeWarning, match="no sound device") as warned:
        audio = AudioSystem(latency=0.1)
    with audio:
        audio.play(upload_clip(SAMPLES), loop=True)
        for _ in range(2):
            wait_until(lambda: audio.stats().sink_problem)
            dropped = audio.stats().frames_dropped
            wait_for_playback(audio, 0.5)
            assert audio.stats().frames_dropped > dropped + RATE // 4
            pulse.start()
            with pulse.record_monitor() as output:
                wait_until(output)
            assert audio.stats().sink_problem is None
            pulse.kill()
    assert len(warned) == 1


def test_a_stuck_server_does_not_delay_the_system_and_sound_comes_when_it_answers(pulse):
    pulse.start()
    pulse.process.send_signal(signal.SIGSTOP)
    with pytest.warns(RuntimeWarning, match="does not answer") as warned, AudioSystem(latency=0.1) as audio:
        assert "still opening" in audio.stats().sink_problem  # so the constructor has not waited for the timeout
        audio.play(upload_clip(SAMPLES), loop=True)
        wait_for_playback(audio, 0.5)
        wait_until(lambda: len(warned))
        pulse.process.send_signal(signal.SIGCONT)
        with pulse.record_monitor() as output:
            wait_until(output)
            pulse.process.send_signal(signal.SIGSTOP)
            wait_until(lambda: audio.stats().sink_problem)
            wait_for_playback(audio, 0.2)
            pulse.process.send_signal(signal.SIGCONT)
            wait_until(lambda: audio.stats().sink_problem is None)
        assert audio.status()["mixer_restarts"] == 0
    assert len(warned) == 1


def test_a_portaudio_that_aborts_means_silence_until_it_works(pulse, capfd):
    pulse.start()
    configuration = pulse.configuration
    working_text = configuration.read_text()
    configuration.write_text("")
    with pytest.warns(RuntimeWarning, match="PortAudio aborted") as warned, AudioSystem(latency=0.1) as audio:
        audio.play(upload_clip(SAMPLES), loop=True)
        wait_for_playback(audio, 1.5)  # which includes a probe that aborts
        configuration.write_text(working_text)
        with pulse.record_monitor() as output:
            wait_until(output)
        assert audio.status()["mixer_restarts"] == 1
    assert len(warned) == 1 and "Traceback" not in capfd.readouterr().err


def test_a_portaudio_that_fails_to_initialize_means_silence(tmp_path, monkeypatch, capfd):
    (tmp_path / "sounddevice.py").write_text("class PortAudioError(Exception): pass\nraise PortAudioError('no host')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.warns(RuntimeWarning, match="no host") as warned, AudioSystem() as audio:
        assert audio.play(upload_clip([1, 0])).wait(10)
    assert len(warned) == 1 and not capfd.readouterr().err


# ALSA's PulseAudio plug-in accepts every format, so this module restricts the real sounddevice to one.
RESTRICTED_SOUNDDEVICE = """
exec(open({path!r}).read())
_query_devices, _OriginalStream = query_devices, _StreamBase

def query_devices(*arguments):
    result = _query_devices(*arguments)
    return {{**result, "max_output_channels": {channel_count}}} if arguments else result

def _StreamBase(kind, **options):
    if (options["samplerate"], options["channels"]) != ({rate}, {channel_count}):
        raise PortAudioError("Invalid sample rate")
    return _OriginalStream(kind, **options)
"""


@pytest.mark.parametrize(("rate", "channel_count"), [(48_000, 1), (44_100, 2), (44_100, 1)])
def test_a_device_with_one_format_plays_the_converted_output(pulse, tmp_path, monkeypatch, rate, channel_count):
    source = RESTRICTED_SOUNDDEVICE.format(path=find_spec("sounddevice").origin, rate=rate, channel_count=channel_count)
    (tmp_path / "sounddevice.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    pulse.start(rate, channel_count)
    tone = np.sin(2 * np.pi * 1000 * np.arange(RATE) / RATE)
    expected_amplitudes = [20_000, 10_000] if channel_count == 2 else [15_000]

    def is_tone_recorded():
        """Fits a 1 kHz sine to the last 0.1 s. A residual of 2 is 77 dB below the tone."""
        samples = pulse.read_recording().reshape(-1, channel_count)[-rate // 10 :]
        phases = 2 * np.pi * 1000 * np.arange(len(samples)) / rate
        basis = np.stack([np.sin(phases), np.cos(phases)], axis=1)
        weights = np.linalg.lstsq(basis, samples)[0]
        has_level = np.allclose(np.hypot(*weights), expected_amplitudes, rtol=0.002)
        return has_level and len(samples) == rate // 10 and np.abs(samples - basis @ weights).max() < 2

    with pulse.record_monitor(), AudioSystem(latency=0.1) as audio:
        audio.play(upload_clip(np.outer(tone, [20_000, 10_000]).round()), loop=True)
        wait_until(is_tone_recorded)


def test_play_fails_with_no_device(pulse, tmp_path):
    (tmp_path / "a.wav").write_bytes(encode_wav(SAMPLES))
    assert_refused(run_cli("play", tmp_path / "a.wav"), "no sound device")


def test_with_no_portaudio_it_says_how_to_get_it(tmp_path):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    assert_refused(run_cli("devices", env={**os.environ, "PYTHONPATH": str(tmp_path)}), "libportaudio2")


PRIVATE_INTERFACE_CHECK = """
import inspect, subprocess, sys, time
import sounddevice

parameters = inspect.signature(sounddevice._StreamBase).parameters
assert parameters["wrap_callback"].default is None and {"callback", "userdata"} <= parameters.keys()
callback_type = sounddevice._ffi.typeof("PaStreamCallback*")
assert [argument.kind for argument in callback_type.args] == ["pointer", "pointer", "primitive"] + [
    "pointer", "primitive", "pointer"
]

assert sounddevice._initialized and not sounddevice.query_devices()
print(flush=True)
input()  # the server starts
assert not sounddevice.query_devices(), "PortAudio now rescans by itself"
sounddevice._terminate()
assert not sounddevice._initialized
sounddevice._initialize()
assert sounddevice.query_devices()

received = []
callback = sounddevice._ffi.callback("PaStreamCallback", lambda *arguments: received.append(arguments[-1]) or 1)
userdata = sounddevice._ffi.cast("void*", 0x1234)
stream = sounddevice._StreamBase("output", channels=2, dtype="int16", callback=callback, userdata=userdata)
stream.start()
while not received:
    time.sleep(0.01)
stream.close()
assert received[0] == userdata
"""


def test_the_private_names_of_sounddevice_behave_as_the_sink_assumes(pulse):
    """sounddevice has no public way to rescan the devices, or to open a stream whose callback is a C function."""
    command = [sys.executable, "-c", PRIVATE_INTERFACE_CHECK]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"\n"
        pulse.start()
        process.communicate(b"\n", timeout=60)
    assert process.returncode == 0

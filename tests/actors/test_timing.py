"""The two buffers of a live system, as a game sees them. Times are frames of the clock, and not wall-clock times."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
import soundfile

import chiplane
from chiplane import AudioSystem, CaptureSink, NullSink
from chiplane.actors.protocol.commands import StartVoice
from tests.support import (
    RATE,
    encode_wav,
    make_noise,
    read_wav,
    upload_constant,
    upload_machine,
    wait_for_machines,
    wait_for_playback,
    wait_until,
)


def hold_clock(audio, seconds=0.5):
    """Runs the clock for `seconds`, and stops it."""
    stop_frame = audio.frame + round(seconds * RATE)
    audio.run_clock(stop_frame)
    wait_until(lambda: audio.frame == stop_frame)


@pytest.mark.parametrize("output_latency", [0.001, 0.026, "small"])
def test_an_output_latency_out_of_range_is_refused(output_latency):
    with pytest.raises(chiplane.ArgumentError, match="output_latency"):
        AudioSystem(sink=NullSink(), output_latency=output_latency)


def test_a_command_is_exact_at_the_reported_lead_and_counted_if_it_is_late():
    with AudioSystem(sink=NullSink(), latency=0.4, output_latency=0.02, held=True, journal=True) as audio:
        song, driver = (
            audio.play(upload_machine(saw=1), resident=each, name=str(each), at=0) for each in (False, True)
        )
        clip = audio.play(upload_constant(), loop=True)
        wait_for_machines(audio, 2)
        hold_clock(audio)
        assert audio.stats().output_latency_ms == 20 and audio.stats().commands_late == 0
        assert clip.min_lead_frames < 0.01 * RATE < driver.min_lead_frames < song.min_lead_frames / 2
        assert song.min_lead_frames <= 0.4 * RATE
        expected_frames = [audio.frame + voice.min_lead_frames for voice in (song, driver)]
        for voice, frame in zip((song, driver), expected_frames, strict=True):
            voice.send("mute", 1, at=frame)
        song.send("mute", 0, at=audio.frame + 10)
        clip.set(gain=0.5, at=audio.frame - 1)

        def get_command_frames():
            starts = [each for each in audio.journal() if isinstance(each, StartVoice) and each.replayed_commands]
            return {each.frame for start in starts for each in start.replayed_commands}

        wait_until(lambda: get_command_frames() >= set(expected_frames))
        wait_until(lambda: audio.stats().commands_late == 2)


@pytest.mark.parametrize("extension", ["wav", "ogg", "mp3"])
def test_the_first_change_of_rate_does_not_wait_behind_the_full_lane_and_replays_exactly(tmp_path, extension):
    soundfile.write(path := tmp_path / f"a.{extension}", make_noise(3 * RATE), 44_100)
    sink = chiplane.WavSink(tmp_path / "live.wav")
    with AudioSystem(sink=sink, latency=1, output_latency=0.05, held=True, journal=True) as audio:
        voice = audio.play(chiplane.register(path, "music", stream_above=0), at=0)
        wait_for_machines(audio, 1)
        hold_clock(audio, 0.3)
        assert voice.min_lead_frames > 0.8 * RATE
        voice.set(rate=1.5)
        wait_until(lambda: voice.min_lead_frames < 0.3 * RATE)
        hold_clock(audio, 0.6)
        journal = audio.journal()
    (start,) = (each for each in journal if isinstance(each, StartVoice))
    assert start.replayed_commands[-1].frame == 0.3 * RATE + RATE / 4  # a short lane is a quarter of the target
    output = read_wav(tmp_path / "live.wav")
    with AudioSystem.offline() as offline:
        offline.replay(journal)
        assert len(output) == 0.9 * RATE and np.array_equal(offline.render(frames=len(output)), output)


def test_without_a_device_the_playback_frame_is_the_next_that_the_sink_takes(audio):
    audio.render(frames=100)
    assert audio.playback_frame == 100
    sink = CaptureSink()
    with AudioSystem(sink=sink) as live:
        wait_for_playback(live, 0.1)
        captured_count, playback_frame = len(sink.frames), live.playback_frame
        assert 0 < captured_count <= playback_frame <= live.frame


def test_a_large_sound_reaches_the_system_before_it_plays_and_its_machine_maps_it():
    samples, sink = make_noise(12 * RATE), CaptureSink()
    with AudioSystem(sink=sink, latency=0.3, journal=True) as audio:
        sound = chiplane.upload(encode_wav(samples), "music")
        path = Path(audio.status()["directory"], f"sound-{sound.number}")
        assert path.stat().st_size > samples.nbytes
        audio.play(sound, name="it")
        pid = wait_for_machines(audio, 1)["it"]["pid"]
        assert str(path) in [each.path for each in psutil.Process(pid).memory_maps()]
        wait_until(lambda: samples[: RATE // 4].tobytes() in sink.frames.tobytes())
        output, journal = sink.frames, audio.journal()
    with AudioSystem.offline() as offline:
        offline.replay(journal)
        assert np.array_equal(offline.render(frames=len(output)), output)


PRELOAD_CHECK = """
import sys, time
import psutil, chiplane

def has_decoder(process):
    return any("compressed" in each.path for each in process.memory_maps())

with chiplane.AudioSystem(sink=chiplane.NullSink()) as audio:
    supervisor = psutil.Process(audio.status()["supervisor_pid"])
    def get_workers():
        return [worker for child in supervisor.children() for worker in child.children()]
    while len(get_workers()) < 4:
        time.sleep(0.01)
    assert not any(map(has_decoder, get_workers()))
    chiplane.register(sys.argv[1], "music", stream_above=0)
    while sum(map(has_decoder, get_workers())) < 4:
        time.sleep(0.01)
"""


def test_registering_a_new_format_replaces_the_idle_workers_with_ones_that_have_its_modules(tmp_path):
    soundfile.write(tmp_path / "a.flac", make_noise(RATE), RATE)
    subprocess.run([sys.executable, "-c", PRELOAD_CHECK, tmp_path / "a.flac"], check=True, timeout=60)


REFUSED_PRIORITY = """
import os, resource, threading
from chiplane.actors.platforms import realtime

def refuse(*arguments):
    raise PermissionError

os.sched_setscheduler = refuse
realtime.request_realtime([77])
for thread in set(threading.enumerate()) - {threading.current_thread()}:
    thread.join()
print(os.getpid(), *resource.getrlimit(resource.RLIMIT_RTTIME))
"""


@pytest.mark.parametrize("has_busctl", [True, False])
def test_a_refused_real_time_priority_is_requested_from_rtkit(tmp_path, has_busctl):
    """PATH holds only a mock of busctl, so no bus is contacted."""
    if has_busctl:
        (tmp_path / "busctl").write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/arguments\n')
        (tmp_path / "busctl").chmod(0o755)
    command, environment = [sys.executable, "-c", REFUSED_PRIORITY], {**os.environ, "PATH": str(tmp_path)}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    pid, *limits = result.stdout.split()
    assert limits == ["200000", "200000"] and not result.stderr
    if has_busctl:
        assert (tmp_path / "arguments").read_text().split()[-5:] == ["MakeThreadRealtimeWithPID", "ttu", pid, "77", "4"]

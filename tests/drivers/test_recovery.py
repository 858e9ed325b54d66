"""The part of the machine contract that needs processes: a killed machine comes back exactly at its position."""

import os
import signal

import numpy as np
import psutil
import pytest

import chiplane
from chiplane import AudioSystem, CaptureSink
from chiplane.drivers.sources import StreamSource
from tests.contract_cases import collect_contract_cases
from tests.support import RATE, get_machines, wait_for_machines, wait_for_playback, wait_until


@pytest.mark.parametrize("case", collect_contract_cases(), ids=lambda case: case.name)
def test_after_sigkill_its_samples_are_those_of_an_undisturbed_run(case):
    sound = chiplane.upload(case.data, "music", format=case.format, **case.options)
    sink = CaptureSink()
    with AudioSystem(sink=sink, latency=0.15, journal=True) as audio:
        voice = audio.play(sound, position=5, name="it")
        later = (
            case.commands[1:] if isinstance(sound.source, StreamSource) else [("mute", 1)]
        )  # a stream has no channels
        for restarts, commands in enumerate([case.commands[:1], later], 1):
            wait_for_machines(audio, 1)
            for command in commands:
                voice.send(*command) if isinstance(command[0], str) else voice.set(rate=command[1])
            wait_for_playback(audio, 0.1)
            os.kill(get_machines(audio)["it"]["pid"], signal.SIGKILL)
            wait_until(lambda: get_machines(audio)["it"]["restarts"] == restarts)  # noqa: B023
        wait_for_machines(audio, 1)
        wait_for_playback(audio, 0.6)
        recorded_frames, journal = sink.frames, audio.journal()
    with AudioSystem.offline() as undisturbed:
        undisturbed.replay(journal)
        assert np.array_equal(
            undisturbed.render(frames=len(recorded_frames))[-RATE // 4 :], recorded_frames[-RATE // 4 :]
        )
    assert recorded_frames[-RATE // 4 :].std() > 10


def test_an_hour_into_a_song_it_restarts_from_a_snapshot(nightmode):
    song, sink = chiplane.register(nightmode, "music"), CaptureSink()
    with AudioSystem(sink=sink, latency=0.15, journal=True) as audio:
        voice = audio.play(song, name="it", position=3600)
        voice.send("mute", 8)
        first = psutil.Process(wait_for_machines(audio, 1)["it"]["pid"])
        wait_for_playback(audio, 0.3)
        seek_cpu_seconds = sum(first.cpu_times()[:2])
        first.kill()
        wait_until(lambda: get_machines(audio)["it"]["restarts"] == 1)
        assert sum(psutil.Process(wait_for_machines(audio, 1)["it"]["pid"]).cpu_times()[:2]) < seek_cpu_seconds
        wait_for_playback(audio, 0.6)
        recorded_frames, journal = sink.frames, audio.journal()
    with AudioSystem.offline() as undisturbed:
        undisturbed.replay(journal)
        assert np.array_equal(
            undisturbed.render(frames=len(recorded_frames))[-RATE // 4 :], recorded_frames[-RATE // 4 :]
        )

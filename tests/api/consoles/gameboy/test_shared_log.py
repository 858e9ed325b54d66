"""The voices of a large VGM share one copy of its commands."""

import struct
import time

import psutil
import pytest

import chiplane
from chiplane import AudioSystem, NullSink
from chiplane.api.assets import library
from tests.drivers.gameboy.harness import build_vgm, encode_vgm_writes

LOG_BYTES = 25 << 20
VOICE_COUNT = 4


@pytest.fixture
def large_log(monkeypatch):
    monkeypatch.setattr(library, "sounds_by_number", {})
    data_block = b"\x67\x66\0" + struct.pack("<I", LOG_BYTES) + b"\1" * LOG_BYTES
    note = encode_vgm_writes(NR52=0x80, NR51=0xFF, NR50=0x77, NR22=0xF0, NR24=0x86)
    return chiplane.upload(build_vgm(data_block + note + b"\x61\xff\xff" * 100 + b"\x66"), "music")


def test_offline_voices_share_the_log(large_log):
    with AudioSystem.offline() as audio:
        initial_bytes = psutil.Process().memory_info().rss
        for _ in range(VOICE_COUNT):
            audio.play(large_log, gain=0.1)
        assert audio.render(0.1).std() > 100
        assert psutil.Process().memory_info().rss - initial_bytes < LOG_BYTES


def test_live_machines_map_the_log(large_log):
    with AudioSystem(sink=NullSink()) as audio:
        voices = [audio.play(large_log) for _ in range(VOICE_COUNT)]
        deadline = time.monotonic() + 60
        while not all(voice.position > 0.1 for voice in voices):
            assert time.monotonic() < deadline and not any(voice.error for voice in voices)
            time.sleep(0.02)
        processes = [psutil.Process(machine["pid"]) for machine in audio.status()["machines"]]
        assert len(processes) == VOICE_COUNT
        assert max(process.memory_full_info().uss for process in processes) < LOG_BYTES / 2

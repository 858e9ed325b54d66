"""The size of the output buffer, for a latency target of 2,400 frames and a device that buffers 288."""

import pytest

from chiplane.actors.mixer.buffer_size import BufferSize
from chiplane.actors.protocol.settings import Settings
from chiplane.sinks.spec import DeviceSinkSpec, NullSinkSpec

RATE, LATENCY_FRAMES, DEVICE_FRAMES, BLOCK_FRAMES = 48_000, 2400, 288, 96


def create_buffer_size(sink=DeviceSinkSpec(None), output_latency_frames=0):  # noqa: B008
    return BufferSize(Settings(RATE, LATENCY_FRAMES, sink=sink, output_latency_frames=output_latency_frames))


def run_mixer(size, seconds, load):
    for _ in range(seconds * RATE // BLOCK_FRAMES):
        size.record_mix(BLOCK_FRAMES, round(load * BLOCK_FRAMES), 0)
    return DEVICE_FRAMES + size.get_ring_target(DEVICE_FRAMES, 0)


def test_a_light_mix_runs_entirely_in_the_callback():
    assert run_mixer(create_buffer_size(), 1, load=0.02) == DEVICE_FRAMES


def test_the_buffer_grows_with_the_load_to_half_the_target_and_shrinks_slowly():
    size = create_buffer_size()
    assert run_mixer(size, 1, load=0.25) == pytest.approx(0.25 * (LATENCY_FRAMES + 2 * BLOCK_FRAMES), abs=2)
    assert run_mixer(size, 1, load=0.8) == LATENCY_FRAMES // 2
    assert run_mixer(size, 1, load=0) > 0.45 * LATENCY_FRAMES
    assert run_mixer(size, 30, load=0) == DEVICE_FRAMES


def test_one_delay_enlarges_the_buffer_at_once():
    size = create_buffer_size()
    size.record_mix(BLOCK_FRAMES, 0, 400)
    assert DEVICE_FRAMES + size.get_ring_target(DEVICE_FRAMES, 0) == 800


def test_a_given_size_is_kept_except_for_a_sink_in_the_host():
    size = create_buffer_size(output_latency_frames=DEVICE_FRAMES)
    assert run_mixer(size, 1, load=0.8) == size.get_ring_target(0, 0) == DEVICE_FRAMES
    assert create_buffer_size(None, DEVICE_FRAMES).get_ring_target(0, 0) == LATENCY_FRAMES // 2


def test_the_ring_holds_a_large_request_in_advance():
    size = create_buffer_size(None)
    size.record_request(2048)
    assert 2048 < size.get_ring_target(0, 0) <= LATENCY_FRAMES


def test_without_a_device_many_machines_get_more_of_the_target():
    size = create_buffer_size(NullSinkSpec())
    assert [size.get_ring_target(0, count) for count in (10, 2000)] == [LATENCY_FRAMES // 2, LATENCY_FRAMES // 3]

"""Calls that interleave with an offline render."""

import threading

import numpy as np
import pytest

import chiplane
from chiplane import AudioSystem
from chiplane.sampled import Source
from tests.support import LEVEL, RATE, RELEASE_FRAMES, encode_wav, upload_clip, upload_constant, upload_machine

SOUNDS = {
    "clip": lambda: upload_clip([LEVEL] * 9000),
    "stream": lambda: chiplane.upload(encode_wav([LEVEL] * 9000), "music", stream_above=0),
    "machine": lambda: upload_machine(level=LEVEL, ends=9000),
    "clip with no tail": lambda: upload_clip([LEVEL] * 8999 + [0]),
}


@pytest.mark.parametrize("kind", SOUNDS)
def test_a_chain_of_on_end_callbacks_does_not_depend_on_the_split_of_render(kind):
    def render_chain(piece_frames):
        def play_next(_=None):
            start_frames.append(audio.frame)
            driver.send("set", "level", len(start_frames))
            audio.play(sound).on_end(play_next)

        with AudioSystem.offline() as audio:
            sound, driver, start_frames = SOUNDS[kind](), audio.play(upload_machine()), []
            play_next()
            frames = np.concatenate([audio.render(frames=piece_frames) for _ in range(2 * RATE // piece_frames)])
            assert start_frames == list(range(0, 2 * RATE, 9001 if "no tail" in kind else 9000 + RELEASE_FRAMES))
            return frames

    whole = render_chain(2 * RATE)
    assert np.array_equal(whole, render_chain(RATE)) and np.array_equal(whole, render_chain(RATE // 60))


def test_a_callback_that_closes_the_system_leaves_silence_for_the_rest_of_the_render(audio):
    audio.play(upload_constant(), loop=True)
    audio.play(upload_clip([0] * 100)).on_end(lambda _: audio.close())
    assert audio.render(frames=200)[:, 0].tolist() == [LEVEL] * 101 + [0] * 99


def test_set_levels_and_unregister_do_not_wait_for_a_render_on_another_thread(audio):
    class Gate(Source):
        def fill(self, out):
            is_rendering.set()
            may_continue.wait(10)
            return 0

    is_rendering, may_continue, renders, sound = threading.Event(), threading.Event(), [], upload_constant()
    audio.play(sound, loop=True)
    Gate().play(audio)
    thread = threading.Thread(target=lambda: renders.append(audio.render(1.0)))
    thread.start()
    assert is_rendering.wait(10)
    chiplane.set_levels(master=0), chiplane.unregister(sound)
    assert audio.frame == 0
    may_continue.set()
    thread.join()
    assert renders[0][[0, -1], 0].tolist() == [LEVEL, 0]

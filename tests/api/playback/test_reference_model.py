"""Compares sequences of controls with the reference model, for clips, streams and machines, offline and live."""

import random
from functools import cache

import numpy as np
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule
from toy_console import compute_expected_samples

import chiplane
from chiplane import AudioSystem
from chiplane.mixer.core import Mixer
from tests.api.playback import reference_model
from tests.api.playback.reference_model import RATE
from tests.support import encode_wav, upload_machine, wait_until

KINDS = ("clip", "stream", "machine")
MAX_VOICES = 3
# Every other duration is a multiple of 10 frames, so no voice starts on the frame at which another ends.
SAMPLES = compute_expected_samples(0, 1503, level=1000, saw=3)
GROUPS = {"world": (None, None), "enemies": ("world", None), "music": (None, 1), "layers": ("music", None)}


@cache
def upload_sound(kind):
    if kind == "machine":
        return upload_machine(level=1000, saw=3, ends=len(SAMPLES))
    return chiplane.upload(encode_wav(SAMPLES, RATE), "music", stream_above=0 if kind == "stream" else 99)


class Player:
    """Makes calls on a system or, if `kind` is None, on the model. Their times are given in frames."""

    def __init__(self, system, kind=None):
        self.system, self.kind, self.voices, self.groups = system, kind, [], {"system": system}
        for name, (parent, quota) in GROUPS.items():
            self.groups[name] = system.group(name, parent=self.groups.get(parent), quota=quota)

    def call(self, target, method, arguments):
        """`target` is the name of a group, or an index into the voices so far. `at` counts from the current frame."""
        arguments = dict(arguments)
        if arguments.get("at"):
            arguments["at"] += self.system.frame
        if self.kind:
            arguments |= {name: arguments[name] / RATE for name in ("fade", "position") if name in arguments}
        if method == "play":
            sound = [upload_sound(self.kind)] if self.kind else []
            group = None if target == "system" else self.groups[target]
            self.voices.append(self.system.play(*sound, group=group, **{"protected": False, **arguments}))
        elif isinstance(target, str):
            getattr(self.groups[target], method)(**arguments)
        elif self.voices and (voice := self.voices[target % len(self.voices)]).ended_at is None:
            getattr(voice, method)(**arguments)

    def get_voice_states(self):
        """Returns for each voice the frame of its end, whether it was refused, and its position if it is playing."""
        return [
            (
                voice.ended_at,
                voice.error is not None if self.kind else voice.is_refused,
                None if voice.ended_at is not None else round(voice.position * (RATE if self.kind else 1)),
            )
            for voice in self.voices
        ]


def create_model():
    return Player(reference_model.System(SAMPLES.tolist(), MAX_VOICES))


class OfflineComparison:
    """Drives the model, and one offline system for each kind of sound."""

    def __init__(self, keeps_journal=False):
        self.model, self.expected = create_model(), []
        options = {"rate": RATE, "max_voices": MAX_VOICES, "cores": 1, "journal": keeps_journal}
        self.players = [Player(AudioSystem.offline(**options), kind) for kind in KINDS]

    def call(self, *call):
        for player in (self.model, *self.players):
            player.call(*call)

    def compare_frames(self, frame_count, label=""):
        expected = self.model.system.render(frame_count)
        self.expected += expected
        for player in self.players:
            assert np.abs(player.system.render(frames=frame_count)[:, 0] - expected).max() <= 0.6, (player.kind, label)
            assert player.get_voice_states() == self.model.get_voice_states(), (player.kind, label)

    def compare_replays(self):
        for player in self.players:
            with AudioSystem.offline(rate=RATE) as replay:
                replay.replay(player.system.journal())
                assert np.abs(replay.render(frames=len(self.expected))[:, 0] - self.expected).max() <= 0.6, player.kind

    def close(self):
        for player in self.players:
            player.system.close()


CONTROLS = {
    "voice fade": (0, "set", {"gain": 1.5, "fade": 500}),
    "voice pause": (0, "pause", {}),
    "voice stop": (0, "stop", {"fade": 600}),
    "voice seek": (0, "seek", {"position": 700, "fade": 400}),
    "scheduled stop": (0, "stop", {"at": 450}),
    "scheduled seek": (0, "seek", {"position": 20, "at": 350}),
    "seek before the start": (1, "seek", {"position": 900}),
    "group fade": ("enemies", "set", {"gain": 0.2, "fade": 500}),
    "group pause": ("enemies", "pause", {"fade": 250}),
    "parent pause": ("world", "pause", {}),
    "parent stop": ("world", "stop", {"fade": 300}),
    "system pause": ("system", "pause", {"at": 50}),
    "play": ("world", "play", {"priority": 1, "fade": 300}),
    "scheduled play": ("system", "play", {"protected": True, "at": 150}),
}


@pytest.mark.parametrize("first", CONTROLS)
def test_every_pair_of_controls_matches_the_model(first):
    for second in CONTROLS:
        comparison = OfflineComparison()
        comparison.call("enemies", "play", {"fade": 700})
        comparison.call("enemies", "play", {"at": 500})
        for name, frame_count in [(None, 100), (first, 100), (second, 350)]:
            if name:
                comparison.call(*CONTROLS[name])
            comparison.compare_frames(frame_count, second)
        for target in (0, "enemies", "world", "system"):
            comparison.call(target, "resume", {})
        comparison.compare_frames(600, second)
        comparison.close()


GROUP_NAMES = ["system", *GROUPS]
TARGETS = [*GROUP_NAMES, *range(5)]
TIMING = {"fade": [0, 0, 100, 450], "at": [None, None, 10, 150, 600]}
# For each method: its targets, and the values of each keyword.
METHODS = {
    "play": (GROUP_NAMES, {"position": [0, 1200], "priority": [0, 0, -1, 5], "protected": [False, False, True]}),
    "set": (TARGETS, {"gain": [0.0, 0.4, 1.0, 1.25]}),
    "pause": (TARGETS, {}),
    "resume": (TARGETS, {}),
    "stop": (TARGETS, {}),
    "seek": (list(range(5)), {"position": [0, 500, 1400]}),
}
WEIGHTED_METHODS = [*METHODS, "play", "play", "resume", "resume"]
FRAME_COUNTS = [10, 100, 200, 450]


def choose_call(choose):
    method = choose(WEIGHTED_METHODS)
    targets, keywords = METHODS[method]
    return choose(targets), method, {name: choose(values) for name, values in (keywords | TIMING).items()}


class ControlSequences(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.comparison = OfflineComparison(keeps_journal=True)

    @rule(data=st.data(), frame_count=st.sampled_from([0, *FRAME_COUNTS]))
    def call_and_render(self, data, frame_count):
        self.comparison.call(*choose_call(lambda values: data.draw(st.sampled_from(values))))
        if frame_count:
            self.comparison.compare_frames(frame_count)

    def teardown(self):
        self.comparison.compare_frames(300)
        self.comparison.compare_replays()
        self.comparison.close()


TestControlSequences = ControlSequences.TestCase
TestControlSequences.settings = settings(max_examples=25, stateful_step_count=25, phases=[Phase.generate])


def test_a_new_mixer_continues_from_the_state_of_the_previous_one():
    choose, comparison = random.Random(3).choice, OfflineComparison()
    for _ in range(40):
        comparison.call(*choose_call(choose))
        for backend in (player.system._session.backend for player in comparison.players):
            backend._mixer = Mixer(backend.memory.mixer)
        comparison.compare_frames(choose(FRAME_COUNTS))
    assert np.count_nonzero(comparison.expected) > 1000
    comparison.close()


def wait_for_commands(audio):
    """Waits until the machines are ready, and the mixer has then applied a command that changes nothing."""
    wait_until(lambda: not audio.count_starting_machines())

    def count_markers():
        return sum(getattr(each, "pan", None) == 0 and not each.voice_id for each in audio.journal())

    expected_count = count_markers() + 1
    audio.set(pan=0)
    wait_until(lambda: count_markers() == expected_count)


@pytest.mark.parametrize(("kind", "seed"), [("clip", 3), ("stream", 10), ("machine", 11)])
def test_a_live_system_matches_the_model(kind, seed):
    choose, sink, model, expected = random.Random(seed).choice, chiplane.CaptureSink(), create_model(), []
    with AudioSystem(sink=sink, rate=RATE, latency=1.0, max_voices=MAX_VOICES, held=True, journal=True) as audio:
        player = Player(audio, kind)
        for _ in range(8):
            for call in [choose_call(choose) for _ in range(3)]:
                model.call(*call), player.call(*call)
                wait_for_commands(audio)
            expected += model.system.render(choose(FRAME_COUNTS))
            audio.run_clock(len(expected))
            wait_until(lambda: audio.frame == model.system.frame)
            wait_for_commands(audio)
            wait_until(lambda: player.get_voice_states() == model.get_voice_states())
    assert np.count_nonzero(expected) > len(expected) / 2
    assert np.abs(sink.frames[: len(expected), 0] - expected).max() <= 0.6

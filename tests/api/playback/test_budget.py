import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import chiplane
from chiplane import AudioSystem
from tests.support import RELEASE_FRAMES, upload_clip, upload_constant

EFFECT, MUSIC = upload_constant(type="sfx", level=1), upload_constant(type="music", level=1)


@pytest.fixture
def audio():
    with AudioSystem.offline(max_voices=4) as system:
        system.group("a", quota=1)
        system.group("b", quota=2)
        yield system


def cue(audio, *requests):
    return [audio.play(sound, group=group, loop=True) for sound, group in requests]


def test_a_full_group_borrows_the_spare_slot_and_then_takes_its_own_oldest(audio):
    other, oldest, borrower, newest = cue(audio, (EFFECT, "b"), *[(EFFECT, "a")] * 3)
    assert audio.voices == [other, borrower, newest]
    assert oldest.error is None


def test_a_protected_sound_takes_a_spare_slot_and_then_another_groups_oldest(audio):
    oldest, newer, first, second = cue(audio, (EFFECT, "b"), (EFFECT, "b"), (MUSIC, "a"), (MUSIC, "a"))
    assert audio.voices == [oldest, newer, first, second]
    (third,) = cue(audio, (MUSIC, "a"))
    assert audio.voices == [newer, first, second, third]


def test_with_nothing_to_take_it_is_refused_with_an_error(audio):
    first, second, refused = cue(audio, *[(MUSIC, "a")] * 3)
    assert audio.voices == [first, second]
    assert isinstance(refused.error, chiplane.LimitError)
    assert audio.stats().voices_refused == 1


def test_sounds_in_no_group_own_the_spare_slots(audio):
    first, second = cue(audio, (MUSIC, None), (MUSIC, None))
    assert (first.playing, second.playing) == (True, False)
    assert all(voice.playing for voice in cue(audio, (MUSIC, "a"), (MUSIC, "b"), (MUSIC, "b")))


def test_quotas_must_fit(audio):
    with pytest.raises(chiplane.ArgumentError, match="1 of 4"):
        audio.group("c", quota=2)


def test_there_is_no_budget_by_default():
    with AudioSystem.offline() as audio:
        cue(audio, *[(EFFECT, None)] * 500)
        assert audio.render(frames=1)[0, 0] == 500


class Cueing(RuleBasedStateMachine):
    """Every voice is a constant 1, so the output itself counts the voices that sound."""

    @initialize(quotas=st.lists(st.integers(0, 3), min_size=2, max_size=2), spare=st.integers(1, 3))
    def make(self, quotas, spare):
        self.limit = sum(quotas) + spare
        self.quotas = dict(zip("ab", quotas, strict=True))
        self.audio = AudioSystem.offline(max_voices=self.limit)
        for name, quota in self.quotas.items():
            self.audio.group(name, quota=quota)
        self.kept = []  # protected voices that nobody has stopped

    @rule(
        sound=st.sampled_from([EFFECT, MUSIC]),
        group=st.sampled_from([None, "a", "b", "free"]),
        protected=st.sampled_from([None, None, True, False]),
        mode=st.sampled_from(["layer"] * 4 + ["retrigger"]),
    )
    def play(self, sound, group, protected, mode):
        voice = self.audio.play(sound, mode, group=group, protected=protected, loop=True)
        if mode == "retrigger":
            self.kept = [kept for kept in self.kept if kept.sound is not sound]
        if voice.playing and (sound is MUSIC if protected is None else protected):
            self.kept.append(voice)
        assert voice.playing or isinstance(voice.error, chiplane.LimitError)

    @precondition(lambda self: self.audio.voices)
    @rule(pick=st.integers(0, 99), fade=st.sampled_from([0, 0.02]))
    def stop(self, pick, fade):
        voice = self.audio.voices[pick % len(self.audio.voices)]
        voice.stop(fade=fade)
        self.kept = [kept for kept in self.kept if kept is not voice]

    @rule()
    def never_over_budget(self):
        assert self.audio.render(frames=RELEASE_FRAMES + 1)[-1, 0] <= len(self.audio.voices) <= self.limit

    @invariant()
    def no_protected_voice_is_lost(self):
        assert all(voice.playing for voice in self.kept)

    def teardown(self):
        """No slot has leaked if every one can be filled again."""
        if hasattr(self, "audio"):
            self.audio.stop()
            self.audio.render(0.05)
            groups = [name for name, quota in self.quotas.items() for _ in range(quota)]
            cue(self.audio, *((MUSIC, group) for group in groups + [None] * (self.limit - len(groups))))
            assert self.audio.render(frames=1)[0, 0] == self.limit


TestCueing = Cueing.TestCase
TestCueing.settings = settings(max_examples=100, stateful_step_count=40)


@pytest.mark.parametrize("type", ["sfx", "music"])
def test_scheduled_notes_that_never_overlap_share_one_slot(type):
    with AudioSystem.offline(max_voices=1) as audio:
        notes = [audio.play(upload_clip([level] * 1000, type), at=1000 * level) for level in range(1, 17)]
        assert audio.render(frames=17_000)[:, 0].tolist() == [level for level in range(17) for _ in range(1000)]
        assert not any(note.error for note in notes)


def test_a_scheduled_voice_is_refused_on_its_frame():
    with AudioSystem.offline(max_voices=1) as audio:
        late, _ = audio.play(MUSIC, at=500), audio.play(MUSIC, loop=True)
        assert late.playing and (audio.render(0.1) == 1).all()
        assert (late.ended_at, type(late.error), audio.stats().voices_refused) == (500, chiplane.LimitError, 1)


def test_the_lowest_priority_is_stolen_first():
    with AudioSystem.offline(max_voices=2) as audio:
        loop, _, second = (audio.play(EFFECT, loop=True, priority=priority) for priority in (1000, -5, -5))
        assert audio.voices == [loop, second]
        assert isinstance(audio.play(EFFECT, priority=-6).error, chiplane.LimitError)
        music = audio.play(MUSIC, priority=-6)
        assert audio.voices == [loop, music]


def test_a_live_system_reports_a_refusal_among_protected_voices_at_once():
    with AudioSystem(sink=chiplane.NullSink(), max_voices=2) as audio:
        audio.group("layers", parent=audio.group("music", quota=1))
        voices = cue(audio, (MUSIC, None), (MUSIC, None), (MUSIC, "layers"), (EFFECT, "layers"))
        assert [voice.error is None for voice in voices] == [True, False, True, False]

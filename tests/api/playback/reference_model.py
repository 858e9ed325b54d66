"""A reference model of voices, groups, fades, seeks, pauses and the budget, written from the manual.

It advances one frame at a time and counts every duration down, whereas the mixer computes with absolute frames. Times
are in frames, and the signal is mono. Each method has the name and the keywords of the public call that it models.
"""

from itertools import count

RATE, MIN_RAMP, BURST = 8000, 200, 400


class Ramp:
    def __init__(self, value=1.0):
        self.start(value, 0)

    def start(self, target, length):
        self.target, self.remaining = target, length
        if not length:
            self.value = target

    def advance(self):
        if self.remaining:
            self.value += (self.target - self.value) / self.remaining
            self.remaining -= 1
        return self.value


def get_ramp_length(fade, is_audible):
    return max(fade, MIN_RAMP) if fade or is_audible else 0


class Node:
    def __init__(self, system, parent):
        self.system, self.parent = system, parent
        self.gain, self.pause_gain, self.is_paused = Ramp(), Ramp(), False

    @property
    def is_parent_running(self):
        return self.parent is None or self.parent.is_running

    @property
    def is_running(self):
        return not (self.is_paused and not self.pause_gain.remaining) and self.is_parent_running

    def get_ancestors(self):
        return [self, *self.parent.get_ancestors()] if self.parent else [self]

    def get_voices(self):
        return [voice for voice in self.system.voices if self in voice.get_ancestors()]

    def schedule(self, at, action):
        self.system.schedule_action(self.parent, at, action)

    def set(self, gain, fade=0, at=None):
        def apply():
            is_audible = any(voice.has_output and voice.is_running for voice in self.get_voices())
            self.gain.start(gain, get_ramp_length(fade, is_audible))

        self.schedule(at, apply)

    def pause(self, fade=0, at=None):
        self.schedule(at, lambda: self.set_paused(True, fade))

    def resume(self, fade=0, at=None):
        self.schedule(at, lambda: self.set_paused(False, fade))

    def set_paused(self, is_paused, fade):
        if is_paused != self.is_paused:
            has_output = any(voice.has_output for voice in self.get_voices())
            is_immediate = is_paused and not (self.is_parent_running and (has_output or isinstance(self, Group)))
            length = 0 if is_immediate else get_ramp_length(fade, has_output and self.is_parent_running)
            self.is_paused = is_paused
            self.pause_gain.start(0 if is_paused else 1, length)


class Group(Node):
    def __init__(self, system, parent, quota=None):
        super().__init__(system, parent)
        self.quota, self.burst_frame = quota, None

    def stop(self, fade=0, at=None):
        for voice in self.get_voices():
            voice.stop(fade, at)


class Voice(Node):
    def __init__(self, system, group, position, priority, protected):
        super().__init__(system, group)
        self.position, self.priority, self.protected = position, priority, protected
        self.envelope, self.seek_gain, self.tail = Ramp(), Ramp(), Ramp(0)
        self.has_started = self.has_output = self.has_slot = self.is_exhausted = self.is_refused = False
        self.frames_left = self.ended_at = None
        self.last_sample = self.early_fade = 0

    def start(self, fade):
        victim = self.system.choose_victim(self)
        self.is_refused = victim is self
        if victim:
            victim.fade_out(0)
        if not self.is_refused:
            self.has_started = self.has_slot = True
            self.move(self.position, self.early_fade or fade)

    def seek(self, position, fade=0, at=None):
        self.schedule(at, lambda: self.move(position, fade))

    def move(self, position, fade):
        if self.is_exhausted or self.ended_at is not None:
            return
        self.position = position
        if not self.has_started:
            self.early_fade = fade or self.early_fade
            return
        is_audible = self.has_output and self.is_running
        self.start_tail(is_audible)
        self.seek_gain = Ramp()
        fade_in = Ramp(0)
        fade_in.start(1, get_ramp_length(fade, is_audible))
        if fade and not self.has_output and self.frames_left is None:
            self.envelope = fade_in
        else:
            self.seek_gain = fade_in

    def start_tail(self, is_audible):
        self.tail = Ramp(self.last_sample)
        self.tail.start(0, MIN_RAMP if is_audible else 0)

    def stop(self, fade=0, at=None):
        self.schedule(at, lambda: self.fade_out(fade))

    def fade_out(self, fade):
        length = get_ramp_length(fade, self.has_output) if self.has_started and self.is_running else 0
        self.has_slot &= fade > 0
        if self.frames_left is None or length < self.frames_left:
            for ramp in (self.gain, self.pause_gain, self.seek_gain):
                if ramp.target > ramp.value and ramp.remaining > MIN_RAMP:
                    ramp.start(ramp.value, 0)
            self.envelope.start(0, length)
            self.frames_left = length

    def render_frame(self, samples):
        if self.position >= len(samples) and not self.is_exhausted:
            self.is_exhausted, self.has_slot = True, False
            self.start_tail(True)
            self.frames_left = min(MIN_RAMP, self.frames_left or MIN_RAMP)
        sample = 0 if self.is_exhausted else samples[self.position]
        self.position += not self.is_exhausted
        self.last_sample, self.has_output = sample * self.seek_gain.advance() + self.tail.advance(), True
        if self.frames_left:
            self.frames_left -= 1
        return self.last_sample * self.envelope.advance()


class System(Group):
    """Every voice plays `samples`, whose last value is not zero."""

    def __init__(self, samples, max_voices):
        super().__init__(self, None)
        self.samples, self.max_voices = samples, max_voices
        self.frame, self.groups, self.voices = 0, [self], []
        self.waiting, self.serials = [], count()  # each entry is [frames to wait, serial, group, action]

    def group(self, name, parent=None, quota=None):
        self.groups.append(Group(self, parent or self, quota))
        return self.groups[-1]

    def play(self, group=None, position=0, fade=0, at=None, priority=0, protected=False):
        voice = Voice(self, group or self, position, priority, protected)
        self.voices.append(voice)
        voice.schedule(at, lambda: voice.ended_at is None and voice.start(fade))
        return voice

    def schedule_action(self, group, at, action):
        if at is None:
            self.run_action(action)
            return
        now = self.frame
        if group and not group.is_running:
            if group.burst_frame is None or now >= group.burst_frame + BURST:
                group.burst_frame = now
            now = group.burst_frame
        self.waiting.append([at - now, next(self.serials), group, action])

    def run_action(self, action):
        action()
        self.remove_ended_voices()
        for group in self.groups:
            group.burst_frame = None if group.is_running else group.burst_frame

    def remove_ended_voices(self):
        for voice in [each for each in self.voices if each.frames_left is not None]:
            if voice.frames_left <= (0 if voice.is_running else MIN_RAMP):
                voice.ended_at = self.frame
                self.voices.remove(voice)

    def choose_victim(self, new):
        def get_owner(voice):
            return next((each for each in voice.parent.get_ancestors() if each.quota is not None), voice.parent)

        def count_excess(group):
            return sum(get_owner(voice) is group for voice in holders) - (group.quota or 0)

        holders, owner = [voice for voice in self.voices if voice.has_slot], get_owner(new)
        is_within_quota = count_excess(owner) < 0
        reserved_count = 0 if is_within_quota else sum(max(0, -count_excess(group)) for group in self.groups)
        if len(holders) + reserved_count < self.max_voices:
            return None
        disposable = [voice for voice in holders if not voice.protected]
        if is_within_quota and (borrowers := [each for each in disposable if count_excess(get_owner(each)) > 0]):
            return min(borrowers, key=lambda voice: (voice.priority, get_owner(voice).quota is None))
        allowed = [voice for voice in disposable if new.protected or voice.priority <= new.priority]
        return min(allowed, key=lambda voice: (voice.priority, get_owner(voice) is not owner), default=new)

    def render(self, frames):
        return [self.render_frame() for _ in range(frames)]

    def render_frame(self):
        gains, total = {None: 1.0}, 0.0  # of the running groups, each multiplied by those of its ancestors
        for node in (*self.groups, *self.voices):
            if node.parent in gains and not (node.is_paused and not node.pause_gain.remaining):
                gains[node] = gains[node.parent] * node.gain.advance() * node.pause_gain.advance()
                if isinstance(node, Voice) and node.has_started:
                    total += gains[node] * node.render_frame(self.samples)
        self.frame += 1
        self.remove_ended_voices()
        for entry in self.waiting:
            entry[0] -= entry[2] in gains
        for entry in [each for each in self.waiting if not each[0]]:
            self.waiting.remove(entry)
            self.run_action(entry[3])
        return total

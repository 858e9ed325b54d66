"""Gain, pan and pause, which a voice, a group and a system each have."""

from collections.abc import Callable, Sequence

from chiplane.actors.protocol.commands import NO_VOICE, Command, SetControls, SetPaused
from chiplane.api.playback.session import Session
from chiplane.base import arguments


class Controls:
    """The controls that a voice, a group and a system have in common.

    The gains and pans of a voice, its groups and its system multiply, and a voice is paused while any of them is. Every
    change returns at once, and each attribute gives the last value that was set, even while it fades.
    """

    def __init__(
        self, session: Session, slot: int, voice_id: int = NO_VOICE, gain: float = 1.0, pan: float = 0.0
    ) -> None:
        self._session, self._slot, self._voice_id = session, slot, voice_id
        self._gain, self._pan, self._is_paused = gain, pan, False

    @property
    def gain(self) -> float:
        """The linear gain, from 0 to 16; 1 is unity. Assigning to it calls `set`."""
        return self._gain

    @gain.setter
    def gain(self, gain: float) -> None:
        self.set(gain=gain)

    @property
    def pan(self) -> float:
        """The balance, from -1 (left) to 1 (right). It attenuates the opposite channel, so 0 is unity on both."""
        return self._pan

    @pan.setter
    def pan(self, pan: float) -> None:
        self.set(pan=pan)

    @property
    def paused(self) -> bool:
        """Whether `pause` was called more recently than `resume` on this object."""
        return self._is_paused

    def set(
        self, *, gain: float | None = None, pan: float | None = None, fade: float = 0.0, at: int | None = None
    ) -> None:
        """Changes the values that are given.

        Args:
            gain: The linear gain, from 0 to 16.
            pan: The balance, from -1 (left) to 1 (right).
            fade: The duration of the change in seconds, from 0 to 3,600. An audible change takes at least 8 ms.
            at: The frame of the system's clock at which the change starts; by default, as soon as possible.

        Raises:
            ArgumentError: A value is out of range. Nothing changes.
            ClosedError: The system is closed.
        """
        self._set_controls(gain, pan, None, fade, at)

    def pause(self, *, fade: float = 0.0, at: int | None = None) -> None:
        """Fades out, and then holds the position and the fades. In a group or a system, scheduled commands wait too.

        Args:
            fade: The duration of the fade-out in seconds, from 0 to 3,600. It takes at least 8 ms.
            at: The frame of the system's clock at which the fade starts; by default, as soon as possible.
        """
        self._set_paused(True, fade, at)

    def resume(self, *, fade: float = 0.0, at: int | None = None) -> None:
        """Continues from the held position.

        Args:
            fade: The duration of the fade-in in seconds, from 0 to 3,600. It takes at least 8 ms.
            at: The frame of the system's clock at which it continues; by default, as soon as possible.
        """
        self._set_paused(False, fade, at)

    def _set_controls(
        self, gain: float | None, pan: float | None, rate: float | None, fade: float, at: int | None
    ) -> None:
        gain = None if gain is None else arguments.validate_gain(gain)
        pan = None if pan is None else arguments.validate_pan(pan)
        fade_frames, frame = self._session.convert_seconds("fade", fade), self._session.validate_frame(at)
        self._submit([SetControls(frame, self._voice_id, self._slot, gain, pan, rate, fade_frames)])
        self._gain = self._gain if gain is None else gain
        self._pan = self._pan if pan is None else pan

    def _set_paused(self, is_paused: bool, fade: float, at: int | None) -> None:
        fade_frames, frame = self._session.convert_seconds("fade", fade), self._session.validate_frame(at)
        self._submit([SetPaused(frame, self._voice_id, self._slot, is_paused, fade_frames)])
        self._is_paused = is_paused

    def _submit(self, commands: Sequence[Command]) -> None:
        self._session.submit(commands)


class Group(Controls):
    """Voices that are controlled together. `AudioSystem.group` creates one.

    Attributes:
        name: The name that it was created with.
        parent: The group that contains it, or None.
    """

    def __init__(
        self,
        session: Session,
        fader: int,
        name: str,
        parent: Group | None,
        stop_voices: Callable[[Group, float, int | None], None],
    ) -> None:
        super().__init__(session, fader)
        self.name, self.parent, self._stop_voices = name, parent, stop_voices

    def stop(self, *, fade: float = 0.0, at: int | None = None) -> None:
        """Stops the voices that are now in the group and the groups below it, except resident drivers.

        Args:
            fade: The duration of the fade-out in seconds, from 0 to 3,600. It takes at least 8 ms.
            at: The frame of the system's clock at which the fade starts; by default, as soon as possible.
        """
        self._stop_voices(self, fade, at)

    def __repr__(self) -> str:
        return f"<Group {self.name!r}>"


def is_in_group(member: Group | None, group: Group | None) -> bool:
    """Returns whether `member` is `group` or is below it. None is the system."""
    while member is not None and member is not group:
        member = member.parent
    return member is group

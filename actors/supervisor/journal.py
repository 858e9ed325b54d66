"""Records each command with the frame at which it took effect, so that an offline system can replay them."""

from operator import attrgetter

from msgspec.structs import replace

from chiplane.actors.protocol.commands import Command, OpenVoice, StartVoice
from chiplane.mixer.events import CueApplied


class Journal:
    """Commands are identified by serial numbers. A disabled journal records nothing."""

    def __init__(self, is_enabled: bool) -> None:
        self.is_enabled = is_enabled
        self._pending: dict[int, Command] = {}
        self._applied: list[Command] = []

    def add_pending(self, serial: int, command: Command) -> None:
        if self.is_enabled:
            self._pending[serial] = command

    def discard(self, serial: int) -> None:
        self._pending.pop(serial, None)

    def add_applied(self, command: Command) -> None:
        self._applied.append(command)

    def mark_applied(self, serial: int, frame: int) -> None:
        if command := self._pending.pop(serial, None):
            self.add_applied(replace(command, frame=frame))

    def mark_cue_applied(self, event: CueApplied) -> None:
        if command := self._pending.pop(event.serial, None):
            start_frame = event.frame - event.late_frames
            self.add_applied(
                replace(command, frame=event.frame, start_frame=start_frame, fade_frames=event.fade_frames)
            )

    def get_commands(self) -> list[Command]:
        """Returns copies of the commands that have taken effect, in that order."""
        commands, started_ids = [replace(each) for each in sorted(self._applied, key=attrgetter("frame"))], set()
        for command in commands:
            if isinstance(command, OpenVoice):
                command.is_budgeted = False  # each voice that the budget cut has a StopVoice
            elif isinstance(command, StartVoice):
                if command.voice_id not in started_ids:
                    started_ids.add(command.voice_id)
                    command.seek_number = 0  # it may be a seek that replaced the start
                if command.replayed_commands is not None:
                    command.replayed_commands = [
                        replace(each) for each in command.replayed_commands if each.is_confirmed
                    ]
        return commands

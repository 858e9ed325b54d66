"""The faders above one system's voices: its groups, its buses, and the ducking rules between them."""

from collections.abc import Callable, Mapping
from functools import partial

from chiplane.actors.protocol.commands import NO_VOICE, NOW, Command, OpenGroup, SetControls, SetDucking, SetQuota
from chiplane.api.enums import BUSES, AudioType
from chiplane.api.playback.budget import Budget
from chiplane.api.playback.controls import Group
from chiplane.api.playback.levels import Levels, convert_to_gain
from chiplane.api.playback.session import Session
from chiplane.base import arguments
from chiplane.base.deferred_signals import DeferredSignals
from chiplane.base.errors import ArgumentError, LimitError
from chiplane.mixer.handle import FIRST_BUS_FADER, FIRST_GROUP_FADER, MASTER_FADER, MAX_DUCKERS, MAX_GROUPS, MAX_VOICES

LEVEL_FADERS = {"master": MASTER_FADER} | {bus: FIRST_BUS_FADER + index for index, bus in enumerate(BUSES)}

type BusOrGroup = AudioType | Group | str


class Routing:
    """The mixer and the budget identify a group by its index. Voices without a group have index 0."""

    def __init__(
        self, session: Session, budget: Budget, stop_voices: Callable[[Group, float, int | None], None], headroom: float
    ) -> None:
        self._session, self._budget, self._stop_voices = session, budget, stop_voices
        self._headroom_gain = 10 ** (-arguments.validate_number("headroom", headroom, 0, 100) / 20)
        self.levels = Levels()
        self._groups: dict[str, Group] = {}
        self._group_indexes: dict[Group | None, int] = {None: 0}
        self._ducking_slots: dict[tuple[int, int], int] = {}  # by target and trigger fader
        self._free_ducking_slots = list(range(MAX_DUCKERS))

    def apply_levels(self, named_levels: Mapping[str, int], fade_seconds: float) -> None:
        """It does not wait for an offline render on another thread."""
        fade_frames = round(fade_seconds * self._session.rate)
        commands = []
        for name, level in named_levels.items():
            gain = convert_to_gain(level) * (self._headroom_gain if name == "master" else 1)
            commands.append(SetControls(NOW, NO_VOICE, LEVEL_FADERS[name], gain, None, None, fade_frames))
        self.levels = self.levels._replace(**named_levels)
        self._session.call_soon(partial(self._session.submit, commands))

    def get_or_create_group(self, name: str, parent: Group | str | None = None, quota: int | None = None) -> Group:
        """A call that raises changes nothing."""
        if not isinstance(name, str):
            raise ArgumentError(f"a group's name must be a string, not {name!r}")
        with self._session.lock:
            self._session.get_backend()
            group, parent = self._groups.get(name), self._find_parent(parent)
            if group and parent and group.parent is not parent:
                raise ArgumentError(f"{group!r} has the parent {group.parent!r}, so it cannot have {parent!r}")
            index = self._group_indexes[group] if group else len(self._group_indexes)
            if index == MAX_GROUPS:
                raise LimitError(f"a system has at most {MAX_GROUPS - 1} groups")
            commands: list[Command] = [] if group else [OpenGroup(NOW, index, self._group_indexes[parent])]
            if quota is not None:
                quota = arguments.validate_integer("quota", quota, 0, MAX_VOICES)
                self._budget.set_quota(index, quota)
                commands.append(SetQuota(NOW, index, quota))
            if commands:
                with DeferredSignals():  # the mixer must have exactly the groups that are recorded here
                    self._session.submit(commands)
                    if group is None:
                        self._groups[name] = Group(
                            self._session, FIRST_GROUP_FADER + index, name, parent, self._stop_voices
                        )
                        self._group_indexes[self._groups[name]] = index
                        self._budget.parents[index] = self._group_indexes[parent]
            return self._groups[name]

    def _find_parent(self, parent: Group | str | None) -> Group | None:
        if parent is None or isinstance(parent, Group) or (isinstance(parent, str) and parent in self._groups):
            return self.resolve_group(parent)[0]
        raise ArgumentError(f"there is no parent group {parent!r}; {arguments.suggest_name(parent, self._groups)}")

    def resolve_group(self, group: Group | str | None) -> tuple[Group | None, int]:
        """Returns the group and its index. A new name creates a group."""
        if group is not None and not isinstance(group, Group):
            group = self.get_or_create_group(group)
        if group not in self._group_indexes:
            raise ArgumentError(f"{group!r} belongs to another system")
        return group, self._group_indexes[group]

    def set_ducking(
        self, target: BusOrGroup, trigger: BusOrGroup, gain: float, attack: float, hold: float, release: float
    ) -> None:
        session, gain = self._session, arguments.validate_number("gain", gain, 0, 1)
        attack_frames, release_frames = (
            session.convert_seconds("attack", attack),
            session.convert_seconds("release", release),
        )
        hold_frames = max(1, session.convert_seconds("hold", hold)) * (gain < 1)
        with session.lock:
            faders = self._get_fader(target), self._get_fader(trigger)
            if faders[0] == faders[1]:
                raise ArgumentError("nothing can duck under itself")
            if faders not in self._ducking_slots:
                if gain == 1:
                    return
                if not self._free_ducking_slots:
                    raise LimitError(f"a system ducks at most {MAX_DUCKERS} pairs")
                self._ducking_slots[faders] = self._free_ducking_slots.pop(0)  # the one that was freed longest ago
            session.submit(
                [
                    SetDucking(
                        NOW, self._ducking_slots[faders], *faders, gain, attack_frames, hold_frames, release_frames
                    )
                ]
            )
            if gain == 1:
                self._free_ducking_slots.append(self._ducking_slots.pop(faders))

    def _get_fader(self, bus_or_group: BusOrGroup) -> int:
        name = bus_or_group.value if isinstance(bus_or_group, AudioType) else bus_or_group
        if isinstance(name, str) and name in BUSES:
            return LEVEL_FADERS[name]
        if isinstance(name, Group) or (isinstance(name, str) and name in self._groups):
            return FIRST_GROUP_FADER + self.resolve_group(name)[1]
        hint = arguments.suggest_name(bus_or_group, [*BUSES, *self._groups])
        raise ArgumentError(f"there is no bus or group {bus_or_group!r}; {hint}")

"""Messages from the host to the supervisor. `VoiceTable.handle_command` carries out each `Command`.

All durations and positions are in frames.
"""

from typing import Annotated

from msgspec import Meta

from chiplane.actors.protocol.codec import Message
from chiplane.actors.protocol.machine_commands import MachineCommand, TimedCommand
from chiplane.actors.protocol.machine_messages import WarmUp
from chiplane.actors.protocol.machine_spec import MachineSpec
from chiplane.drivers.sources import SampleLayout
from chiplane.mixer.handle import MAX_VOICES

NOW = -1  # in place of a frame: as soon as possible
NO_VOICE = 0  # in place of a voice's id: `slot` is then the index of a shared fader

type Slot = Annotated[int, Meta(ge=0, lt=MAX_VOICES)]


class BaseCommand(Message):
    frame: int  # of the system's clock, at which it takes effect; or NOW


class LoadClip(BaseCommand):
    """Copies decoded samples into shared memory."""

    sound_id: int
    samples: bytes
    layout: SampleLayout


class LoadSound(BaseCommand):
    """Stores the data from which machines are built."""

    sound_id: int
    format: str
    data: bytes


class UnloadSound(BaseCommand):
    """Frees the data of a `LoadClip` or a `LoadSound`, as soon as no voice plays it."""

    sound_id: int


class OpenGroup(BaseCommand):
    """Adds the next group to the tree of tracks, whose root has index 0."""

    group_index: int
    parent_index: int


class SetQuota(BaseCommand):
    """Reserves slots of the voice budget for a group. The quota of group 0 is the size of the budget."""

    group_index: int
    quota: int


class SetDucking(BaseCommand):
    """Attenuates one fader while another is audible. A `hold_frames` of 0 removes the rule."""

    slot: Slot
    target_fader: int
    trigger_fader: int
    gain: float
    attack_frames: int
    hold_frames: int
    release_frames: int


class ReturnLane(BaseCommand):
    """The host's thread has stopped writing to a lane."""

    lane_index: int


class VoiceCommand(BaseCommand):
    voice_id: int


class OpenVoice(VoiceCommand):
    """Creates a voice at unity gain, which is silent until `StartVoice`."""

    slot: Slot
    sound_id: int
    group_index: int
    bus_index: int
    play_count: int  # 0 repeats indefinitely
    machine: MachineSpec | None  # None for a clip
    priority: int = 0
    is_disposable: bool = False
    is_budgeted: bool = False  # it needs a slot of the voice budget to start


class StartVoice(VoiceCommand):
    """Starts a voice at `position` of its sound, or seeks there."""

    position: int
    start_frame: int  # of the clock, at which `position` plays; with NOW, as soon as its frames are ready
    fade_frames: int
    seek_number: int = 0  # 0 for the voice's start; its seeks are numbered from 1
    replayed_commands: list[TimedCommand] | None = None  # in a journal: every command that this machine received


class SetControls(VoiceCommand):
    """Changes the values that are not None."""

    slot: Slot
    gain: float | None
    pan: float | None
    rate: float | None
    fade_frames: int


class SetPaused(VoiceCommand):
    slot: Slot
    is_paused: bool
    fade_frames: int


class StopVoice(VoiceCommand):
    slot: Slot
    fade_frames: int


class SetPlayCount(VoiceCommand):
    play_count: int


class SendToMachine(VoiceCommand):
    command: MachineCommand


type Command = (
    LoadClip
    | LoadSound
    | UnloadSound
    | OpenGroup
    | SetQuota
    | SetDucking
    | ReturnLane
    | OpenVoice
    | StartVoice
    | SetControls
    | SetPaused
    | StopVoice
    | SetPlayCount
    | SendToMachine
)


class BaseQuery(Message):
    """The supervisor sends the reply after it has handled every earlier command."""

    query_id: int


class GetJournal(BaseQuery):
    pass


class GetStatus(BaseQuery):
    pass


class CountStartingMachines(BaseQuery):
    pass


class LoadSoundFile(Message):
    """Stands for a `LoadSound` whose data the host has written to `Settings.get_sound_path`."""

    sound_id: int
    format: str


class PrepareFormat(Message):
    """The host has registered a sound whose machines have this format."""

    format: str
    has_effects: bool  # many of its machines may start at once
    warm_up: WarmUp | None  # a machine of that sound


class EnableLog(Message):
    pass


class Quit(Message):
    pass


type HostMessage = (
    Command | GetJournal | GetStatus | CountStartingMachines | LoadSoundFile | PrepareFormat | EnableLog | Quit
)

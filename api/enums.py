"""The enumerations of the API. A parameter that takes a member also takes its value as a string, in any case."""

from enum import Enum


class AudioType(Enum):
    """A sound's category, which selects its bus and how a chip sound ends.

    Attributes:
        MUSIC: Plays on the music bus. Silence does not end it.
        SFX: Plays on the sfx bus. A chip effect ends after the system's `sfx_silence` of silence.
        VOCALS: Plays on the vocals bus. Silence does not end it.
    """

    MUSIC = "music"
    SFX = "sfx"
    VOCALS = "vocals"


class AudioKind(Enum):
    """How a sound's samples are produced.

    Attributes:
        CHIPTUNE: An emulated console synthesises them.
        PCM: They are decoded from a file or supplied by the program.
    """

    CHIPTUNE = "chiptune"
    PCM = "pcm"


class CueMode(Enum):
    """What `AudioSystem.play` does with the voices that already play the same sound.

    Attributes:
        LAYER: They continue, and the new voice is mixed with them.
        RETRIGGER: They stop, and the new voice replaces them.
    """

    LAYER = "layer"
    RETRIGGER = "retrigger"


class AssetPolicy(Enum):
    """How a bank stores a sound.

    Attributes:
        EMBED: The bank contains the file's bytes.
        LOAD_FROM_PATH: The bank contains a relative path to a file in or below its directory.
    """

    EMBED = "embed"
    LOAD_FROM_PATH = "load_from_path"


BUSES = ("music", "sfx", "vocals", "vm_driver")


class PumpState(Enum):
    """The playback state of a voice, as `Voice.state` reports it.

    Attributes:
        STOPPED: The voice has ended.
        BUFFERING: The voice has not yet produced output.
        RUNNING: The voice is playing.
        STOPPING: The source has ended, and its last frames are playing.
    """

    STOPPED = "stopped"
    BUFFERING = "buffering"
    RUNNING = "running"
    STOPPING = "stopping"

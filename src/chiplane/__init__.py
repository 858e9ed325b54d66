"""An audio engine that plays games' sound on emulated consoles. Each name is imported when it is first used."""

__lazy_modules__ = [
    "chiplane.api.assets.bank",
    "chiplane.api.assets.library",
    "chiplane.api.enums",
    "chiplane.api.playback.audio_clip",
    "chiplane.api.playback.controls",
    "chiplane.api.playback.levels",
    "chiplane.api.playback.stats",
    "chiplane.api.playback.system",
    "chiplane.api.playback.voice",
    "chiplane.base.errors",
    "chiplane.sinks.paced",
    "chiplane.sinks.sink",
]

from chiplane.api.assets.bank import load_bank, save_bank
from chiplane.api.assets.library import AudioId, diagnostic_tone, register, unregister, upload
from chiplane.api.enums import AssetPolicy, AudioKind, AudioType, CueMode
from chiplane.api.playback.audio_clip import AudioClip
from chiplane.api.playback.controls import Group
from chiplane.api.playback.levels import Levels, levels, set_levels
from chiplane.api.playback.stats import Stats
from chiplane.api.playback.system import AudioSystem
from chiplane.api.playback.voice import Voice
from chiplane.base.errors import (
    ArgumentError,
    BrokenError,
    ChiplaneError,
    ClosedError,
    DeviceError,
    FileError,
    LimitError,
    MachineError,
)
from chiplane.sinks.paced import CaptureSink, NullSink, WavSink
from chiplane.sinks.sink import Sink

__version__ = "0.3.0.dev0"
__all__ = [
    "ArgumentError",
    "AssetPolicy",
    "AudioClip",
    "AudioId",
    "AudioKind",
    "AudioSystem",
    "AudioType",
    "BrokenError",
    "CaptureSink",
    "ChiplaneError",
    "ClosedError",
    "CueMode",
    "DeviceError",
    "FileError",
    "Group",
    "Levels",
    "LimitError",
    "MachineError",
    "NullSink",
    "Sink",
    "Stats",
    "Voice",
    "WavSink",
    "diagnostic_tone",
    "levels",
    "load_bank",
    "register",
    "save_bank",
    "set_levels",
    "unregister",
    "upload",
]

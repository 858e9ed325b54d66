"""Descriptions of the sinks that the mixer process can open by itself, where the game's GIL cannot delay them."""

from msgspec import Struct


class DeviceSinkSpec(Struct, tag=True, frozen=True):
    device: str | int | None  # words of the device's name, or its number; None is the default device


class NullSinkSpec(Struct, tag=True, frozen=True):
    pass


class WavSinkSpec(Struct, tag=True, frozen=True):
    path: bytes  # in the file system's encoding


type SinkSpec = DeviceSinkSpec | NullSinkSpec | WavSinkSpec

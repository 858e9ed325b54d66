"""Sampled sound beyond `register` and `play`: `AudioClip`, the music collection, and program-generated sources."""

from chiplane.api.assets.collection import Collection, Song, Soundtrack
from chiplane.api.assets.collection_copy import CopyJob
from chiplane.api.enums import PumpState
from chiplane.api.playback.audio_clip import AudioClip, Transport
from chiplane.api.playback.custom_source import Source

__all__ = ["AudioClip", "Collection", "CopyJob", "PumpState", "Song", "Soundtrack", "Source", "Transport"]

"""The formats of sampled sound. Loading a file only probes it; `Format.prepare` makes a clip or a stream of it."""

__lazy_modules__ = [
    "chiplane.drivers.pcm.clip",
    "chiplane.drivers.pcm.cue",
    "chiplane.drivers.pcm.probe",
    "chiplane.drivers.pcm.stream",
]

from collections.abc import Callable
from dataclasses import replace

from chiplane.drivers.format import Format
from chiplane.drivers.pcm import signatures
from chiplane.drivers.pcm.clip import prepare_sound
from chiplane.drivers.pcm.cue import load_cue_sheet, reject_cue_sheet_bytes
from chiplane.drivers.pcm.options import COMMON_OPTIONS, RAW_OPTIONS
from chiplane.drivers.pcm.probe import probe_sound
from chiplane.drivers.pcm.stream import create_stream

MAX_FILE_BYTES = 256 << 20  # for an uploaded or embedded file; a registered file may have any size
LIBRARY_DECODER_MODULE = f"{__name__}.library_decoder"
COMPRESSED_DECODER_MODULE = f"{__name__}.compressed.decoder"


def _define_format(name: str, recognise: Callable[[bytes], bool], *preload: str) -> Format:
    """The lambdas defer each lazy import until the first call."""
    return Format(
        name,
        "pcm",
        MAX_FILE_BYTES,
        load=lambda data, path: probe_sound(name, data),
        open=lambda path: probe_sound(name, path),
        prepare=lambda sound, track, options: prepare_sound(sound, track, options),
        create=lambda *args, **options: create_stream(*args, **options),
        recognise=recognise,
        options=COMMON_OPTIONS,
        channels=(),
        preload=(f"{__name__}.stream", *preload),
        maps_data=True,
    )


WAV = _define_format("wav", signatures.is_wav)
ADX = _define_format("adx", signatures.is_adx)
OGG = _define_format("ogg", signatures.is_ogg, COMPRESSED_DECODER_MODULE, "opuslib_next")
FLAC = _define_format("flac", signatures.is_flac, COMPRESSED_DECODER_MODULE)
AIFF = _define_format("aiff", signatures.is_aiff, LIBRARY_DECODER_MODULE)
MP3 = replace(_define_format("mp3", signatures.is_mp3_candidate, COMPRESSED_DECODER_MODULE), extensions=(".mp3",))
RAW = replace(_define_format("raw", lambda head: False), options=COMMON_OPTIONS | RAW_OPTIONS)
CUE = replace(
    _define_format("cue", lambda head: False),
    extensions=(".cue",),
    load=lambda data, path: reject_cue_sheet_bytes(),
    open=lambda path: load_cue_sheet(path),
)

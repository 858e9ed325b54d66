"""Selects the decoder for a recording's codec."""

__lazy_modules__ = ["chiplane.drivers.pcm.compressed.decoder", "chiplane.drivers.pcm.library_decoder"]

from chiplane.drivers.pcm.compressed.decoder import CompressedDecoder
from chiplane.drivers.pcm.decoders import AdxDecoder, Decoder, JoinedDecoder, XboxDecoder
from chiplane.drivers.pcm.library_decoder import LibraryDecoder
from chiplane.drivers.pcm.recording import CODEC_ADX, CODEC_COMPRESSED, CODEC_LIBSNDFILE, CODEC_XBOX, Recording


def open_decoder(recording: Recording) -> Decoder:
    """Opens the recording's file. Raises FileError if it is missing or has changed since it was probed."""
    if recording.appended:
        head = recording._replace(appended=b"", first=0, frames=recording.appended_frame, loop=None)
        tail = Recording.unpack(recording.appended)._replace(remove_voice=head.remove_voice, is_float=head.is_float)
        return JoinedDecoder(recording, [open_decoder(head), open_decoder(tail)])
    if recording.codec == CODEC_COMPRESSED:
        return CompressedDecoder(recording)
    if recording.codec == CODEC_LIBSNDFILE:
        return LibraryDecoder(recording)
    return {CODEC_XBOX: XboxDecoder, CODEC_ADX: AdxDecoder}.get(recording.codec, Decoder)(recording)

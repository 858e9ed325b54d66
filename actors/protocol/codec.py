"""The base of every message, and its encoding: a msgpack array that starts with the name of the message's class."""

__lazy_modules__ = ["msgpack"]

import msgpack
import msgspec

MAX_MESSAGE_BYTES = 320 << 20  # the largest sound, plus the other fields of its message

_encoder = msgspec.msgpack.Encoder()


class Message(msgspec.Struct, tag=True, array_like=True, forbid_unknown_fields=True):
    """A typed record that one process sends to another. Decoding validates the type of every field."""


class MalformedMessageError(Exception):
    """Received bytes are too large, are not msgpack, or are not one of the expected messages."""


def encode_message(message: object) -> bytes:
    """Encodes a message or a list of messages. Raises TypeError or OverflowError for a value that msgpack lacks."""
    try:
        return _encoder.encode(message)
    except UnicodeEncodeError:  # text that quotes a file name which is not UTF-8
        fields = msgspec.to_builtins(message, builtin_types=(bytes, bytearray, memoryview))
        return msgpack.packb(fields, unicode_errors="backslashreplace")


def decode_message[T](decoder: msgspec.msgpack.Decoder[T], data: bytes, max_bytes: int = MAX_MESSAGE_BYTES) -> T:
    """Raises MalformedMessageError unless `data` is a valid message of the decoder's type."""
    if len(data) > max_bytes:
        raise MalformedMessageError(f"the message has {len(data):,} bytes, and the limit is {max_bytes:,}")
    try:
        return decoder.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise MalformedMessageError(str(error)) from None

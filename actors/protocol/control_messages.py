"""The messages of the control socket, over which other commands control a running `chiplane run`.

Each request gets one reply. A name, a path or a message may hold bytes that are not valid Unicode, so it is sent as
`bytes`: a path from `os.fsencode`, and other text from `encode_text`.
"""

from chiplane.actors.protocol.codec import Message


def encode_text(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def decode_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


class StatusRequest(Message):
    """The reply is a StatusReply."""


class ScaleRequest(Message):
    entry_name: bytes
    count: int


class AddRequest(Message):
    """The fields after `entry_name` are the keys of a scene entry. None leaves a key out."""

    entry_name: bytes
    file: bytes  # an absolute path
    count: int
    track: int | None
    gain: float
    pan: float
    group: bytes | None
    priority: int
    loop: bool
    format_options: dict[str, str]


class RemoveRequest(Message):
    entry_name: bytes


class LevelsRequest(Message):
    """The reply is a LevelsReply."""

    levels: dict[str, int]  # only the levels to change, 0 to 255
    fade_seconds: float


class StopRequest(Message):
    """The reply is sent before the shutdown."""


class DoneReply(Message):
    """The reply to a successful request that has no result."""


class StatusReply(Message):
    report_json: str  # ASCII, with escapes for other characters


class LevelsReply(Message):
    levels: dict[str, int]


class ErrorReply(Message):
    """The reply to any request whose handler raised an exception."""

    message: bytes


ControlRequest = StatusRequest | ScaleRequest | AddRequest | RemoveRequest | LevelsRequest | StopRequest
ControlReply = DoneReply | StatusReply | LevelsReply | ErrorReply

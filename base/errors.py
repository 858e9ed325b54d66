"""The exception types that chiplane raises."""


class ChiplaneError(Exception):
    """The base class of all chiplane exceptions."""


class ArgumentError(ChiplaneError, ValueError):
    """An argument has an invalid type or value. The call had no effect."""


class FileError(ChiplaneError):
    """A file cannot be read or written, or its content is invalid."""


class LimitError(ChiplaneError):
    """A request exceeds a limit of chiplane or of the operating system."""


class MachineError(ChiplaneError):
    """A machine failed, which ended its voice."""


class DeviceError(ChiplaneError):
    """The audio device cannot be opened."""


class ClosedError(ChiplaneError):
    """The audio system was used after `close`."""


class BrokenError(ChiplaneError):
    """The audio system has failed permanently, because its supervisor process exited.

    Args:
        cause: The error message.
    """

    def __init__(self, cause: str = "the audio system's supervisor has exited") -> None:
        super().__init__(cause)

"""Starts an actor in a fresh interpreter."""

__lazy_modules__ = ["subprocess"]

import mmap
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from typing import Literal

from msgspec.msgpack import Decoder

from chiplane.actors.protocol.codec import decode_message, encode_message
from chiplane.actors.protocol.settings import Settings

ACTOR_FLAG = "--chiplane-actor"

type Role = Literal["supervisor", "launcher", "mixer", "machine", "probe"]


def _get_import_path() -> str:
    """The host's import path, after the standard library, which a game's own `typing.py` must not shadow."""
    standard = [os.path.dirname(path) for module in (os, mmap) if (path := getattr(module, "__file__", None))]
    return os.pathsep.join(dict.fromkeys(os.path.abspath(path) for path in (*standard, *sys.path)))


def spawn_actor(role: Role, settings: Settings, argument: int, descriptors: Sequence[int]) -> subprocess.Popen[bytes]:
    """Runs `main(settings, argument)` of `chiplane.actors.<role>.actor` in a process that inherits `descriptors`.

    A frozen program has no separate interpreter, so it starts itself, and its runtime hook runs the actor.
    """
    program = [sys.executable] if getattr(sys, "frozen", False) else [sys.executable, "-P", "-m", "chiplane.actors"]
    if isinstance(settings.memory_handle, int):
        descriptors = [*descriptors, settings.memory_handle]
    # The host handles the terminal's signals. Actors inherit this mask, so they never receive them.
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGHUP, signal.SIGQUIT})
    try:
        return subprocess.Popen(
            [*program, ACTOR_FLAG, role, str(argument), encode_message(settings).hex()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=descriptors,
            env={**os.environ, "PYTHONPATH": _get_import_path(), "OPENBLAS_NUM_THREADS": "1"},
        )
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def decode_settings(argument: str) -> Settings:
    return decode_message(Decoder(Settings), bytes.fromhex(argument))

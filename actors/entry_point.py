"""The entry point of every actor process that starts in a fresh interpreter."""

import gc
import os
import sys
from importlib import import_module

from chiplane.actors.platforms import platform
from chiplane.actors.platforms.spawning import ACTOR_FLAG, decode_settings


def run_actor_if_requested() -> None:
    """Runs the actor that the command line of `spawn_actor` names, and exits. Otherwise it returns at once."""
    if sys.argv[1:2] != [ACTOR_FLAG]:
        return
    role, argument, settings = sys.argv[2:]
    platform.initialize_process(role)
    gc.set_threshold(50_000)  # imports create many objects and no garbage
    import_module(f"chiplane.actors.{role}.actor").main(decode_settings(settings), int(argument))
    os._exit(0)  # an actor has nothing to finalise, and in a frozen program the game must not run next

"""`chiplane levels`."""

__lazy_modules__ = ["chiplane.actors.protocol.control_messages", "chiplane.tools.live.control_socket", "json"]

import json

import click

from chiplane.actors.protocol.control_messages import LevelsReply, LevelsRequest
from chiplane.cli import options
from chiplane.tools.live.control_socket import ControlClient


def _define_level(flag: str) -> options.Decorator:
    return click.option(flag, type=click.IntRange(0, 255), metavar="LEVEL")


@click.command()
@_define_level("--master")
@_define_level("--music")
@_define_level("--sfx")
@_define_level("--vocals")
@_define_level("--vm-driver")
@options.define_float("--fade", "S", 0, 3600, default=0, help="The duration of the change.")
@options.supervisor_name
def levels(fade: float, name: str | None, **level_options: int | None) -> None:
    """Set the levels of a running supervisor.

    It prints all levels as JSON.
    """
    changes = {level_name: level for level_name, level in level_options.items() if level is not None}
    print(json.dumps(ControlClient(name).send_request(LevelsRequest(changes, fade), LevelsReply).levels))

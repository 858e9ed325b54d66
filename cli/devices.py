"""`chiplane devices`."""

__lazy_modules__ = ["chiplane.sinks", "json"]

import json

import click

from chiplane.base.errors import DeviceError
from chiplane.base.text import escape_control_characters
from chiplane.cli import options
from chiplane.sinks import device


@click.command()
@options.json_output
def devices(as_json: bool) -> None:
    """List the output devices.

    An asterisk marks the default device.
    """
    outputs = device.list_devices()
    if as_json:
        print(json.dumps([output._asdict() for output in outputs]))
        return
    if not outputs:
        raise DeviceError(device.NO_DEVICE)
    for output in outputs:
        line = (
            f"{'*' if output.default else ' '} {output.number:2}  {output.name} ({output.interface}, {output.rate} Hz)"
        )
        print(escape_control_characters(line))

"""The `chiplane` command. Each subcommand is in the module of its name, and terminal output is in `views`."""

__lazy_modules__ = ["chiplane.cli.app"]

import gc
import os
import sys
from contextlib import suppress

from chiplane.base.errors import ChiplaneError
from chiplane.cli import signals
from chiplane.cli.app import command_line
from chiplane.cli.errors import describe_resource_error, print_error
from chiplane.cli.streams import configure_streams


def _dispatch_command() -> None:
    try:
        command_line(prog_name="chiplane")
    finally:
        with suppress(BrokenPipeError):
            sys.stdout.flush()


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # imports create many objects and no garbage
    configure_streams()
    try:
        signals.run_interruptible(_dispatch_command)
    except ChiplaneError as error:
        print_error(error)
        sys.exit(1)
    except Exception as error:
        if (message := describe_resource_error(error)) is None:
            raise
        print_error(message)
        sys.exit(1)
    finally:
        gc.freeze()  # avoids milliseconds of garbage collection at exit

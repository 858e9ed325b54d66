"""Runs an actor in place of the main script. A frozen program has no interpreter, so actors start its executable."""

import sys

if sys.argv[1:2] == ["--chiplane-actor"]:
    from chiplane.actors.entry_point import run_actor_if_requested

    run_actor_if_requested()

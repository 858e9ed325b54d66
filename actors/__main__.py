from chiplane.actors.entry_point import run_actor_if_requested

run_actor_if_requested()

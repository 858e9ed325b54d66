"""Builds the status reports of a playing scene."""

import os
from dataclasses import asdict
from typing import Any

from chiplane.actors.platforms.capacity import CoreLoads, get_allowed_cores
from chiplane.api.scenes.player import ScenePlayer

type Report = dict[str, Any]  # the object that --json prints; docs/supervisor.md lists its keys


class SceneMonitor:
    def __init__(self, player: ScenePlayer, name: str, latency_ms: float) -> None:
        self._player, self._name, self._latency_ms = player, name, latency_ms
        self._core_loads = CoreLoads(get_allowed_cores())

    def create_report(self) -> Report:
        """Returns the current status. The core loads cover the time since the previous report."""
        audio = self._player.audio
        status, stats, core_loads = audio.status(), audio.stats(), self._core_loads.measure_loads()
        del status["directory"]
        return {
            "name": self._name,
            "pid": os.getpid(),
            "seconds": round(stats.frames_mixed / audio.rate, 3),
            "rate": audio.rate,
            "target_ms": self._latency_ms,
            **asdict(stats),
            "latency_ms": stats.latency_ms._asdict(),
            "cores": [{"core": core, "load": round(load, 3)} for core, load in core_loads.items()],
            "levels": audio.levels._asdict(),
            "entries": [
                {"name": entry.name, "count": entry.requested_count, "playing": entry.playing_count}
                for entry in self._player.get_entry_statuses()
            ],
            "errors": self._player.get_machine_errors(),
            **status,
        }

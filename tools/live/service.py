"""Plays a scene, logs its events, reports its status and handles requests from the control socket."""

__lazy_modules__ = ["chiplane.api.scenes.reader"]

import json
import os
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from datetime import datetime
from pathlib import Path
from typing import Any, assert_never

from chiplane.actors.protocol import control_messages as messages
from chiplane.api.scenes.demo import load_scene_or_demo
from chiplane.api.scenes.reader import is_scene_file, read_entry
from chiplane.base.errors import ArgumentError, BrokenError, FileError, MachineError
from chiplane.base.files import check_outputs, check_replaceable, write_all, writing
from chiplane.base.text import escape_control_characters
from chiplane.tools.end_policy import EndPolicy
from chiplane.tools.live.control_socket import ControlServer, choose_supervisor_name, claim_supervisor_name
from chiplane.tools.live.monitor import Report, SceneMonitor
from chiplane.tools.live.session import LiveSettings, ShutdownFlag, open_system, wait_until_ready

POLL_INTERVAL_SECONDS = 0.05


class SceneService(ExitStack):
    """Loads the scene in `file`, or the demo. Call `start_scene`, `start_clock` and `serve_until_stopped` in order."""

    def __init__(self, file: Path | None, name: str | None, log_path: Path | None, settings: LiveSettings) -> None:
        super().__init__()
        if file and not is_scene_file(file):
            raise FileError(f"{file}: a scene's name ends in .toml; `chiplane play` plays a sound file")
        self._scene, self._player_class = load_scene_or_demo(file)
        self._requested_name, self.name = name, choose_supervisor_name(name)  # provisional until `start_scene`
        self._settings = settings
        self._end_frame: int | None = None
        check_outputs([log_path, settings.recording_path], self._scene.input_paths)
        self._log_file = None
        self._log_error: FileError | None = None
        if log_path:
            self.push(self._raise_log_error)
            with writing(log_path):
                check_replaceable(log_path)
                self._log_file = self.enter_context(log_path.open("ab", buffering=0))
            self.push(self._log_file_error)
        self.shutdown = self.enter_context(ShutdownFlag())

    def _write_log(self, text: str) -> None:
        if self._log_file:
            timestamp = datetime.now().astimezone().isoformat(timespec="milliseconds")
            try:
                with writing(self._log_file.name):
                    write_all(self._log_file, f"{timestamp} {escape_control_characters(text)}\n".encode())
            except FileError as error:  # a full disk must not stop playback, so this is raised on exit
                self._log_error = error

    def _log_file_error(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, FileError):  # a detached process has no other way to report a failed recording
            self._write_log(f"failed: {error}")

    def _raise_log_error(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        if self._log_error and not error:
            raise self._log_error

    def start_scene(self, on_warning: Callable[[str], None]) -> None:
        """Opens the system with its clock held, binds the control socket and starts the scene's voices."""
        self.callback(lambda: self._write_log(f"{self.name} has stopped"))
        log = self._write_log if self._log_file else None
        audio = self.enter_context(open_system(self._settings, self._scene.input_paths, self.shutdown, log))
        directory = Path(audio.status()["directory"])
        self.name = claim_supervisor_name(directory, self._requested_name)
        self._server = ControlServer(directory, self.name, self._handle_request)
        self.callback(self._server.close)
        self._write_log(f"{self.name} starts as process {os.getpid()}")
        if problem := audio.stats().sink_problem:
            on_warning(f"playing in silence: {problem}")
        self._player = self._player_class(audio, self._scene)
        self._monitor = SceneMonitor(self._player, self.name, self._settings.latency_ms)

    def start_clock(self, seconds: float | None, fade_seconds: float | None) -> None:
        """Runs the clock once the machines are ready: for `seconds`, or indefinitely if that is None."""
        audio = self._player.audio
        self._end_frame = None if seconds is None else round(seconds * audio.rate)
        EndPolicy(seconds, fade_seconds or 0.0, is_exact=True).schedule_stop(audio, audio.rate)
        wait_until_ready(audio, self.shutdown)
        audio.run_clock(self._end_frame)

    def serve_until_stopped(
        self, display: AbstractContextManager[Callable[[Report], None]], delay_seconds: float, interval_seconds: float
    ) -> None:
        """Handles requests, and shows a report after `delay_seconds`, then every `interval_seconds`, and at the end.

        Raises MachineError afterwards if a machine has failed.
        """
        audio, next_report_time = self._player.audio, time.monotonic() + delay_seconds
        try:
            with self.shutdown, display as show_report:
                while not self.shutdown.is_set() and (self._end_frame is None or audio.frame < self._end_frame):
                    self._server.serve_request(max(0, min(POLL_INTERVAL_SECONDS, next_report_time - time.monotonic())))
                    if time.monotonic() >= next_report_time:
                        next_report_time = max(next_report_time + interval_seconds, time.monotonic())
                        self._player.schedule_changes()
                        show_report(self._create_report())
                show_report({**self._create_report(), "final": True})
        except (BrokenError, OSError) as error:
            self._write_log(f"failed: {error}")
            raise
        if errors := self._player.get_machine_errors():
            raise MachineError("; ".join(errors))

    def _create_report(self) -> Report:
        report = self._monitor.create_report()
        report["rejected_messages"] += self._server.rejected_message_count
        return report

    def _handle_request(self, request: messages.ControlRequest) -> messages.ControlReply:
        match request:
            case messages.StatusRequest():
                return messages.StatusReply(json.dumps(self._create_report()))
            case messages.LevelsRequest():
                self._player.audio.set_levels(**request.levels, fade=request.fade_seconds)
                return messages.LevelsReply(self._player.audio.levels._asdict())
            case messages.ScaleRequest():
                self._player.scale_entry(messages.decode_text(request.entry_name), request.count)
            case messages.AddRequest():
                self._add_entry(request)
            case messages.RemoveRequest():
                self._player.remove_entry(messages.decode_text(request.entry_name))
            case messages.StopRequest():
                self.shutdown.request_shutdown()
            case _:
                assert_never(request)
        return messages.DoneReply()

    def _add_entry(self, request: messages.AddRequest) -> None:
        name = messages.decode_text(request.entry_name)
        table: dict[str, Any] = {
            **request.format_options,
            "file": os.fsdecode(request.file),
            "count": request.count,
            "track": request.track,
            "gain": request.gain,
            "pan": request.pan,
            "group": None if request.group is None else messages.decode_text(request.group),
            "priority": request.priority,
            "loop": request.loop,
        }
        entry = read_entry(name, {key: value for key, value in table.items() if value is not None})
        if entry.group is not None and entry.group not in self._scene.groups:
            raise ArgumentError(f"the scene has no group {entry.group!r}")
        self._player.add_entry(name, entry)

"""Plans a batch, runs its tasks and moves their results to the output directory."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from chiplane.actors.platforms.capacity import get_cpu_quota
from chiplane.actors.protocol.machine_spec import describe_error
from chiplane.api.assets import library
from chiplane.api.assets.channels import get_stem_names
from chiplane.api.assets.library import AudioId
from chiplane.base.errors import ArgumentError, ChiplaneError, FileError
from chiplane.base.files import (
    FileId,
    check_replaceable,
    get_file_id,
    remove_stale_scratch,
    replace_file,
    scratch_directory,
    try_lock,
    writing,
)
from chiplane.drivers import registry
from chiplane.drivers.format import Track
from chiplane.tools.batch.ledger import (
    LEDGER_FILE_NAME,
    Ledger,
    compute_settings_hash,
    compute_source_hash,
    measure_external_files,
)
from chiplane.tools.batch.workers import (
    MIX,
    RenderTask,
    TaskResult,
    create_inline_pool,
    open_cluster_pool,
    open_local_pool,
)
from chiplane.tools.encoding import get_output_tags
from chiplane.tools.playlist import ErrorHandler, InputReader, PlaylistItem, TrackReference, register_track
from chiplane.tools.rendering import PlaybackOptions

MAX_NAME_BYTES = 180  # leaves space for a channel name, a hash suffix and an extension

# Takes the task count. The context yields a function that is called after each task.
type ProgressDisplay = Callable[[int], AbstractContextManager[Callable[[], None]]]


class BatchOptions(NamedTuple):
    """The options --track, --all-tracks, --stems, --format and --force, and those that apply to each track."""

    track: int | None
    renders_all_tracks: bool
    renders_stems: bool
    output_format: str
    overwrites_files: bool
    format_options: dict[str, Any]
    playback_options: PlaybackOptions


def sanitize_file_name(text: str) -> str:
    """Converts `text` to one path component that is valid on Linux, macOS and Windows."""
    printable = "".join(character if character.isprintable() else "_" for character in text)
    name = re.sub(r'[\\/:*?"<>|]', "_", printable)
    name = name.encode()[:MAX_NAME_BYTES].decode(errors="ignore").strip(" .").lstrip("-")
    try:
        os.fsencode(name)
    except UnicodeEncodeError:  # the locale's encoding lacks a character, so the name is written in UTF-8
        name = os.fsdecode(name.encode())
    return f"_{name}" if re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d)?", name, re.IGNORECASE) else name


class Batch:
    """One run over an output directory. A track that fails is passed to `on_error`, and the run continues."""

    _ledger: Ledger

    def __init__(self, output_directory: Path, options: BatchOptions, on_error: ErrorHandler) -> None:
        self._directory, self._options, self._on_error = output_directory, options, on_error
        self._assigned_names: set[str] = set()  # case-folded
        self._source_hashes: set[str] = set()
        self._input_ids: set[FileId] = set()
        self._output_ids: set[FileId] = set()  # of the files that this run has written
        self.rendered_count = self.skipped_count = self.failure_count = self.unplayable_count = 0

    def render_inputs(
        self, paths: list[Path], job_count: int | None, scheduler_address: str | None, show_progress: ProgressDisplay
    ) -> None:
        """Renders on the Dask cluster at `scheduler_address`, else on `job_count` processes (default: one a core)."""
        with ExitStack() as lock:
            has_directory = self._directory.is_dir()
            if has_directory:
                self._lock_directory(lock)
            self._ledger = Ledger(self._directory)
            remove_stale_scratch(self._directory)  # also when every track is already done
            if tasks := self._plan_tasks(paths):
                if not has_directory:
                    self._lock_directory(lock, is_new=True)
                self._run_tasks(tasks, job_count, scheduler_address, show_progress)

    def _lock_directory(self, stack: ExitStack, is_new: bool = False) -> None:
        """Creates the output directory, and excludes other batches from it until `stack` closes.

        With `is_new`, the tasks were planned without a ledger, so another batch must not have written one since.
        """
        with writing(self._directory):
            self._directory.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(self._directory, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            if not try_lock(descriptor) or (is_new and (self._directory / LEDGER_FILE_NAME).exists()):
                raise BlockingIOError("another batch is rendering to it")

    def _run_tasks(
        self,
        tasks: list[RenderTask],
        job_count: int | None,
        scheduler_address: str | None,
        show_progress: ProgressDisplay,
    ) -> None:
        try:
            with ExitStack() as stack:
                with writing(self._directory):
                    scratch_path = stack.enter_context(scratch_directory(self._directory))
                if scheduler_address:
                    pool = stack.enter_context(open_cluster_pool(scheduler_address))
                elif len(tasks) == 1:
                    pool = create_inline_pool(scratch_path)
                else:
                    worker_count = min(len(tasks), job_count or max(1, round(get_cpu_quota())))
                    pool = stack.enter_context(open_local_pool(worker_count, scratch_path))
                advance_progress = stack.enter_context(show_progress(len(tasks)))
                for task, future in pool.run_tasks(self._attach_input_data(tasks) if scheduler_address else tasks):
                    try:
                        self._commit_result(task, future.result(), scratch_path)
                        self.rendered_count += 1
                    except Exception as error:  # any exception from a worker fails only its own track
                        location = f"{task.track.file}, track {task.track.number}"
                        self._report_error(ChiplaneError(f"{location}: {describe_error(error)}"))
                    advance_progress()
        except BrokenExecutor:
            self._report_error(ChiplaneError("a worker process died; run the command again to continue"))

    def _report_error(self, error: ChiplaneError) -> None:
        self.failure_count += 1
        self._on_error(error)

    def _plan_tasks(self, paths: list[Path]) -> list[RenderTask]:
        tasks: list[RenderTask] = []
        reader = InputReader(self._report_error)
        for item in reader.read_items(paths, lambda file: not self._is_recorded_output(file)):
            is_listed = self._options.renders_all_tracks or item.selection
            for track in item.list_audio_tracks() if is_listed else [TrackReference(item.file, self._options.track)]:
                try:
                    sound = register_track(item.sound, track, self._options.format_options)
                    del library.sounds_by_number[sound.number]
                    if task := self._create_task(item, sound, track.metadata):
                        tasks.append(task)
                except ChiplaneError as error:
                    self._report_error(error)
        reader.check_options(self._options.track, self._options.format_options)
        if self._options.renders_stems and tasks and all(len(task.output_names) == 1 for task in tasks):
            raise ArgumentError("--stems does not apply: no input has chip channels")
        self.unplayable_count = reader.count_unplayable_files()
        self._input_ids = set(map(get_file_id, reader.input_paths))
        return [task for task in tasks if self._should_render(task)]

    def _is_recorded_output(self, file: Path) -> bool:
        file, directory = file.resolve(), self._directory.resolve()
        if not file.is_relative_to(directory):
            return False
        return bool(self._ledger.get_settings_hash(file.relative_to(directory).as_posix()))

    def _create_task(self, item: PlaylistItem, sound: AudioId, metadata: Track | None) -> RenderTask | None:
        """Returns None if the inputs have already named this track."""
        source_hash = compute_source_hash(item.file, sound.track, metadata)
        if source_hash in self._source_hashes:
            return None
        self._source_hashes.add(source_hash)
        tags, playback_options = get_output_tags(sound), self._options.playback_options
        return RenderTask(
            track=TrackReference(item.file, sound.track, metadata),
            format=item.sound.format,
            data=None,
            format_options=sound.given_options,
            playback_options=playback_options,
            tags=tags,
            output_names=self._assign_output_names(item, sound, source_hash),
            source_hash=source_hash,
            settings_hash=compute_settings_hash(item.file, sound, tags, playback_options, self._options.output_format),
            external_files=measure_external_files(item.sound),
        )

    def _assign_output_names(self, item: PlaylistItem, sound: AudioId, source_hash: str) -> dict[str, str]:
        """Returns a name for the mix and each stem. Names that another track uses get a suffix from `source_hash`."""
        track_count = len(item.sound.tracks)
        track_label = f" {sound.track:0{max(2, len(str(track_count)))}} {sound.song.name}" if track_count > 1 else ""
        base_name = (item.relative_directory / sanitize_file_name(item.file.stem + track_label)).as_posix()
        channels = get_stem_names(sound) if self._options.renders_stems else ()
        labels = {MIX: "", **{channel: f" - {sanitize_file_name(channel)}" for channel in channels}}
        plain_names, suffixed_names = (
            {channel: f"{base_name}{suffix}{label}.{self._options.output_format}" for channel, label in labels.items()}
            for suffix in ("", f" ({source_hash[:8]})")
        )
        has_collision = any(
            name.casefold() in self._assigned_names or self._ledger.get_source_hash(name) not in (None, source_hash)
            for name in plain_names.values()
        )
        names = suffixed_names if has_collision or self._ledger.get_source_hash(suffixed_names[MIX]) else plain_names
        self._assigned_names.update(name.casefold() for name in names.values())
        return names

    def _should_render(self, task: RenderTask) -> bool:
        """Returns False for a task that is already done or whose outputs must not be replaced, and counts it."""
        if all(
            self._ledger.is_current(name, task.settings_hash, task.external_files)
            for name in task.output_names.values()
        ):
            self.skipped_count += 1
            return False
        try:
            for name in task.output_names.values():
                self._check_output(name)
        except ChiplaneError as error:
            self._report_error(error)
            return False
        return True

    def _check_output(self, name: str) -> None:
        path = self._directory / name
        if os.path.lexists(path):
            file_id = get_file_id(path)
            if file_id in self._input_ids:
                raise FileError(f"cannot write {path}: it is an input")
            if file_id in self._output_ids:
                raise FileError(f"cannot write {path}: it is the same file as another output")
            if not self._options.overwrites_files and self._ledger.get_settings_hash(name) is None:
                raise FileError(f"{path} exists and is not the unmodified output of a batch; --force replaces it")
            with writing(path):
                check_replaceable(path)

    def _attach_input_data(self, tasks: Iterable[RenderTask]) -> Iterator[RenderTask]:
        """Adds the input's content to each task, for workers that have no shared file system."""
        for task in tasks:
            try:
                yield replace(task, data=registry.load_path(task.track.file, whole=True).standalone)
            except ChiplaneError as error:
                self._report_error(error)

    def _commit_result(self, task: RenderTask, result: TaskResult, scratch_path: Path) -> None:
        """Records each output of `task` in the ledger, and renames it to its final name."""
        for name, content in result.items():
            path = self._directory / name
            with writing(path):
                partial_path = content if isinstance(content, Path) else scratch_path / "received"
                if isinstance(content, bytes):
                    partial_path.write_bytes(content)
                self._check_output(name)
                path.parent.mkdir(parents=True, exist_ok=True)
                self._ledger.record_output(
                    name, partial_path, task.source_hash, task.settings_hash, task.external_files
                )
                replace_file(partial_path, path)
                self._output_ids.add(get_file_id(path))

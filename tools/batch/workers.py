"""Render tasks, and the workers that run them: local processes or a Dask cluster."""

import multiprocessing
import os
import signal
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from chiplane.api.assets import library
from chiplane.base.errors import ChiplaneError
from chiplane.base.files import scratch_directory
from chiplane.base.paths import DirectoryCache
from chiplane.drivers import registry
from chiplane.tools.batch.ledger import ExternalFiles
from chiplane.tools.encoding import open_encoder
from chiplane.tools.playlist import TrackReference, register_track
from chiplane.tools.rendering import PlaybackOptions, render_sound

CONNECT_TIMEOUT_SECONDS = 10
MIX = ""  # the key of the mix in `RenderTask.output_names`

type TaskResult = dict[str, Path | bytes]  # by output name: a file in the scratch directory, or the file's content

_directory_cache = DirectoryCache()  # only local workers read files, and they exit with their batch


@dataclass(frozen=True)
class RenderTask:
    """Everything that a worker needs to render one track."""

    track: TrackReference
    format: str
    data: bytes | None  # the input's content, for a worker that cannot read `track.file`
    format_options: dict[str, Any]
    playback_options: PlaybackOptions
    tags: dict[str, str]
    output_names: dict[str, str]  # relative to the output directory, by stem name or MIX
    source_hash: str
    settings_hash: str
    external_files: ExternalFiles | None


def run_task(task: RenderTask, scratch_path: Path | None = None) -> TaskResult:
    """Renders `task` to files under `scratch_path`. If that is None, it returns the files' content."""
    with ExitStack() as cleanup:
        parent = scratch_path or cleanup.enter_context(scratch_directory(Path(tempfile.gettempdir())))
        directory = Path(tempfile.mkdtemp(dir=parent))
        if task.data is None:
            with _directory_cache.activate():
                loaded = registry.load_path(task.track.file)
        else:
            loaded = registry.load_bytes(task.data, task.format)
        sound = register_track(loaded, task.track, task.format_options)
        cleanup.callback(library.sounds_by_number.pop, sound.number)
        paths = {name: directory / str(index) for index, name in enumerate(task.output_names.values())}
        with ExitStack() as encoders:
            writers = {}
            for channel, name in task.output_names.items():
                tags = dict(task.tags)
                if channel != MIX:
                    tags["title"] = f"{tags.get('title', task.track.file.stem)} ({channel})"
                encoder = open_encoder(paths[name], Path(name), task.playback_options.rate, tags)
                writers[channel] = encoders.enter_context(encoder)
            render_sound(sound, task.playback_options, writers.pop(MIX), writers)
        return {name: path if scratch_path else path.read_bytes() for name, path in paths.items()}


class WorkerPool(NamedTuple):
    submit_task: Callable[[RenderTask], Future[TaskResult]]
    max_pending_tasks: int

    def run_tasks(self, tasks: Iterable[RenderTask]) -> Iterator[tuple[RenderTask, Future[TaskResult]]]:
        """Yields each task with its future, in order of completion."""
        remaining_tasks = iter(tasks)
        pending: dict[Future[TaskResult], RenderTask] = {}
        while True:
            for task in islice(remaining_tasks, self.max_pending_tasks - len(pending)):
                pending[self.submit_task(task)] = task
            if not pending:
                return
            for future in wait(pending, return_when=FIRST_COMPLETED).done:
                yield pending.pop(future), future


def create_inline_pool(scratch_path: Path) -> WorkerPool:
    """Runs tasks in this process. For a single task, starting a worker would take longer than most renders."""

    def run_inline(task: RenderTask) -> Future[TaskResult]:
        future: Future[TaskResult] = Future()
        try:
            future.set_result(run_task(task, scratch_path))
        except Exception as error:
            future.set_exception(error)
        return future

    return WorkerPool(run_inline, 1)


def _exit_after_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _initialize_worker() -> None:
    """Leaves terminal signals to the parent process, and makes the worker exit when the parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_after_parent, daemon=True).start()


@contextmanager
def open_local_pool(worker_count: int, scratch_path: Path) -> Iterator[WorkerPool]:
    with ProcessPoolExecutor(worker_count, initializer=_initialize_worker) as executor:
        try:
            yield WorkerPool(lambda task: executor.submit(run_task, task, scratch_path), 2 * worker_count)
        except BaseException:
            for worker in multiprocessing.active_children():
                worker.terminate()
            raise


@contextmanager
def open_cluster_pool(scheduler_address: str) -> Iterator[WorkerPool]:
    """Connects to a Dask scheduler, which resubmits the task of a worker that dies."""
    try:
        from distributed import Client  # noqa: PLC0415 (an optional dependency)
    except ImportError:
        raise ChiplaneError("--scheduler needs Dask: install chiplane with its `cluster` extra") from None
    try:
        client = Client(scheduler_address, timeout=CONNECT_TIMEOUT_SECONDS)
    except (OSError, ValueError) as error:
        raise ChiplaneError(f"cannot reach a Dask scheduler at {scheduler_address}: {error}") from None
    with client:
        thread_count = max(2, sum(client.nthreads().values()))
        yield WorkerPool(partial(client.get_executor(pure=False).submit, run_task), 2 * thread_count)

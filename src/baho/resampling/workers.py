"""Running batches here, in worker processes, or on whatever joblib backend is active."""

import logging
import os
import pickle
import signal
import tempfile
import threading
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any

import cloudpickle
import joblib
from joblib.parallel import LokyBackend, get_active_backend

from baho.data.task import Task
from baho.errors import UserCodeError, user_code
from baho.learners.isolation import captured_output
from baho.resampling.batch import Batch, Fit, run_batch

Finished = Generator[tuple[int, list[Fit]], None, None]  # a batch's position, and its fits

_DIED = Fit(failure="its worker process died again and again, perhaps for want of memory")
_TRIES = 3  # a worker may die by chance, but hardly three times running
_log = logging.getLogger("baho")


class Workers:
    """Each table is sent once, however many batches read it."""

    def __init__(self, n_jobs: int | None) -> None:
        self._backend, configured = get_active_backend()
        self._client: Any = getattr(self._backend, "client", None)  # Dask's
        self._n_jobs = n_jobs or configured or -1
        self._sent: dict[Task, Any] = {}
        self._tables: list[Task] = []
        self._resources = ExitStack()
        self._are_ready = False
        self.notes: list[str] = []

    @cached_property
    def count(self) -> int:
        with captured_output():  # joblib warns where it can start no process, as in a multiprocessing pool
            return max(int(joblib.effective_n_jobs(self._n_jobs)), 1)

    def close(self) -> None:
        self._sent.clear()
        self._resources.close()

    def run(self, data: Task, batches: Sequence[Batch]) -> Finished:
        """Batches that cannot reach a worker, and all that come after them, run in this process."""
        data, waiting = self._first_like(data), dict(enumerate(batches))
        if self._client is not None or self.count > 1:
            sent = self._with_retries(data, batches) if self._client is None else self._on_dask(data, batches)
            try:
                with closing(sent):
                    for place, fits in sent:
                        del waiting[place]
                        yield place, fits
            except pickle.PicklingError as error:
                cause = str(error).rstrip(".")
                self.notes.append(f"The model cannot be pickled for worker processes, so one job ran. {cause}.")
                self.count, self._client = 1, None
        for place, batch in waiting.items():
            yield place, run_batch(data, batch)

    def _first_like(self, data: Task) -> Task:
        """An earlier table that gives the same fits, and so has been sent already; or else this one."""
        self._tables.append(data)
        return next(table for table in self._tables if table.fits_like(data) and table.is_related_like(data))

    def _with_retries(self, data: Task, batches: Sequence[Batch]) -> Finished:
        waiting = dict(enumerate(batches))
        for _ in range(_TRIES):
            try:
                for place, fits in self._on_joblib(data, dict(waiting)):
                    del waiting[place]
                    yield place, fits
                return
            except BrokenExecutor:
                _log.warning("A worker process died. Its fits are tried again.")
        for place, batch in waiting.items():
            yield place, [self._alone(data, replace(batch, jobs=(job,))) for job in batch.jobs]

    def _alone(self, data: Task, batch: Batch) -> Fit:
        """One fit by itself, so that a fit which kills its worker fails alone."""
        try:
            ((_, (fit,)),) = self._on_joblib(data, {0: batch})
        except BrokenExecutor:
            return _DIED
        return fit

    def _on_joblib(self, data: Task, batches: dict[int, Batch]) -> Finished:
        options: dict[str, Any] = {"batch_size": 1}
        if self._backend.supports_return_generator:
            options["return_as"] = "generator_unordered"
        table: Task | Path = data
        parcels: Iterable[Batch | bytes] = batches.values()
        if isinstance(self._backend, LokyBackend):
            table, parcels = self._as_file(data), map(_pickled, batches.values())  # each when its turn comes
            options |= {"initializer": _serve, "initargs": (os.getpid(),), "max_nbytes": None}
        parallel = joblib.Parallel(self._n_jobs, **options)
        tasks: Iterable[object] = map(partial(joblib.delayed(_work), table), batches, parcels)
        if isinstance(table, Path) and not self._are_ready:
            # A worker that would stand idle loads the libraries and the table meanwhile.
            tasks = chain(tasks, [joblib.delayed(_get_ready)(table)] * (self.count - len(batches)))
            self._are_ready = True
        # Threads share the warning filters and standard output, and may restore them out of turn.
        with captured_output():
            yield from filter(None, parallel(tasks))

    def _as_file(self, data: Task) -> Path:
        if data not in self._sent:
            folder = self._resources.enter_context(
                tempfile.TemporaryDirectory(prefix="baho-", ignore_cleanup_errors=True)
            )
            self._sent[data] = Path(folder) / "table"
            joblib.dump(data, self._sent[data])
        return Path(self._sent[data])

    def _on_dask(self, data: Task, batches: Sequence[Batch]) -> Finished:
        """Straight to the client: joblib would send the table again with each call."""
        from distributed import KilledWorker, as_completed

        waiting = dict(enumerate(map(_pickled, batches)))
        for _ in range(_TRIES):
            if data not in self._sent or self._sent[data].status != "finished":  # its holders may all have died
                (self._sent[data],) = self._client.scatter([data], broadcast=True, hash=False)
            futures = [self._client.submit(_work, self._sent[data], *task, pure=False) for task in waiting.items()]
            try:
                for future in as_completed(futures):
                    if future.status != "cancelled" and not isinstance(future.exception(), KilledWorker):
                        place, fits = future.result()
                        del waiting[place]
                        yield place, fits
            finally:
                self._client.cancel(futures)
            if not waiting:
                return
            _log.warning("A Dask worker died. Its fits are tried again.")
        yield from ((place, [_DIED] * len(batches[place].jobs)) for place in waiting)


@contextmanager
def _pickling() -> Iterator[None]:
    """The user's objects may fail on either side, as where a worker cannot import their module."""
    try:
        with user_code():
            yield
    except UserCodeError as error:
        raise pickle.PicklingError(str(error)) from None


def _pickled(batch: Batch) -> bytes:
    with _pickling():
        return bytes(cloudpickle.dumps(batch))


def _work(table: Task | Path, place: int, sent: Batch | bytes) -> tuple[int, list[Fit]]:
    with _pickling():
        batch = pickle.loads(sent) if isinstance(sent, bytes) else sent
    return place, run_batch(_open(table) if isinstance(table, Path) else table, batch)


def _get_ready(table: Path) -> None:
    import_module("baho.learners.spec")
    _open(table)


@lru_cache(maxsize=1)
def _open(path: Path) -> Task:
    data: Task = joblib.load(path, mmap_mode="r")
    return data


def _serve(parent: int) -> None:
    """Ctrl-C is the parent's to handle, and a worker does not outlive a parent that was killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()

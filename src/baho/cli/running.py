"""The surroundings of a long run: its progress bar and its cluster."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from baho.cli.flags import FittingFlags
from baho.cli.paths import check_cache
from baho.errors import InputError

_CONNECT_SECONDS = 10


@contextmanager
def running(fitting: FittingFlags) -> Iterator[dict[str, Any]]:
    """Gives the verbs' keywords for how to run. Whatever a model prints is kept off standard output."""
    if fitting.cache is not None:
        check_cache(fitting.cache)
    with _cluster(fitting.scheduler), _progress_bar() as progress, redirect_stdout(sys.stderr):
        yield {
            "gap": fitting.gap,
            "n_jobs": fitting.jobs,
            "budget": fitting.budget,
            "cache": fitting.cache,
            "progress": progress,
        }


@contextmanager
def _progress_bar() -> Iterator[Callable[[str, int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("starting", total=None)
        yield lambda stage, done, total: bar.update(task, description=stage, completed=done, total=total)


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    import joblib

    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. Install it: pip install "dask[distributed]".') from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f'No Dask scheduler answers at "{address}" ({error}). Start one with `dask scheduler`, '
            "and give the address that it prints."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError:
            raise InputError(f"The scheduler has no workers. Start some with `dask worker {address}`.") from None
        with joblib.parallel_config(backend="dask"):
            yield

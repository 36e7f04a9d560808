"""The surroundings of a run: its progress bar, its cluster and its garbage collector."""

import gc
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from typing import TYPE_CHECKING

from baho.errors import InputError

if TYPE_CHECKING:
    from baho.report.report import Progress

_CONNECT_SECONDS = 10


@contextmanager
def running(scheduler: str | None = None) -> Iterator["Progress | None"]:
    """Gives the progress bar, on a terminal. Whatever a model prints is kept off standard output."""
    with _cluster(scheduler), _watching() as progress, redirect_stdout(sys.stderr):
        yield progress


@contextmanager
def sparing_collection() -> Iterator[None]:
    """For a short run, which would spend a quarter of its time in searching its imports for garbage, also at exit."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _watching() -> AbstractContextManager["Progress | None"]:
    if not sys.stderr.isatty():
        return nullcontext()
    from baho.views.live import in_terminal

    return in_terminal()


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    import joblib

    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. Install it: pip install "dask[distributed]"') from None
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

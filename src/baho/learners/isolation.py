"""How the user's code is run: silent, on one thread, and with the global random generators seeded."""

import io
import random
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, redirect_stdout
from functools import lru_cache

import numpy as np
from threadpoolctl import ThreadpoolController

_GENERATORS = threading.RLock()


@contextmanager
def captured_output() -> Iterator[list[warnings.WarningMessage]]:
    """Swallows standard output and collects warnings, so that hundreds of fits do not flood the screen."""
    with warnings.catch_warnings(record=True) as caught, redirect_stdout(io.StringIO()):
        warnings.resetwarnings()  # scikit-learn sets every filter anew for each tree of a forest
        warnings.simplefilter("always")
        yield caught


def single_threaded() -> AbstractContextManager[object]:
    """Limits BLAS and OpenMP to one thread, so that sums are the same on any number of workers."""
    limit: AbstractContextManager[object] = _thread_pools(len(sys.modules)).limit(limits=1)
    return limit


@lru_cache(maxsize=1)
def _thread_pools(_modules_loaded: int) -> ThreadpoolController:
    """The search is slow, so it is made again only after an import."""
    return ThreadpoolController()


@contextmanager
def seeded_globally(seed: int) -> Iterator[None]:
    """For code that takes no seed, such as `mutual_info_classif`. Threads share the generators, so only one may."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    with seeded_in_turn(seed):
        yield


@contextmanager
def seeded_in_turn(seed: int) -> Iterator[None]:
    """Seeds the global generators of Python, NumPy and, if it is imported, PyTorch. Other threads wait their turn."""
    with _GENERATORS, ExitStack() as restoring:
        restoring.callback(np.random.set_state, np.random.get_state())
        restoring.callback(random.setstate, random.getstate())
        np.random.seed(seed)
        random.seed(seed)
        if torch := sys.modules.get("torch"):
            restoring.callback(torch.set_rng_state, torch.get_rng_state())
            torch.manual_seed(seed)
        yield

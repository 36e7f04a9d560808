"""Telling the user how a run is going."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Protocol, runtime_checkable

from baho.report.report import Report

Progress = Callable[[str, int, int], object]  # a stage, its fits done, and its fits in all


@runtime_checkable
class Watcher(Protocol):
    """A `Progress` that is also shown the report as it forms."""

    def __call__(self, stage: str, done: int, total: int, /) -> object: ...

    def show(self, draft: Report, seconds_left: float | None) -> None: ...


def by_default() -> AbstractContextManager[Watcher | None]:
    """A notebook is shown the run as it goes; a script is not."""
    ipython = sys.modules.get("IPython")
    if ipython is None or not hasattr(ipython.get_ipython(), "kernel"):
        return nullcontext()
    from baho.views.live import in_notebook

    return in_notebook()

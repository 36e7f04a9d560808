"""What lasts for one call of a verb: its checked options, its workers, its clock and its cache."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from typing import Self

from baho.data.task import Task
from baho.options import check_options
from baho.report.report import default_progress
from baho.report.source import Timing
from baho.resampling.cache import FitCache
from baho.resampling.clock import Clock
from baho.resampling.workers import Workers


class Run:
    """Fits are made inside `with run:`, which shows progress, handles Ctrl-C, and stops the workers at its end."""

    def __init__(self, options: Mapping[str, object]) -> None:
        self.options = check_options(options)
        self.seed = int(self.options["seed"])
        self.clock = Clock(self.options["budget"])
        self.workers = Workers(self.options["n_jobs"])
        self.progress = self.options["progress"]
        self.notes: list[str] = []
        self.timings: list[Timing] = []
        self._caches: dict[Task, FitCache] = {}
        self._resources = ExitStack()

    def __enter__(self) -> Self:
        if self.progress is None:
            self.progress = self._resources.enter_context(default_progress())
        self._resources.enter_context(closing(self.workers))
        self._resources.enter_context(self.clock.deferring_ctrl_c())
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def note(self, *notes: str) -> None:
        """Adds sentences to the report, each once."""
        self.notes.extend(note for note in notes if note not in self.notes)

    def cache_for(self, data: Task) -> FitCache:
        """The finished fits on this table, which it shares with every table that gives the same fits."""
        for table, cache in self._caches.items():
            if table.fits_like(data):
                return cache
        self._caches[data] = FitCache(data, self.seed, self.options["cache"])
        return self._caches[data]

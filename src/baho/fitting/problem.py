"""What is to be predicted, from which development rows, and by which metric it is judged."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass

import pandas as pd

from baho.data.dataset import Dataset
from baho.data.splits import Fold
from baho.fitting.clock import Clock
from baho.fitting.lab import Lab
from baho.fitting.options import Options
from baho.fitting.workers import Workers
from baho.metrics.registry import Headline, Metric
from baho.report.diagnosis import Split
from baho.report.progress import by_default


@dataclass(frozen=True)
class Problem:
    """It holds no test row."""

    data: Dataset
    folds: tuple[Fold, ...]
    split: Split
    headline: Headline
    target: str | None
    rows_left_out: int
    notes: tuple[str, ...]
    folds_are_given: bool  # by the user
    by: pd.DataFrame  # the columns to score segments of, indexed by the rows' positions in the input
    costs: tuple[float, float] | None  # of a false positive and a false negative
    labels: pd.Series | None  # of the rows, likewise indexed, where their predictions are to be written
    positive_is_guessed: bool
    started: float  # when the verb was called, which is when a budget begins

    @property
    def metric(self) -> Metric:
        return self.headline.metric

    @property
    def rows_given(self) -> int:
        return len(self.data) + self.split.test_rows + self.rows_left_out


@contextmanager
def open_lab(problem: Problem, options: Options) -> Iterator[Lab]:
    """A lab for the problem's rows. Its workers stop when the block ends."""
    clock, seed = Clock(options.get("budget"), problem.started), int(options.get("seed", 0))
    cache, watching = options.get("cache"), nullcontext(options["progress"]) if "progress" in options else by_default()
    with watching as progress, closing(Workers(options.get("n_jobs"))) as workers, clock.deferring_ctrl_c():
        yield Lab(
            problem.data,
            problem.folds,
            seed,
            workers,
            clock,
            cache,
            progress,
            list(problem.notes),
            problem.metric.reads_decisions,
            most_folds=None if problem.labels is None else len(problem.folds),
        )

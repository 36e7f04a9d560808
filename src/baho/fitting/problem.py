"""What is to be predicted, from which development rows, and by which metric it is judged."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from baho.data.dataset import Dataset
from baho.data.splits import Fold
from baho.fitting.clock import Clock
from baho.fitting.lab import Lab
from baho.fitting.options import Options
from baho.fitting.workers import Workers
from baho.metrics.registry import Headline, Metric
from baho.report.diagnosis import Split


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

    @property
    def metric(self) -> Metric:
        return self.headline.metric

    @property
    def rows_given(self) -> int:
        return len(self.data) + self.split.test_rows + self.rows_left_out


@contextmanager
def open_lab(problem: Problem, options: Options) -> Iterator[Lab]:
    """A lab for the problem's rows. Its workers stop when the block ends."""
    clock, seed = Clock(options.get("budget")), int(options.get("seed", 0))
    cache, progress = options.get("cache"), options.get("progress")
    with closing(Workers(options.get("n_jobs"))) as workers, clock.deferring_ctrl_c():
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
        )

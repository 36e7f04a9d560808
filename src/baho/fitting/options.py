"""The keywords that every verb that fits models takes."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, TypedDict

from baho.data.by import ByLike
from baho.data.splitters import SplitterLike
from baho.data.vectors import ColumnLike
from baho.errors import InputError, suggest
from baho.metrics.of_agreement import read_costs
from baho.metrics.registry import MetricLike
from baho.report.estimates import Label
from baho.report.files import AnyPath
from baho.report.progress import Progress


class Options(TypedDict, total=False):
    metric: MetricLike
    task: str | None
    positive: Label | None
    groups: ColumnLike | None
    time: ColumnLike | None
    gap: int
    cv: SplitterLike | None
    weights: ColumnLike | None
    split: ColumnLike | None
    key: ColumnLike | None
    drop: Sequence[str]
    trust: Sequence[str | int]
    by: ByLike
    fp_cost: float | None
    fn_cost: float | None
    predictions: AnyPath | None  # a file for the out-of-fold predictions
    seed: int
    n_jobs: int | None
    budget: float | None  # seconds
    cache: str | Path | None
    progress: Progress | None


def check_options(options: Options) -> None:
    for keyword in options.keys() - Options.__annotations__.keys():
        raise TypeError(f'There is no keyword "{keyword}". {suggest(keyword, Options.__annotations__)}')
    seed: object = options.get("seed", 0)
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**32:
        raise InputError(f"The seed is {seed!r}. Give a whole number from 0 to {2**32 - 1:,}.")


JUDGING = ("metric", "positive", "fp_cost", "fn_cost")  # which a saved model keeps


def dropped(options: Mapping[str, Any]) -> list[Any]:
    """One name, or any collection of them, such as a pandas index."""
    names = options.get("drop")
    return [] if names is None else [names] if isinstance(names, str | int) else list(names)


def metric_and_costs(options: Mapping[str, Any]) -> tuple[MetricLike, tuple[float, float] | None]:
    """With costs and no metric, the metric is the cost."""
    costs, metric = read_costs(options.get("fp_cost"), options.get("fn_cost")), options.get("metric")
    return "cost" if costs and metric is None else metric, costs

"""What the trust checks look at, and the refits by which they measure a defect."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isfinite

import numpy as np

from baho.checks.check import OutOfTimeError
from baho.checks.screen import ScreeningSample, screen, values_of
from baho.comparison import experiments
from baho.comparison.gains import paired_gain
from baho.data.ablation import with_constant_columns
from baho.data.dataset import Dataset
from baho.data.splits import Fold
from baho.data.vectors import Floats
from baho.fitting.batch import OUT_OF_TIME
from baho.fitting.lab import Lab
from baho.fitting.trial import Trial
from baho.metrics.predictions import Predictions
from baho.metrics.registry import METRICS, Metric, baseline_estimate
from baho.models.spec import Model, ModelSpec, resolve
from baho.report.numbers import alike, metric_name

# Shares of the distance from a constant guess to the inflated score.
NOTABLE, SERIOUS = 0.05, 0.1
_PROBE = ModelSpec("forest", {"n_estimators": 25, "max_features": 0.33, "min_samples_leaf": 2}, "a small forest")
_PROBE_ROWS = 15_000
_FEWEST_SHARED_ROWS = 10
_TIME_SPLIT_ALLOWANCE = 1.5  # a split in time has one fit, whose own luck the rows do not show


@dataclass(frozen=True)
class ScoreInflation:
    """Two scores on the same rows: one that a defect may inflate, and one without the defect."""

    inflated: float
    honest: float
    share: float  # of the distance from a constant guess to the first; 0 where the difference may be chance

    def figures(self) -> list[str]:
        return alike(self.inflated, self.honest)


@dataclass(frozen=True, eq=False)
class CheckContext:
    lab: Lab
    trial: Trial
    metric: Metric

    @property
    def data(self) -> Dataset:
        return self.lab.data

    @property
    def predictions(self) -> Predictions:
        """The model's out-of-fold predictions, of the rows of `data` at `trial.positions`."""
        return self.trial.validation[0]

    @property
    def metric_name(self) -> str:
        return metric_name(self.metric.name)

    @cached_property
    def screen(self) -> ScreeningSample:
        return screen(self.data, self.lab.seed)

    def values(self, name: str) -> Floats:
        """A whole column, in the table's order."""
        assert self.data.frame is not None
        return values_of(self.data.frame[name], self.data.kinds[name])

    def run(self, model: Model, folds: Sequence[Fold], lab: Lab | None = None, *, optional: bool = True) -> Trial:
        (trial,) = (lab or self.lab).run([model], folds, optional=optional, stage="trust checks")
        if trial.failure == OUT_OF_TIME:
            raise OutOfTimeError
        return trial

    def probe(self, folds: Sequence[Fold], lab: Lab | None = None, *, optional: bool = True) -> Trial:
        """A quick model that memorises well. It shows a defect that the user's model is too simple to exploit."""
        model = resolve(_PROBE, (lab or self.lab).data, self.lab.seed)
        return self.run(model, [fold.shrunk(_PROBE_ROWS) for fold in folds if not fold.repeat], lab, optional=optional)

    def without(self, names: Sequence[str], *, optional: bool = True) -> Trial:
        """The user's model without some columns. Their own pipeline may count on one, so it gets a constant."""
        model, lab = self.trial.model, self.lab
        if model.name is None:
            return self.run(model, lab.folds, lab.on(with_constant_columns(self.data, names)), optional=optional)
        lab = lab.on(self.data.without(names))
        rebuilt = resolve(model.name, lab.data, lab.seed).edited(*model.history)
        return self.run(rebuilt, lab.folds, lab, optional=optional)

    def inflation(self, inflated: Trial, honest: Trial) -> ScoreInflation | None:
        """On the rows that both predicted; None where either failed. The honest trial says which rows vary together."""
        shared = np.intersect1d(inflated.positions, honest.positions)
        if inflated.failure or honest.failure or len(shared) < min(_FEWEST_SHARED_ROWS, len(honest.positions)):
            return None
        metric = self.metric
        first, second = _on_rows(inflated, shared, metric), _on_rows(honest, shared, metric)
        scores = [float(np.mean([metric.value(p) for p in side])) for side in (first, second)]
        if not isfinite(sum(scores)):
            return None
        constant = baseline_estimate(first[0], metric).value
        if constant is None or (metric.higher_is_better and constant >= metric.high):  # recall, say, has no yardstick
            metric = METRICS["balanced_accuracy" if self.data.classes else "rmse"]
            constant = baseline_estimate(first[0], metric).value or 0.0
        gain = paired_gain(second[: len(first)], first[: len(second)], metric, refitted=True)
        span = metric.sign * (metric.value(first[0]) - constant)
        allowance = 1 if honest.data.times is None else _TIME_SPLIT_ALLOWANCE
        is_sure = gain.value > allowance * gain.margin and span > 0
        return ScoreInflation(scores[0], scores[1], gain.value / span if is_sure else 0.0)

    def compare_splits(
        self, data: Dataset, folds: Sequence[Fold]
    ) -> tuple[ScoreInflation | None, ScoreInflation | None]:
        """The inflation of the user's model, and of a small forest, relative to stricter folds of `data`."""
        own = self.inflation(self.trial, replace(self.run(self.trial.model, folds), data=data))
        if own and own.share >= SERIOUS:
            return own, None
        return own, self.inflation(self.probe(self.lab.folds), replace(self.probe(folds), data=data))


def _on_rows(trial: Trial, rows: np.ndarray, metric: Metric) -> list[Predictions]:
    return [p.take(np.searchsorted(trial.positions, rows)) for p in experiments.predictions_for(trial, metric)]


def flag(option: str, *names: str) -> str:
    """As it would be typed in a shell."""
    return " ".join(f"{option} {shlex.quote(name)}" for name in names)


def listed(names: Sequence[str]) -> str:
    quoted = [f'"{name}"' for name in names]
    return quoted[0] if len(quoted) == 1 else f"{', '.join(quoted[:-1])} and {quoted[-1]}"

"""The settings worth changing: those that limit a model, with values on either side, and a regressor's loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, isfinite
from typing import Any, Literal

import numpy as np

from baho.learners.protocols import Settings


@dataclass(frozen=True)
class Hyperparameter:
    """One setting. On each side, the values nearest to the current one come first."""

    name: str
    current: Any
    simpler: tuple[Any, ...]
    more_flexible: tuple[Any, ...]

    @property
    def ladder(self) -> tuple[Any, ...]:
        """From the most regularized value to the most flexible."""
        return (*reversed(self.simpler), self.current, *self.more_flexible)


def rounds_grid(name: str, current: int) -> Hyperparameter:
    fewer = tuple(dict.fromkeys(rounds for rounds in (current // 2, current // 4) if rounds))
    return Hyperparameter(
        name, current, fewer, (current * 3,) if current >= 50 else (current * 3, max(100, current * 6))
    )


def ordered_grid(name: str, own: Settings, ladder: Sequence[Any], most: int = 5) -> Hyperparameter | None:
    """The values on either side of the current one. `ladder` runs from simple to flexible; None is no limit."""

    def size(value: Any) -> float:
        return inf if value is None else value

    if not ladder:
        return None
    direction = 1 if size(ladder[0]) < size(ladder[-1]) else -1
    simpler = [value for value in reversed(ladder) if direction * size(value) < direction * size(own[name])]
    more_flexible = [value for value in ladder if direction * size(value) > direction * size(own[name])]
    return Hyperparameter(name, own[name], _spread(simpler, most), _spread(more_flexible, most))


def _spread(values: list[Any], most: int) -> tuple[Any, ...]:
    return tuple(values[place] for place in np.linspace(0, len(values) - 1, min(most, len(values))).round().astype(int))


def log_grid(name: str, current: float, *, strong: float, weak: float) -> Hyperparameter:
    """Even steps on a log scale, as far as the usual extreme and at least a hundredfold."""

    def towards(end: float, rising: bool) -> tuple[float, ...]:
        end = max(end, current * 100) if rising else min(end, current / 100)
        return tuple(float(f"{value:.0e}") for value in np.geomspace(current, end, 5)[1:])

    if current == 0 or not isfinite(current):  # no penalty at all
        return Hyperparameter(
            name, current, tuple(float(f"{value:.0e}") for value in np.geomspace(weak, strong, 5)), ()
        )
    return Hyperparameter(name, current, towards(strong, strong > weak), towards(weak, weak > strong))


def format_settings(changes: Settings) -> str:
    return ", ".join(f"{name}={format_value(value)}" for name, value in changes.items())


def format_value(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


@dataclass(frozen=True)
class Objective:
    kind: Literal["squared", "absolute", "percentage", "quantile", "poisson", "gamma", "tweedie"]
    parameter: float | None = None  # the quantile, or the power

    @property
    def nearest(self) -> "Objective":
        """For a learner that lacks this one."""
        return Objective("poisson" if self.is_of_the_mean else "absolute")

    @property
    def is_of_the_mean(self) -> bool:
        return self.kind not in ("absolute", "percentage", "quantile")


_OF_METRICS = {
    **dict.fromkeys(["mse", "rmse", "r2"], Objective("squared")),
    **dict.fromkeys(["mae", "median_ae"], Objective("absolute")),
    "mape": Objective("percentage"),
    "poisson_deviance": Objective("poisson"),
    "gamma_deviance": Objective("gamma"),
}


def objective_for(metric: str) -> Objective | None:
    """The loss whose minimum is the metric's best, by the metric's name; None for a user's scorer."""
    family, _, parameter = metric.partition("@")
    if parameter and family in ("pinball", "coverage", "tweedie_deviance"):
        return Objective("tweedie" if family == "tweedie_deviance" else "quantile", float(parameter))
    return _OF_METRICS.get(metric)

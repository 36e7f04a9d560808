"""A setting that limits a model, and the values worth trying on either side of it."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, isfinite
from typing import Any

import numpy as np

from baho.learners.protocols import Estimator, Settings
from baho.learners.structure import settings
from baho.learners.wrappers import find_learner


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


def plain_settings(estimator: Estimator) -> dict[str, str]:
    """The learner's numbers and words that are not its defaults, for a report."""
    learner = find_learner(estimator)[1]
    defaults = inspect.signature(type(learner).__init__).parameters
    return {
        name: format_value(value)
        for name, value in settings(learner).items()
        if isinstance(value, int | float | str | None) and name not in ("n_jobs", "random_state")
        if str(value) != str(defaults[name].default if name in defaults else None)
    }

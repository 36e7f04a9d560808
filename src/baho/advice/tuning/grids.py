"""The values that `select` tries for each setting."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np

from baho.errors import InputError
from baho.learners.estimators.polynomial import Polynomials
from baho.learners.hyperparameters import Hyperparameter
from baho.learners.learner import BaseLearner
from baho.learners.library import hyperparameters, is_searched, locate
from baho.learners.linear.expansion import expanded_width
from baho.learners.protocols import Estimator
from baho.learners.structure import unfitted_copy

_LAMBDAS = (0.0, *(0.01 * 2**doublings for doublings in range(11)))
_LARGER_LAMBDAS = tuple(10.24 * 4**step for step in range(1, 10))
_USUAL_DEGREE, _HIGHEST_DEGREE = 3, 12
_NARROW = 30  # up to this many columns, a degree costs next to nothing and is tried at once

# What a default grid may cost: columns, and rows × columns², which is the work of one Gram matrix or Hessian.
_AFFORDABLE = {"ridge": (1_300, 3e10), "logistic": (500, 4e9), "plain": (300, 1e9)}
# What fits in memory, whatever is asked for.
_MOST_GRAM_COLUMNS, _MOST_COLUMNS, _MOST_CELLS = 4_000, 100_000, 2e8


@dataclass(frozen=True)
class Axis:
    """One setting. Where it is `ordered`, its values run from the simplest model to the most flexible."""

    name: str
    values: tuple[Any, ...]
    tried: range  # the other values are held back until the best lies on an edge
    ordered: bool = True
    stride: int = 1

    def widened(self, best: int) -> "Axis":
        """With more values to try on whichever edge the position `best` lies."""
        start, stop = self.tried.start, self.tried.stop
        if best == self.tried[0]:
            start = max(start - self.stride, 0)
        if best == self.tried[-1]:
            stop = min(stop + self.stride, len(self.values))
        return replace(self, tried=range(start, stop))


def given_degrees(degrees: object) -> Axis:
    values = _listed(degrees, "degrees")
    for degree in values:
        if not (_is_number(degree) and degree >= 1 and (isinstance(degree, Integral) or degree % 1 == 0)):
            raise InputError(f"The degree {degree!r} cannot be used. Give whole numbers from 1 up.")
    return _whole("degree", sorted({int(degree) for degree in values}))


def lambda_axis(lambdas: object | None) -> Axis:
    if lambdas is None:
        ladder = tuple(reversed(_LAMBDAS + _LARGER_LAMBDAS))
        return Axis("lambda", ladder, range(len(_LARGER_LAMBDAS), len(ladder)), stride=3)
    values = _listed(lambdas, "lambdas")
    for strength in values:
        if not (_is_number(strength) and 0 <= strength < inf):
            raise InputError(f"The lambda {strength!r} cannot be used. Give finite numbers from 0 up.")
    return _whole("lambda", sorted({float(strength) for strength in values}, reverse=True))


def default_degrees(family: Polynomials, rows: int, *, on_path: bool) -> Axis:
    """The degrees that are quick to fit on this many rows."""
    classes = len(family.data.classes)
    solver = "logistic" if classes else "ridge"
    most_unknowns, most_work = _AFFORDABLE[solver if on_path else "plain"]

    def affordable(degree: int) -> bool:
        unknowns: float = (family.width(degree) + 1) * (classes if classes > 2 else 1)
        if degree > 2:  # higher powers pay less often, and are ill-conditioned, which makes each fit costlier
            unknowns *= 2.5
        return family.numbers > 0 and unknowns <= most_unknowns and rows * unknowns**2 <= most_work

    degrees = (1, *filter(affordable, range(2, _HIGHEST_DEGREE + 1)))
    at_once = sum(degree <= _USUAL_DEGREE or (degree <= 8 and family.width(degree) <= _NARROW) for degree in degrees)
    return Axis("degree", degrees, range(at_once), stride=2)  # an odd curve gains nothing from an even degree


def refuse_too_large(columns: int, degree: int, rows: int, *, in_blocks: bool) -> None:
    """Raises if the expansion would not fit in memory. `in_blocks` holds only its Gram matrix, if that is smaller."""

    def fits(degree: int) -> bool:
        width = expanded_width(columns, degree)
        gram_fits = min(width, rows) <= _MOST_GRAM_COLUMNS
        held = 0 if in_blocks and width < rows else width * rows
        return degree == 1 or (width <= _MOST_COLUMNS and held <= _MOST_CELLS and (gram_fits or not in_blocks))

    if fits(degree):
        return
    highest = next(lower for lower in range(1, degree) if not fits(lower + 1))
    width = expanded_width(columns, degree)
    size = f"{width:,} columns, or {width * rows * 8 / 1e9:,.1f} GB" if width < 1e15 else "over 10¹⁵ columns"
    noun = "columns" if columns > 1 else "column"
    raise InputError(
        f"Degree {degree:,} expands {columns:,} numeric {noun} into {size} for {rows:,} rows, "
        f"which is too large to fit. Use degree {highest:,} at most, or fewer columns."
    )


def grid_axes(grid: Mapping[str, Any], estimator: Estimator, rows: int) -> list[Axis]:
    """Values are put in order of flexibility where the setting is one that is known to limit the model."""
    axes = []
    for name, given in grid.items():
        located = locate(name, estimator)
        if is_searched([name], estimator):
            raise InputError(f'"{name}" is chosen by the search inside the model. Pass the model without that search.')
        values = list({repr(value): value for value in _listed(given, f'values of "{name}"')}.values())
        numeric = all(value is None or _is_number(value) for value in values)
        parameter = _hyperparameter_at(estimator, located, min(values, key=_size), rows) if numeric else None
        if parameter and all(value is None or _is_number(value) for value in parameter.ladder):
            values.sort(key=_size, reverse=_size(parameter.ladder[0]) > _size(parameter.ladder[-1]))
            axes.append(_whole(name, values))
        else:
            axes.append(replace(_whole(name, sorted(values, key=_size) if numeric else values), ordered=False))
    return axes


def keyword_axes(grid: Mapping[str, Any], model: BaseLearner, rows: int) -> tuple[Axis, ...]:
    """For a training function: the grid's values, or else those of the regularization that it declares."""
    ladders = {parameter.name: parameter.ladder for parameter in model.hyperparameters(rows)}
    if not (grid or ladders):
        raise InputError(f"{model.label} declares no regularization. Name the values to try: --grid keyword=a,b.")
    axes = []
    for name, given in (grid or ladders).items():
        values, ladder = _listed(given, f'values of "{name}"'), ladders.get(name, ())
        if all(value in ladder for value in values):
            axes.append(_whole(name, [value for value in ladder if value in values]))
        elif len(ladder) > 1 and all(map(_is_number, (*values, *ladder))):
            axes.append(_whole(name, sorted(set(values), reverse=ladder[0] > ladder[-1])))
        else:
            axes.append(replace(_whole(name, values), ordered=False))
    return tuple(axes)


def limiting_axis(estimator: Estimator, label: str, rows: int) -> Axis:
    """Values on both sides of the current one, for the setting that usually limits this kind of model."""
    parameter = next(iter(hyperparameters(estimator, rows)), None)
    if parameter is None:
        raise InputError(f"baho knows no setting that limits {label}. Name the values to try: --grid setting=a,b.")
    simplest, most_flexible = (
        _hyperparameter_at(estimator, locate(parameter.name, estimator), parameter.ladder[end], rows) for end in (0, -1)
    )
    before = tuple(reversed(simplest.simpler)) if simplest else ()
    after = most_flexible.more_flexible if most_flexible else ()
    return Axis(
        parameter.name, (*before, *parameter.ladder, *after), range(len(before), len(before) + len(parameter.ladder))
    )


def _hyperparameter_at(estimator: Estimator, located: str, value: Any, rows: int) -> Hyperparameter | None:
    try:
        found = hyperparameters(unfitted_copy(estimator).set_params(**{located: value}), rows)
    except (TypeError, ValueError):  # a value that the estimator will refuse, when its turn comes
        return None
    return next((parameter for parameter in found if locate(parameter.name, estimator) == located), None)


def _whole(name: str, values: list[Any]) -> Axis:
    return Axis(name, tuple(values), range(len(values)))


def _listed(given: object, what: str) -> list[Any]:
    values = [given]
    if isinstance(given, Iterable) and not isinstance(given, str | Mapping) and not hasattr(given, "fit"):
        values = list(given)
    if not values:
        raise InputError(f"The list of {what} is empty. Give at least one, or leave it out.")
    return [value.item() if isinstance(value, np.generic) else value for value in values]


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _size(value: Any) -> float:
    return inf if value is None else value

"""The candidates of a grid: how each is built and tried, and when the grid grows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, product
from math import prod

import numpy as np
from sklearn.base import clone
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from baho.advice.tuning import grids
from baho.advice.tuning.grids import Axis
from baho.data.task import Task
from baho.errors import InputError
from baho.learners.editing import edits
from baho.learners.editing.recipes import to_recipe
from baho.learners.editing.script import Script, call, keyword
from baho.learners.estimators.adapter import EstimatorLearner, editable
from baho.learners.estimators.polynomial import (
    LinearPath,
    PathLearner,
    Polynomials,
    is_ridge_or_logistic,
    penalty_setting,
)
from baho.learners.learner import BaseLearner, Fitted
from baho.learners.library import locate
from baho.learners.protocols import Estimator, Settings
from baho.learners.structure import settings, unfitted_copy
from baho.learners.wrappers import find_learner
from baho.metrics.predictions import Predictions
from baho.metrics.registry import Metric
from baho.resampling.resampling import Resampling
from baho.resampling.result import ResampleResult
from baho.resampling.scoring import best_of

Point = tuple[int, ...]  # a position on each axis; the lesser point is the simpler model

_MOST_CANDIDATES = 2_000  # the predictions of every candidate are held in memory
_SAMPLE_ROWS = 200  # to learn how many columns a pipeline's steps give


@dataclass(frozen=True)
class GridSearch:
    """Candidates that are the user's model with other settings, each fitted by the resampling."""

    resampling: Resampling
    base: BaseLearner
    axes: tuple[Axis, ...]

    def settings(self, point: Point) -> Settings:
        return {axis.name: axis.values[place] for axis, place in zip(self.axes, point, strict=True)}

    def model(self, chosen: Settings) -> BaseLearner:
        return self.base.with_settings(chosen)

    def run(self, candidates: Sequence[Settings], *, optional: bool) -> list[ResampleResult]:
        """Each candidate's result. Unless they are `optional`, the first is fitted whatever the budget."""
        models = [self.model(chosen) for chosen in candidates]
        if not optional and self.resampling.run.clock.deadline is not None:
            self.resampling.resample(models[:1], train=True, stage="candidates")
        return self.resampling.resample(models, train=True, optional=True, stage="candidates")

    def fit_and_test(self, chosen: Settings, training: Task, test: Task) -> tuple[Fitted, Predictions]:
        return self.resampling.fit_and_test(self.model(chosen), training, test)

    def fit(self, chosen: Settings, training: Task) -> Fitted:
        return self.resampling.fit(self.model(chosen), training)

    def code(self, chosen: Settings) -> str:
        return self.model(chosen).code


@dataclass(frozen=True)
class EstimatorSearch(GridSearch):
    """An estimator's settings may be objects too, such as other estimators."""

    base: EstimatorLearner

    def model(self, chosen: Settings) -> EstimatorLearner:
        return _with_settings(self.base, chosen)

    def code(self, chosen: Settings) -> str:
        objects = _objects(chosen)
        model = self.model({name: value for name, value in chosen.items() if name not in objects})
        script = Script()
        for name, value in objects.items():
            named = value if hasattr(value, "__name__") else type(value)
            written = script.use(named.__name__, named.__module__)
            if named is not value:
                written = repr(value).replace(named.__name__, written, 1)
            script.add(call("model.set_params", [keyword(locate(name, model.estimator), written)]))
        return model.code + (f"\n{script}" if objects else "")


@dataclass(frozen=True)
class PipelineSearch(EstimatorSearch):
    """Degree and λ for a user's pipeline that ends in a linear model. Its own steps are kept."""

    def model(self, chosen: Settings) -> EstimatorLearner:
        rest, model = dict(chosen), self.base
        prefix, learner = find_learner(model.estimator)
        if "lambda" in rest:
            rest |= {prefix + name: value for name, value in penalty_setting(learner, rest.pop("lambda")).items()}
        if "degree" in rest and (own := _own_degree(model.estimator)):
            rest[own] = rest.pop("degree")
        elif "degree" in rest:
            powers = PolynomialFeatures(rest.pop("degree"), include_bias=False)
            model = model.edited(edits.insert("powers", powers), edits.insert("standardise", StandardScaler()))
        return _with_settings(model, rest)


@dataclass(frozen=True)
class PolynomialSearch(EstimatorSearch):
    """Degree and λ for a bare linear model: on the tuned path where there is one."""

    family: Polynomials
    path: LinearPath | None

    def model(self, chosen: Settings) -> EstimatorLearner:
        rest = dict(chosen)
        return _with_settings(self.family.model(rest.pop("degree"), rest.pop("lambda")), rest)

    def run(self, candidates: Sequence[Settings], *, optional: bool) -> list[ResampleResult]:
        if self.path is None:
            return super().run(candidates, optional=optional)
        results: list[ResampleResult] = []
        for degree, alike in groupby(candidates, lambda chosen: chosen["degree"]):
            lambdas = [chosen["lambda"] for chosen in alike]
            results += self.resampling.resample_together(
                [self.family.model(degree, strength) for strength in lambdas],
                partial(self.path.solve, degree, lambdas),
                optional=optional or bool(results),
                stage=f"degree {degree}",
            )
        return results

    def fit_and_test(self, chosen: Settings, training: Task, test: Task) -> tuple[Fitted, Predictions]:
        if self.path is None:
            return super().fit_and_test(chosen, training, test)
        learner = PathLearner(self.base.label, self.path, chosen["degree"], chosen["lambda"])
        return self.resampling.fit_and_test(learner, training, test)

    def fit(self, chosen: Settings, training: Task) -> Fitted:
        if self.path is None:
            return super().fit(chosen, training)
        rows = training.take(np.argsort(training.rows))
        path = LinearPath(Polynomials(self.base, rows), (), self.path.seed)
        return self.resampling.fit(PathLearner(self.base.label, path, chosen["degree"], chosen["lambda"]), rows)


def plan_search(
    resampling: Resampling, model: BaseLearner, degrees: object, lambdas: object, grid: Mapping[str, object] | None
) -> GridSearch:
    """The search that the user's arguments ask for, or else the usual one for the model."""
    if not isinstance(grid, Mapping | None):
        raise InputError('The grid must map each setting to its values, such as {"max_depth": [2, 4]}.')
    rest, rows = dict(grid or {}), len(resampling.folds[0].train)
    if model.lacks(["editing"]):
        if degrees is not None or lambdas is not None:
            raise InputError(f"{model.label} has no degree or lambda. Name its own keywords: --grid keyword=a,b.")
        return GridSearch(resampling, model, grids.keyword_axes(rest, model, rows))
    base = editable(model)
    learner = find_learner(base.estimator)[1]
    if is_ridge_or_logistic(learner):
        degrees = rest.pop("degree", None) if degrees is None else degrees
        lambdas = rest.pop("lambda", None) if lambdas is None else lambdas
    if degrees is None and lambdas is None and (rest or not is_ridge_or_logistic(learner)):
        axes = grids.grid_axes(rest, base.estimator, rows) or [grids.limiting_axis(base.estimator, base.label, rows)]
        return EstimatorSearch(resampling, base, tuple(axes))
    if not is_ridge_or_logistic(learner):
        raise InputError(
            f"Degree and lambda are settings of ridge and logistic regression, and the model is {base.label}. "
            "Use the model linear, or name this model's own settings: --grid setting=a,b."
        )
    if doubled := rest.keys() & {"degree", "lambda", "alpha", "C"}:
        raise InputError(f'The grid sets "{doubled.pop()}", which degree and lambda already decide. Leave it out.')
    if base.name or base.estimator is learner:
        return _plan_polynomials(resampling, base, degrees, grids.lambda_axis(lambdas), rest)
    return _plan_pipeline(resampling, base, degrees, lambdas, rest)


def try_candidates(search: GridSearch, metric: Metric) -> dict[Point, ResampleResult]:
    """Every point of the grid, simplest first. A default grid is widened for as long as the best lies on its edge."""
    axes, results = search.axes, dict[Point, ResampleResult]()
    if (count := prod(len(axis.tried) for axis in axes)) > _MOST_CANDIDATES:
        raise InputError(
            f"The grid has {count:,} candidates, and the limit is {_MOST_CANDIDATES:,}. Give fewer values."
        )
    while new := [point for point in product(*(axis.tried for axis in axes)) if point not in results]:
        tried = search.run([search.settings(point) for point in new], optional=bool(results))
        results = dict(sorted((results | dict(zip(new, tried, strict=True))).items()))
        if (best := best_point(results, metric)) is not None:
            axes = tuple(axis.widened(place) for axis, place in zip(axes, best, strict=True))
    return results


def best_point(results: Mapping[Point, ResampleResult], metric: Metric) -> Point | None:
    """The point with the best score, and of equals the simplest; None if none has a score."""
    best = best_of(list(results.values()), metric)
    return next((point for point, result in results.items() if result is best), None)


def _plan_polynomials(
    resampling: Resampling, base: EstimatorLearner, degrees: object, lambdas: Axis, rest: Settings
) -> GridSearch:
    family, rows = Polynomials(base, resampling.data), len(resampling.data)
    path = None
    if family.has_path and not (rest or resampling.metric.reads_decisions):
        path = LinearPath(family, resampling.folds, resampling.run.seed, resampling.run.workers.count)
    if degrees is None:
        axis = grids.default_degrees(family, rows, on_path=path is not None)
    else:
        axis = grids.given_degrees(degrees)
        if axis.values[-1] > 1 and not family.numbers:
            raise InputError("Degrees above 1 need numeric columns, in a table or a dense matrix. Use degree 1.")
        in_blocks = path is not None and not resampling.data.classes
        grids.refuse_too_large(family.numbers, axis.values[-1], rows, in_blocks=in_blocks)
    others = grids.grid_axes(rest, family.model(1, 1.0).estimator, rows)
    return PolynomialSearch(resampling, base, (axis, lambdas, *others), family, path)


def _plan_pipeline(
    resampling: Resampling, base: EstimatorLearner, degrees: object, lambdas: object, rest: Settings
) -> GridSearch:
    axes, learner = [], find_learner(base.estimator)[1]
    has_penalty = penalty_setting(learner, 1.0).keys() <= settings(learner).keys()
    if not has_penalty and (lambdas is not None or degrees is None):
        raise InputError(
            "The pipeline ends in LinearRegression, which has no lambda. End it in Ridge, or give degrees."
        )
    if degrees is not None:
        axes.append(grids.given_degrees(degrees))
        sample = resampling.data.take(resampling.folds[0].train[-_SAMPLE_ROWS:])
        plain = PipelineSearch(resampling, base, ()).model({"degree": 1})
        if (inputs := resampling.inputs(plain, sample)[0]) is not None:
            columns = min(inputs.shape[1], len(resampling.data.columns("number")) or inputs.shape[1])
            columns = columns if _own_degree(base.estimator) else inputs.shape[1]
            grids.refuse_too_large(columns, axes[0].values[-1], len(resampling.data), in_blocks=False)
    if has_penalty:
        axes.append(grids.lambda_axis(lambdas))
    return PipelineSearch(resampling, base, (*axes, *grids.grid_axes(rest, base.estimator, len(resampling.data))))


def _own_degree(estimator: Estimator) -> str | None:
    """The setting that holds the degree, in a pipeline that already makes powers."""
    steps = [name for name, part in settings(estimator, deep=True).items() if isinstance(part, PolynomialFeatures)]
    return f"{steps[0]}__degree" if steps else None


def _with_settings(model: EstimatorLearner, chosen: Settings) -> EstimatorLearner:
    objects = _objects(chosen)
    if plain := {name: value for name, value in chosen.items() if name not in objects}:
        model = model.edited(edits.set_params(**plain))
    if not objects:
        return model
    located = {locate(name, model.estimator): clone(value, safe=False) for name, value in objects.items()}
    return replace(model, estimator=unfitted_copy(model.estimator).set_params(**located))


def _objects(chosen: Settings) -> Settings:
    """The settings whose values are no plain data, such as estimators of the user's own."""

    def is_plain(value: object) -> bool:
        try:
            to_recipe(value)
        except InputError:
            return False
        return True

    return {name: value for name, value in chosen.items() if not is_plain(value)}

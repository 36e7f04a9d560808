"""The columns and categories that a trained model knows, read from the fitted state of its parts."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from baho.learners.editing.recipes import METHODS
from baho.learners.library import library_of_part
from baho.learners.native import NativeModel
from baho.learners.protocols import Estimator
from baho.learners.structure import base_classes, class_name, steps
from baho.learners.wrappers import fitted_inside, is_sampler, own_steps


def known_columns(fitted: Estimator, present: Sequence[Any] = ()) -> list[str]:
    """The names that it was trained with, if it kept them. LightGBM's are spelt as among `present`."""
    first = _steps(fitted)[0]
    if inner := [names for one in fitted_inside(first) if (names := known_columns(one, present))]:
        return max(inner, key=lambda names: "".join(names).count(" "))  # those that LightGBM did not rewrite
    found = getattr(first, "feature_names_in_", getattr(first, "feature_names_", None))  # the second is CatBoost's
    names = [] if found is None else [str(name) for name in found]
    if names in ([f"{prefix}{place}" for place in range(len(names))] for prefix in ("", "Column_")):
        return []
    rewrites = isinstance(first, NativeModel) or "LGBMModel" in base_classes(first)
    written = {_underscored(name): str(name) for name in present} if rewrites else {}
    return [name if name in present else written.get(name, name) for name in names]


def known_levels(fitted: Estimator) -> dict[str, pd.Index]:
    """For each column that reaches one of scikit-learn's encoders as it is, but for its gaps or its type."""
    return {name: pd.Index(levels).dropna() for name, levels in _levels(fitted, known_columns(fitted))}


def columns_with_none(fitted: Estimator) -> set[str]:
    """Those in which an encoder saw None for a gap. It takes NaN for another value."""
    return {name for name, levels in _levels(fitted, known_columns(fitted)) if any(one is None for one in levels)}


def known_categories(fitted: Estimator, columns: Sequence[str], text: Collection[str] = ()) -> dict[str, Sequence[Any]]:
    """For each of `columns` that reaches a booster as it is, and that it took as a category. `text` hold words."""
    return dict(_categories(fitted, {name: name for name in columns}, text))


def _categories(
    fitted: Estimator, sources: dict[str, str], text: Collection[str]
) -> Iterator[tuple[str, Sequence[Any]]]:
    """`sources` gives, for each name that the next step sees, the column that it still is."""
    for step in _steps(fitted):
        if not sources:
            return
        for inner in fitted_inside(step):
            yield from _categories(inner, sources, text)
        own = {_underscored(name): source for name, source in sources.items()} | sources
        found = library_of_part(step).categories([name for name in own if own[name] in text])
        yield from ((own[name], levels) for name, levels in found.items() if name in own)
        if isinstance(step, ColumnTransformer):
            sources = {
                name: sources[column]
                for branch, column in _passed_through(step)
                for name in (column, f"{branch}__{column}")
                if column in sources
            }
        elif not (is_sampler(step) or _keeps_values(step)):
            return


def _passed_through(step: Estimator) -> Iterator[tuple[str, str]]:
    """Each column that a ColumnTransformer leaves as it is, after the name of its branch."""
    columns = list(getattr(step, "feature_names_in_", ()))
    names = pd.DataFrame([columns], columns=columns)
    for name, branch, own in step.transformers_:
        if columns and class_name(branch) == "FunctionTransformer" and branch.func is None:
            yield from ((name, column) for column in np.ravel(_safe_indexing(names, own, axis=1)))


def _levels(fitted: Estimator, columns: list[str]) -> Iterator[tuple[str, list[Any]]]:
    for step in steps(fitted):
        for inner in fitted_inside(step):
            yield from _levels(inner, columns)
        if isinstance(step, ColumnTransformer):
            for _, branch, own in getattr(step, "transformers_", ()):
                if isinstance(own, list | tuple | pd.Index) and set(own) <= set(columns):
                    yield from _levels(branch, list(own))
        elif isinstance(found := getattr(step, "categories_", None), list) and len(found) == len(columns):
            yield from zip(columns, map(list, found), strict=True)
        if not _keeps_values(step):
            return


def _steps(fitted: Estimator) -> list[Estimator]:
    """As `steps`, and those of a pipeline that resamples too."""
    return [one for step in own_steps(fitted) for one in _steps(step)] if isinstance(fitted, Pipeline) else [fitted]


def _underscored(name: object) -> str:
    return str(name).replace(" ", "_")


def _keeps_values(step: Estimator) -> bool:
    if class_name(step) == "FunctionTransformer":
        return step.func in (None, np.asarray, pd.DataFrame) or repr(step.func) == repr(METHODS["astype"])
    return class_name(step) == "SimpleImputer"

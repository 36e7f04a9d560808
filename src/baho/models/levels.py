"""The categories that a trained model's encoders know, and new rows that spell them in another way."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer

from baho.data.kinds import Features
from baho.data.spellings import respellings
from baho.models.protocols import Estimator
from baho.models.recipes import METHODS
from baho.models.structure import class_name, steps
from baho.reading.options import Notation
from baho.report.numbers import percent

Levels = Mapping[str, pd.Index]

_MANY_UNSEEN = 0.2
_MOST_LEVELS = 1_000  # among more, new ones are to be expected


def known_levels(fitted: Estimator) -> dict[str, pd.Index]:
    """For each column that reaches one of scikit-learn's encoders as it is, but for its gaps or its type."""
    return dict(_levels(fitted, list(getattr(fitted, "feature_names_in_", ()))))


def _levels(fitted: Estimator, columns: list[object]) -> Iterator[tuple[str, pd.Index]]:
    for step in steps(fitted):
        if isinstance(step, ColumnTransformer):
            for _, branch, own in getattr(step, "transformers_", ()):
                if isinstance(own, list | tuple | pd.Index) and set(own) <= set(columns):
                    yield from _levels(branch, list(own))
        elif isinstance(found := getattr(step, "categories_", None), list) and len(found) == len(columns):
            yield from (
                (str(name), pd.Index(list(levels)).dropna()) for name, levels in zip(columns, found, strict=True)
            )
        if not _keeps_values(step):
            return


def _keeps_values(step: Estimator) -> bool:
    if class_name(step) == "FunctionTransformer":
        return step.func in (None, np.asarray, pd.DataFrame) or repr(step.func) == repr(METHODS["astype"])
    return class_name(step) == "SimpleImputer"


def notations_for(levels: Levels) -> dict[str, Notation]:
    """For a model that baho did not train: a file's cells get the type that its encoders saw."""
    kinds = {"string": Notation("category"), "integer": Notation("number"), "floating": Notation("number")}
    return {
        name: kinds[known.inferred_type]
        for name, known in levels.items()
        if known.inferred_type in kinds and "True" not in known
    }


def respelt(X: Features, levels: Levels) -> Features:
    """Gives categories their known letter case and width, and codes the leading zeros that a spreadsheet took."""
    for name in (name for name in levels if isinstance(X, pd.DataFrame) and name in X):
        codes = [level for level in levels[name] if isinstance(level, str) and level.isdecimal()]
        padded = {bare: code for code in codes if (bare := code.lstrip("0") or "0") != code}
        changes = respellings(levels[name], X[name].unique())
        if len({code.lstrip("0") for code in codes}) == len(codes):
            changes |= padded
        if changes and X[name].isin(changes).any():
            X = X.assign(**{name: X[name].astype(object).replace(changes).astype(X[name].dtype.name)})
    return X


def unseen_notes(X: Features, levels: Levels) -> Iterator[str]:
    for name, known in levels.items():
        if isinstance(X, pd.DataFrame) and name in X and len(known) <= _MOST_LEVELS:
            cells = X[name].dropna()
            unseen = cells[~(cells.isin(known) | cells.astype(str).isin(known))]
            if len(unseen) > _MANY_UNSEEN * len(X):
                yield (
                    f'In "{name}", {percent(len(unseen) / len(X))} of the rows hold values that the model never saw, '
                    f'such as "{str(unseen.iloc[0])[:40]}".'
                )

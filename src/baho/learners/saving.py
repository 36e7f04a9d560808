"""A fitted model as a skops file that needs no baho to open, with what is known of its columns and labels."""

import platform
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from baho.data.containers import Features, column_names, is_frame, to_pandas
from baho.data.reading.read_options import Notation
from baho.errors import InputError
from baho.learners.columns import Column, describe
from baho.learners.editing.ignoring import has_constant_columns
from baho.learners.guard import guard_for
from baho.learners.levels import known_columns
from baho.learners.protocols import Estimator
from baho.learners.structure import library, parts
from baho.report.estimates import Label
from baho.report.files import AnyPath

FORMAT = 3
MANIFEST = "requirements.json"  # a member of the archive that skops ignores
GUARD = "as_read"  # the name of a first step that a frame from another reader needs


class Reading(msgspec.Struct, frozen=True, omit_defaults=True):
    """How the training file was read."""

    notations: dict[str, Notation] = {}
    na: tuple[str, ...] = ()
    header: bool = True


class Manifest(msgspec.Struct, frozen=True):
    format: int = FORMAT
    python: str = ""
    requires: dict[str, str] = {}
    trusted: tuple[str, ...] = ()  # the types that skops must be told to trust
    labels: tuple[Label, ...] = ()  # the user's own, in the order of the model's `classes_`
    reading: Reading = Reading()
    categorical: tuple[str, ...] = ()  # in format 2, the columns that had pandas' type "category"
    judged_by: dict[str, str | float] = {}  # the metric and any costs, as keywords
    columns: tuple[Column, ...] = ()  # those that the model takes, in its order
    positive: Label | None = None  # of two classes


@dataclass(frozen=True)
class Destination:
    """Where to save a model that is trained on a file, with how that was read."""

    path: Path
    reading: Reading

    def __fspath__(self) -> str:
        return str(self.path)


def described(
    fitted: Estimator, path: AnyPath, classes: Sequence[Label] = (), X: Features = None, **judged_by: Any
) -> tuple[Estimator, Manifest]:
    """What a file holds: the model, behind its guard if it needs one, and its manifest, but for the types to trust."""
    if has_constant_columns(fitted):
        raise InputError(
            "The model was not saved, since your pipeline reads a suspect column. Take the column out of the pipeline "
            "and pass --drop; or, if it is known when you predict, pass --trust."
        )
    table = to_pandas(X) if is_frame(X) else pd.DataFrame()
    names = _names_taken(fitted, column_names(X))
    frame = table[[str(name) for name in names if str(name) in table]]
    written = path.reading.notations if isinstance(path, Destination) else {}
    reading = path.reading if isinstance(path, Destination) else Reading(notations_of(frame))
    guard = guard_for(frame, reading.notations, reading.na) if isinstance(path, Destination) else None
    whole = fitted if guard is None else Pipeline([(GUARD, guard), ("model", fitted)])
    return whole, Manifest(
        python=platform.python_version(),
        requires=_needs(whole),
        labels=_labels(fitted, classes),
        reading=reading,
        judged_by={key: value for key, value in judged_by.items() if isinstance(value, str | int | float)},
        columns=tuple(
            describe(name, frame[str(name)], written.get(name)) if str(name) in frame else Column(name)
            for name in names
        ),
        positive=classes[1] if len(classes) == 2 else None,
    )


def _names_taken(fitted: Estimator, present: list[Any]) -> list[Any]:
    """Scikit-learn keeps no names that are numbers. They are those of the table, if it is as wide as the model."""
    is_whole = getattr(fitted, "n_features_in_", None) == len(present) and present != list(range(len(present)))
    return known_columns(fitted, present) or (present if is_whole else [])


def notations_of(frame: pd.DataFrame) -> dict[str, Notation]:
    """For a model that was trained on a frame: a file's text must become the same types."""
    kinds: dict[str, Any] = {
        "string": "category",
        "boolean": "boolean",
        "datetime64": "date",
        "integer": "number",
        "floating": "number",
    }
    held = {
        name: pd.api.types.infer_dtype(cells.cat.categories if cells.dtype == "category" else cells)
        for name, cells in frame.items()
    }
    return {name: Notation(kinds[kind]) for name, kind in held.items() if kind in kinds}


def _labels(fitted: Estimator, classes: Sequence[Label]) -> tuple[Label, ...]:
    """Some libraries know the classes only by their places in sorted order."""
    own = tuple(np.asarray(getattr(fitted, "classes_", ())).tolist())
    is_coded = len(own) == len(classes) and not set(own) <= set(classes)
    return tuple(classes[place] for place in np.argsort(np.array(classes))) if is_coded else own


def _needs(fitted: Estimator) -> dict[str, str]:
    modules = {"numpy", "scipy", "pandas", "pyarrow", "sklearn", "skops"} | {library(part) for part in parts(fitted)}
    distributions = packages_distributions()
    return {name: version(name) for module in sorted(modules) for name in distributions.get(module, [])}

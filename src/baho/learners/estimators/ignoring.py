"""A model that no longer reads some columns, and still takes the table as the user has it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import _safe_indexing

from baho.data.containers import column_names, is_stacked, with_constants
from baho.data.task import Task
from baho.errors import InputError, UserCodeError, user_code
from baho.learners.custom.function_learner import FunctionLearner
from baho.learners.editing import edits
from baho.learners.editing.edits import Edit
from baho.learners.editing.recipes import Recipe, chosen_params, recipe_for, to_recipe
from baho.learners.estimators.adapter import EstimatorLearner, editable
from baho.learners.estimators.addressing import may_address_columns, reads_the_same
from baho.learners.learner import BaseLearner
from baho.learners.named import named_model, preprocessing_for
from baho.learners.protocols import Estimator, Settings
from baho.learners.structure import class_name, named_parts, parts, settings, unfitted_copy
from baho.learners.wrappers import layers, searched

_STEP, _WHY = "leave_out", "Leave out what the score must not rest on."
_WHY_DROPPED = "Name no column that is dropped."
# The checks ask for the same model again and again, and an answer may cost fits.
_NARROWINGS: WeakKeyDictionary[BaseLearner, dict[tuple[str, ...], list[Edit]]] = WeakKeyDictionary()


def ignoring(learner: BaseLearner, data: Task, seed: int) -> BaseLearner:
    """The model as the user gave it, without the columns `data.ignored`. If it needs them, it gets constants."""
    if isinstance(learner, FunctionLearner):
        return learner.leaving_out(_constants(data), data.X)
    model = editable(learner)
    if model.name is not None:
        given = named_model(model.name, data, seed)
        return EstimatorLearner.of(given, model.label, model.name).edited(*model.history)
    own = EstimatorLearner.of(model.given, model.label).edited(
        *(edit for edit in model.history if edit.keys() & {"set", "unfreeze"} or edit.get("why") == _WHY_DROPPED)
    )
    if model.is_prepared:
        return replace(own.edited(edits.prepare(preprocessing_for(own.estimator, data))), is_prepared=True)
    known = _NARROWINGS.setdefault(model, {})
    if data.ignored not in known:
        known[data.ignored] = _narrowing(own, data, seed)
    if changes := known[data.ignored]:
        return own.edited(edits.explained(changes[0], _WHY), *changes[1:])
    if edit := _assigning(data):
        return own.edited(edits.explained(edit, "The model needs its columns in place, so these become constants."))
    step = FunctionTransformer(partial(with_constants, constants=_constants(data)))
    return own.replaced(make_pipeline(step, own.estimator), own.label)


def _narrowing(own: EstimatorLearner, data: Task, seed: int) -> list[Edit]:
    """The edits that take the columns away. There are none for a model that cannot do without them."""
    if is_stacked(data.X):
        return []
    if not may_address_columns(own.estimator):
        return [_dropping(data)]
    found = _reselecting(own.estimator, data)
    if found and not any(map(_needs_its_width, found.narrowed)):
        return [found.edit]
    with suppress(InputError, UserCodeError):  # a setting is no plain data, or refuses its shorter list
        if found and _holds(own, [found.edit], data, seed):
            return [found.edit]
        if _holds(own, changes := [*_unnaming(own.estimator, data, data.ignored), _dropping(data)], data, seed):
            return changes
    return []


def _holds(own: EstimatorLearner, changes: list[Edit], data: Task, seed: int) -> bool:
    return reads_the_same(own.edited(*changes), own, data, with_constants(data.X, _constants(data)), seed)


def without_dropped(learner: BaseLearner, data: Task) -> tuple[BaseLearner, tuple[str, ...]] | None:
    """A fallback, with its note, for a model that names a column which the user dropped."""
    if not isinstance(learner, EstimatorLearner) or not data.dropped:
        return None
    try:
        changes = _unnaming(learner.estimator, data, data.dropped)
        narrowed = learner.edited(*(edits.explained(edit, _WHY_DROPPED) for edit in changes))
    except (InputError, UserCodeError):  # a setting is no plain data, or refuses its shorter list
        return None
    note = "The model names a column that is dropped, so baho took it out of a copy."
    return (narrowed, (note,)) if changes else None


def without_series(learner: BaseLearner, data: Task) -> tuple[BaseLearner, tuple[str, ...]] | None:
    """A fallback, with its note, for a model that was not written to read the column of the series."""
    if data.series is None or data.role_feature is None or learner.is_named:
        return None
    note = f'{learner.label} cannot read "{data.role_feature}", so it does not know which series a row is of.'
    if isinstance(learner, FunctionLearner):
        return learner.leaving_out(_constants(data.ignoring([data.role_feature])), data.X), (note,)
    dropping = _dropping(replace(data, ignored=(data.role_feature,)))
    return editable(learner).edited(edits.explained(dropping, "The model cannot read the series.")), (note,)


def unread_columns(learner: BaseLearner, data: Task, columns: Sequence[str]) -> list[str]:
    """Those of `columns` that the model's first step is known to drop."""
    if not isinstance(learner, EstimatorLearner) or not (found := _leading_selector(learner.estimator, data)):
        return []
    _, joined, _ = found
    branches = [(step, _addresses(picked, data)) for _, step, picked in joined.transformers]

    def is_read(address: str | int) -> bool:
        takers = [step for step, picked in branches if address in (picked or ())]
        return any(step != "drop" for step in takers or [joined.remainder])

    are_known = all(picked is not None for _, picked in branches)
    return [column for column in columns if are_known and not is_read(data.addresses[column])]


def _leading_selector(estimator: Estimator, data: Task) -> tuple[str, Estimator, list[Estimator]] | None:
    """The ColumnTransformer that the model begins with, between its name for `set_params` and the later steps."""
    found = next((layer for layer in layers(estimator) if isinstance(layer.part, Pipeline)), None)
    if found is None or is_stacked(data.X):
        return None
    (name, joined), *later = found.part.steps
    place = found.prefix + name
    is_searched = not searched(estimator).isdisjoint([place, f"{place}__transformers", f"{place}__remainder"])
    if class_name(joined) != "ColumnTransformer" or is_searched:
        return None
    return place, joined, [step for _, step in later]


class _Reselection(NamedTuple):
    edit: Edit
    narrowed: list[Estimator]  # the steps that may get fewer columns


def _reselecting(estimator: Estimator, data: Task) -> _Reselection | None:
    """Takes the columns out of the lists of a leading ColumnTransformer, unless it would then read nothing."""
    if not (found := _leading_selector(estimator, data)):
        return None
    place, joined, later = found
    unread, selections = [data.addresses[column] for column in data.ignored], {}
    has_remainder = reads_any = joined.remainder != "drop"
    narrowed = [joined.remainder, *later]
    for branch, step, columns in joined.transformers:
        if (read := _addresses(columns, data)) is None:
            return None
        if (kept := [address for address in read if address not in unread]) != read:
            selections[branch] = kept
            narrowed += [step] if kept else []
        reads_any |= bool(kept) and step != "drop"
    edit = edits.reselect(place, selections, unread if has_remainder else [])
    return _Reselection(edit, [step for step in narrowed if not isinstance(step, str | None)]) if reads_any else None


def _unnaming(estimator: Estimator, data: Task, gone: Sequence[str]) -> list[Edit]:
    """Takes those `gone` out of every list of columns in the model's settings, such as CatBoost's `cat_features`."""
    changes = []
    for place, part in reversed(named_parts(unfitted_copy(estimator)).items()):  # inner first, as a branch may go
        if class_name(part) == "ColumnTransformer":
            if kept := _shortened({branch: columns for branch, _, columns in part.transformers}, data, gone):
                changes.append(edits.reselect(place, kept, []))
        elif kept := _shortened(
            {key: one for key, one in settings(part).items() if not isinstance(one, str)}, data, gone
        ):
            changes.append(edits.set_params(**{f"{place}__{name}".removeprefix("__"): kept[name] for name in kept}))
    return changes


def _shortened(lists: Settings, data: Task, gone: Sequence[str]) -> Settings:
    """Those that hold only names of columns, one of `gone` among them; without it."""
    columns = {*data.addresses, *gone}
    shorter: Settings = {}
    for key, names in lists.items():
        listed = list(names) if isinstance(names, list | tuple | dict | pd.Index) else [names]
        if all(isinstance(name, str) and name in columns for name in listed) and set(listed) & set(gone):
            kept = [name for name in listed if name not in gone]
            if isinstance(names, dict):
                shorter[key] = {name: names[name] for name in kept}
            else:
                shorter[key] = tuple(kept) if isinstance(names, tuple) else kept  # CatBoost is cloned only with a tuple
    return shorter


def _needs_its_width(step: Estimator) -> bool:
    return may_address_columns(step) or any("n_components" in chosen_params(part) for part in parts(step))


def _addresses(columns: object, data: Task) -> list[str | int] | None:
    """The columns that a ColumnTransformer's branch picks, by name, position, mask, slice or function."""
    everyone = list(data.addresses.values())
    try:
        with user_code():
            key = columns(data.X) if callable(columns) else columns
            places = _safe_indexing(pd.DataFrame([range(len(everyone))], columns=everyone), key, axis=1)
    except UserCodeError:
        return None
    return [everyone[place] for place in np.ravel(places).astype(int)]


def _dropping(data: Task) -> Edit:
    names = [name for name in column_names(data.X) if str(name) in data.ignored]
    if isinstance(data.X, pd.DataFrame):
        kept = [name for name in column_names(data.X) if name not in names]
        return _calling({"drop": to_recipe(names), "keep": to_recipe(kept)})
    if names:
        return _calling({"call": "drop", "args": [to_recipe(names)], "kwargs": {}})
    places = [data.addresses[name] for name in data.ignored]
    return edits.prepare(FunctionTransformer(np.delete, kw_args={"obj": places, "axis": 1})) | {"name": _STEP}


def _assigning(data: Task) -> Edit | None:
    """None where the constants cannot be set by plain data."""
    constants = _constants(data)
    if not isinstance(data.X, pd.DataFrame) or not all(isinstance(address, str) for address in constants):
        return None
    try:
        kwargs = {name: to_recipe(value) for name, value in constants.items()}
    except InputError:
        return None
    return _calling({"call": "assign", "args": [], "kwargs": kwargs})


def _calling(func: Recipe) -> Edit:
    return {"prepare": recipe_for("FunctionTransformer", func=func), "name": _STEP}


def _constants(data: Task) -> dict[str | int, object]:
    """One of each ignored column's own values."""
    frame = replace(data, ignored=()).frame
    assert frame is not None
    return {data.addresses[name]: frame[name].iloc[frame[name].notna().argmax()] for name in data.ignored}


def has_dropped(learner: BaseLearner) -> bool:
    """Whether a model from `ignoring` has really lost its columns, and so can be saved."""
    return isinstance(learner, EstimatorLearner) and not has_constant_columns(learner.estimator)


def has_constant_columns(estimator: Estimator) -> bool:
    """Whether `ignoring` had to give it constants, in a step that cannot be saved."""
    functions = [getattr(part, "func", None) for part in parts(estimator)]
    return any(
        getattr(function, "func", None) is with_constants or repr(function).startswith("operator.methodcaller('assign'")
        for function in functions
    )

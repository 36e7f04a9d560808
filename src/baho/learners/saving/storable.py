"""Changes to a model on its way into a file and out of it. None of them changes a prediction."""

from collections.abc import Callable, Iterator
from copy import copy, deepcopy
from datetime import timezone, tzinfo
from inspect import ismodule
from operator import methodcaller
from os import PathLike, fspath
from typing import Any
from zoneinfo import ZoneInfo

import joblib
import numpy as np
import pandas as pd

from baho.errors import user_code
from baho.learners.protocols import Estimator
from baho.learners.saving.safety import BOOSTER_OUTPUTS
from baho.learners.structure import class_name, library

_DRAWS = 100  # values that stand in for a search's distribution, should the model be fitted again
_LIBRARIES = ("sklearn", "imblearn", "skrub", "lightgbm", "xgboost", "catboost")


def storable(model: Estimator) -> Estimator:
    """The model, or a copy with plain values in place of those settings that a file cannot safely hold."""
    plain: dict[int, Any] = {}
    for value in held_by(model, lambda part: library(part) in _LIBRARIES):
        if isinstance(value, pd.Index | pd.Series):
            plain[id(value)] = value.tolist()
        elif isinstance(value, PathLike):
            plain[id(value)] = fspath(value)
        elif isinstance(value, pd.DatetimeTZDtype) and library(value.tz) == "pytz":
            plain[id(value)] = pd.DatetimeTZDtype(value.unit, _standard_zone(value.tz))
        elif isinstance(value, tzinfo) and library(value) == "pytz":
            plain[id(value)] = _standard_zone(value)
        elif isinstance(value, joblib.Memory):
            plain[id(value)] = None
        elif library(value) == "scipy" and hasattr(value, "rvs"):  # a search's distribution
            with user_code():
                plain[id(value)] = value.rvs(size=_DRAWS, random_state=0).tolist()
        elif class_name(value) == "FunctionTransformer" and (call := _as_method_call(value)):
            plain[id(value)] = copy(value).set_params(func=call, kw_args=None)
    if not plain:
        return model
    return deepcopy(model, plain)  # which takes these for the copies that it has made already


def _as_method_call(step: Estimator) -> methodcaller | None:
    """For the methods of DataFrame that advice uses. skops can name neither them nor a call's keywords."""
    keywords = step.kw_args or {}
    if step.func is pd.DataFrame.astype and keywords.keys() == {"dtype"}:
        return methodcaller("astype", keywords["dtype"])
    if step.func is pd.DataFrame.drop and "columns" in keywords and hasattr(step, "feature_names_in_"):
        kept = pd.Index(step.feature_names_in_).drop(keywords["columns"], errors="ignore")
        return methodcaller("filter", kept.tolist())
    return None


def _standard_zone(zone: Any) -> tzinfo:
    """For one of pytz, which pandas 2 uses, and which skops cannot store."""
    return ZoneInfo(zone.zone) if zone.zone else timezone(zone.utcoffset(None))


def stop_writing(model: Estimator) -> None:
    """Switches off, in place, each setting that would make a fit of a copy write files or join a network."""
    for part in list(held_by(model, lambda part: not ismodule(part))):
        libraries = {
            kind.__module__.partition(".")[0] for kind in type(part).__mro__ if kind.__module__ != "sklearn.base"
        }
        state = getattr(part, "__dict__", {})
        if libraries & {"sklearn", "imblearn"} and state.get("memory") is not None:
            part.memory = None
        for name in ("_other_params", "_init_params"):  # LightGBM's and CatBoost's
            if libraries & {"lightgbm", "catboost"} and name in state:
                with user_code():
                    state[name] = {key: one for key, one in state[name].items() if not BOOSTER_OUTPUTS.fullmatch(key)}
        if "catboost" in libraries and "_init_params" in state:
            state["_init_params"]["allow_writing_files"] = False


def held_by(model: Estimator, enters: Callable[[Any], bool]) -> Iterator[Any]:
    """Everything in the model, through its containers and the attributes of each object that `enters` accepts."""
    seen: dict[int, object] = {}
    waiting: list[Any] = [model]
    while waiting:
        value = waiting.pop()
        if id(value) in seen or isinstance(value, str | int | float | type):
            continue
        seen[id(value)] = value
        yield value
        if isinstance(value, dict):
            waiting.extend(value.values())
        elif isinstance(value, list | tuple | set | frozenset):
            waiting.extend(value)
        elif isinstance(value, np.ndarray):
            waiting.extend(np.asarray(value).flat if value.dtype == object else ())
        elif enters(value):
            waiting.extend(getattr(value, "__dict__", {}).values())

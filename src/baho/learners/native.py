"""Trained models that are no estimators: native boosters, statsmodels results and bare functions."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from importlib import import_module
from json import loads
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from baho.data.containers import Features, is_frame, to_pandas
from baho.data.labels import label_order
from baho.learners.structure import library


class NativeModel:
    """A model that can predict and cannot be fitted. Its answers are numbers, labels or probabilities."""

    def __init__(
        self, name: str, predict: Callable[[Features], Any], role: str | None = None, columns: Sequence[str] = ()
    ) -> None:
        self.name, self.predict, self.role = name, predict, role
        if columns:
            self.feature_names_in_ = list(columns)


def as_native(model: Any) -> NativeModel | None:
    """None for a model that can be fitted, and for anything that is no model."""
    if isinstance(model, NativeModel):
        return model
    kind = library(model), type(model).__name__
    if kind == ("lightgbm", "Booster"):
        return _of_lightgbm(model)
    if kind == ("xgboost", "Booster"):
        return _of_xgboost(model)
    if kind == ("catboost", "CatBoost") and model.is_fitted():
        role = "classifier" if len(model.classes_) else "regressor"
        return NativeModel("CatBoost model", partial(_by_catboost, model), role, model.feature_names_)
    if "ResultsWrapper" in _ancestors(model):
        return _of_statsmodels(model)
    predict = getattr(model, "predict", model)
    if isinstance(model, type) or hasattr(model, "fit") or hasattr(model, "predict_proba") or not callable(predict):
        return None
    return NativeModel(getattr(model, "__name__", type(model).__name__), predict)


def load_native(data: bytes) -> object | None:
    """The booster in a file that its library's `save_model` wrote; None for any other file."""
    if data.startswith((b"tree\n", b"tree\r\n")):
        booster: object = import_module("lightgbm").Booster(model_str=data.decode().replace("\r\n", "\n"))
    elif data.startswith(b"CBM1"):
        booster = import_module("catboost").CatBoost().load_model(blob=data)
    elif data.startswith(b"{") and b"learner" in data[:32]:  # JSON, or its binary form
        booster = import_module("xgboost").Booster(model_file=bytearray(data))
    else:
        return None
    return booster


def _of_lightgbm(booster: Any) -> NativeModel:
    objective = str(booster.dump_model(num_iteration=1).get("objective", ""))
    role = "classifier" if objective.startswith(("binary", "multiclass")) else "regressor"
    is_known = objective and not objective.startswith("cross_entropy")  # that one is for labels and shares alike
    return NativeModel(
        "LightGBM booster", partial(_by_lightgbm, booster), role if is_known else None, booster.feature_name()
    )


def _by_lightgbm(booster: Any, X: Features) -> Any:
    """It keeps its categories without their columns' names, and recodes any column that comes as a category."""
    if is_frame(X):
        X = _with_flags_as_numbers(X)
    if is_frame(X) and booster.pandas_categorical:
        places = [place for place, dtype in enumerate(X.dtypes) if dtype.kind == "O"]
        if len(places) < len(booster.pandas_categorical):  # categories that are numbers
            places += booster.params.get("categorical_column") or booster.params.get("categorical_feature") or []
        X = X.astype(dict.fromkeys(X.columns[sorted(set(places))], "category"))
    return booster.predict(X)


def _of_xgboost(booster: Any) -> NativeModel:
    objective = loads(booster.save_config())["learner"]["objective"]["name"]
    role = "classifier" if objective.startswith(("binary", "multi")) else "regressor"
    names = booster.feature_names or ()
    found = booster.get_categories(export_to_arrow=True)
    pairs = () if found.empty() else found.to_arrow()
    levels = {name: values.to_pylist() for name, values in pairs if values is not None}
    predict = partial(_by_xgboost, booster, objective, levels)
    return NativeModel("XGBoost booster", predict, None if objective == "reg:logistic" else role, names)


def _by_xgboost(booster: Any, objective: str, levels: Mapping[str, Collection[Any]], X: Features) -> Any:
    if is_frame(X):  # a category that it never saw counts as missing
        X = _with_flags_as_numbers(X)
        X = X.assign(**{name: X[name].astype("category").cat.set_categories(own) for name, own in levels.items()})
    matrix = import_module("xgboost").DMatrix(X, enable_categorical=True)
    answer = booster.predict(matrix, output_margin=objective == "multi:softmax")  # or else it gives class codes
    return expit(answer) if objective == "binary:logitraw" else answer


def _with_flags_as_numbers(X: Features) -> pd.DataFrame:
    """Flags with gaps are objects in pandas, which a booster refuses."""
    frame = to_pandas(X)
    objects = [name for name in frame if frame[name].dtype == object]
    return frame.astype({name: float for name in objects if pd.api.types.infer_dtype(frame[name]) == "boolean"})


def _by_catboost(model: Any, X: Features) -> Any:
    if not len(model.classes_):
        is_on_logs = model.get_all_params()["loss_function"].startswith(("Poisson", "Tweedie"))
        return model.predict(X, prediction_type="Exponent" if is_on_logs else "RawFormulaVal")
    labels = np.asarray(model.classes_).tolist()
    order = sorted(range(len(labels)), key=lambda place: label_order(labels[place]))
    return model.predict(X, prediction_type="Probability")[:, order]


def _ancestors(thing: object) -> set[str]:
    return {kind.__name__ for kind in type(thing).__mro__ if kind.__module__.startswith("statsmodels.")}


def _of_statsmodels(results: Any) -> NativeModel:
    model = results.model
    kinds = _ancestors(model) | _ancestors(getattr(model, "family", None))
    role: str | None = "regressor"
    if kinds & {"BinaryModel", "Binomial", "OrderedModel"}:  # the first two fit shares too
        role = "classifier" if np.array_equal(model.endog, np.rint(model.endog)) else "regressor"
    is_named = isinstance(model.data.orig_exog, pd.DataFrame) and getattr(model, "formula", None) is None
    columns = [str(name) for name in model.data.orig_exog if name != "const"] if is_named else []
    return NativeModel(f"statsmodels {type(model).__name__}", partial(_by_statsmodels, results), role, columns)


def _by_statsmodels(results: Any, X: Features) -> Any:
    model = results.model
    if getattr(model, "formula", None) is not None:
        answer = np.asarray(results.predict(to_pandas(X)))
        # Given two labels, a binomial formula fits the probability of the first.
        is_of_first = answer.ndim == 1 and isinstance(model.endog_names, list) and "[" in model.endog_names[0]
        return 1 - answer if is_of_first else answer
    matrix = np.asarray(X, dtype=float)
    if matrix.shape[1] == model.exog.shape[1] - 1 and "const" in model.exog_names:  # from add_constant
        matrix = np.insert(matrix, model.exog_names.index("const"), 1.0, axis=1)
    return results.predict(matrix)

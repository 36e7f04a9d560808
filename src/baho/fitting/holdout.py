"""From the user's arguments to a problem and its sealed test rows. Only a workflow may import this."""

from collections.abc import Sequence

import numpy as np
from sklearn.model_selection import TimeSeriesSplit

from baho.data.kinds import Features, as_features, count_rows
from baho.data.partition import SealedRows, partition
from baho.data.roles import assign_roles
from baho.data.vectors import ColumnLike
from baho.errors import InputError
from baho.fitting.options import Options, check_options
from baho.fitting.problem import Problem
from baho.metrics.registry import Headline, choose_metric, own_metric, positive_class
from baho.models.spec import declared_objective, declared_role


def hold_out(models: Sequence[object], X: Features, y: ColumnLike, options: Options) -> tuple[Problem, SealedRows]:
    """Splits the table. The models, as the user gave them, only help to decide the task and the metric."""
    check_options(options)
    task = _declared_task(models, options)
    cv = options.get("cv")
    in_order = isinstance(cv, TimeSeriesSplit) and X is not None  # which says that the rows are in time order
    roles = assign_roles(
        X,
        y,
        groups=options.get("groups"),
        time=np.arange(count_rows(as_features(X))) if in_order and options.get("time") is None else options.get("time"),
        gap=options.get("gap") or 0,
        weights=options.get("weights"),
        split=options.get("split"),
        key=options.get("key"),
        drop=options.get("drop") or (),
    )
    parts, sealed = partition(
        roles, task, positive_class(options.get("positive"), options.get("metric")), options.get("seed", 0), cv
    )
    data = parts.data
    headline = choose_metric(options.get("metric"), data.task, np.delete(data.class_counts, data.strays))
    if not headline.is_named and data.task == "regression":
        headline = _trained_for(models) or headline
    return Problem(
        data,
        parts.folds,
        parts.split,
        headline,
        roles.target_name,
        parts.rows_left_out,
        parts.notes,
        parts.folds_are_given,
    ), sealed


def _trained_for(models: Sequence[object]) -> Headline | None:
    """The objective that all the models share, if it is not squared error."""
    objectives = set(map(declared_objective, models))
    metric = own_metric(objectives.pop() or "") if len(objectives) == 1 else None
    return None if metric is None else Headline(metric, "It is what the model was trained for.")


def _declared_task(models: Sequence[object], options: Options) -> str | None:
    """The user's word, else the model's, else what the other arguments imply. None leaves it to the data."""
    roles = {declared_role(model) for model in models} & {"classifier", "regressor"}
    implied = {"regression" if role == "regressor" else "classification" for role in roles}
    if task := options.get("task"):
        implied.add("regression" if task == "regression" else "classification")
    if len(implied) > 1:
        raise InputError("The task and the models disagree: a classifier predicts classes, and a regressor numbers.")
    if task or implied:
        return task or implied.pop()
    name = options.get("metric")
    if isinstance(name, str) and (metric := own_metric(name)):
        return "regression" if "regression" in metric.tasks else "classification"
    return None if options.get("positive") is None else "classification"

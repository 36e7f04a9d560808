"""From the user's arguments to a problem and its sealed test rows. Only a workflow may import this."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.model_selection import TimeSeriesSplit

from baho.data.by import by_columns
from baho.data.kinds import Features, as_features, count_rows
from baho.data.labels import is_positive_guessed
from baho.data.partition import SealedRows, partition
from baho.data.roles import assign_roles
from baho.data.spellings import spelling_notes, with_one_spelling
from baho.data.vectors import ColumnLike
from baho.errors import InputError
from baho.fitting.options import Options, check_options, dropped, metric_and_costs
from baho.fitting.problem import Problem
from baho.metrics.registry import Headline, choose_metric, own_metric, positive_class
from baho.models.spec import declared_objective, declared_role
from baho.report.sheets import check_table_path


def hold_out(
    models: Sequence[object], X: Features, y: ColumnLike, options: Options, *, as_written: bool = False
) -> tuple[Problem, SealedRows]:
    """Splits the table. The models, as the user gave them, only help to decide the task and the metric.

    Each category gets one spelling, unless a model was already trained on the features `as_written`.
    """
    started = time.time()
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
        drop=dropped(options),
    )
    given = None if as_written else roles.X
    if given is not None:
        roles = replace(roles, X=with_one_spelling(given), undropped=with_one_spelling(roles.undropped))
    positive = positive_class(options.get("positive"), options.get("metric"))
    parts, sealed = partition(roles, task, positive, options.get("seed", 0), cv)
    data = parts.data
    metric, costs = metric_and_costs(options)
    if costs and data.task != "binary":
        raise InputError(f"Costs are for two classes, but the task is {data.task}. Leave out fp_cost and fn_cost.")
    counts = np.delete(data.class_counts, data.strays)
    headline = choose_metric(metric, data.task, counts, costs)
    if not headline.is_named and data.task == "regression":
        headline = _trained_for(models) or headline
    rows, folds, labels = count_rows(roles.X), parts.folds, None
    if (path := options.get("predictions")) is not None:
        # The file has one prediction for each row, and must give the same score as the report.
        check_table_path(path)
        folds = tuple(fold for fold in folds if fold.repeat == 0)
        headline = headline._replace(
            metric=replace(headline.metric, is_ranked_by_fold=False)
            if headline.metric.is_ranked_by_fold
            else headline.metric
        )
        own = X.index.to_flat_index() if isinstance(X, pd.DataFrame | pd.Series) else np.arange(rows)
        labels = pd.Series(own if roles.keys is None else roles.keys).iloc[data.rows]
    by = by_columns(options.get("by"), X, rows, y)
    return Problem(
        data,
        folds,
        parts.split,
        headline,
        roles.target_name,
        parts.rows_left_out,
        parts.notes + spelling_notes(given, by),
        parts.folds_are_given,
        by.iloc[data.rows],
        costs,
        labels,
        is_positive_guessed(data.classes, positive),
        started,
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
    return "classification" if any(options.get(key) is not None for key in ("positive", "fp_cost", "fn_cost")) else None

"""The user's own model on every fold: the fits that a run cannot do without."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from baho.data.dataset import Dataset
from baho.data.values import numbers_of
from baho.errors import InputError
from baho.fitting.lab import Lab, Request
from baho.fitting.queries import TRAINING, Query
from baho.fitting.routing import takes_groups, takes_weights
from baho.fitting.trial import Trial
from baho.metrics.metric import Metric
from baho.models import edits
from baho.models.named import preprocessing_for
from baho.models.spec import Model, is_fitted, resolve
from baho.models.structure import steps
from baho.models.wrappers import learners

_VALIDATION_SHARE = 0.35  # of a budget; the checks may need as much again
_NEGLIGIBLE = 0.3  # seconds


def resolve_model(lab: Lab, given: object) -> Model:
    """The model that a name or an estimator stands for, with notes on how it will be treated."""
    model = resolve(given, lab.data, lab.run.seed)
    if model.name and (counts := _infinite(lab.data)):
        listed = ", ".join(f'"{name}" ({count:,})' for name, count in islice(counts.items(), 5))
        lab.run.note(f"Infinite values count as missing: {listed}.")
    if is_fitted(given):
        lab.run.note("The model given was already fitted. A clone of it was fitted afresh on each fold.")
    if lab.data.weights is not None and not takes_weights(model.estimator):
        takes_them = all(map(takes_weights, learners(model.estimator)))
        cause = "cannot be given weights through its wrappers" if takes_them else "takes no weights"
        lab.run.note(f"{model.label} {cause}, so they reach its score but not its fit.")
    if lab.data.inner_groups is None and takes_groups(model.estimator):
        raise InputError(f"A splitter inside {model.label} needs groups. Pass groups (--group).")
    return model


def _infinite(data: Dataset) -> dict[str, int]:
    floats = pd.DataFrame() if data.frame is None else data.frame.select_dtypes("floating")
    return {name: count for name in floats if (count := int(np.isinf(numbers_of(floats[name])).sum()))}


def validate(
    lab: Lab, model: Model, metric: Metric, queries: Sequence[Query] = (), meanwhile: Sequence[Request] = ()
) -> Trial:
    """The model's trial on every fold, with training scores. A bare estimator gets preprocessing if it needs it.

    `queries` are asked of the first repeat's fits, so that the cache holds their answers for later. The fits of
    `meanwhile` are for later too.
    """

    def run(one: Model) -> Trial:
        requests = [Request(one, lab.folds, [TRAINING]), Request(one, lab.first_repeat, queries)]
        requests += [replace(request, model=one) for request in meanwhile]
        return lab.resample_all(requests, stage="validation")[0]

    trial = run(model)
    bare = not model.is_ours and len(steps(model.estimator)) == 1 and lab.data.frame is not None
    if trial.failure and bare:
        prepared = replace(model.edited(edits.prepare(preprocessing_for(model.estimator, lab.data))), is_prepared=True)
        second = run(prepared)
        if not second.failure:
            lab.run.note(f"{model.label} cannot read these columns as they are, so baho's preprocessing comes first.")
            trial = second
    if trial.failure and not model.is_ours and re.search(r"not (a )?columns? of|not in index|KeyError", trial.failure):
        raise InputError(
            f"The model {model.label} failed. {trial.failure}. It names a column that it is not given. One that is "
            "dropped, or is the target, key, group, time or weight, must be taken out of the pipeline too."
        )
    if trial.failure:
        raise InputError(
            f"The model {model.label} failed. {trial.failure}. Check its settings, and that it suits "
            f"a {lab.data.task} task with {trial.train_rows:,} training rows; or try the model linear."
        )
    p = trial.validation[0]
    if lack := metric.lacks(p) or (None if metric.is_own else metric.estimate(p).reason):
        raise InputError(f"{model.label} cannot be judged by {metric.name}: {lack.rstrip('.')}. Choose another metric.")
    return trial


def within_budget(lab: Lab, model: Model, metric: Metric, queries: Sequence[Query] = ()) -> Lab:
    """The lab with as many of its folds as a budget can pay for, judged by how long the first fits take."""
    if lab.run.clock.deadline is None or len(lab.folds) <= (first := lab.run.workers.count):
        return lab
    seconds = validate(lab.on(lab.data, lab.folds[:first]), model, metric, queries).fit_seconds
    affordable = first * (
        1 + int(max(_VALIDATION_SHARE * lab.run.clock.seconds_left, _NEGLIGIBLE) / max(seconds, 1e-3))
    )
    if affordable >= len(lab.folds):
        return lab
    kept = affordable if affordable < (repeat := len(lab.first_repeat)) else affordable // repeat * repeat
    lab.run.note(f"The budget paid for {kept} of the {len(lab.folds)} validation fits.")
    return lab.with_fewer_folds(kept)

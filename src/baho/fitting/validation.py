"""The user's own model on every fold: the fits that a run cannot do without."""

from dataclasses import replace

from baho.errors import InputError
from baho.fitting.lab import Lab
from baho.fitting.routing import takes_groups, takes_weights
from baho.fitting.trial import Trial
from baho.metrics.metric import Metric
from baho.models import edits
from baho.models.named import preprocessing_for
from baho.models.spec import Model, is_fitted, resolve
from baho.models.structure import steps
from baho.models.wrappers import learners


def resolve_model(lab: Lab, given: object) -> Model:
    """The model that a name or an estimator stands for, with notes on how it will be treated."""
    model = resolve(given, lab.data, lab.seed)
    if is_fitted(given):
        lab.note("The model given was already fitted. A clone of it was fitted afresh on each fold.")
    if lab.data.weights is not None and not takes_weights(model.estimator):
        takes_them = all(map(takes_weights, learners(model.estimator)))
        cause = "cannot be given weights through its wrappers" if takes_them else "takes no weights"
        lab.note(f"{model.label} {cause}, so they reach its score but not its fit.")
    if lab.data.inner_groups is None and takes_groups(model.estimator):
        raise InputError(f"A splitter inside {model.label} needs groups. Pass groups (--group).")
    return model


def validate(lab: Lab, model: Model, metric: Metric) -> Trial:
    """The model's trial on every fold, with training scores. A bare estimator gets preprocessing if it needs it."""
    (trial,) = lab.run([model], train=True, stage="validation")
    bare = not model.is_ours and len(steps(model.estimator)) == 1 and lab.data.frame is not None
    if trial.failure and bare:
        prepared = replace(model.edited(edits.prepare(preprocessing_for(model.estimator, lab.data))), is_prepared=True)
        (second,) = lab.run([prepared], train=True, stage="validation")
        if not second.failure:
            lab.note(f"{model.label} cannot read these columns as they are, so baho's preprocessing comes first.")
            trial = second
    if trial.failure:
        raise InputError(
            f"The model {model.label} failed. {trial.failure}. Check its settings, and that it suits "
            f"a {lab.data.task} task with {trial.train_rows:,} training rows; or try the model linear."
        )
    p = trial.validation[0]
    if lack := metric.lacks(p) or (None if metric.is_own else metric.estimate(p).reason):
        raise InputError(f"{model.label} cannot be judged by {metric.name}: {lack.rstrip('.')}. Choose another metric.")
    return trial

"""The model does better on rows that it never saw than on its own."""

from math import hypot

from baho.checks.check import Check, NotApplicable, Passed, Result
from baho.checks.context import CheckContext
from baho.report.estimates import Estimate
from baho.report.findings import Finding
from baho.report.numbers import alike
from baho.resampling import scoring


def validation_above_train(context: CheckContext) -> Result:
    train = scoring.training_estimate(context.result, context.metric)
    validation = scoring.validation_estimate(context.result, context.metric)
    if train.value is None or validation.value is None:
        return NotApplicable("One of the two scores is undefined.")
    higher = context.metric.higher_is_better
    chance = hypot(_margin(validation, upwards=not higher), _margin(train, upwards=higher))
    if context.metric.sign * (validation.value - train.value) <= chance + 1e-9 * (
        abs(train.value) + context.data.y.std()
    ):
        return Passed("The validation score is not above the training score by more than chance.")
    on_validation, on_train = alike(validation.value, train.value)
    message = (
        f"The model does better on validation rows than on its training rows: {context.metric_name} {on_validation}, "
        f"against {on_train}. That is no sign of underfitting. The usual causes are easier validation rows, "
        "noisier training labels or outliers, and another mix of classes: compare the two sets of rows."
    )
    return Finding("validation_above_train", message, evidence={"validation": validation.value, "train": train.value})


def _margin(estimate: Estimate, *, upwards: bool) -> float:
    bound = estimate.high if upwards else estimate.low
    return float("inf") if bound is None or estimate.value is None else abs(bound - estimate.value)


CHECK = Check("validation_above_train", validation_above_train, priority=70)

"""Map the model's scores to probabilities that come true as often as they claim."""

from sklearn.calibration import CalibratedClassifierCV

from baho.advice.remedies.context import RemedyContext
from baho.advice.remedies.remedy import Remedy
from baho.advice.remedies.search import Proposal
from baho.inspection.breakdown import miscalibration
from baho.learners.editing import edits
from baho.learners.libraries.sklearn import has_temperature
from baho.learners.structure import base_classes
from baho.learners.wrappers import layers
from baho.report.numbers import metric_name

_FOLDS = 3
_FEWEST_FOR_ISOTONIC = 100  # rows of each class: with fewer, its steps follow the noise
_WHY = "Its probabilities do not come true as often as they claim: calibrate them."


def calibration(context: RemedyContext) -> Proposal | None:
    p, metric = context.result.validation[0], context.metric
    if not context.data.classes or not p.is_probability:
        return None
    if metric.is_own and metric.needs != "probabilities":
        return Proposal(reason=f"{metric_name(metric.name)} does not depend on it") if miscalibration(p) else None
    if any("CalibratedClassifierCV" in base_classes(layer) for _, layer in layers(context.estimator)):
        return Proposal(reason="the model is calibrated already")
    if not miscalibration(p, notable=0.0):
        return Proposal(reason="the probabilities come true about as often as they claim")
    counts = context.data.class_counts
    rarest = counts[counts > 0].min() * context.result.train_rows / len(context.data)
    if rarest < 2 * _FOLDS:
        return Proposal(reason="a class has too few rows to calibrate on")
    methods = [
        "sigmoid",
        *["isotonic"] * bool(rarest >= _FEWEST_FOR_ISOTONIC),
        *["temperature"] * (has_temperature() and len(counts) > 2),
    ]
    wrappers = {method: CalibratedClassifierCV(method=method, cv=_FOLDS, ensemble=False) for method in methods}
    return Proposal([context.candidate(name, edits.wrap(one, whole=True), why=_WHY) for name, one in wrappers.items()])


REMEDY = Remedy("calibration", calibration, called_for_by=("miscalibrated",), priority=75)

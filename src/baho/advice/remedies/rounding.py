"""Round the predictions of a whole-number target."""

from collections.abc import Sequence

import numpy as np
from sklearn.compose import TransformedTargetRegressor

from baho.advice.remedies.context import RemedyContext
from baho.advice.remedies.remedy import Remedy
from baho.advice.remedies.search import Candidate, Proposal
from baho.learners.editing import edits
from baho.learners.spec import Model
from baho.resampling.estimators import Prediction
from baho.resampling.result import ResampleResult


def rounding(context: RemedyContext) -> Proposal | None:
    if context.data.task != "regression" or (context.data.y % 1).any():
        return None
    if not (context.result.validation[0].pred % 1).any():
        return Proposal(reason="the predictions are whole already")
    rounder = TransformedTargetRegressor(func=np.positive, inverse_func=np.rint, check_inverse=False)
    model = context.model.edited(
        edits.explained(edits.wrap(rounder), "The target is a whole number: round the predictions."),
        label="to whole numbers",
    )
    return Proposal([Candidate(model, members=(context.model,), derive=_rounded)])


def _rounded(model: Model, members: Sequence[ResampleResult]) -> ResampleResult:
    return members[0].with_predictions(
        model, (Prediction(np.rint(prediction.pred)) for prediction in members[0].predictions)
    )


REMEDY = Remedy("rounding", rounding, refits=False, priority=90)

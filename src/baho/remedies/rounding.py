"""Round the predictions of a whole-number target."""

from collections.abc import Sequence

import numpy as np
from sklearn.compose import TransformedTargetRegressor

from baho.fitting.estimators import Guess
from baho.fitting.trial import Trial
from baho.models import edits
from baho.models.spec import Model
from baho.remedies.context import Case
from baho.remedies.search import Candidate, Proposal


def rounding(case: Case) -> Proposal | None:
    if case.data.task != "regression" or (case.data.y % 1).any():
        return None
    if not (case.trial.validation[0].pred % 1).any():
        return Proposal(reason="the predictions are whole already")
    rounder = TransformedTargetRegressor(func=np.positive, inverse_func=np.rint, check_inverse=False)
    model = case.model.edited(edits.wrap(rounder), label="to whole numbers")
    return Proposal([Candidate(model, members=(case.model,), derive=_rounded)])


def _rounded(model: Model, members: Sequence[Trial]) -> Trial:
    return members[0].retold(model, (Guess(np.rint(guess.pred)) for guess in members[0].guesses))

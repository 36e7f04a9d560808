"""Keep only the columns that say most about the target."""

import numpy as np
from sklearn.feature_selection import SelectFromModel, SelectPercentile
from sklearn.impute import SimpleImputer

from baho.advice.remedies.remedy import Proposal, Remedy, RemedyContext
from baho.learners.editing import edits
from baho.learners.named import is_linear, learner
from baho.learners.preprocessing import chain

_WIDEST_FOR_TREES = 200  # columns: on more, a forest in each fit costs too much
_WHY = "Weak columns add noise: keep those that say most about the target."


def fewer_features(context: RemedyContext) -> Proposal:
    if context.has_typed_columns:
        return Proposal(reason="a selector would lose the names and types of the model's columns")
    if context.matrix is None:
        return Proposal(reason="the model's input is no matrix of numbers")
    width = context.matrix.shape[1]
    has_gaps = isinstance(context.matrix, np.ndarray) and bool(np.isnan(context.matrix).any())
    shares = (75, 50, 25, 10) if width < 200 else (50, 20, 5, 1)
    imputer = SimpleImputer() if has_gaps else None
    candidates = []
    for share in {width * share // 100: share for share in shares if width * share >= 100}.values():
        selector = chain(imputer, SelectPercentile(context.relevance, percentile=share))
        candidates.append(context.candidate(f"the best {share}%", edits.insert("select", selector), why=_WHY))
    if 2 < width <= _WIDEST_FOR_TREES and not is_linear(context.estimator):
        # The test above sees only straight lines, and would drop a column such as the hour of the day.
        trees = learner("forest", context.data, context.seed).set_params(n_estimators=10, max_depth=8, max_features=0.3)
        selector = chain(imputer, SelectFromModel(trees))
        candidates.append(
            context.candidate("those that a forest uses most", edits.insert("select", selector), why=_WHY)
        )
    return Proposal(candidates, "there is only one column")


REMEDY = Remedy("fewer_features", fewer_features, priority=70)

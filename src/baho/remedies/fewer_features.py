"""Keep only the columns that say most about the target."""

import numpy as np
from sklearn.feature_selection import SelectPercentile
from sklearn.impute import SimpleImputer

from baho.analysis.search import Proposal
from baho.models import edits
from baho.models.preprocessing import chain
from baho.remedies.case import Case


def fewer_features(case: Case) -> Proposal:
    if case.matrix is None:
        return Proposal(reason="the model's input is no matrix of numbers")
    width = case.matrix.shape[1]
    has_gaps = isinstance(case.matrix, np.ndarray) and bool(np.isnan(case.matrix).any())
    shares = (75, 50, 25, 10) if width < 200 else (50, 20, 5, 1)
    candidates = []
    for share in {width * share // 100: share for share in shares if width * share >= 100}.values():
        selector = chain(SimpleImputer() if has_gaps else None, SelectPercentile(case.relevance, percentile=share))
        candidates.append(case.candidate(f"the best {share}%", edits.insert("select", selector)))
    return Proposal(candidates, "there is only one column")

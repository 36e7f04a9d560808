"""New features, built from the columns at hand."""

from collections.abc import Iterator

import numpy as np
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import VotingRegressor
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    SplineTransformer,
    StandardScaler,
)

from baho.data.traits import TRAITS, word_pattern
from baho.models import edits
from baho.models.hyperparameters import joint_moves, spell
from baho.models.named import is_linear, splits_columns
from baho.models.preprocessing import Branch, as_text, by_column, chain, filled, ranks, read_dates
from baho.models.recipes import Estimator
from baho.models.structure import takes_sparse
from baho.remedies.context import Case
from baho.remedies.search import Candidate, Proposal

_MOST_COLUMNS = 30
_SKEWED = 1.5


def more_features(case: Case) -> Proposal:
    candidates = [*_curves(case), *_across_columns(case), *_date_parts(case), *_of_text(case)]
    return Proposal(candidates, "no column lends itself to splines, logs, date parts or n-grams")


def _adding(case: Case, *branches: Branch) -> edits.Edit:
    return edits.extend(by_column(case.data, list(branches), dense=not takes_sparse(case.model.estimator)))


def _splines(case: Case, columns: list[str], *, knots: int, degree: int, most: int) -> Estimator:
    best = SelectKBest(case.relevance, k=most) if len(columns) > most else None
    return chain(filled(case.data, columns), ranks(), best, SplineTransformer(knots, degree))


def _curves(case: Case) -> Iterator[Candidate]:
    """Ranks and clipping keep every one of these bounded on new rows."""
    columns = [name for name in case.numbers if case.numbers[name].nunique() > 2]
    if not columns or splits_columns(case.model.estimator):  # a tree is blind to a column's shape
        return
    for knots in (4, 12):
        splines = _splines(case, columns, knots=knots, degree=3, most=_MOST_COLUMNS)
        yield case.candidate(f"splines, {knots} knots", _adding(case, ("splines", splines, columns)))
    if skewed := [name for name in columns if case.numbers[name].skew() > _SKEWED][: 10 * _MOST_COLUMNS]:
        logs = chain(MinMaxScaler((0, 100), clip=True), FunctionTransformer(np.log1p), StandardScaler())
        yield case.candidate(
            "logs of skewed columns", _adding(case, ("logs", chain(filled(case.data, skewed), logs), skewed))
        )
    if isinstance(case.matrix, np.ndarray):
        yield case.candidate("ranks in place of values", edits.insert("ranks", chain(ranks(), StandardScaler())))
        spreads = np.nanstd(case.matrix, axis=0)
        if not case.model.is_ours and (spreads.max() > 10 or spreads.max() > 10 * np.median(spreads)):
            yield case.candidate("standardised columns", edits.insert("standardise", StandardScaler()))


def _across_columns(case: Case) -> Iterator[Candidate]:
    """A line cannot bend round a cluster, a tree cannot cut along a sum, and neighbours cannot weigh columns."""
    columns, estimator, rows = list(case.numbers), case.model.estimator, case.trial.train_rows
    if len(columns) < 2:
        return
    scaled = chain(filled(case.data, columns), MinMaxScaler(clip=True), StandardScaler())
    if is_linear(estimator):
        anchors = min(max(rows // 3, 2), 200)
        nearness = chain(scaled, Nystroem(n_components=anchors, random_state=0))
        yield from case.at_two_penalties(f"nearness to {anchors} rows", _adding(case, ("near", nearness, columns)), 0.1)
        return
    if case.data.task == "regression":
        score = VotingRegressor([("ridge", Ridge(3.0))])  # as a transformer, it gives the predictions
    else:
        score = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.3)
    summed = chain(_splines(case, columns, knots=4, degree=2, most=2 * _MOST_COLUMNS), score, StandardScaler())
    adding = _adding(case, ("sum", summed, columns))
    yield case.candidate("a weighted sum of splines", adding)
    for room in joint_moves(estimator, looser=True)[-1:]:  # a stunted model has no room to use a new column
        yield case.candidate(f"a weighted sum of splines, {spell(room)}", adding, edits.set_params(**room))
    if splits_columns(estimator):
        components = chain(scaled, PCA(min(len(columns), 10, max(rows // 20, 1)), random_state=0))
        yield case.candidate("principal components", _adding(case, ("components", components, columns)))


def _date_parts(case: Case) -> Iterator[Candidate]:
    if dates := case.data.columns("date"):
        spread = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        parts = read_dates(add_weekday=True, add_total_seconds=False)
        steps = chain(*parts, None if splits_columns(case.model.estimator) else spread)
        yield case.candidate("date parts", _adding(case, *_each("parts", steps, dates)))


def _of_text(case: Case) -> Iterator[Candidate]:
    texts = case.data.columns("text")
    if not texts:
        return
    few = splits_columns(case.model.estimator) or not takes_sparse(case.model.estimator)
    ngrams = TfidfVectorizer(
        analyzer="char_wb", ngram_range=(1, 4), sublinear_tf=True, max_features=500 if few else 30_000
    )
    branches = _each("ngrams", chain(as_text(), ngrams), texts)
    yield from case.at_two_penalties("character n-grams", _adding(case, *branches), 1 / 30)

    marked = {
        marker.marker: (marker.column, TRAITS[marker.marker] if marker.kind == "trait" else word_pattern(marker.marker))
        for marker in case.markers
    }
    counts = {
        name: (f"marker{n}", _count(pattern), column) for n, (name, (column, pattern)) in enumerate(marked.items())
    }
    for name in [name for name in counts if name in TRAITS]:
        yield case.candidate(f"a count of {name}", _adding(case, counts[name]))
    if counts.keys() - TRAITS.keys() or len(counts) > 1:
        yield case.candidate("counts of what marks the errors", _adding(case, *counts.values()))


def _count(pattern: str) -> Estimator:
    """How often a pattern occurs. The empty group makes every match the same token."""
    counter = CountVectorizer(token_pattern=f"(?:{pattern})()", lowercase=False, vocabulary=[""])
    return chain(as_text(), counter, FunctionTransformer(np.log1p), MaxAbsScaler())


def _each(label: str, transformer: Estimator, columns: list[str]) -> list[Branch]:
    return [(f"{label}{number}", transformer, name) for number, name in enumerate(columns, 1)]

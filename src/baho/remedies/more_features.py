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
from baho.models.hyperparameters import format_settings
from baho.models.library import joint_settings, library_of
from baho.models.named import is_linear
from baho.models.preprocessing import Branch, as_text, chain, filled, ranks, read_dates
from baho.models.protocols import Estimator
from baho.models.wrappers import takes_sparse
from baho.remedies.context import RemedyContext
from baho.remedies.remedy import Remedy
from baho.remedies.search import Candidate, Proposal

_MOST_COLUMNS = 30
_SKEWED = 1.5


def more_features(context: RemedyContext) -> Proposal:
    candidates = [*_curves(context), *_across_columns(context), *_date_parts(context), *_of_text(context)]
    return Proposal(candidates, "no column lends itself to splines, logs, date parts or n-grams")


def _adding(context: RemedyContext, *branches: Branch) -> edits.Edit:
    return context.adding(list(branches), dense=not takes_sparse(context.estimator))


def _splines(context: RemedyContext, columns: list[str], *, knots: int, degree: int, most: int) -> Estimator:
    best = SelectKBest(context.relevance, k=most) if len(columns) > most else None
    return chain(filled(context.data, columns), ranks(), best, SplineTransformer(knots, degree))


def _curves(context: RemedyContext) -> Iterator[Candidate]:
    """Splines, logs and ranks of single columns. Ranking and clipping keep them bounded on new rows."""
    columns = [name for name in context.numbers if context.numbers[name].nunique() > 2]
    if not columns or library_of(context.estimator).is_tree_based:  # a tree is blind to a column's shape
        return
    for knots in (4, 12):
        splines = _splines(context, columns, knots=knots, degree=3, most=_MOST_COLUMNS)
        yield context.candidate(f"splines, {knots} knots", _adding(context, ("splines", splines, columns)))
    if skewed := [name for name in columns if context.numbers[name].skew() > _SKEWED][: 10 * _MOST_COLUMNS]:
        logs = chain(MinMaxScaler((0, 100), clip=True), FunctionTransformer(np.log1p), StandardScaler())
        yield context.candidate(
            "logs of skewed columns", _adding(context, ("logs", chain(filled(context.data, skewed), logs), skewed))
        )
    if isinstance(context.matrix, np.ndarray):
        yield context.candidate("ranks in place of values", edits.insert("ranks", chain(ranks(), StandardScaler())))
        spreads = np.nanstd(context.matrix, axis=0)
        if not context.model.is_ours and (spreads.max() > 10 or spreads.max() > 10 * np.median(spreads)):
            yield context.candidate("standardised columns", edits.insert("standardise", StandardScaler()))


def _across_columns(context: RemedyContext) -> Iterator[Candidate]:
    """Features of several columns: RBF features for linear models, and linear scores or components for the others."""
    columns, estimator, rows = list(context.numbers), context.estimator, context.trial.train_rows
    if len(columns) < 2:
        return
    scaled = chain(filled(context.data, columns), MinMaxScaler(clip=True), StandardScaler())
    if is_linear(estimator):
        anchors = min(max(rows // 3, 2), 200)
        nearness = chain(scaled, Nystroem(n_components=anchors, random_state=0))
        yield from context.at_two_penalties(
            f"nearness to {anchors} rows", _adding(context, ("near", nearness, columns)), 0.1
        )
        return
    if context.data.task == "regression":
        score = VotingRegressor([("ridge", Ridge(3.0))])  # as a transformer, it gives the predictions
    else:
        score = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.3)
    summed = chain(_splines(context, columns, knots=4, degree=2, most=2 * _MOST_COLUMNS), score, StandardScaler())
    adding = _adding(context, ("sum", summed, columns))
    yield context.candidate("a weighted sum of splines", adding)
    # A stunted model has no room to use a new column.
    for room in joint_settings(estimator, more_flexible=True)[-1:]:
        yield context.candidate(f"a weighted sum of splines, {format_settings(room)}", adding, edits.set_params(**room))
    if library_of(estimator).is_tree_based:
        components = chain(scaled, PCA(min(len(columns), 10, max(rows // 20, 1)), random_state=0))
        yield context.candidate("principal components", _adding(context, ("components", components, columns)))


def _date_parts(context: RemedyContext) -> Iterator[Candidate]:
    if dates := context.data.columns("date"):
        spread = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        parts = read_dates(add_weekday=True, add_total_seconds=False)
        steps = chain(*parts, None if library_of(context.estimator).is_tree_based else spread)
        yield context.candidate("date parts", _adding(context, *_each("parts", steps, dates)))


def _of_text(context: RemedyContext) -> Iterator[Candidate]:
    texts = context.data.columns("text")
    if not texts:
        return
    few = library_of(context.estimator).is_tree_based or not takes_sparse(context.estimator)
    ngrams = TfidfVectorizer(
        analyzer="char_wb", ngram_range=(1, 4), sublinear_tf=True, max_features=500 if few else 30_000
    )
    branches = _each("ngrams", chain(as_text(), ngrams), texts)
    yield from context.at_two_penalties("character n-grams", _adding(context, *branches), 1 / 30)

    marked = {
        marker.marker: (marker.column, TRAITS[marker.marker] if marker.kind == "trait" else word_pattern(marker.marker))
        for marker in context.markers
    }
    counts = {
        name: (f"marker{n}", _count(pattern), column) for n, (name, (column, pattern)) in enumerate(marked.items())
    }
    for name in [name for name in counts if name in TRAITS]:
        yield context.candidate(f"a count of {name}", _adding(context, counts[name]))
    if counts.keys() - TRAITS.keys() or len(counts) > 1:
        yield context.candidate("counts of what marks the errors", _adding(context, *counts.values()))


def _count(pattern: str) -> Estimator:
    """How often a pattern occurs. The empty group makes every match the same token."""
    counter = CountVectorizer(token_pattern=f"(?:{pattern})()", lowercase=False, vocabulary=[""])
    return chain(as_text(), counter, FunctionTransformer(np.log1p), MaxAbsScaler())


def _each(label: str, transformer: Estimator, columns: list[str]) -> list[Branch]:
    return [(f"{label}{number}", transformer, name) for number, name in enumerate(columns, 1)]


REMEDY = Remedy("more_features", more_features, called_for_by=("high_bias",), priority=40)

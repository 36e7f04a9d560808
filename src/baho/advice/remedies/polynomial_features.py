"""Powers and products of the number columns, bounded so that an outlier in new rows cannot blow them up."""

from math import comb

from sklearn.feature_selection import SelectKBest
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures, StandardScaler

from baho.advice.remedies.context import RemedyContext
from baho.advice.remedies.remedy import Remedy
from baho.advice.remedies.search import Candidate, Proposal
from baho.learners.editing import edits
from baho.learners.library import library_of
from baho.learners.preprocessing import chain, filled, ranks

_WHY = "Add powers and products of the numbers, bounded against outliers."


def polynomial_features(context: RemedyContext) -> Proposal:
    columns = list(context.numbers)
    if not columns:
        return Proposal(reason="there are no number columns")
    for_trees = library_of(context.estimator).is_tree_based
    most_terms = 35 if for_trees else min(max(context.result.train_rows // 3, 10), 250)
    if for_trees and len(columns) == 1:
        return Proposal(reason="powers of one column show a tree nothing new")

    def expansion(degree: int, *, ranked: bool) -> edits.Edit:
        kept = max(count for count in range(1, len(columns) + 1) if comb(count + degree, degree) - 1 <= most_terms)
        terms = chain(
            filled(context.data, columns),
            ranks() if ranked else None,
            SelectKBest(context.relevance, k=kept) if kept < len(columns) else None,
            MinMaxScaler((-1, 1), clip=True),
            PolynomialFeatures(degree, include_bias=False),
            None if ranked else chain(MinMaxScaler(clip=True), StandardScaler()),
        )
        return context.adding([("polynomial", terms, columns)], dense=True)

    candidates: list[Candidate] = context.at_two_penalties("degree 2 of ranks", expansion(2, ranked=True), 10, _WHY)
    if not for_trees:
        candidates += context.at_two_penalties("degree 2", expansion(2, ranked=False), 30, _WHY)
        if comb(len(columns) + 3, 3) - 1 <= most_terms:
            candidates += context.at_two_penalties("degree 3", expansion(3, ranked=False), 30, _WHY)
    return Proposal(candidates)


REMEDY = Remedy("polynomial_features", polynomial_features, called_for_by=("high_bias",), priority=50)

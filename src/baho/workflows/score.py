"""Judge predictions that were made anywhere."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from baho.checks.catalogue import check_ignore
from baho.data.by import ByLike, by_columns
from baho.data.hashing import row_ids
from baho.data.kinds import Features, as_frame, take_rows
from baho.data.roles import as_keys, split_off_columns
from baho.data.spellings import spelling_notes, with_one_spelling
from baho.data.vectors import ColumnLike, check_pairing
from baho.diagnosis.assessment import assess, choose_headline, with_strays
from baho.evaluation.inputs import read_bounds, read_predictions
from baho.evaluation.threshold_rule import read_rule
from baho.inspection.segments import Piece, parts_for, pieces_of
from baho.metrics.of_agreement import read_costs
from baho.metrics.registry import MetricLike
from baho.report.estimates import Label
from baho.report.files import AnyPath
from baho.report.report import Report

if TYPE_CHECKING:
    from baho.reading import Table


def score(
    truth: ArrayLike,
    pred: ArrayLike | None = None,
    proba: ArrayLike | None = None,
    *,
    metric: MetricLike = None,
    task: str | None = None,
    positive: Label | None = None,
    classes: Iterable[Label] | None = None,
    groups: ColumnLike | None = None,
    weights: ColumnLike | None = None,
    lower: ArrayLike | None = None,
    upper: ArrayLike | None = None,
    features: Features | None = None,
    by: ByLike = None,
    key: ColumnLike | None = None,
    min_recall: float | None = None,
    min_precision: float | None = None,
    fp_cost: float | None = None,
    fn_cost: float | None = None,
    ignore: Iterable[str] = (),
    image: str | tuple[int, int] | None = None,
    errors: AnyPath | None = None,
    tags: AnyPath | None = None,
    seed: int = 0,
) -> Report:
    """Every metric with its 95% interval, beside what a constant guess gets.

    `pred` holds labels or numbers. `proba` holds the positive class's scores, or a column for each class in the
    order of `classes`. Given only `proba`, labels come from 0.5, or from the likeliest class. The threshold is the
    best for a label `metric`, else for F1, unless floors or costs are given. With `features`, the report also says
    where the errors are, and `groups` and `weights` may name columns of it. `lower` and `upper` are the ends of
    prediction intervals. `by` names or holds columns whose segments are each scored. `key` names each row, for `diff`.
    """
    rule, ignore = read_rule(min_recall, min_precision, fp_cost, fn_cost), check_ignore(ignore)
    X, groups, weights, key = split_off_columns(features, groups, weights, key)
    check_pairing(
        {"truth": truth, "pred": pred, "proba": proba, "features": X, "lower": lower, "upper": upper, "key": key}
    )
    bounds = read_bounds(lower, upper)
    if bounds is not None:
        task, metric = task or "regression", "coverage" if metric is None and pred is None else metric
        pred = bounds.mean(axis=1) if pred is None else pred
    p, notes = read_predictions(
        truth, pred, proba, task=task, metric=metric, positive=positive, classes=classes, weights=weights, groups=groups
    )
    ids = None if key is None else row_ids(None, as_keys(key))
    p = replace(p, features=None if X is None else partial(take_rows, X), bounds=bounds, ids=ids)
    scored, headline = choose_headline(p, metric, read_costs(fp_cost, fn_cost))
    segments = by_columns(by, features, len(p), truth)
    pieces = () if by is None else pieces_of([scored], segments)
    notes = (*notes, *spelling_notes(X, segments))
    target = getattr(truth, "name", None)
    assessment = assess(
        scored,
        headline,
        notes=notes,
        target=target,
        seed=seed,
        positive=positive,
        rule=rule,
        ignore=ignore,
        pieces=pieces,
    )
    if X is None and image is None and errors is None and tags is None:
        return Report(verb="score", **assessment)

    from baho.inspection.review import check_review, review_mistakes  # it brings in the readers, and more of scipy

    frame = None if X is None else as_frame(with_one_spelling(X))
    check_review(frame, image=image, errors=errors, tags=tags)
    found = review_mistakes(p, frame, headline.metric, seed=seed, image=image, errors=errors, tags=tags)
    assessment["notes"] += found.notes
    return Report(verb="score", **assessment, **found.part)


def score_table(
    table: "Table",
    *,
    truth: str,
    pred: str | None = None,
    proba: Sequence[str] = (),
    weights: str | None = None,
    by: Sequence[str] = (),
    metric: MetricLike = None,
    task: str | None = None,
    positive: Label | None = None,
    classes: Iterable[Label] | None = None,
    min_recall: float | None = None,
    min_precision: float | None = None,
    fp_cost: float | None = None,
    fn_cost: float | None = None,
    ignore: Iterable[str] = (),
    seed: int = 0,
) -> Report:
    """The report that `score` gives for these columns of an open table, in memory that does not grow with it."""
    from baho.evaluation.streaming import streamed_codes, streamed_predictions  # it brings in the readers

    rule, ignore = read_rule(min_recall, min_precision, fp_cost, fn_cost), check_ignore(ignore)
    columns = {"truth": truth, "pred": pred, "weights": weights}
    with streamed_predictions(
        table, columns, proba, task=task, metric=metric, positive=positive, classes=classes
    ) as read:
        stored, notes = with_strays(read[0]), read[1]
        p, headline = choose_headline(stored, metric, read_costs(fp_cost, fn_cost))

        def pieces(name: str) -> Iterator[Piece]:
            names, codes = streamed_codes(table, name, parts_for)
            for code, rows in stored.divided(codes):
                yield Piece(name, names[code], [rows if headline.metric.is_own else rows.sample(len(rows))])

        segments = chain.from_iterable(pieces(table.find(name)) for name in by)
        found = assess(
            p,
            headline,
            notes=notes,
            target=table.find(truth),
            seed=seed,
            positive=positive,
            rule=rule,
            ignore=ignore,
            pieces=segments,
        )
        return Report(verb="score", **found)

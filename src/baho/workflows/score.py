"""Judge predictions that were made anywhere."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from baho.checks.catalogue import check_ignore
from baho.data.kinds import Features, as_frame, take_rows
from baho.data.roles import split_off_columns
from baho.data.vectors import ColumnLike, check_pairing
from baho.diagnosis.assessment import assess, choose_headline
from baho.evaluation.inputs import read_predictions
from baho.evaluation.threshold_rule import read_rule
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
    features: Features | None = None,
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
    where the errors are, and `groups` and `weights` may name columns of it.
    """
    rule, ignore = read_rule(min_recall, min_precision, fp_cost, fn_cost), check_ignore(ignore)
    X, groups, weights = split_off_columns(features, groups, weights)
    check_pairing({"truth": truth, "pred": pred, "proba": proba, "features": X})
    p, notes = read_predictions(
        truth, pred, proba, task=task, metric=metric, positive=positive, classes=classes, weights=weights, groups=groups
    )
    p = replace(p, features=None if X is None else partial(take_rows, X))
    scored, headline = choose_headline(p, metric)
    target = getattr(truth, "name", None)
    assessment = assess(scored, headline, notes=notes, target=target, seed=seed, rule=rule, ignore=ignore)
    if X is None and image is None and errors is None and tags is None:
        return Report(verb="score", **assessment)

    from baho.inspection.review import check_review, review_mistakes  # it brings in the readers, and more of scipy

    frame = None if X is None else as_frame(X)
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
    from baho.evaluation.streaming import streamed_predictions  # it brings in the readers

    rule, ignore = read_rule(min_recall, min_precision, fp_cost, fn_cost), check_ignore(ignore)
    columns = {"truth": truth, "pred": pred, "weights": weights}
    with streamed_predictions(table, columns, proba, task=task, metric=metric, positive=positive, classes=classes) as (
        p,
        notes,
    ):
        p, headline = choose_headline(p, metric)
        return Report(
            verb="score",
            **assess(p, headline, notes=notes, target=table.find(truth), seed=seed, rule=rule, ignore=ignore),
        )

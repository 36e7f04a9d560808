"""Judge predictions that were made anywhere."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Unpack, cast

from numpy.typing import ArrayLike

from baho.api.assessment import assess, choose_headline, with_rare_classes
from baho.checks.catalogue import refuse_unknown_checks
from baho.data.bands import by_columns
from baho.data.containers import drop_columns, find_column, take_rows
from baho.data.hashing import row_ids
from baho.data.kinds import as_frame
from baho.data.roles import as_keys, split_off_columns
from baho.data.texts import spelling_notes, with_one_spelling
from baho.data.vectors import check_pairing
from baho.inspection.segments import Piece, parts_for, pieces_of
from baho.metrics.given import read_bounds, read_predictions
from baho.metrics.of_labels import read_costs
from baho.options import ScoreOptions, check_options, takes_options
from baho.report.builder import ReportBuilder
from baho.report.report import Report

if TYPE_CHECKING:
    from baho.data.reading import Table


@takes_options
def score(
    truth: ArrayLike, pred: ArrayLike | None = None, proba: ArrayLike | None = None, **options: Unpack[ScoreOptions]
) -> Report:
    """Judges predictions that were made anywhere: every metric with its 95% interval, beside a constant guess.

    Parameters
    ----------
    truth : values
        The true labels or numbers.
    pred : values, optional
        The predicted labels or numbers. Without them, labels come from a threshold of 0.5, or the likeliest class.
    proba : values, optional
        The positive class's scores, or a column for each class.

    Returns
    -------
    Report
        With `metrics`, `performance` and `threshold`; with `features`, also where the errors lie.

    Examples
    --------
    >>> baho.score(["yes", "no", "yes", "no"], ["yes", "no", "no", "no"]).metrics["recall"].value
    0.5
    """
    asked = check_options(options)
    refuse_unknown_checks(asked)
    X, groups, weights, key = split_off_columns(asked["features"], asked["groups"], asked["weights"], asked["key"])
    X = drop_columns(X, [find_column(X, name) for name in asked["drop"]])
    lower, upper, task, metric = asked["lower"], asked["upper"], asked["task"], asked["metric"]
    check_pairing(
        {"truth": truth, "pred": pred, "proba": proba, "features": X, "lower": lower, "upper": upper, "key": key}
    )
    bounds = read_bounds(lower, upper)
    if bounds is not None:
        task = task or "regression"
        if pred is None:
            pred, metric = bounds.mean(axis=1), metric or "coverage"
    positive, classes = asked["positive"], asked["classes"]
    p, notes = read_predictions(
        truth, pred, proba, task=task, metric=metric, positive=positive, classes=classes, weights=weights, groups=groups
    )
    ids = None if key is None else row_ids(None, as_keys(key))
    p = replace(p, features=None if X is None else partial(take_rows, X), bounds=bounds, ids=ids)
    scored, headline = choose_headline(p, metric, read_costs(asked["fp_cost"], asked["fn_cost"]))
    segments = by_columns(asked["by"], asked["features"], len(p), truth)
    pieces = () if asked["by"] is None else pieces_of([scored], segments)
    report = assess("score", scored, headline, asked, getattr(truth, "name", None), pieces)
    report.notes = (*notes, *spelling_notes(X, segments), *report.notes)
    if X is not None or asked["image"] or asked["errors"] or asked["tags"]:
        from baho.inspection.review import check_review, review_mistakes  # it brings in the readers, and more of scipy

        frame = None if X is None else as_frame(with_one_spelling(X))
        check_review(frame, asked)
        found = review_mistakes(p, frame, headline.metric, asked)
        found.add_to(report)
        report.note(*found.notes)
    return report.build(asked["origin"])


def score_table(
    table: "Table", truth: str, pred: str | None = None, proba: Sequence[str] = (), **options: Unpack[ScoreOptions]
) -> ReportBuilder:
    """What `score` finds for these columns of an open table, in memory that does not grow with it.

    `weights` and `by` are columns' names too.
    """
    from baho.metrics.streaming import streamed_codes, streamed_predictions  # it brings in the readers

    asked = check_options(options)
    refuse_unknown_checks(asked)
    columns = {"truth": truth, "pred": pred, "weights": cast(str | None, asked["weights"])}
    with streamed_predictions(
        table,
        columns,
        proba,
        task=asked["task"],
        metric=asked["metric"],
        positive=asked["positive"],
        classes=asked["classes"],
    ) as (stored, notes):
        stored = with_rare_classes(stored)
        p, headline = choose_headline(stored, asked["metric"], read_costs(asked["fp_cost"], asked["fn_cost"]))

        def pieces(name: str) -> Iterator[Piece]:
            names, codes = streamed_codes(table, name, parts_for)
            for code, rows in stored.divided(codes):
                yield Piece(name, names[code], [rows if headline.metric.is_own else rows.sample(len(rows))])

        segments = chain.from_iterable(pieces(table.find(name)) for name in cast(Sequence[str], asked["by"] or ()))
        report = assess("score", p, headline, asked, table.find(truth), segments)
    report.notes = (*notes, *report.notes)
    return report

"""A trained model on new rows: how it does, and why worse."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from msgspec.structs import replace as amend

from baho.checks.catalogue import check_ignore
from baho.comparison import experiments
from baho.comparison.runs import unpaired_gain
from baho.data.by import by_columns
from baho.data.kinds import Features, count_rows
from baho.data.spellings import spelling_notes
from baho.data.vectors import ColumnLike
from baho.diagnosis.assessment import assess
from baho.evaluation.threshold_rule import read_rule
from baho.evaluation.trial_summary import run_part
from baho.fitting.holdout import hold_out
from baho.fitting.lab import Lab
from baho.fitting.options import Options, dropped
from baho.fitting.problem import Problem, open_lab
from baho.fitting.queries import TRAINING_ROWS_SCORED
from baho.fitting.trained import Trained
from baho.inspection.importance import importance_of_trained, importance_part, shuffling
from baho.inspection.review import check_review, review_mistakes
from baho.inspection.segments import pieces_of
from baho.inspection.worst import ImageShape
from baho.models.files import open_trained
from baho.models.loading import SavedModel
from baho.models.protocols import Predictor
from baho.models.spec import resolve
from baho.report.estimates import Scores
from baho.report.files import AnyPath
from baho.report.report import Report
from baho.shift.actions import try_actions
from baho.shift.cause import find_cause
from baho.shift.description import describe_shift
from baho.shift.evidence import gather
from baho.shift.inputs import (
    NewRows,
    as_saved,
    check_audit,
    headline_for,
    model_columns,
    read_new_rows,
    score_new_rows,
    training_roles,
)
from baho.shift.periods import periods


def audit(
    fitted: Predictor | SavedModel | AnyPath,
    X: Features,
    y: ColumnLike | None = None,
    train: tuple[Features, ColumnLike] | None = None,
    *,
    min_recall: float | None = None,
    min_precision: float | None = None,
    ignore: Iterable[str] = (),
    image: ImageShape | None = None,
    errors: AnyPath | None = None,
    tags: AnyPath | None = None,
    trust_modules: Iterable[str] = (),
    **options: Unpack[Options],
) -> Report:
    """Scores `fitted` on the rows `X` as it is. That object is never fitted or changed; it may be a saved model's file.

    With `train`, the rows and the target that it was trained on, fresh copies of it are cross-validated, and `shift`
    says why the new rows score worse. Without `y`, `shift.expected` estimates their score. `time` gives the score by
    period. Columns are matched by name. `trust_modules` is as for `predict`. The other keywords are those of `score`
    and `diagnose`.
    """
    check_audit(y, train, options)
    options["drop"] = dropped(options)
    model = open_trained(fitted, trust_modules).meeting(X if train is None else train[0])
    if train is not None:
        model = model.trained_on(train[0])
    options = as_saved(model, options)
    rule, muted = (
        read_rule(min_recall, min_precision, options.get("fp_cost"), options.get("fn_cost")),
        check_ignore(ignore),
    )
    columns = model_columns(model, X, train, options)
    problem = None if train is None else _training_problem(model, train, columns, options)
    training = problem.data if problem else None
    new = read_new_rows(model, X, y, columns, training, options)
    data, seed = new.data, int(options.get("seed", 0))
    check_review(data.frame if image or errors else None, image=image, errors=errors, tags=tags)
    headline = problem.headline if problem else headline_for(data, options)
    metric = headline.metric
    known = model.one_row_a_class(data) if problem is None else replace(problem.data, classes=data.classes)
    trained = Trained(model.estimator, known, metric.reads_decisions)
    p = score_new_rows(trained, new, training, model.notes)

    parts: dict[str, Any] = {}
    if new.has_labels:
        by = by_columns(options.get("by"), X, new.rows_given, y)
        pieces = pieces_of([p], by)
        found = review_mistakes(p, data.frame, metric, seed=seed, image=image, errors=errors, tags=tags)
        assessed = assess(
            p,
            headline,
            notes=(*found.notes, *spelling_notes(by)),
            target=new.target,
            seed=seed,
            positive=options.get("positive"),
            rule=rule,
            ignore=muted,
            pieces=pieces,
        )
        parts = {**assessed, **found.part, "test_metrics": assessed["metrics"], "windows": periods(new, p, metric)}
        parts["scores"] = amend(assessed["scores"], test=assessed["scores"].validation)
        parts["row_scores"] = {"test": assessed["row_scores"]["validation"]}
    if problem is None:
        parts |= importance_of_trained(trained, data, p, metric, seed)
        parts["notes"] += ("Pass the training rows too (--train), to see whether this is worse than it was, and why.",)
    else:
        with open_lab(problem, options) as lab:
            parts = _explained(parts, problem, lab, trained, new)
    described: dict[str, Any] = {
        "model": model.label,
        "rows": len(data),
        "source": new.source,
        "notes": (*model.notes, *new.notes, *parts["notes"]),
    }
    return Report(verb="audit", **parts | described)


def _training_problem(
    model: SavedModel, train: tuple[Features, ColumnLike], columns: Sequence[Any], options: Options
) -> Problem:
    """No training row is sealed: the new rows are the test."""
    roles = training_roles(model, *train, columns, options)
    shared: Any = {name: value for name, value in options.items() if name not in ("time", "by", "drop")}
    shared |= {
        "groups": roles.group_names,
        "weights": roles.weights,
        "key": None,
        "split": ["train"] * count_rows(roles.X),
    }
    problem, _ = hold_out([model.estimator], roles.X, roles.target, shared, as_written=True)
    return replace(problem, data=model.spelling(problem.data))


def _explained(parts: dict[str, Any], problem: Problem, lab: Lab, trained: Trained, new: NewRows) -> dict[str, Any]:
    """`parts` are those of the new rows by themselves; there are none without labels."""
    metric, model = problem.metric, resolve(trained.estimator, lab.data, lab.seed).unfrozen
    queries = shuffling(lab.data, len(lab.first_repeat), lab.seed)
    evidence = gather(lab, model, trained, new.data, metric, has_labels=new.has_labels, queries=queries)
    cause = find_cause(evidence, metric)
    advice = try_actions(lab, evidence, cause, metric)
    importance = importance_part(lab, model, metric, queries)

    own: Scores | None = parts.get("scores")
    scores = Scores(
        experiments.validation_estimate(evidence.trial, metric),
        own.baseline if own else experiments.baseline(evidence.trial, metric),
        metric.estimate(trained.score(lab.data.take(np.arange(len(lab.data))[-TRAINING_ROWS_SCORED:]))),
        own.test if own else None,
    )
    if scores.train and (unpaired_gain(scores.train, scores.validation, metric.sign).low or 0) > 0:
        lab.note(
            "The model does worse on its training rows than fresh copies do on unseen ones. "
            "Check that it was trained on these rows, read in the same way."
        )
    run = run_part(problem, lab, model)
    how = "the new rows as they are; the training rows in folds, with fresh fits"
    shared = {
        "split": run["split"] and amend(run["split"], description=how),
        "run": run["run"],
        "partial": run["partial"],
        "notes": (*parts.get("notes", ()), *run["notes"]),
    }
    shift = describe_shift(evidence, cause, scores, metric)
    return {**run, **parts, **shared, **importance, "scores": scores, "shift": shift, "advice": advice}

"""Did this idea help? Models on the same folds, each against the first. The test rows stay sealed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Unpack

import pandas as pd
from msgspec.structs import replace as amend
from numpy.typing import ArrayLike

from baho.checks.catalogue import ChecksLike, check_ignore, own_checks
from baho.checks.segments.weak_segment import check_segments
from baho.checks.trust import check_table
from baho.comparison.challengers import Challenger, judge_challengers, minimum_gain
from baho.comparison.contest import challenge
from baho.comparison.gains import paired_gain
from baho.comparison.grading import TOLERANCE, check_tolerance
from baho.data.ablation import find_features
from baho.data.by import by_columns
from baho.data.kinds import Features
from baho.data.spellings import spelling_notes
from baho.data.vectors import ColumnLike
from baho.diagnosis.assessment import assess, choose_headline, with_strays
from baho.errors import InputError
from baho.evaluation.out_of_fold import write_predictions
from baho.evaluation.paired_inputs import read_alike
from baho.evaluation.trial_summary import run_part, score_part
from baho.fitting.batch import OUT_OF_TIME
from baho.fitting.holdout import hold_out
from baho.fitting.options import Options, metric_and_costs
from baho.fitting.problem import open_lab
from baho.fitting.validation import resolve_model, validate, within_budget
from baho.inspection.segments import compare_segments, pieces_of, score_segments
from baho.metrics.metric import Metric
from baho.metrics.registry import estimate_all
from baho.models.spec import ModelLike
from baho.report.report import Report
from baho.report.selection import Comparison


def compare(
    models: Mapping[str, ModelLike | ArrayLike],
    X: Features | None,
    y: ColumnLike,
    *,
    without: Sequence[str] | str = (),
    tolerance: float = TOLERANCE,
    checks: ChecksLike = None,
    ignore: Iterable[str] = (),
    **options: Unpack[Options],
) -> Report:
    """Each model's paired gain over the first, with an interval and an outcome.

    `without` names columns: each model is then also tried with all of them left out.
    With `X=None`, the models are ready predictions of the rows of `y`: labels, numbers or probabilities.
    """
    left_out = [without] if isinstance(without, str | int) else list(() if without is None else without)
    _check(models, left_out, ready=X is None)
    check_tolerance(tolerance)
    own = own_checks(checks)
    muted = check_ignore(ignore, own)
    if X is None and own:
        raise InputError("A check of your own looks at a table. Pass X and models, or leave out checks.")
    if X is None:
        return _compare_predictions(models, y, tolerance, muted, options)
    problem, _ = hold_out(list(models.values()), X, y, options)
    metric = problem.metric
    with open_lab(problem, options) as lab:
        columns = find_features(lab.data, left_out) if left_out else []
        given = [replace(resolve_model(lab, model), label=str(name)) for name, model in models.items()]
        lab = within_budget(lab, given[0], metric)
        trust = check_table(
            problem, lab, validate(lab, given[0], metric).model, trust=options.get("trust"), own=own, ignore=muted
        )
        # The effect of a suspect column is what the user asks about, and a repair would hide it.
        as_given = bool(set(columns).intersection(trust.repaired.data.ignored))
        if as_given:
            lab.note("The comparison is on the table as given, since it is about a suspect column.")
        compared = trust.given if as_given else trust.repaired
        challengers = challenge(compared.trial, compared.lab, lab, given, columns, metric)
        if all(each.failure not in (None, OUT_OF_TIME) for each in challengers):
            raise InputError(str(challengers[0].failure))
        run, scores = run_part(problem, lab), trust.scores(score_part(trust.repaired.trial, metric))
        min_gain = minimum_gain(scores["scores"], challengers, metric, tolerance)
        comparison = judge_challengers(challengers, min_gain, run["rows"])
        write_predictions(problem, compared.trial, options.get("predictions"))
        first = compared.trial.validation
        segments = score_segments(pieces_of(first, problem.by), first[0], metric)
        checked = trust.with_own(own, trust.repaired.trial.model, muted)
        checked += check_segments(segments, scores["scores"].headline, metric, muted)
        comparison = _by_segment(comparison, challengers, problem.by, metric, refitted=True)
        return Report(
            verb="compare",
            **run,
            **scores,
            **checked.part,
            verdict=trust.verdict(),
            comparison=comparison,
            segments=segments,
        )


def _compare_predictions(
    ready: Mapping[str, object], truth: ColumnLike, tolerance: float, ignore: frozenset[str], options: Options
) -> Report:
    predictions, notes = read_alike(ready, truth, options)
    (first_name, first), *others = ((name, with_strays(p)) for name, p in predictions.items())
    _, headline = choose_headline(first, *metric_and_costs(options))
    by = by_columns(options.get("by"), None, len(first), truth)
    metric = headline.metric
    for name, p in predictions.items():
        if lack := metric.lacks(p):
            raise InputError(f'"{name}" cannot be judged by {metric.name}: {lack}. Choose another metric.')
    challengers = [
        Challenger(
            str(name),
            metric.estimate(p),
            paired_gain([first], [p], metric),
            None,
            estimate_all(p, metric),
            predictions=([first], [p]),
        )
        for name, p in others
    ]
    found = assess(
        first,
        headline,
        notes=(*notes, *spelling_notes(by)),
        target=getattr(truth, "name", None),
        seed=options.get("seed", 0),
        positive=options.get("positive"),
        ignore=ignore,
        pieces=pieces_of([first], by),
    )
    found["model"] = str(first_name)
    comparison = judge_challengers(
        challengers, minimum_gain(found["scores"], challengers, metric, tolerance), len(first)
    )
    return Report(verb="compare", **found, comparison=_by_segment(comparison, challengers, by, metric, refitted=False))


def _by_segment(
    comparison: Sequence[Comparison],
    challengers: Sequence[Challenger],
    by: pd.DataFrame,
    metric: Metric,
    *,
    refitted: bool,
) -> tuple[Comparison, ...]:
    return tuple(
        each
        if one.failure or by.empty
        else amend(each, segments=compare_segments(*one.predictions, by, metric, refitted=refitted))
        for each, one in zip(comparison, challengers, strict=True)
    )


def _check(models: object, left_out: Sequence[object], *, ready: bool) -> None:
    if not isinstance(models, Mapping) or not models:
        raise InputError('Give the models by name, such as {"now": "linear", "idea": "boosting"}.')
    if ready and left_out:
        raise InputError("Columns cannot be left out of ready predictions. Pass models and X, or leave out `without`.")
    if len(models) < 2 and not left_out:
        raise InputError("There is only one model, and nothing to compare it with. Add another, or --without COLUMN.")

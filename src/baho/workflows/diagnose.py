"""How good a model really is, why it is not better, and what to try next."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import isfinite
from pathlib import Path
from typing import Any, Unpack

from baho.checks.runner import check_ignore
from baho.checks.trust import trust_checks
from baho.comparison import experiments
from baho.comparison.experiments import TOLERANCE
from baho.diagnosis import advice, curves, verdict, yardstick
from baho.diagnosis.shortfall import explain_shortfall
from baho.errors import InputError
from baho.fitting.trial import Trial
from baho.forecasting.extrapolation import USUAL_GROWTHS, extend
from baho.inspection.mistakes import ErrorAnalysis
from baho.inspection.review import check_review, review_mistakes
from baho.inspection.worst import ImageShape
from baho.report.diagnosis import ValidationCurve
from baho.report.report import Report
from baho.workflows.examination import Examination, check_tolerance, examine
from baho.workflows.study import Shared, Study, open_study

_MORE_DATA = 4


@dataclass(frozen=True)
class Questions:
    """What the user asks of a diagnosis."""

    tolerance: float = TOLERANCE
    ignore: frozenset[str] = frozenset()
    reference: float | None = None
    goal: float | None = None
    image: ImageShape | None = None
    errors: str | Path | None = None
    tags: str | Path | None = None


def diagnose(
    model: Any,
    X: Any,
    y: Any,
    *,
    test: bool = False,
    reference: float | None = None,
    goal: float | None = None,
    tolerance: float = TOLERANCE,
    ignore: Iterable[str] = (),
    image: ImageShape | None = None,
    errors: str | Path | None = None,
    tags: str | Path | None = None,
    **shared: Unpack[Shared],
) -> Report:
    """Scores `model`, a name or an estimator, gives a verdict, and runs each piece of advice as an experiment.

    The test rows stay sealed unless `test` is set. `reference` is a score known to be possible, such as an
    expert's; `goal` asks how many rows a score needs. A gain under `tolerance`, as a share of the distance from a
    constant guess to the best score seen, is too small to matter. `ignore` mutes finding codes. `errors` is a
    file to write the errors to, `tags` such a file after review, and `image` a shape such as "28x28".

    Shared keywords: metric, task, positive, groups, time, weights, split, drop, seed, n_jobs, budget, cache, progress.
    """
    check_tolerance(tolerance)
    asked = Questions(tolerance, check_ignore(ignore), reference, goal, image, errors, tags)
    with open_study([model], X, y, shared) as study:
        _check_questions(study, asked)
        current = study.validate(study.resolve(model))
        parts = diagnosis(study, current, asked)
        on_test = study.open_test(current.model)[0][1] if test and not study.lab.clock.interrupted else None
        return study.report("diagnose", current, on_test, **parts)


def diagnosis(study: Study, current: Trial, asked: Questions) -> dict[str, Any]:
    """The parts of a report that explain a validated model, worked out from development rows alone."""
    lab, metric, rows = study.lab, study.metric, study.rows
    findings, checks = trust_checks(lab, current, metric, asked.ignore)
    assessment = study.assess(current, asked.ignore)
    errors = review(study, current, asked)

    exam = examine(study, current, asked.tolerance, errors.mistakes.markers)
    leading = yardstick.most_sensitive(exam.yardstick, exam.finalists)
    score_gap = verdict.score_gap(leading, asked.reference if leading is exam.yardstick else None)
    has_rivals = any(each.remedy == "other_model" for each in exam.finalists)
    judged = verdict.judge(score_gap, headline=metric.name, complete=has_rivals)

    curve = curves.learning_curve(lab, current, metric)
    ahead = extend(curve, metric, experiments.baseline(current, metric).value, widened=experiments.REFIT_ALLOWANCE)
    from_rows = ahead.gain(rows, _MORE_DATA * rows)
    more_data = advice.more_data(from_rows, _MORE_DATA, exam.min_gain, has_signal=leading.shows_signal)
    shortfall = explain_shortfall(exam.context.lab, score_gap, judged, from_rows) if leading is exam.yardstick else None

    study.note(*exam.notes, *errors.notes)
    return {
        "findings": tuple(sorted([*findings, *assessment.findings], key=lambda finding: not finding.serious)),
        "checks": (*checks, *assessment.checks),
        "performance": assessment.performance,
        "threshold": assessment.threshold,
        "verdict": judged,
        "shortfall": shortfall,
        "advice": advice.best_first([*exam.advice, more_data]),
        "learning_curve": curve,
        "validation_curve": _along_the_limit(exam),
        "forecast": tuple(ahead.at(growth * rows) for growth in USUAL_GROWTHS),
        "goal": None if asked.goal is None else ahead.goal(asked.goal),
        "slices": errors.slices,
        "suspects": errors.suspects,
        "mistakes": errors.mistakes,
    }


def review(study: Study, current: Trial, asked: Questions) -> ErrorAnalysis:
    data = study.lab.data
    return review_mistakes(
        current.validation[0],
        None if data.frame is None else data.frame.iloc[current.positions],
        study.metric,
        seed=study.lab.seed,
        kinds=data.kinds,
        image=asked.image,
        errors=asked.errors,
        tags=asked.tags,
    )


def _check_questions(study: Study, asked: Questions) -> None:
    metric = study.metric
    for name, score in {"reference": asked.reference, "goal": asked.goal}.items():
        if score is not None and not (isfinite(score) and metric.low <= score <= metric.high):
            raise InputError(f"The {name} is {score:g}, but {metric.name} runs from {metric.low:g} to {metric.high:g}.")
    check_review(study.lab.data.frame, image=asked.image, errors=asked.errors, tags=asked.tags)


def _along_the_limit(exam: Examination) -> ValidationCurve | None:
    """The curve of the setting whose change gained most, else of the model's usual one."""
    context = exam.context
    turned = [each for each in advice.best_first(exam.advice) if each.remedy.endswith("regularization")]
    names = [name for each in turned if each.outcome == "helps" and each.change for name in _last_settings(each.change)]
    parameter = next(
        (parameter for name in names for parameter in context.hyperparameters if parameter.name == name),
        next(iter(context.hyperparameters), None),
    )
    return None if parameter is None else curves.validation_curve(context.lab, context.trial, parameter, context.metric)


def _last_settings(change: dict[str, Any]) -> list[str]:
    return list(change["edits"][-1].get("set", {}))

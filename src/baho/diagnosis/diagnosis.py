"""Explains a validated model: its checks, its errors, the verdict and the advice. It sees development rows alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import isfinite

from msgspec.structs import replace as amend

from baho.checks.catalogue import AnyCheck, built_in
from baho.checks.runner import run_checks
from baho.checks.segments.weak_segment import check_segments
from baho.checks.trust import Trust
from baho.comparison import experiments
from baho.comparison.gains import REFIT_ALLOWANCE
from baho.comparison.grading import TOLERANCE
from baho.diagnosis import advice, curves, verdict, yardstick
from baho.diagnosis.examination import Examination, examine
from baho.diagnosis.ranking import with_forecast
from baho.diagnosis.shortfall import explain_shortfall
from baho.errors import InputError
from baho.evaluation.performance import performance_part
from baho.evaluation.threshold_rule import read_rule
from baho.fitting.lab import Lab
from baho.fitting.problem import Problem
from baho.fitting.trial import Trial
from baho.forecasting.extrapolation import USUAL_GROWTHS, extend
from baho.inspection.importance import importance_part
from baho.inspection.mistakes import ErrorAnalysis
from baho.inspection.review import check_review, review_mistakes
from baho.inspection.segments import pieces_of, score_segments
from baho.inspection.worst import ImageShape
from baho.metrics.metric import Metric
from baho.metrics.predictions import Predictions
from baho.metrics.registry import METRICS
from baho.remedies.catalogue import ChosenRemedies
from baho.remedies.context import RemedyContext
from baho.report.diagnosis import ValidationCurve
from baho.report.files import AnyPath
from baho.report.parts import NO_ERROR_ANALYSIS, AdvicePart, DiagnosisPart

_MORE_DATA = 4  # times the rows


@dataclass(frozen=True)
class DiagnosisOptions:
    remedies: ChosenRemedies
    checks: tuple[AnyCheck, ...] = ()  # the user's own
    ignore: frozenset[str] = frozenset()
    tolerance: float = TOLERANCE
    reference: float | None = None
    goal: float | None = None
    image: ImageShape | None = None
    errors: AnyPath | None = None
    tags: AnyPath | None = None
    is_thorough: bool = False  # in its search for another model

    @property
    def wants_curve(self) -> bool:
        return self.remedies.more_data or self.goal is not None

    def check(self, problem: Problem) -> None:
        """Refuses, before any fit, what the problem cannot answer."""
        metric = problem.metric
        for name, score in {"reference": self.reference, "goal": self.goal}.items():
            if score is not None and not (isfinite(score) and metric.low <= score <= metric.high):
                raise InputError(
                    f"The {name} is {score:g}, but {metric.name} runs from {metric.low:g} to {metric.high:g}."
                )
        check_review(problem.data.frame, image=self.image, errors=self.errors, tags=self.tags)


def explain(
    problem: Problem,
    trust: Trust,
    current: Trial,
    asked: DiagnosisOptions,
    so_far: Callable[[Examination], None] | None = None,
) -> DiagnosisPart:
    """`current` is a trial on the repaired table: of the user's model, or of one that has improved on it."""
    lab, metric = trust.repaired.lab, problem.metric
    checks = *built_in("model"), *built_in("predictions"), *(check for check in asked.checks if not check.repair)
    with lab.clock.without_budget():
        checked = trust.checked + run_checks(checks, replace(trust.repaired, model=current.model), asked.ignore)
    segments = score_segments(pieces_of(current.validation, problem.by), current.validation[0], metric)
    checked += check_segments(segments, experiments.validation_estimate(current, metric), metric, asked.ignore)
    rule = read_rule(None, None, *problem.costs) if problem.costs else None
    performance = performance_part(current.validation[0], problem.headline, rule, lab.seed)
    importance = importance_part(lab, current.model, metric)
    if (repeats := len(current.validation)) > 1 and performance["performance"]:
        note = f"Details such as the matrix come from the first of {repeats} repeats of the folds. Scores are means."
        performance["performance"] = amend(performance["performance"], note=note)
    wants_errors = (asked.remedies and not lab.clock.over) or asked.image or asked.errors or asked.tags
    errors = analyse_errors(lab, current, metric, asked) if wants_errors else None
    context = RemedyContext(lab, current, metric, errors.mistakes.markers if errors else (), asked.is_thorough)
    exam = examine(context, asked.remedies.experiments, asked.tolerance, so_far)
    if errors:
        errors = errors.with_suspects(_best_predictions(exam))
    advised = _advice_part(context, exam, problem.rows_given, asked)
    advised["verdict"] = trust.verdict(advised["verdict"])
    lab.note(*(errors.notes if errors else ()))
    return DiagnosisPart(
        **checked.part,
        **performance,
        **(errors.part if errors else NO_ERROR_ANALYSIS),
        **importance,
        **advised,
        segments=segments,
    )


def analyse_errors(lab: Lab, current: Trial, metric: Metric, asked: DiagnosisOptions) -> ErrorAnalysis:
    data = lab.data
    return review_mistakes(
        current.validation[0],
        None if data.frame is None else data.frame.iloc[current.positions],
        metric,
        seed=lab.seed,
        kinds=data.kinds,
        image=asked.image,
        errors=asked.errors,
        tags=asked.tags,
    )


def _best_predictions(exam: Examination) -> Predictions | None:
    """Of the model with the least log loss or MAE, if strong ones were tried. A weak one doubts right labels."""
    if not any(each.remedy.is_baseline for each in exam.finalists):
        return None
    best = experiments.best_of(
        [exam.context.trial, *(each.trial for each in exam.finalists)],
        METRICS["log_loss" if exam.context.data.classes else "mae"],
    )
    return None if best is None else best.validation[0]


def _advice_part(context: RemedyContext, exam: Examination, rows: int, asked: DiagnosisOptions) -> AdvicePart:
    lab, current, metric = context.lab, context.trial, context.metric
    scale = yardstick.most_sensitive(exam.yardstick, exam.finalists)
    gap = verdict.score_gap(scale, asked.reference if scale is exam.yardstick else None)
    judged = verdict.judge(gap, headline=metric.name, untried=exam.untried)
    curve = curves.learning_curve(lab, current, metric) if asked.wants_curve else ()
    ahead = extend(curve, metric, experiments.baseline(current, metric).value, widened=REFIT_ALLOWANCE)
    from_rows = ahead.gain(rows, _MORE_DATA * rows)
    more_data = advice.more_data(
        from_rows, ahead.at(rows).score, metric, _MORE_DATA, exam.min_gain, has_signal=scale.shows_signal
    )
    shortfall = (
        explain_shortfall(exam.context.lab, gap, judged, from_rows, complete=not exam.untried)
        if scale is exam.yardstick
        else None
    )
    lab.note(*exam.notes)
    lab.timings.extend(each.timing for each in exam.tried)
    return AdvicePart(
        verdict=judged,
        shortfall=shortfall,
        advice=tuple(with_forecast(exam.advice, more_data) if asked.remedies.more_data else exam.advice),
        learning_curve=curve,
        validation_curve=_validation_curve(exam),
        forecast=tuple(ahead.at(growth * rows) for growth in USUAL_GROWTHS if asked.wants_curve),
        goal=None if asked.goal is None else ahead.goal(asked.goal),
    )


def _validation_curve(exam: Examination) -> ValidationCurve | None:
    """Along the hyperparameter whose change gained most, or else the usual one; None if no remedy tunes any."""
    context = exam.context
    tuning = {remedy.name for remedy in exam.searches if exam.tunes(remedy)}
    if not tuning:
        return None
    helping = [each for each in exam.advice if each.remedy in tuning and each.outcome == "helps"]
    names = [name for each in helping if each.change for name in each.change["edits"][-1].get("set", {})]
    turned = (parameter for name in names for parameter in context.hyperparameters if parameter.name == name)
    parameter = next(turned, next(iter(context.hyperparameters), None))
    return None if parameter is None else curves.validation_curve(context.lab, context.trial, parameter, context.metric)

"""Explains a validated model: its checks, its errors, the verdict and the advice. It sees development rows alone."""

from collections.abc import Callable
from dataclasses import replace

from msgspec.structs import replace as amend

from baho.checks.catalogue import built_in, own_checks
from baho.checks.runner import run_checks
from baho.checks.segments.weak_segment import check_segments
from baho.checks.trust import Trust
from baho.comparison import experiments
from baho.comparison.gains import REFIT_ALLOWANCE
from baho.diagnosis import advice, curves, verdict, yardstick
from baho.diagnosis.examination import Examination, examine
from baho.diagnosis.ranking import with_forecast
from baho.diagnosis.shortfall import explain_shortfall
from baho.evaluation.performance import add_performance
from baho.evaluation.threshold_rule import read_rule
from baho.fitting.lab import Lab
from baho.fitting.trial import Trial
from baho.forecasting.extrapolation import USUAL_GROWTHS, extend
from baho.inspection.importance import importance_of_refits
from baho.inspection.mistakes import ErrorAnalysis
from baho.inspection.review import review_mistakes
from baho.inspection.segments import pieces_of, score_segments
from baho.metrics.predictions import Predictions
from baho.metrics.registry import METRICS
from baho.options import Options
from baho.remedies.catalogue import ChosenRemedies
from baho.remedies.context import RemedyContext
from baho.report.builder import ReportBuilder
from baho.report.diagnosis import ValidationCurve

_MORE_DATA = 4  # times the rows


def wants_curve(remedies: ChosenRemedies, options: Options) -> bool:
    return remedies.more_data or options["goal"] is not None


def explain(
    report: ReportBuilder,
    trust: Trust,
    current: Trial,
    remedies: ChosenRemedies,
    so_far: Callable[[Examination], None] | None = None,
) -> None:
    """Adds the checks, the error analysis, the verdict and the advice.

    `current` is on the repaired table: of the user's model, or of one that has improved on it.
    """
    lab = trust.repaired.lab
    metric, options = lab.metric, lab.run.options
    own = (check for check in own_checks(options["checks"]) if not check.repair)
    report.add_checks(trust.checked)
    with lab.run.clock.without_budget():
        checks = *built_in("model"), *built_in("predictions"), *own
        report.add_checks(run_checks(checks, replace(trust.repaired, model=current.model), options["ignore"]))
    add_segments(report, current, lab)
    add_performance(report, current.validation[0], lab.headline, read_rule(options), lab.run.seed)
    report.importance, report.profiles = importance_of_refits(lab, current.model, metric)
    if (repeats := len(current.validation)) > 1 and report.performance:
        note = f"Details such as the matrix come from the first of {repeats} repeats of the folds. Scores are means."
        report.performance = amend(report.performance, note=note)

    is_asked = options["image"] or options["errors"] or options["tags"]
    errors = analyse_errors(lab, current) if is_asked or (remedies and not lab.run.clock.over) else None
    context = RemedyContext(lab, current, metric, errors.mistakes.markers if errors else (), report.verb == "improve")
    exam = examine(context, remedies.experiments, options["tolerance"], so_far)
    _add_advice(report, context, exam, remedies)
    report.verdict = trust.verdict(report.verdict)
    if errors:
        errors.with_suspects(_best_predictions(exam)).add_to(report)
        lab.run.note(*errors.notes)


def add_segments(report: ReportBuilder, trial: Trial, lab: Lab) -> None:
    """Adds the score of each segment of `by`, and the check for a weak one."""
    metric = lab.metric
    report.segments = score_segments(pieces_of(trial.validation, lab.data.by), trial.validation[0], metric)
    overall = report.metrics.get(metric.name) or experiments.validation_estimate(trial, metric)
    report.add_checks(check_segments(report.segments, overall, metric, lab.run.options["ignore"]))


def analyse_errors(lab: Lab, current: Trial) -> ErrorAnalysis:
    frame = None if lab.data.frame is None else lab.data.frame.iloc[current.positions]
    return review_mistakes(current.validation[0], frame, lab.metric, lab.run.options, lab.data.kinds)


def _best_predictions(exam: Examination) -> Predictions | None:
    """Of the model with the least log loss or MAE, if strong ones were tried. A weak one doubts right labels."""
    if not any(each.remedy.is_baseline for each in exam.finalists):
        return None
    best = experiments.best_of(
        [exam.context.trial, *(each.trial for each in exam.finalists)],
        METRICS["log_loss" if exam.context.data.classes else "mae"],
    )
    return None if best is None else best.validation[0]


def _add_advice(report: ReportBuilder, context: RemedyContext, exam: Examination, remedies: ChosenRemedies) -> None:
    lab, current, metric = context.lab, context.trial, context.metric
    options, rows = lab.run.options, lab.rows_given
    scale = yardstick.most_sensitive(exam.yardstick, exam.finalists)
    gap = verdict.score_gap(scale, options["reference"] if scale is exam.yardstick else None)
    report.verdict = verdict.judge(gap, headline=metric.name, untried=exam.untried)

    if wants_curve(remedies, options):
        report.learning_curve = curves.learning_curve(lab, current, metric)
    ahead = extend(report.learning_curve, metric, experiments.baseline(current, metric).value, widened=REFIT_ALLOWANCE)
    if wants_curve(remedies, options):
        report.forecast = tuple(ahead.at(growth * rows) for growth in USUAL_GROWTHS)
    report.goal = None if options["goal"] is None else ahead.goal(options["goal"])
    from_rows = ahead.gain(rows, _MORE_DATA * rows)
    more_data = advice.more_data(
        from_rows, ahead.at(rows).score, metric, _MORE_DATA, exam.min_gain, has_signal=scale.shows_signal
    )
    report.advice = tuple(with_forecast(exam.advice, more_data) if remedies.more_data else exam.advice)
    if scale is exam.yardstick:
        report.shortfall = explain_shortfall(
            exam.context.lab, gap, report.verdict, from_rows, complete=not exam.untried
        )
    lab.run.note(*exam.notes)
    lab.run.timings.extend(each.timing for each in exam.tried)
    report.validation_curve = _validation_curve(exam)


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

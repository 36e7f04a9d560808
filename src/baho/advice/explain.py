"""Explains a validated model: its checks, its errors, the verdict and the advice. It sees development rows alone."""

from collections.abc import Callable
from dataclasses import replace

from msgspec.structs import replace as amend

from baho.advice import outcomes, score_curves, skill, verdict
from baho.advice.forecasting.extrapolation import USUAL_GROWTHS, extend
from baho.advice.remedies.catalogue import ChosenRemedies
from baho.advice.remedies.remedy import RemedyContext
from baho.advice.study import Study, try_remedies
from baho.checks.catalogue import built_in, own_checks
from baho.checks.outcome import CheckedTask
from baho.checks.runner import run_checks
from baho.checks.segments.weak_segment import check_segments
from baho.inspection.breakdown import add_performance
from baho.inspection.error_analysis import ErrorAnalysis
from baho.inspection.importance import importance_of_refits
from baho.inspection.review import review_mistakes
from baho.inspection.segments import pieces_of, score_segments
from baho.inspection.thresholds import read_rule
from baho.learners.learner import BaseLearner
from baho.learners.trained import NEVER_REFITTED
from baho.metrics.gains import REFIT_ALLOWANCE
from baho.metrics.predictions import Predictions
from baho.metrics.registry import METRICS
from baho.options import Options
from baho.report.builder import ReportBuilder
from baho.report.conclusions import MORE_DATA, not_tried
from baho.resampling import scoring
from baho.resampling.resampling import Resampling
from baho.resampling.result import ResampleResult

_MORE_DATA = 4  # times the rows: twice as many seldom show a clear gain


def wants_curve(model: BaseLearner, remedies: ChosenRemedies, options: Options) -> bool:
    return not model.is_trained and (remedies.more_data or options["goal"] is not None)


def explain(
    report: ReportBuilder,
    checked: CheckedTask,
    current: ResampleResult,
    remedies: ChosenRemedies,
    so_far: Callable[[Study], None] | None = None,
) -> None:
    """Adds the checks, the error analysis, the verdict and the advice.

    `current` is on the repaired table: of the user's model, or of one that has improved on it.
    """
    resampling = checked.repaired.resampling
    metric, options = resampling.metric, resampling.run.options
    own = (check for check in own_checks(options["checks"]) if not check.repair)
    report.add_checks(checked.checked)
    with resampling.run.clock.without_budget():
        checks = *built_in("model"), *built_in("predictions"), *own
        report.add_checks(run_checks(checks, replace(checked.repaired, model=current.model), options["ignore"]))
    add_segments(report, current, resampling)
    add_performance(report, current.validation[0], resampling.headline, read_rule(options), resampling.run.seed)
    report.importance, report.profiles = importance_of_refits(resampling, current.model, metric)
    if (repeats := len(current.validation)) > 1 and report.performance:
        note = f"Details such as the matrix come from the first of {repeats} repeats of the folds. Scores are means."
        report.performance = amend(report.performance, note=note)

    is_asked = options["image"] or options["errors"] or options["tags"]
    errors = analyse_errors(resampling, current) if is_asked or (remedies and not resampling.run.clock.over) else None
    markers = errors.mistakes.markers if errors else ()
    context = RemedyContext(resampling, current, markers, is_thorough=report.verb == "improve")
    study = try_remedies(context, remedies.experiments, so_far)
    _add_advice(report, context, study, remedies)
    if errors:
        errors.with_suspects(_best_predictions(study)).add_to(report)
        resampling.run.note(*errors.notes)


def add_segments(report: ReportBuilder, result: ResampleResult, resampling: Resampling) -> None:
    """Adds the score of each segment of `by`, and the check for a weak one."""
    metric = resampling.metric
    report.segments = score_segments(
        pieces_of(result.validation, resampling.data.segments), result.validation[0], metric
    )
    overall = report.metrics.get(metric.name) or scoring.validation_estimate(result, metric)
    report.add_checks(check_segments(report.segments, overall, metric, resampling.run.options["ignore"]))


def analyse_errors(resampling: Resampling, current: ResampleResult) -> ErrorAnalysis:
    frame = None if resampling.data.frame is None else resampling.data.frame.iloc[current.positions]
    p = _as_numbered(current.validation[0], resampling)
    options = resampling.run.options
    keys = None if options["key"] is None else resampling.data.names_of(current.validation[0].positions)
    return review_mistakes(p, frame, resampling.metric, options, resampling.data.kinds, keys)


def _as_numbered(p: Predictions, resampling: Resampling) -> Predictions:
    """The rows of a validation table go by their numbers in that table."""
    start = resampling.validation_start
    if p.positions.min() < start:
        resampling.run.note(f"Rows are numbered through the training table, and from {start:,} the validation table.")
    elif start:
        return replace(p, rows=p.positions - start, features=lambda rows: resampling.data.features_at(rows + start))
    return p


def _best_predictions(study: Study) -> Predictions | None:
    """The predictions by which labels are doubted: the best model's, if strong ones were tried."""
    if not study.has_strong_models:
        return None
    best = scoring.best_of(study.scale.results, METRICS["log_loss" if study.context.data.classes else "mae"])
    return None if best is None else _as_numbered(best.validation[0], study.context.resampling)


def _add_advice(report: ReportBuilder, context: RemedyContext, study: Study, remedies: ChosenRemedies) -> None:
    resampling, current, metric = context.resampling, context.result, context.metric
    options, rows = resampling.run.options, resampling.rows_given
    scale = skill.most_sensitive(study.scale, is_badly_cut=study.is_badly_cut and options["reference"] is None)
    gap = verdict.score_gap(scale, options["reference"] if scale is study.scale else None, options["goal"])
    report.verdict = verdict.judge(gap, headline=metric.name, untried=study.untried, advice=study.beside_the_fit)

    if wants_curve(current.model, remedies, options):
        report.learning_curve = score_curves.learning_curve(resampling, current, metric)
    ahead = extend(report.learning_curve, metric, scoring.baseline(current, metric).value, widened=REFIT_ALLOWANCE)
    if wants_curve(current.model, remedies, options):
        report.forecast = tuple(ahead.at(growth * rows) for growth in USUAL_GROWTHS)
    report.goal = None if options["goal"] is None else ahead.goal(options["goal"])
    from_rows = ahead.gain(rows, _MORE_DATA * rows)
    more_data = outcomes.more_data(
        from_rows, ahead.at(rows).score, metric, _MORE_DATA, study.min_gain, has_signal=scale.shows_signal
    )
    if current.model.is_trained:
        more_data = not_tried(MORE_DATA, NEVER_REFITTED)
    advice = outcomes.with_forecast(study.advice, more_data) if remedies.more_data else study.advice
    report.advice = tuple(advice if report.verdict.kind == "no_signal" else outcomes.with_best_bet(advice))
    if scale is study.scale:
        report.shortfall = verdict.explain_shortfall(
            study.context.resampling, gap, report.verdict, from_rows, complete=not study.untried
        )
    resampling.run.timings.extend(each.timing for each in study.graded)
    report.validation_curve = score_curves.validation_curve(study)

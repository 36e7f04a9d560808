"""Follow the advice until none helps, then open the test rows once."""

from collections.abc import Iterable
from typing import Unpack

from baho.checks.catalogue import ChecksLike, check_ignore, own_checks
from baho.checks.trust import check_table
from baho.comparison import experiments
from baho.comparison.gains import paired_gain
from baho.comparison.grading import TOLERANCE, check_tolerance
from baho.data.kinds import Features
from baho.data.vectors import ColumnLike
from baho.diagnosis.diagnosis import DiagnosisOptions, explain
from baho.diagnosis.drafts import Drafts
from baho.diagnosis.improvement import follow_advice
from baho.diagnosis.testing import judge_test
from baho.evaluation.out_of_fold import write_predictions
from baho.evaluation.trial_summary import refit_note, run_part, score_part
from baho.fitting.holdout import hold_out
from baho.fitting.options import Options
from baho.fitting.problem import open_lab
from baho.fitting.validation import resolve_model, within_budget
from baho.models.protocols import Estimator
from baho.models.spec import ModelLike
from baho.remedies.catalogue import RemediesLike, choose_remedies
from baho.report.diagnosis import Improvement
from baho.report.report import Report

_FOR_THE_LAST_FITS = 0.2  # of a budget


def improve(
    model: ModelLike,
    X: Features,
    y: ColumnLike,
    *,
    keep_model: bool = False,
    as_tested: bool = False,
    tolerance: float = TOLERANCE,
    remedies: RemediesLike = None,
    checks: ChecksLike = None,
    ignore: Iterable[str] = (),
    **options: Unpack[Options],
) -> tuple[Report, Estimator]:
    """Combines the advice that helps, for this model and for its best rival, and tunes the winner.

    Gives a report on the last model, with the steps in `improvement`, and that model. It is fitted again on all rows
    after the test, unless `as_tested` is set or you gave the test rows. `keep_model` stays within the kind of model
    given. The other keywords are those of `diagnose`.
    """
    check_tolerance(tolerance)
    own = own_checks(checks)
    asked = DiagnosisOptions(choose_remedies(remedies), own, check_ignore(ignore, own), tolerance, is_thorough=True)
    problem, sealed = hold_out([model], X, y, options)
    metric = problem.metric
    with open_lab(problem, options) as lab:
        resolved = resolve_model(lab, model)
        lab = within_budget(lab, resolved, metric)
        drafts = Drafts(problem, lab, foresees_end=False)
        given = drafts.validate(resolved)
        trust = check_table(problem, lab, given.model, trust=options.get("trust"), own=own, ignore=asked.ignore)
        drafts.checked(trust)
        first = trust.repaired.trial
        with lab.clock.reserving(_FOR_THE_LAST_FITS):
            last, steps, stopped = follow_advice(trust.repaired.lab, first, metric, asked, keep_model=keep_model)
        diagnosis = explain(problem, trust, last, asked)
        if not lab.clock.interrupted:
            write_predictions(problem, last, options.get("predictions"))
        training, test = sealed.open(last.data)
        fitted, after = lab.fit_and_test(last.model, training, test)
        before = lab.fit_and_test(first.model, training, test)[1] if steps else after
        if not (as_tested or sealed.are_given or lab.clock.interrupted):
            everything = sealed.all_rows(last.data)
            fitted = lab.fit(last.model, everything)
            lab.note(refit_note(training, everything))
        if steps:
            lab.note("The validation rows chose each step, so their score is optimistic. Quote the test score.")
        improvement = Improvement(
            first_model=first.model.label,
            first_validation=experiments.validation_estimate(first, metric),
            steps=steps,
            stopped=stopped,
            first_test=metric.estimate(before),
            test_gain=paired_gain([before], [after], metric).estimate(),
            code=last.model.code,
        )
        scores = trust.scores(score_part(last, metric, after))
        judge_test(diagnosis, trust, test, scores["scores"], asked.ignore)
        return Report(
            verb="improve", **run_part(problem, lab, last.model), **scores, **diagnosis, improvement=improvement
        ), fitted

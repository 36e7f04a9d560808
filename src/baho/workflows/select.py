"""Choose settings on the validation rows, then test the choice once."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Unpack

from baho.checks.catalogue import ChecksLike, check_ignore, own_checks
from baho.checks.segments.weak_segment import check_segments
from baho.checks.trust import check_table
from baho.data.kinds import Features
from baho.data.vectors import ColumnLike
from baho.diagnosis.testing import judge_test
from baho.evaluation.out_of_fold import write_predictions
from baho.evaluation.trial_summary import refit_note, run_part, score_part
from baho.fitting.holdout import hold_out
from baho.fitting.options import JUDGING, Options
from baho.fitting.problem import open_lab
from baho.fitting.validation import resolve_model, validate
from baho.inspection.segments import pieces_of, score_segments
from baho.models.files import save_model
from baho.models.protocols import Estimator
from baho.models.spec import ModelLike
from baho.report.files import AnyPath, check_outputs
from baho.report.parts import JudgedPart
from baho.report.report import Report
from baho.tuning import selection
from baho.tuning.candidates import plan_search, try_candidates


def select(
    model: ModelLike,
    X: Features,
    y: ColumnLike,
    *,
    degrees: Iterable[int] | int | None = None,
    lambdas: Iterable[float] | float | None = None,
    grid: Mapping[str, object] | None = None,
    save: AnyPath | None = None,
    as_tested: bool = False,
    checks: ChecksLike = None,
    ignore: Iterable[str] = (),
    **options: Unpack[Options],
) -> Report:
    """Tries every candidate on the same folds, picks the best, and scores it once on the test rows.

    For a linear model the candidates are `degrees` × `lambdas`. `grid` maps any settings of any model to their
    values. With neither, the usual grid for the model is tried, and widened while the best lies on its edge.
    `save` is a file for the chosen model, which is fitted again on all rows after the test, unless `as_tested` is set
    or you gave the test rows. The table is checked first, and repaired, as in `diagnose`.
    """
    check_outputs({"save": save, "predictions": options.get("predictions")})
    report, fitted = select_and_fit(
        model,
        X,
        y,
        degrees=degrees,
        lambdas=lambdas,
        grid=grid,
        as_tested=as_tested or save is None,
        checks=checks,
        ignore=ignore,
        **options,
    )
    if save is not None and not report.partial:
        save_model(fitted, save, report.classes, X, **{key: options.get(key) for key in JUDGING})
    return report


def select_and_fit(
    model: ModelLike,
    X: Features,
    y: ColumnLike,
    *,
    as_tested: bool,
    degrees: Iterable[int] | int | None = None,
    lambdas: Iterable[float] | float | None = None,
    grid: Mapping[str, object] | None = None,
    checks: ChecksLike = None,
    ignore: Iterable[str] = (),
    **options: Unpack[Options],
) -> tuple[Report, Estimator]:
    """The report of `select`, and the chosen model, fitted."""
    own = own_checks(checks)
    muted = check_ignore(ignore, own)
    problem, sealed = hold_out([model], X, y, options)
    metric = problem.metric
    with open_lab(problem, options) as lab:
        trust = check_table(problem, lab, resolve_model(lab, model), trust=options.get("trust"), own=own, ignore=muted)
        lab = trust.repaired.lab
        search = plan_search(lab, trust.repaired.model, degrees, lambdas, grid)
        trials = try_candidates(search, metric)
        if all(trial.failure for trial in trials.values()):
            # It may lack preprocessing. If not, validating it says what is wrong.
            search = replace(search, base=validate(lab, search.base, metric).model)
            trials = try_candidates(search, metric)
        best = selection.choose(trials, metric)
        chosen = selection.describe(search, trials, best, metric)
        lab.note(*selection.remarks(search, trials, best))
        if not lab.clock.interrupted:
            write_predictions(problem, trials[best], options.get("predictions"))
        segments = score_segments(pieces_of(trials[best].validation, problem.by), trials[best].validation[0], metric)
        training, test = sealed.open(lab.data)
        fitted, on_test = search.fit_and_test(search.settings(best), training, test)
        if not (as_tested or sealed.are_given or lab.clock.interrupted):
            everything = sealed.all_rows(lab.data)
            fitted = search.fit(search.settings(best), everything)
            lab.note(refit_note(training, everything))
        scores = trust.scores(
            selection.corrected(score_part(trials[best], metric, on_test), trials[best], chosen.optimism, metric)
        )
        checked = trust.with_own(own, trials[best].model, muted)
        checked += check_segments(segments, scores["scores"].headline, metric, muted)
        judged = JudgedPart(**checked.part, verdict=trust.verdict())
        judge_test(judged, trust, test, scores["scores"], muted)
        report = Report(
            verb="select",
            **run_part(problem, lab, trials[best].model),
            **scores,
            **judged,
            selection=chosen,
            segments=segments,
        )
    return report, fitted

"""How good a model really is, why it is not better, and what to try next."""

from collections.abc import Iterable
from typing import Unpack

from baho.checks.catalogue import ChecksLike, check_ignore, own_checks
from baho.checks.trust import check_table
from baho.comparison.grading import TOLERANCE, check_tolerance
from baho.data.kinds import Features
from baho.data.vectors import ColumnLike
from baho.diagnosis.curves import for_idle_workers
from baho.diagnosis.diagnosis import DiagnosisOptions, explain
from baho.diagnosis.drafts import Drafts
from baho.diagnosis.testing import judge_test
from baho.evaluation.out_of_fold import write_predictions
from baho.evaluation.trial_summary import run_part, score_part
from baho.fitting.holdout import hold_out
from baho.fitting.options import Options
from baho.fitting.problem import open_lab
from baho.fitting.validation import resolve_model, within_budget
from baho.inspection.importance import shuffling
from baho.inspection.worst import ImageShape
from baho.models.spec import ModelLike
from baho.remedies.catalogue import RemediesLike, choose_remedies
from baho.report.files import AnyPath, check_outputs
from baho.report.report import Report


def diagnose(
    model: ModelLike,
    X: Features,
    y: ColumnLike,
    *,
    test: bool = False,
    reference: float | None = None,
    goal: float | None = None,
    tolerance: float = TOLERANCE,
    remedies: RemediesLike = None,
    checks: ChecksLike = None,
    ignore: Iterable[str] = (),
    image: ImageShape | None = None,
    errors: AnyPath | None = None,
    tags: AnyPath | None = None,
    **options: Unpack[Options],
) -> Report:
    """Scores `model`, a name or an estimator, gives a verdict, and runs each piece of advice as an experiment.

    The test rows stay sealed unless `test` is set. `reference` is a score known to be possible, such as an
    expert's; `goal` asks how many rows a score needs. A gain under `tolerance`, as a share of the distance from a
    constant guess to the best score seen, is too small to matter. `remedies` are the names or `Remedy` records to
    try: `()` leaves the score and the checks alone. `checks` are `Check` records to run beside baho's, and `ignore`
    mutes finding codes. `errors` is a file to write the errors to, `tags` such a file after review, and `image` a
    shape such as "28x28".

    Shared keywords: metric, task, positive, groups, time, gap, cv, weights, split, key, drop, trust, by, fp_cost,
    fn_cost, predictions, seed, n_jobs, budget, cache, progress.
    """
    check_tolerance(tolerance)
    check_outputs({"errors": errors, "predictions": options.get("predictions")}, [tags])
    own = own_checks(checks)
    asked = DiagnosisOptions(
        choose_remedies(remedies), own, check_ignore(ignore, own), tolerance, reference, goal, image, errors, tags
    )
    problem, sealed = hold_out([model], X, y, options)
    asked.check(problem)
    with open_lab(problem, options) as lab:
        resolved = resolve_model(lab, model)
        queries = shuffling(lab.data, len(lab.first_repeat), lab.seed)
        lab = within_budget(lab, resolved, problem.metric, queries)
        drafts = Drafts(problem, lab, foresees_end=bool(asked.remedies))
        given = drafts.validate(resolved, queries, for_idle_workers(lab, resolved) if asked.wants_curve else ())
        trust = check_table(problem, lab, given.model, trust=options.get("trust"), own=own, ignore=asked.ignore)
        drafts.checked(trust)
        current = trust.repaired.trial
        diagnosis = explain(problem, trust, current, asked, drafts.examining(trust))
        write_predictions(problem, current, options.get("predictions"))
        if not test or lab.clock.interrupted:
            return Report(
                verb="diagnose",
                **run_part(problem, lab, current.model),
                **trust.scores(score_part(current, problem.metric)),
                **diagnosis,
            )
        training, test_rows = sealed.open(current.data)
        scores = trust.scores(
            score_part(current, problem.metric, lab.fit_and_test(current.model, training, test_rows)[1])
        )
        judge_test(diagnosis, trust, test_rows, scores["scores"], asked.ignore)
        return Report(verb="diagnose", **run_part(problem, lab, current.model), **scores, **diagnosis)

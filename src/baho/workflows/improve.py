"""Follow the advice until none helps, then open the test rows once."""

from collections.abc import Iterable
from typing import Any, Unpack

from baho.checks.runner import check_ignore
from baho.comparison import experiments
from baho.comparison.experiments import TOLERANCE
from baho.diagnosis import advice
from baho.fitting.trial import Trial
from baho.models.recipes import Estimator
from baho.remedies.catalogue import FINISHING, REFITTING
from baho.remedies.other_model import other_model
from baho.report.diagnosis import Advice, Improvement, Step
from baho.report.report import Report
from baho.workflows.diagnose import Questions, diagnosis, review
from baho.workflows.examination import check_tolerance, examine
from baho.workflows.study import Shared, Study, open_study

_MOST_STEPS = 6  # each step reads the same validation rows again, and overfits them a little more
_LAST_STEPS = {remedy.__name__ for remedy in FINISHING}


def improve(
    model: Any,
    X: Any,
    y: Any,
    *,
    keep_model: bool = False,
    tolerance: float = TOLERANCE,
    ignore: Iterable[str] = (),
    **shared: Unpack[Shared],
) -> tuple[Report, Estimator]:
    """Takes the best advice and diagnoses again, until nothing helps or the budget ends.

    Gives a report on the last model, with the steps in `improvement`, and that model as it was fitted for the
    test. `keep_model` stays within the kind of model given. The other keywords are those of `diagnose`.
    """
    check_tolerance(tolerance)
    asked = Questions(tolerance, check_ignore(ignore))
    with open_study([model], X, y, shared) as study:
        first = study.validate(study.resolve(model))
        last, steps, stopped = _greedy_search(study, first, asked, keep_model=keep_model)
        parts = diagnosis(study, last, asked)
        opened = study.open_test(*dict.fromkeys([first.model, last.model]))
        (_, before), (fitted, after) = opened[0], opened[-1]
        if steps:
            study.note("The validation rows chose each step, so they flatter the last model. Quote its test score.")
        improvement = Improvement(
            first_model=first.model.label,
            first_validation=experiments.validation_estimate(first, study.metric),
            steps=steps,
            stopped=stopped,
            first_test=study.metric.estimate(before),
            test_gain=experiments.gain_between([before], [after], study.metric).estimate(),
            code=last.model.code,
        )
        return study.report("improve", last, after, improvement=improvement, **parts), fitted


def _greedy_search(
    study: Study, current: Trial, asked: Questions, *, keep_model: bool
) -> tuple[Trial, tuple[Step, ...], str]:
    remedies = [remedy for remedy in REFITTING if not (keep_model and remedy is other_model)]
    steps: list[Step] = []
    clock = study.lab.clock
    while len(steps) < _MOST_STEPS:
        exam = examine(study, current, asked.tolerance, review(study, current, asked).mistakes.markers, remedies)
        best = _next_step(exam.advice)
        if best is None:
            cut_short = "the run was interrupted" if clock.interrupted else "the budget ran out"
            return current, tuple(steps), cut_short if clock.left_out else "nothing more helps"
        chosen = exam.searches[best.remedy].trials[0]
        label = chosen.model.label if best.remedy == "other_model" else f"{current.model.label} + {chosen.model.label}"
        current = study.validate(chosen.model.edited(label=label))
        steps.append(Step(best, experiments.validation_estimate(chosen, study.metric)))
        if best.remedy in _LAST_STEPS:
            return current, tuple(steps), "nothing more helps"
    return current, tuple(steps), f"{_MOST_STEPS} steps is the most that it takes"


def _next_step(options: list[Advice]) -> Advice | None:
    """A threshold or rounding comes last: it suits only the model that it was chosen for."""
    helping = [each for each in advice.best_first(options) if each.outcome == "helps"]
    return min(helping, key=lambda each: each.remedy in _LAST_STEPS, default=None)

"""The greedy search of `improve`: take the best advice, and examine the changed model again."""

from baho.comparison import experiments
from baho.diagnosis import advice
from baho.diagnosis.diagnosis import DiagnosisOptions, analyse_errors
from baho.diagnosis.examination import Examination, examine
from baho.fitting.lab import Lab
from baho.fitting.trial import Trial
from baho.fitting.validation import validate
from baho.metrics.metric import Metric
from baho.remedies.context import RemedyContext
from baho.remedies.remedy import Remedy
from baho.report.diagnosis import Advice, Step

_MOST_STEPS = 6  # each step reads the same validation rows again, and overfits them a little more


def follow_advice(
    lab: Lab, current: Trial, metric: Metric, asked: DiagnosisOptions, *, keep_model: bool
) -> tuple[Trial, tuple[Step, ...], str]:
    """The last model's trial, the steps to it, and why there is no further step."""
    remedies = [remedy for remedy in asked.remedies.experiments if remedy.keeps_model or not keep_model]
    if not remedies:
        return current, (), "no remedy was to be tried"
    steps: list[Step] = []
    while len(steps) < _MOST_STEPS:
        markers = analyse_errors(lab, current, metric, asked).mistakes.markers
        exam = examine(RemedyContext(lab, current, metric, markers), remedies, asked.tolerance)
        lab.note(*exam.notes)
        if (step := _next_step(exam)) is None:
            cut_short = "the run was interrupted" if lab.clock.interrupted else "the budget ran out"
            return current, tuple(steps), cut_short if lab.clock.left_out else "nothing more helps"
        remedy, best = step
        chosen = exam.searches[remedy].trials[0]
        label = f"{current.model.label} + {chosen.model.label}" if remedy.keeps_model else chosen.model.label
        current = validate(lab, chosen.model.edited(label=label), metric)
        steps.append(Step(best, experiments.validation_estimate(chosen, metric)))
        if not remedy.refits:
            return current, tuple(steps), "nothing more helps"
    return current, tuple(steps), f"{_MOST_STEPS} steps is the most that it takes"


def _next_step(exam: Examination) -> tuple[Remedy, Advice] | None:
    """A remedy that only adjusts predictions comes last: it suits only the model that it was chosen for."""
    remedies = {remedy.name: remedy for remedy in exam.searches}
    helping = [(remedies[each.remedy], each) for each in advice.best_first(exam.advice) if each.outcome == "helps"]
    return min(helping, key=lambda step: not step[0].refits, default=None)

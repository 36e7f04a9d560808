"""The search of `improve`: follow the advice for the model and for its best rival, and tune the winner."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from baho.advice.diagnosis import analyse_errors
from baho.advice.examination import Examination, examine
from baho.advice.outcomes import Tried, advise_one
from baho.advice.remedies.catalogue import ChosenRemedies
from baho.advice.remedies.context import RemedyContext
from baho.advice.remedies.remedy import Remedy
from baho.advice.remedies.search import Candidate, results_of, search
from baho.advice.tuning.random_search import TUNING, tuning
from baho.advice.yardstick import Finalist
from baho.metrics.metric import Metric
from baho.report.conclusions import Step
from baho.resampling import scoring
from baho.resampling.resampling import Resampling
from baho.resampling.result import ResampleResult
from baho.resampling.validation import validate

_MOST_STEPS = 6  # each step reads the same validation rows again, and overfits them a little more
_WORTH_ANOTHER_MODEL = 0.5  # standard errors
_HOPELESS = 3.0  # standard errors

Path = list[Tried]  # each step builds on the one before


def follow_advice(
    resampling: Resampling, first: ResampleResult, chosen: ChosenRemedies
) -> tuple[ResampleResult, tuple[Step, ...], str]:
    """The last model's result, the steps to it, and why there is no further step."""
    metric, keep_model = resampling.metric, resampling.run.options["keep_model"]
    allowed = [remedy for remedy in chosen.experiments if remedy.keeps_model or not keep_model]
    remedies = [remedy for remedy in allowed if not remedy.adds_columns]
    if not remedies:
        return first, (), "no remedy that it can follow was to be tried"
    improver = _Improver(resampling, first, metric, chosen)
    start = improver.examine([], remedies)
    path = improver.best_path(start, remedies)
    if chosen.are_all:
        path = improver.tuned(path, start)
    path, stopped = improver.finished(_or_blend(path, start), remedies)
    resampling.run.timings.extend(step.timing for step in path)
    ends = [
        improver.end_of(path[:n]) if step.finalist.remedy.refits else step.finalist.result
        for n, step in enumerate(path, 1)
    ]
    steps = (Step(step.advice, scoring.validation_estimate(end, metric)) for step, end in zip(path, ends, strict=True))
    return improver.end_of(path), tuple(steps), stopped


@dataclass(frozen=True)
class _Improver:
    resampling: Resampling
    first: ResampleResult
    metric: Metric
    chosen: ChosenRemedies

    def best_path(self, start: Examination, remedies: Sequence[Remedy]) -> Path:
        """Another model discards the steps before it, so it gets a path of its own."""
        keeping = [remedy for remedy in remedies if remedy.keeps_model and remedy.refits]
        rivals = [each for each in start.tried if not each.finalist.remedy.keeps_model and each.finalist.is_confirmed]
        rival = max(rivals, key=lambda each: (each.finalist.role == "advice", each.gain), default=None)
        own_gains = sum(each.gain for each in start.tried if each.helps and each.finalist.remedy in keeping)
        if rival is None:
            return self._greedy([], start, keeping)
        lead = scoring.gain_between(rival.before, rival.finalist.result, self.metric)
        is_hopeless = rival.helps and lead.value - own_gains > _HOPELESS * lead.error
        own = [] if is_hopeless else self._greedy([], start, keeping)
        if not lead.value > -lead.error:
            return own
        # Tuning will see to its settings.
        rest = [remedy for remedy in keeping if not (self.chosen.are_all and start.tunes(remedy))]
        other = self._greedy([rival], self.examine([rival], rest), rest)
        other = other if rival.helps else _as_one_step(other, start)
        gain = scoring.gain_between(_last(own, start), _last(other, start), self.metric)
        return other if other and gain.value > _WORTH_ANOTHER_MODEL * gain.error else own

    def tuned(self, path: Path, start: Examination) -> Path:
        """A gain that is likely, but not proven by itself, is judged together with the last step."""
        resampling = start.context.resampling  # on a sample, where the table is large
        current = _last(path, start)
        if any(step.finalist.role == "blend" for step in path):  # each of its fits is several
            return path
        proposal = tuning(RemedyContext(resampling, current, self.metric))
        (found,) = search(resampling, current.model, [proposal], self.metric, "tuning")
        if not found.results:
            return path
        before, after = results_of(resampling, [Candidate(current.model), found.running[0]], resampling.folds, "tuning")
        if before.failure or after.failure:
            return path
        step = advise_one(
            Finalist(TUNING, found.running[0], before, after, found.optimism), start.yardstick, start.min_gain
        )
        if step.helps:
            return [*path, step]
        joined = _as_one_step([path[-1], step], start) if path and step.gain > 0 else []
        return [*path[:-1], *joined] if joined else path

    def finished(self, path: Path, remedies: Sequence[Remedy]) -> tuple[Path, str]:
        """Takes whatever still helps. A remedy that only adjusts predictions suits one model alone, so it is last."""
        while len(path) < _MOST_STEPS:
            exam = self.examine(path, remedies)
            if (step := _best_step(exam, [r for r in remedies if r.refits]) or _best_step(exam, remedies)) is None:
                break
            path = [*path, step]
            if not step.finalist.remedy.refits:
                break
        else:
            return path, f"{_MOST_STEPS} steps is the most that it takes"
        cut_short = "the run was interrupted" if self.resampling.run.clock.interrupted else "the budget ran out"
        return path, cut_short if self.resampling.run.clock.left_out else "nothing more helps"

    def examine(self, path: Path, remedies: Sequence[Remedy]) -> Examination:
        current = self.end_of(path)
        markers = analyse_errors(self.resampling, current).mistakes.markers
        context = RemedyContext(self.resampling, current, self.metric, markers, is_thorough=True)
        exam = examine(context, remedies, self.resampling.run.options["tolerance"])
        self.resampling.run.note(*exam.notes)
        return exam

    def end_of(self, path: Path) -> ResampleResult:
        """On all the rows, with training scores, and with a label that tells the whole path."""
        label = self.first.model.label
        for step in path:
            label = f"{label} + {step.advice.summary}" if step.finalist.remedy.keeps_model else step.advice.summary
        return (
            validate(self.resampling, path[-1].finalist.result.model.edited(label=label), self.metric)
            if path
            else self.first
        )

    def _greedy(self, path: Path, exam: Examination, remedies: Sequence[Remedy]) -> Path:
        """After each step, only the other remedies that showed a gain are tried again."""
        while len(path) < _MOST_STEPS - 2 and (step := _best_step(exam, remedies)):
            path = [*path, step]
            promising = {each.finalist.remedy for each in exam.tried if each.gain > exam.min_gain}
            remedies = [remedy for remedy in remedies if remedy in promising - {step.finalist.remedy}]
            exam = self.examine(path, remedies)
        return path


def _best_step(exam: Examination, remedies: Sequence[Remedy]) -> Tried | None:
    return next((each for each in exam.tried if each.helps and each.finalist.remedy in remedies), None)


def _or_blend(path: Path, start: Examination) -> Path:
    """The blend, if it clearly beats even the best that a single model has come to."""
    for blend in (each for each in start.tried if each.finalist.role == "blend"):
        if scoring.gain_between(_last(path, start), blend.finalist.result, start.context.metric).is_clear:
            return [blend]
    return path


def _last(path: Path, start: Examination) -> ResampleResult:
    return path[-1].finalist.result if path else start.context.result


def _as_one_step(steps: Path, start: Examination) -> Path:
    """The steps as one, if together they help."""
    summary = ", ".join("tuned" if step.finalist.remedy is TUNING else step.advice.summary for step in steps)
    last = steps[-1].finalist.result
    result = replace(last, model=last.model.edited(label=summary))
    joined = replace(steps[0].finalist, result=result, optimism=sum(step.finalist.optimism for step in steps))
    step = advise_one(joined, start.yardstick, start.min_gain)
    return [step] if step.helps else []

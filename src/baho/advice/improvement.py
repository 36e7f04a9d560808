"""The search of `improve`: follow the advice for the model and for its best rival, and tune the winner."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, prod

from sklearn.model_selection import ParameterSampler

from baho.advice.explain import analyse_errors
from baho.advice.halving import SMALL_SAMPLE, Experiment, RemedySearch, folds_for, results_of, search
from baho.advice.outcomes import Graded, advise_one
from baho.advice.remedies.catalogue import ChosenRemedies
from baho.advice.remedies.other_model import REMEDY as OTHER_MODEL
from baho.advice.remedies.remedy import Candidate, Proposal, Remedy, RemedyContext
from baho.advice.study import Study, try_remedies
from baho.options import Options
from baho.report.conclusions import MORE_DATA, Advice, Step
from baho.resampling import scoring
from baho.resampling.resampling import Resampling
from baho.resampling.result import ResampleResult
from baho.resampling.run import Run
from baho.resampling.validation import validate

_MOST_STEPS = 6  # each step reads the same validation rows again, and overfits them a little more
_MOST_GREEDY_STEPS = 4  # which leaves room for tuning and a threshold
_WORTH_ANOTHER_MODEL = 0.5  # standard errors: on a near tie, users keep their own model
_HOPELESS = 3.0  # standard errors by which a rival leads all the model's own gains added up; saves the fits of a path
_DRAWS, _MOST_DRAWS = 16, 64  # of settings: without a budget, and with one
_SHARE_OF_TIME = 0.15  # of what is left, for the first round; drawn settings are often slower than the present ones

# About what one search of every remedy takes: fits of the model itself, and a multiple of the time that the checks
# took. Their small trees, like the other models, take longer on a larger table or a slower machine.
_FITS_OF_A_SEARCH, _TIMES_THE_CHECKS = 100, 10

NOTHING_MORE, BUDGET_RAN_OUT = "nothing more helps", "the budget ran out"

Path = list[Graded]  # each step builds on the one before


def follow_advice(
    resampling: Resampling, first: ResampleResult, chosen: ChosenRemedies
) -> tuple[ResampleResult, tuple[Step, ...], str]:
    """The last model's result, the steps to it, and why there is no further step."""
    metric, keep_model = resampling.metric, resampling.run.options["keep_model"]
    allowed = [remedy for remedy in chosen.experiments if remedy.keeps_model or not keep_model]
    remedies = [remedy for remedy in allowed if not remedy.adds_columns]
    if not remedies:
        return first, (), "no remedy that it can follow was to be tried"
    improver = _Improver(resampling, first, chosen)
    start = improver.study([], remedies)
    path = improver.best_path(start, remedies)
    if chosen.are_all:
        path = improver.tuned(path, start)
    path, stopped = improver.finished(_or_blend(path, start), remedies)
    resampling.run.timings.extend(step.timing for step in path)
    ends = [improver.end_of(path[:n]) if step.remedy.refits else step.result for n, step in enumerate(path, 1)]
    steps = (Step(step.advice, scoring.validation_estimate(end, metric)) for step, end in zip(path, ends, strict=True))
    return improver.end_of(path), tuple(steps), stopped


def why_stopped(stopped: str, advice: Sequence[Advice], options: Options) -> str:
    """The search's reason, unless that is belied by the `advice` for its last model."""
    helping = dict.fromkeys(each.remedy for each in advice if each.outcome == "helps" and each.remedy != MORE_DATA)
    if stopped != NOTHING_MORE or not helping:
        return stopped
    if options["keep_model"] and list(helping) == [OTHER_MODEL.name]:
        return "only another model helps now, and keep_model (--keep-model) rules that out"
    return f"it takes no further step, though the advice shows a gain from {', '.join(helping).replace('_', ' ')}"


def budget_needed(first: ResampleResult, run: Run) -> int:
    """About the seconds in which every remedy could be tried once. Ask just before the search begins."""
    own_fit, spent = (first.fit_seconds + first.predict_seconds) / run.workers.count, time.time() - run.clock.started
    checks = max(spent - own_fit * len(first.folds), 0)
    seconds = max(spent + _TIMES_THE_CHECKS * checks + _FITS_OF_A_SEARCH * own_fit, 2 * (run.options["budget"] or 0))
    return ceil(float(f"{seconds:.2g}"))


@dataclass(frozen=True)
class _Improver:
    resampling: Resampling
    first: ResampleResult
    chosen: ChosenRemedies

    def best_path(self, start: Study, remedies: Sequence[Remedy]) -> Path:
        """The better of two paths: from the model itself, and from its best rival, which discards earlier steps."""
        keeping = [remedy for remedy in remedies if remedy.keeps_model and remedy.refits]
        rivals = [each for each in start.graded if not each.remedy.keeps_model and each.experiment.is_confirmed]
        rival = max(rivals, key=lambda each: (each.experiment.role == "advice", each.gain), default=None)
        if rival is None:
            return self._greedy([], start, keeping)
        metric = self.resampling.metric
        own_gains = sum(each.gain for each in start.graded if each.helps and each.remedy in keeping)
        lead = scoring.gain_between(rival.experiment.before, rival.result, metric)
        is_hopeless = rival.helps and lead.value - own_gains > _HOPELESS * lead.error
        own = [] if is_hopeless else self._greedy([], start, keeping)
        if not lead.value > -lead.error:
            return own
        # Tuning will see to its settings.
        rest = [remedy for remedy in keeping if not (self.chosen.are_all and start.tunes(remedy))]
        other = self._greedy([rival], self.study([rival], rest), rest)
        other = other if rival.helps else _as_one_step(other, start)
        gain = scoring.gain_between(_last(own, start), _last(other, start), metric)
        return other if other and gain.value > _WORTH_ANOTHER_MODEL * gain.error else own

    def tuned(self, path: Path, start: Study) -> Path:
        """The path with a step of random search. A gain that is not proven alone is judged with the step before."""
        resampling = start.context.resampling  # on a sample, where the table is large
        current = _last(path, start)
        if any(step.experiment.role == "blend" for step in path):  # each of its fits is several
            return path
        context = RemedyContext(resampling, current)
        found = RemedySearch(tuning(context))
        search(context, [found], "tuning")
        if not found.advisable:
            return path
        winner = found.advisable[0]
        before, after = results_of(resampling, [Candidate(current.model), winner], resampling.folds, "tuning")
        if before.failure or after.failure:
            return path
        step = advise_one(Experiment(TUNING, winner, before, after, found.optimism), start.scale, start.min_gain)
        if step.helps:
            return [*path, step]
        joined = _as_one_step([path[-1], step], start) if path and step.gain > 0 else []
        return [*path[:-1], *joined] if joined else path

    def finished(self, path: Path, remedies: Sequence[Remedy]) -> tuple[Path, str]:
        """Takes whatever still helps. A remedy that only adjusts predictions suits one model alone, so it is last."""
        while len(path) < _MOST_STEPS:
            study = self.study(path, remedies)
            if (step := _best_step(study, [r for r in remedies if r.refits]) or _best_step(study, remedies)) is None:
                break
            path = [*path, step]
            if not step.remedy.refits:
                break
        else:
            return path, f"{_MOST_STEPS} steps is the most that it takes"
        cut_short = "the run was interrupted" if self.resampling.run.clock.interrupted else BUDGET_RAN_OUT
        return path, cut_short if self.resampling.run.clock.left_out else NOTHING_MORE

    def study(self, path: Path, remedies: Sequence[Remedy]) -> Study:
        current = self.end_of(path)
        markers = analyse_errors(self.resampling, current).mistakes.markers
        return try_remedies(RemedyContext(self.resampling, current, markers, is_thorough=True), remedies)

    def end_of(self, path: Path) -> ResampleResult:
        """The last model's result on all the rows, with training scores, under a label that tells the whole path."""
        if not path:
            return self.first
        label = self.first.model.label
        for step in path:
            label = f"{label} + {step.advice.summary}" if step.remedy.keeps_model else step.advice.summary
        return validate(self.resampling, path[-1].result.model.relabelled(label), self.resampling.metric)

    def _greedy(self, path: Path, study: Study, remedies: Sequence[Remedy]) -> Path:
        """After each step, only the other remedies that showed a gain are tried again."""
        while len(path) < _MOST_GREEDY_STEPS and (step := _best_step(study, remedies)):
            path = [*path, step]
            promising = {each.remedy for each in study.graded if each.gain > study.min_gain}
            remedies = [remedy for remedy in remedies if remedy in promising - {step.remedy}]
            study = self.study(path, remedies)
        return path


def _best_step(study: Study, remedies: Sequence[Remedy]) -> Graded | None:
    return next((each for each in study.graded if each.helps and each.remedy in remedies), None)


def _or_blend(path: Path, start: Study) -> Path:
    """The blend, if it clearly beats even the best that a single model has come to."""
    for blend in (each for each in start.graded if each.helps and each.experiment.role == "blend"):
        if scoring.gain_between(_last(path, start), blend.result, start.context.metric).is_clear:
            return [blend]
    return path


def _last(path: Path, start: Study) -> ResampleResult:
    return path[-1].result if path else start.context.result


def _as_one_step(steps: Path, start: Study) -> Path:
    """The steps as one, if together they help."""
    summary = ", ".join("tuned" if step.remedy is TUNING else step.advice.summary for step in steps)
    last = steps[-1].result
    result = replace(last, model=last.model.relabelled(summary))
    joined = replace(steps[0].experiment, result=result, optimism=sum(step.experiment.optimism for step in steps))
    step = advise_one(joined, start.scale, start.min_gain)
    return [step] if step.helps else []


def tuning(context: RemedyContext) -> Proposal:
    """Settings drawn at random from the model's search space."""
    space = context.model.search_space(context.result.train_rows)
    draws = min(_affordable_draws(context), prod(map(len, space.values()))) if space else 0
    drawn = ParameterSampler(space, draws, random_state=context.seed) if draws else []
    return Proposal(
        [context.with_settings(settings, "Tuned by successive halving") for settings in drawn], is_always_confirmed=True
    )


def _affordable_draws(context: RemedyContext) -> int:
    resampling = context.resampling
    if resampling.run.clock.deadline is None:
        return _DRAWS
    fits = len(folds_for(resampling, SMALL_SAMPLE))
    each = max(context.result.fit_seconds, 1e-3) * fits / resampling.run.workers.count
    return min(max(int(_SHARE_OF_TIME * resampling.run.clock.seconds_left / each), 0), _MOST_DRAWS)


TUNING = Remedy("tuning", tuning, called_for_by=("high_bias", "high_variance"), needs=("settings",))

"""Successive halving over each remedy's candidates: all on a few rows, then those that may help on more."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import ceil, isnan, sqrt
from statistics import NormalDist

import numpy as np

from baho.advice.remedies.remedy import Candidate, Proposal, Remedy, RemedyContext, Role
from baho.data.splits import Fold, training_on
from baho.data.task import Task
from baho.learners.learner import BaseLearner
from baho.metrics.gains import LEVEL, REFIT_SHARE, Gain
from baho.metrics.registry import Metric
from baho.resampling import scoring
from baho.resampling.batch import OUT_OF_TIME
from baho.resampling.queries import TRAINING
from baho.resampling.resampling import Request, Resampling
from baho.resampling.result import ResampleResult

_WIDE, _MOST_ROW_COST = 250, 3  # a row of more columns costs more, so a wide table is screened on fewer rows
_FIRST_SHARE, _FEWEST_TRAIN_ROWS = 1 / 3, 2_000  # of the first round: on a larger share it would save little
REACH = 1.28  # standard deviations: fits are left out where nine times in ten they would not change an outcome
# A search stops when it looks bad, as it may by chance at any of three looks. This is Pocock's allowance for that.
_SEVERAL_LOOKS = 1.2
_MOST_OF_THE_GAIN = 0.75  # that a preferred candidate needs: a named ratio is worth more to a reader than splines


@dataclass(frozen=True)
class SampleSize:
    """How many of the rows one round uses."""

    validation_rows: int  # enough folds to reach this many rows,
    of_a_class: int  # and this many of the rarest class
    train_rows: int  # at most


SMALL_SAMPLE, LARGE_SAMPLE = SampleSize(300, 40, 4_000), SampleSize(2_500, 150, 30_000)


@dataclass(frozen=True, eq=False)
class Experiment:
    """The best candidate of one remedy in one role, beside the model that it would replace."""

    remedy: Remedy
    candidate: Candidate
    before: ResampleResult  # the current model, fitted in the same way on the same folds
    result: ResampleResult
    optimism: float = 0.0  # the selection bias from having been picked among the remedy's candidates
    is_confirmed: bool = True  # or else it was only screened: on fewer rows, or with fewer trees

    @property
    def role(self) -> Role:
        return self.candidate.role

    def gain(self, metric: Metric) -> Gain:
        """The gain less its selection bias, down to zero at most: a correction must not make a change "hurt"."""
        gain = scoring.gain_between(self.before, self.result, metric)
        if not self.is_confirmed:
            gain = replace(gain, error=gain.error * _SEVERAL_LOOKS)
        return gain.bias_corrected(min(self.optimism, max(gain.value, 0)))


@dataclass(eq=False)
class RemedySearch:
    """The search among one proposal's candidates, as it stands after its latest round."""

    proposal: Proposal
    level: float = LEVEL  # at which its gain will be tested
    running: list[Candidate] = field(init=False)  # those that are left, best first
    results: dict[Candidate, ResampleResult] = field(default_factory=dict)
    before: ResampleResult | None = None  # the current model, fitted as the results were
    optimism: float = 0.0
    blend_optimism: float = 0.0  # a blend is picked among far fewer
    is_confirmed: bool = False
    failure: str | None = None

    def __post_init__(self) -> None:
        self.running = list(self.proposal.candidates)

    @property
    def advisable(self) -> list[Candidate]:
        return [each for each in self.running if each in self.results and each.role == "advice"]

    @property
    def is_cut_short(self) -> bool:
        return self.failure == OUT_OF_TIME or (self.proposal.reason == OUT_OF_TIME and not self.proposal.candidates)

    def experiments(self, remedy: Remedy) -> list[Experiment]:
        if self.before is None:
            return []
        experiments = []
        for each in self.running:
            optimism = self.blend_optimism if each.role == "blend" else self.optimism
            experiments.append(Experiment(remedy, each, self.before, self.results[each], optimism, self.is_confirmed))
        return experiments

    def gain(self, candidate: Candidate, metric: Metric) -> Gain:
        assert self.before is not None
        return scoring.gain_between(self.before, self.results[candidate], metric)


def search(context: RemedyContext, searches: Sequence[RemedySearch], stage: str, min_gain: float = 0.0) -> None:
    """Narrows each search down to its best candidate.

    A search gets further folds only while it could still show a gain of more than `min_gain`. One that lasts is
    confirmed: its winner is fitted as it is, on the first repeat of the folds.
    """
    resampling, metric = context.resampling, context.metric
    run_round = partial(_run_round, context, stage=stage)
    race = partial(_race, context, stage=stage, min_gain=min_gain)

    crowded = [each for each in searches if len(each.running) > each.proposal.leaders]
    run_round(crowded, folds_for(resampling, SMALL_SAMPLE), screening=True)
    for each in crowded:
        each.running = _leaders(each, metric)

    free = [each for each in searches if all(one.members == (context.model,) for one in each.running)]
    needed = [each for each in searches if each.proposal.is_always_confirmed and each not in free]
    racing = [each for each in searches if each not in free + needed]

    folds = folds_for(resampling, LARGE_SAMPLE)
    if len(early := early_folds(resampling)) < len(folds):
        racing = race(racing, early)
    racing = race(racing, folds)
    run_round([each for each in free + needed if len(each.running) > 1], folds, screening=True)
    seen = _share_of_rows(folds, resampling)
    for each in searches:
        each.running = _winners(each, metric) + _blend(context, each, seen)
    if len(folds) < len(resampling.first_repeat):
        racing = race(racing, resampling.first_repeat)

    run_round(racing + needed, resampling.first_repeat, screening=False)
    run_round(free, resampling.folds, screening=False)


def folds_for(resampling: Resampling, size: SampleSize) -> tuple[Fold, ...]:
    """The leading folds of the first repeat, cut down to about this size."""
    data, folds = resampling.data, resampling.first_repeat
    row_cost = min(max(len(data.kinds) / _WIDE, 1), _MOST_ROW_COST)
    train_rows, validation_rows = size.train_rows, float(size.validation_rows)
    if size is SMALL_SAMPLE:
        enough_rows = max(len(folds[0].train) * _FIRST_SHARE, _FEWEST_TRAIN_ROWS)
        train_rows = round(min(enough_rows, train_rows) / row_cost)
    else:
        validation_rows /= row_cost
    if len(counts := data.class_counts) == 2:
        rare_share = counts[counts > 0].min() / counts.sum()
        validation_rows = max(validation_rows, size.of_a_class / rare_share)
    if data.groups is None or size is not LARGE_SAMPLE:  # with groups, one fold holds too few of them to choose by
        reached = np.cumsum([len(fold.validation) for fold in folds])
        folds = folds[: 1 + int(np.searchsorted(reached, validation_rows))]
    return tuple(fold.subsample(train_rows, max(train_rows, round(validation_rows))) for fold in folds)


def early_folds(resampling: Resampling) -> tuple[Fold, ...]:
    """The folds after which a search may first stop: half of the large sample's, if they can speak for the rest.

    Too few rows cannot, nor can early windows in time.
    """
    folds = folds_for(resampling, LARGE_SAMPLE)
    half = folds[: ceil(len(folds) / 2)]
    has_enough_rows = len(half) >= len(folds_for(resampling, SMALL_SAMPLE))
    return half if has_enough_rows and resampling.data.times is None else folds


def results_of(
    resampling: Resampling, candidates: Sequence[Candidate], folds: Sequence[Fold], stage: str
) -> list[ResampleResult]:
    """Each candidate's result on these folds, with no screening."""
    models = _models_to_fit(candidates)
    fitted = dict(zip(models, resampling.resample(models, folds, optional=True, stage=stage), strict=True))
    return [candidate.result(fitted) for candidate in candidates]


def _race(
    context: RemedyContext, searches: Sequence[RemedySearch], folds: Sequence[Fold], *, stage: str, min_gain: float
) -> list[RemedySearch]:
    """Screens the searches on these folds, and gives those that may yet help. Each keeps its best candidate."""
    resampling = context.resampling
    _run_round(context, searches, folds, stage=stage, screening=True)
    has_all_rows = len(folds[0].train) == len(resampling.folds[0].train)  # more may favour what few did not
    seen = _share_of_rows(folds, resampling) if has_all_rows else 0.0
    going_on = []
    for each in searches:
        needed, spread = NormalDist().inv_cdf(1 - each.level) * sqrt(seen), sqrt(1 - seen + REFIT_SHARE)
        gains = {one: each.gain(one, context.metric).bias_corrected(each.optimism) for one in each.running}
        hopeful = [one for one in each.running if may_help(gains[one], needed, spread, min_gain)]
        each.running = list(dict.fromkeys(each.running[:1] + hopeful))
        if hopeful:
            going_on.append(each)
    return going_on


def _run_round(
    context: RemedyContext, searches: Sequence[RemedySearch], folds: Sequence[Fold], *, stage: str, screening: bool
) -> None:
    """Fits the candidates that are left in all the searches at once, and puts each search's in order of merit."""
    resampling, current, metric = context.resampling, context.model, context.metric
    searches = [each for each in searches if each.running]
    fewer_trees = [screening and _can_use_fewer_trees(each, current) for each in searches]
    wanted: dict[Task | None, dict[tuple[int, BaseLearner], Request]] = defaultdict(dict)
    for place, each in enumerate(searches):
        queries = [TRAINING] if screening and each.proposal.turns_hyperparameters else []
        for model in [current, *_models_to_fit(each.running)]:
            data = None if model is current else each.proposal.data
            own = folds if data is None or each.proposal.fits_on is None else training_on(folds, each.proposal.fits_on)
            wanted[data][place, model] = Request(model.for_screening if fewer_trees[place] else model, own, queries)
    fitted: list[dict[BaseLearner, ResampleResult]] = [{} for _ in searches]
    for data, requests in wanted.items():
        on_data = resampling if data is None else resampling.on(data)
        results = on_data.resample_all(list(requests.values()), optional=True, stage=stage)
        for (place, model), result in zip(requests, results, strict=True):
            fitted[place][model] = replace(result, model=model)

    for place, each in enumerate(searches):
        latest = {candidate: candidate.result(fitted[place]) for candidate in each.running}
        failures = [result.failure for result in latest.values() if result.failure]
        each.failure = OUT_OF_TIME if OUT_OF_TIME in (each.failure, *failures) else next(iter(failures), each.failure)
        if each.results and failures.count(OUT_OF_TIME) == len(latest):
            continue  # what an earlier round showed still stands
        each.before, each.results = fitted[place][current], latest
        each.is_confirmed = not fewer_trees[place] and tuple(folds) in (resampling.first_repeat, resampling.folds)
        merit = {candidate: metric.merit(scoring.score(result, metric)) for candidate, result in each.results.items()}
        each.running = sorted((one for one in merit if not isnan(merit[one])), key=lambda one: -merit[one])
        # A choice biases only the rows that made it.
        bias = scoring.optimism([latest[one] for one in each.running if one.role != "blend"], metric, context.seed)
        each.optimism = max(each.optimism, _share_of_rows(folds, resampling) * bias)


def _can_use_fewer_trees(each: RemedySearch, current: BaseLearner) -> bool:
    """Fewer trees halve the cost of diagnosing a forest, but are fair only where both sides get them.

    They save nothing for a lone candidate that a fault calls for, which is mostly confirmed in the end.
    """
    proposal = each.proposal
    is_same_kind = all(model.kind is current.kind for model in _models_to_fit(proposal.candidates))
    is_likely_confirmed = proposal.is_always_confirmed or (len(proposal.candidates) == 1 and each.level == LEVEL)
    return current.has_many_trees and is_same_kind and not is_likely_confirmed


def _leaders(each: RemedySearch, metric: Metric) -> list[Candidate]:
    """The best of each of the leading families, the best preferred candidate, and the best of all in any role."""
    if not each.running:
        return []
    most = each.proposal.leaders
    if not each.proposal.is_always_confirmed and each.gain(each.running[0], metric).value <= 0:
        most = 1  # where none gains, any of them will do
    best_of_family: dict[object, Candidate] = {}
    for candidate in each.running:
        if candidate.role != "benchmark":
            best_of_family.setdefault(candidate.family or candidate, candidate)
    preferred = [candidate for candidate in each.running if candidate.is_preferred]
    return list(
        dict.fromkeys([*list(best_of_family.values())[:most], *preferred[:1], *each.advisable[:1], each.running[0]])
    )


def _winners(each: RemedySearch, metric: Metric) -> list[Candidate]:
    """The candidate to advise, with the best of another role if that beats it."""
    if not (advisable := each.advisable):
        return each.running[:1]
    best = winner = advisable[0]
    preferred = next((one for one in advisable if one.is_preferred), None)
    if preferred and each.gain(preferred, metric).value >= _MOST_OF_THE_GAIN * each.gain(best, metric).value:
        winner = preferred
    return [winner] if each.running[0] is best else [each.running[0], winner]


def _blend(context: RemedyContext, each: RemedySearch, seen: float) -> list[Candidate]:
    """The best blend, if it is expected to beat the model and each of its own members. It is confirmed as one model.

    A mean of models owes less of its score to luck than the best of them does, so each is taken less its own.
    """
    metric, singles = context.metric, [one for one in each.running if one.role != "benchmark"]
    if not (each.proposal.combine and len(singles) > 1):
        return []
    fitted = {candidate.model: result for candidate, result in each.results.items()}
    blends = {blend.result(fitted): blend for blend in each.proposal.combine(singles)}
    if (best := scoring.best_of(list(blends), metric)) is None:
        return []
    blend = replace(blends[best], members=(), derive=None)
    each.results[blend] = best
    each.blend_optimism = seen * scoring.optimism(list(blends), metric, context.seed)
    to_beat = max(each.gain(singles[0], metric).value - each.optimism, 0)
    return [blend] if each.gain(blend, metric).value - each.blend_optimism > to_beat else []


def may_help(gain: Gain, needed: float, spread: float, min_gain: float) -> bool:
    """Whether further fits, which would move a gain by about `spread`, could bring it to what is `needed`.

    Both are in its standard errors.
    """
    at_best = gain.value + REACH * spread * gain.error
    return isnan(at_best) or at_best > max(min_gain, needed * gain.error)


def _models_to_fit(candidates: Sequence[Candidate]) -> list[BaseLearner]:
    return list(dict.fromkeys(model for candidate in candidates for model in candidate.models_to_fit))


def _share_of_rows(folds: Sequence[Fold], resampling: Resampling) -> float:
    used, given = (sum(len(fold.validation) for fold in some if fold.repeat == 0) for some in (folds, resampling.folds))
    return used / given

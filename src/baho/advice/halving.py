"""Successive halving over each remedy's candidates: all on a few rows, then the leaders on more."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import isnan, sqrt

import numpy as np

from baho.advice.remedies.remedy import Candidate, Proposal, Role
from baho.data.splits import Fold
from baho.data.task import Task
from baho.learners.learner import Learner
from baho.metrics.gains import ONE_SIDED, REFIT_SHARE
from baho.metrics.registry import Metric
from baho.resampling import scoring
from baho.resampling.batch import OUT_OF_TIME
from baho.resampling.queries import TRAINING
from baho.resampling.resampling import Request, Resampling
from baho.resampling.result import ResampleResult
from baho.resampling.scoring import optimism

_LEADERS = 3
_WIDE = 250  # columns
_CLEAR_LOSS = 3.0  # standard errors behind the first
_MOST_OF_THE_GAIN = 0.75


@dataclass(frozen=True)
class SampleSize:
    """One round of successive halving: how many of the rows it uses."""

    validation_rows: int  # enough folds to reach this many rows,
    of_a_class: int  # and this many of the rarest class
    train_rows: int  # at most


SMALL_SAMPLE, LARGE_SAMPLE = SampleSize(300, 40, 4_000), SampleSize(2_500, 150, 30_000)


@dataclass
class RemedySearch:
    """The candidates that are still in the running, best first."""

    proposal: Proposal
    running: list[Candidate]
    results: list[ResampleResult] = field(default_factory=list)
    optimism: float = 0.0  # the winner's selection bias
    failure: str | None = None
    before: ResampleResult | None = None  # the current model, fitted as the results were
    is_confirmed: bool = False  # or else the results are those of the screening: on fewer rows, or with fewer trees

    def best(self, role: Role) -> ResampleResult | None:
        pairs = zip(self.running, self.results, strict=True)
        return next((result for candidate, result in pairs if candidate.role == role), None)


def folds_for(resampling: Resampling, look: SampleSize) -> tuple[Fold, ...]:
    """The leading folds of the first repeat."""
    counts = resampling.data.class_counts
    rare_share = counts[counts > 0].min() / counts.sum() if len(counts) == 2 else 1.0
    cost = min(max(len(resampling.data.kinds) / _WIDE, 1), 3)  # of a row
    needed = max(look.validation_rows / (1 if look is SMALL_SAMPLE else cost), look.of_a_class / rare_share)
    train_rows = round(look.train_rows / (cost if look is SMALL_SAMPLE else 1))
    first = resampling.first_repeat
    enough = 1 + int(np.searchsorted(np.cumsum([len(fold.validation) for fold in first]), needed))
    used = first if resampling.data.groups is not None and look is LARGE_SAMPLE else first[:enough]
    return tuple(fold.subsample(train_rows, max(train_rows, round(needed))) for fold in used)


def search(
    resampling: Resampling,
    current: Learner,
    proposals: Sequence[Proposal],
    metric: Metric,
    stage: str,
    min_gain: float = 0.0,
) -> list[RemedySearch]:
    """The best candidate of each proposal, or the reason that there is none.

    One that could still gain more than `min_gain` is confirmed: fitted as it is, on the first repeat of the folds.
    """
    searches = [RemedySearch(proposal, list(proposal.candidates)) for proposal in proposals]
    close = folds_for(resampling, LARGE_SAMPLE)
    attempt = partial(_try, resampling, current, metric=metric, stage=stage)

    crowded = [each for each in searches if len(each.running) > each.proposal.leaders]
    attempt(crowded, folds_for(resampling, SMALL_SAMPLE), screening=True)
    for each in crowded:
        each.running = _leaders(each, metric)

    screened = [each for each in searches if len(each.running) > 1 or not _is_needed(each, current)]
    attempt(screened, close, screening=True)
    for each in screened:
        winners = _winners(each, metric) if len(each.running) > 1 else each.running
        each.results = [result for one, result in zip(each.running, each.results, strict=True) if one in winners]
        each.running = sorted(winners, key=lambda one: [*each.running, one].index(one))

    share = _validation_rows(close) / _validation_rows(resampling.folds)
    hopeful = [
        each for each in searches if _is_needed(each, current) or _may_help(each, resampling, metric, share, min_gain)
    ]
    attempt([each for each in hopeful if not _is_free(each, current)], resampling.first_repeat, screening=False)
    attempt([each for each in hopeful if _is_free(each, current)], resampling.folds, screening=False)
    return searches


def results_of(
    resampling: Resampling, candidates: Sequence[Candidate], folds: Sequence[Fold], stage: str
) -> list[ResampleResult]:
    """The candidates as they are, on any folds."""
    models = list(dict.fromkeys(model for each in candidates for model in each.members or [each.model]))
    fitted = dict(zip(models, resampling.resample(models, folds, optional=True, stage=stage), strict=True))
    return [_result_of(candidate, fitted) for candidate in candidates]


def _is_free(each: RemedySearch, current: Learner) -> bool:
    return all(candidate.members == (current,) for candidate in each.running)


def _is_needed(each: RemedySearch, current: Learner) -> bool:
    return each.proposal.is_always_confirmed or _is_free(each, current)


def _may_help(each: RemedySearch, resampling: Resampling, metric: Metric, share: float, min_gain: float) -> bool:
    """Whether the other rows and the real fits could yet make the gain that was screened a clear one."""
    if not each.results or each.before is None:
        return False
    gain = scoring.gain_between(each.before, each.results[0], metric)
    if len(resampling.folds[0].train) > LARGE_SAMPLE.train_rows:  # more rows may favour what few did not
        share = 0.0
    at_best = gain.value + ONE_SIDED * sqrt(1 - share + REFIT_SHARE) * gain.error
    return not at_best <= max(min_gain, ONE_SIDED * sqrt(share) * gain.error)


def _keeps_learner(each: RemedySearch, current: Learner) -> bool:
    """Fewer trees are fair only where both sides get them."""
    models = [model for candidate in each.proposal.candidates for model in candidate.members or [candidate.model]]
    return not each.proposal.is_always_confirmed and all(model.kind is current.kind for model in models)


def _try(
    resampling: Resampling,
    current: Learner,
    searches: Sequence[RemedySearch],
    folds: Sequence[Fold],
    *,
    metric: Metric,
    stage: str,
    screening: bool,
) -> None:
    searches = [each for each in searches if each.running]
    smaller = [screening and current.has_many_trees and _keeps_learner(each, current) for each in searches]
    wanted: dict[Task | None, dict[tuple[int, Learner], Request]] = defaultdict(dict)
    for place, each in enumerate(searches):
        models = [model for candidate in each.running for model in candidate.members or [candidate.model]]
        for model in [current, *models]:
            wanted[None if model is current else each.proposal.data][place, model] = Request(
                model.for_screening if smaller[place] else model,
                folds,
                [TRAINING] * (each.proposal.score_training and screening),
            )
    fitted: list[dict[Learner, ResampleResult]] = [{} for _ in searches]
    for data, requests in wanted.items():
        results = (resampling if data is None else resampling.on(data)).resample_all(
            list(requests.values()), optional=True, stage=stage
        )
        for (place, model), result in zip(requests, results, strict=True):
            fitted[place][model] = replace(result, model=model)

    share = _validation_rows(folds) / _validation_rows(resampling.folds)
    for place, each in enumerate(searches):
        tried = {candidate: _result_of(candidate, fitted[place]) for candidate in each.running}
        failures = [result.failure for result in tried.values() if result.failure]
        each.failure = OUT_OF_TIME if OUT_OF_TIME in (each.failure, *failures) else next(iter(failures), each.failure)
        scores = {candidate: metric.merit(scoring.score(result, metric)) for candidate, result in tried.items()}
        each.running = sorted((c for c in tried if not isnan(scores[c])), key=lambda candidate: -scores[candidate])
        each.results = [tried[candidate] for candidate in each.running]
        each.optimism = max(each.optimism, share * optimism(each.results, metric, resampling.run.seed))
        each.before = fitted[place][current]
        each.is_confirmed = not smaller[place] and tuple(folds) in (resampling.first_repeat, resampling.folds)


def _result_of(candidate: Candidate, fitted: Mapping[Learner, ResampleResult]) -> ResampleResult:
    if candidate.derive is None:
        return fitted[candidate.model]
    members = [fitted[member] for member in candidate.members]
    return next((result for result in members if result.failure), None) or candidate.derive(candidate.model, members)


def _leaders(each: RemedySearch, metric: Metric) -> list[Candidate]:
    """Beside them go the best candidate that is preferred, and one for the best score if it is ahead of all."""
    leaders: dict[object, Candidate] = {}
    most = each.proposal.leaders
    if each.results and each.before and not each.proposal.is_always_confirmed:  # where none gains, any of them will do
        gain = scoring.gain_between(each.before, each.results[0], metric)
        most = 1 if gain.value <= 0 else 2 if gain.value < gain.error else _LEADERS
    for candidate, result in zip(each.running, each.results, strict=True):
        lead = scoring.gain_between(result, each.best("advice") or result, metric)
        is_close = len(leaders) < 2 or lead.value <= _CLEAR_LOSS * lead.error
        if candidate.role == "advice" and len(leaders) < most and is_close:
            leaders.setdefault(candidate.family or candidate, candidate)
    preferred = [candidate for candidate in each.running if candidate.is_preferred]
    return list(dict.fromkeys([*leaders.values(), *preferred[:1], *each.running[:1]]))


def _winners(each: RemedySearch, metric: Metric) -> list[Candidate]:
    """The candidate to advise, and any that beats it but is only for the best score."""
    results = dict(zip(each.running, each.results, strict=True))
    offered = [candidate for candidate in results if candidate.role == "advice"]
    if not offered:
        return each.running[:1]
    winners = [offered[0], *(candidate for candidate in each.running[:1] if candidate.role != "advice")]
    if (start := each.before) and (preferred := next((one for one in offered if one.is_preferred), None)):
        own, most = (scoring.gain_between(start, results[one], metric).value for one in (preferred, offered[0]))
        winners[0] = preferred if own >= _MOST_OF_THE_GAIN * most else offered[0]
    fitted = {candidate.model: result for candidate, result in results.items()}
    blends = {_result_of(one, fitted): one for one in (each.proposal.combine(offered) if each.proposal.combine else ())}
    if blended := scoring.best_of(list(blends), metric):
        gain = scoring.gain_between(results[offered[0]], blended, metric)
        winners += [blends[blended]] * (gain.value > 0.5 * gain.error)
    return winners


def _validation_rows(folds: Sequence[Fold]) -> int:
    return sum(len(fold.validation) for fold in folds if fold.repeat == 0)

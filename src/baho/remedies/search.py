"""Successive halving over each remedy's candidates: all on a few rows, then the leaders on more."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import isnan

import numpy as np

from baho.comparison import experiments
from baho.comparison.selection_bias import optimism
from baho.data.splits import Fold
from baho.fitting.batch import OUT_OF_TIME
from baho.fitting.lab import Lab, Request
from baho.fitting.queries import TRAINING
from baho.fitting.trial import Trial
from baho.metrics.registry import Metric
from baho.models.spec import Model

_LEADERS = 3
_CLEAR_LOSS = 3.0  # standard errors behind the first


@dataclass(frozen=True)
class Rung:
    """One round of successive halving: how many of the rows it uses."""

    validation_rows: int  # enough folds to reach this many rows,
    of_a_class: int  # and this many of the rarest class
    train_rows: int  # at most


QUICK, CLOSE = Rung(400, 40, 4_000), Rung(2_500, 150, 30_000)


@dataclass(frozen=True, eq=False)
class Candidate:
    model: Model  # its label says what was changed
    family: str | None = None  # only the best of a family goes on to the closer look
    # Some candidates need no fit of their own: `derive` makes their trial from those of `members`.
    members: tuple[Model, ...] = ()
    derive: Callable[[Model, Sequence[Trial]], Trial] | None = None


@dataclass(frozen=True)
class Proposal:
    """What a remedy wants tried, or its reason for wanting nothing."""

    candidates: Sequence[Candidate] = ()
    reason: str | None = None
    combine: Callable[[Sequence[Model]], Candidate | None] | None = None  # one more candidate, made of the leaders
    score_training: bool = False


@dataclass
class RemedySearch:
    """The candidates that are still in the running, best first."""

    proposal: Proposal
    running: list[Candidate]
    trials: list[Trial] = field(default_factory=list)
    optimism: float = 0.0  # the winner's selection bias
    failure: str | None = None


def folds_for(lab: Lab, look: Rung) -> tuple[Fold, ...]:
    """The leading folds of the first repeat."""
    counts = lab.data.class_counts
    rare_share = counts[counts > 0].min() / counts.sum() if len(counts) == 2 else 1.0
    needed = max(look.validation_rows, look.of_a_class / rare_share)
    first = [fold for fold in lab.folds if fold.repeat == 0]
    enough = 1 + int(np.searchsorted(np.cumsum([len(fold.validation) for fold in first]), needed))
    used = first if lab.data.groups is not None and look is CLOSE else first[:enough]
    return tuple(fold.subsample(look.train_rows, max(look.train_rows, round(needed))) for fold in used)


def search(lab: Lab, proposals: Sequence[Proposal], metric: Metric, stage: str) -> list[RemedySearch]:
    """The best candidate of each proposal with its trial on all folds, or the reason that there is none."""
    searches = [RemedySearch(proposal, list(proposal.candidates)) for proposal in proposals]
    quick, close = folds_for(lab, QUICK), folds_for(lab, CLOSE)
    crowded = [each for each in searches if len(each.running) > _LEADERS]
    _try(lab, crowded, quick, metric, stage)
    for each in crowded:
        each.running = _leaders(each, metric)
    contested = [each for each in searches if len(each.running) > 1]
    _try(lab, contested, close, metric, stage)
    for each in contested:
        each.running = [_winner(each, metric)] if each.running else []
    _try(lab, searches, lab.folds, metric, stage)
    return searches


def _try(lab: Lab, searches: Sequence[RemedySearch], folds: Sequence[Fold], metric: Metric, stage: str) -> None:
    requests = {
        model: Request(model, folds, [TRAINING] * each.proposal.score_training)
        for each in searches
        for candidate in each.running
        for model in candidate.members or [candidate.model]
    }
    fitted = dict(zip(requests, lab.run_all(list(requests.values()), optional=True, stage=stage), strict=True))
    share = _validation_rows(folds) / _validation_rows(lab.folds)
    for each in searches:
        tried = {candidate: _trial_of(candidate, fitted) for candidate in each.running}
        failures = [trial.failure for trial in tried.values() if trial.failure]
        each.failure = OUT_OF_TIME if OUT_OF_TIME in (each.failure, *failures) else next(iter(failures), each.failure)
        scores = {candidate: metric.sign * experiments.score(trial, metric) for candidate, trial in tried.items()}
        each.running = sorted((c for c in tried if not isnan(scores[c])), key=lambda candidate: -scores[candidate])
        each.trials = [tried[candidate] for candidate in each.running]
        each.optimism = max(each.optimism, share * optimism(each.trials, metric, lab.seed))


def _trial_of(candidate: Candidate, fitted: Mapping[Model, Trial]) -> Trial:
    if candidate.derive is None:
        return fitted[candidate.model]
    members = [fitted[member] for member in candidate.members]
    return next((trial for trial in members if trial.failure), None) or candidate.derive(candidate.model, members)


def _leaders(each: RemedySearch, metric: Metric) -> list[Candidate]:
    leaders: dict[object, Candidate] = {}
    for candidate, trial in zip(each.running, each.trials, strict=True):
        lead = experiments.trial_gain(trial, each.trials[0], metric)
        if len(leaders) < _LEADERS and (len(leaders) < 2 or lead.value <= _CLEAR_LOSS * lead.error):
            leaders.setdefault(candidate.family or candidate, candidate)
    return list(leaders.values())


def _winner(each: RemedySearch, metric: Metric) -> Candidate:
    """The best candidate. A blend is harder to maintain, so it must win by half a standard error."""
    combined = each.proposal.combine and each.proposal.combine([candidate.model for candidate in each.running])
    if combined:
        trial = _trial_of(combined, {trial.model: trial for trial in each.trials})
        gain = experiments.trial_gain(each.trials[0], trial, metric)
        if gain.value > 0.5 * gain.error:
            return combined
    return each.running[0]


def _validation_rows(folds: Sequence[Fold]) -> int:
    return sum(len(fold.validation) for fold in folds if fold.repeat == 0)

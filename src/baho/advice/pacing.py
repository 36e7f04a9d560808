"""A slow model's fits: how many are planned, and keeping those that Ctrl-C leaves."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from math import ceil, prod

from baho.advice.halving import LARGE_SAMPLE, folds_for
from baho.advice.remedies.catalogue import ChosenRemedies
from baho.advice.score_curves import on_samples
from baho.advice.tuning.grid_search import GridSearch
from baho.learners.learner import BaseLearner
from baho.resampling.queries import TRAINING, Query
from baho.resampling.resampling import Request, Resampling
from baho.resampling.result import ResampleResult
from baho.resampling.validation import validate

_WORTH_SAYING = 5  # seconds
_log = logging.getLogger("baho")


def paced(
    resampling: Resampling,
    model: BaseLearner,
    further: Sequence[Request] = (),
    queries: Sequence[Query] = (),
    meanwhile: Sequence[Request] = (),
) -> Resampling:
    """Fits a slow model once, says what the `further` fits will take, and then fits it on the other folds.

    After Ctrl-C the resampling that is returned has only the folds that were finished. `queries` and `meanwhile` are
    as for `validate`.
    """
    if not model.is_slow:
        return resampling
    run, first = resampling.run, resampling.on(resampling.data, resampling.folds[: resampling.run.workers.count])
    result = validate(first, model, resampling.metric, queries, meanwhile)
    planned = [Request(model, resampling.folds), *further]
    was_said = _announce(resampling, planned, result)

    finished = list(first.folds)
    for repeat in range(resampling.folds[-1].repeat + 1):
        folds = [fold for fold in resampling.folds if fold.repeat == repeat and fold not in finished]
        requests = [Request(result.model, [fold], [TRAINING, *(() if repeat else queries)]) for fold in folds]
        with run.clock.without_budget():
            results = resampling.resample_all(requests, optional=True, stage="validation")
        finished += [fold for fold, each in zip(folds, results, strict=True) if not each.failure]
        if run.clock.interrupted:  # a later repeat counts only if it is whole
            kept = tuple(fold for fold in finished if fold.repeat < max(repeat, 1))
            return replace(resampling, folds=kept, most_folds=len(kept))
        if was_said and not repeat and results and 0 < results[-1].fit_seconds < result.fit_seconds / 2:
            later = _duration(results[-1].fit_seconds)
            _log.warning("Later fits take only %s each, so the run will be that much shorter.", later)
    return resampling


def planned_fits(resampling: Resampling, model: BaseLearner, remedies: ChosenRemedies) -> list[Request]:
    """The model's own fits that a diagnosis plans, beside its validation. A finding or a close result adds some."""
    if not model.is_slow:
        return []
    rows, planned = len(resampling.folds[0].train), []
    if remedies.more_data:
        planned += on_samples(resampling, model, resampling.folds, rows)
    if any("settings" in remedy.needs for remedy in remedies.experiments):
        others = sum(len(parameter.ladder) - 1 for parameter in model.hyperparameters(rows))
        planned += [Request(model, folds_for(resampling, LARGE_SAMPLE))] * others
    return planned


def announce_search(search: GridSearch) -> None:
    """Fits a slow model's first candidate once, and says what the whole grid will take."""
    resampling = search.resampling
    if search.base.is_slow:
        model = search.model(search.settings((0,) * len(search.axes)))
        (result,) = resampling.resample([model], resampling.folds[:1], train=True, stage="candidates")
        candidates = prod(len(axis.tried) for axis in search.axes)
        _announce(resampling, [Request(model, resampling.folds)] * candidates, result)


def _announce(resampling: Resampling, planned: Sequence[Request], first: ResampleResult) -> bool:
    """Whether it spoke: not for a short run, or one that the cache answers. A fit's time grows with its rows."""
    run, folds = resampling.run, [fold for request in planned for fold in request.folds][len(first.folds) :]
    full_fits = sum(len(fold.train) for fold in folds) / len(resampling.folds[0].train)
    needed = first.fit_seconds * full_fits / run.workers.count
    if needed < _WORTH_SAYING or first.fits[0].is_from_folder:
        return False
    way_out = "Ctrl-C keeps what is finished, and budget (--budget) sets a limit."
    if run.clock.seconds_left < needed:
        way_out = f"The budget leaves {_duration(max(run.clock.seconds_left, 0))}, so those that tell most come first."
    _log.warning(
        "The first fit of %s took %s. About %s are planned, which at that pace take %s. %s",
        *(first.model.label, _duration(first.fit_seconds), f"{len(folds):,} more fits", _duration(needed), way_out),
    )
    return True


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.2g} s"
    return f"{ceil(seconds / 60)} min" if seconds < 2 * 3600 else f"{seconds / 3600:.1f} h"

"""Trying every remedy on one model: the part of a diagnosis that `improve` repeats."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from math import sqrt

from baho.advice import outcomes, skill
from baho.advice.halving import RemedySearch, results_of, search
from baho.advice.outcomes import Graded, simplest_first
from baho.advice.remedies.remedy import Candidate, Proposal, Remedy, RemedyContext
from baho.advice.skill import Experiment, SkillScale
from baho.advice.verdict import GOOD_ENOUGH, NEVER_GOOD
from baho.data.labels import quoted
from baho.data.splits import plan_folds
from baho.errors import UserCodeError
from baho.metrics.gains import ONE_SIDED, REFIT_SHARE
from baho.report.conclusions import Advice
from baho.report.numbers import alike
from baho.resampling import scoring
from baho.resampling.batch import OUT_OF_TIME
from baho.resampling.resampling import Resampling

_MOST_TRAINING_ROWS, _MOST_VALIDATION_ROWS = 100_000, 50_000
_MOST_NAMED = 5

_MOST_REPEATS, _MOST_OF_MANY_TREES = 5, 3
_REACH = 1.3  # how far further repeats may move a gain, in the standard errors that they would remove
_FORESEEN, _UNFORESEEN = ONE_SIDED, 3.0  # about the standard errors that `helps` needs


@dataclass(frozen=True)
class Study:
    context: RemedyContext  # on a sample, where the table is large
    searches: dict[Remedy, RemedySearch]
    experiments: list[Experiment]  # those that count towards the best score
    scale: SkillScale
    min_gain: float  # the smallest gain that matters
    tried: list[Graded]  # in the order of the advice
    notes: list[str]

    @property
    def advice(self) -> list[Advice]:
        return [each.advice for each in self.tried] + outcomes.untried(self.searches)

    def tunes(self, remedy: Remedy) -> bool:
        """Whether it turns the settings that limit the model."""
        return remedy in self.searches and self.searches[remedy].proposal.score_training

    @property
    def untried(self) -> str | None:
        """Why the best score may be too low, if it may."""
        if any(found.failure == OUT_OF_TIME for found in self.searches.values()):
            cause = "The run was interrupted" if self.context.resampling.run.clock.interrupted else "The budget ran out"
            return f"{cause} before every stronger model was tried"
        return None if any(each.remedy.is_baseline for each in self.experiments) else "No stronger model was tried"


def try_remedies(
    context: RemedyContext,
    remedies: Sequence[Remedy],
    tolerance: float,
    so_far: Callable[[Study], None] | None = None,
) -> Study:
    """`so_far` is shown what is known after each wave of remedies."""
    notes: list[str] = []
    context = _on_a_sample(context, notes) if remedies else context
    resampling, searches = context.resampling, dict[Remedy, RemedySearch]()

    def measured(everyone: list[Experiment]) -> tuple[SkillScale, float]:
        counted = [each for each in everyone if _shows_what_is_possible(each.remedy)]
        scale, widest = (skill.skill_scale(context.result, some, context.metric) for some in (counted, everyone))
        return scale, tolerance * max(widest.span, 0)

    def graded(everyone: list[Experiment], blends: Sequence[Experiment] = ()) -> Study:
        scale, min_gain = measured(everyone)
        offered = [*(each for each in everyone if each.role == "advice"), *blends]
        tried = simplest_first(outcomes.advise(offered, scale, min_gain), context.metric, min_gain)
        return Study(context, searches, [f for f in scale.experiments if f.is_confirmed], scale, min_gain, tried, notes)

    for wave in _waves(remedies, one_by_one=resampling.run.clock.deadline is not None):
        searches |= _search(context, wave, notes, measured(outcomes.experiments_of(searches))[1])
        if so_far:
            so_far(graded(outcomes.experiments_of(searches)))
    everyone = outcomes.experiments_of(searches)
    scale, min_gain = measured(everyone)
    everyone = repeat_until_settled(resampling, everyone, scale, outcomes.find_faults(scale), min_gain)
    scale, min_gain = measured(everyone)
    study = graded(
        everyone, outcomes.clear_blends(resampling, everyone, scale, 0.0 if context.is_thorough else min_gain)
    )
    notes += outcomes.failure_notes(searches) + _lost_in_preprocessing(context, study.experiments, study.min_gain)
    return study


def _waves(remedies: Sequence[Remedy], *, one_by_one: bool) -> list[list[Remedy]]:
    """Under a budget each remedy is finished before the next begins. Otherwise they share the workers."""
    refitting = [remedy for remedy in remedies if remedy.refits]
    waves = [[each for each in refitting if each.is_baseline == first] for first in (True, False)]
    waves = [[remedy] for remedy in refitting] if one_by_one else waves
    return list(filter(None, [*waves, [remedy for remedy in remedies if not remedy.refits]]))


def _shows_what_is_possible(remedy: Remedy) -> bool:
    """With these columns, and not merely by moving a cut."""
    return remedy.refits and not (remedy.moves_threshold or remedy.adds_columns)


def _lost_in_preprocessing(context: RemedyContext, experiments: Sequence[Experiment], min_gain: float) -> list[str]:
    """A note, where a model on the raw columns clearly beats every one behind the user's own steps."""
    metric = context.metric
    raw = next((each.result for each in experiments if each.role == "benchmark"), None)
    kept = scoring.best_of([context.result, *(each.result for each in experiments if each.role != "benchmark")], metric)
    if raw is None or kept is None or not (gain := scoring.gain_between(kept, raw, metric)).is_clear:
        return []
    reached, best = alike(scoring.score(raw, metric), scoring.score(kept, metric))
    note = f"Your preprocessing loses information: {raw.model.label} reaches {reached}, and the best behind it {best}."
    if unread := [quoted(name) for name in context.data.kinds if name not in context.columns_read]:
        named = ", ".join(unread[:_MOST_NAMED]) + f" and {len(unread) - _MOST_NAMED} more" * (len(unread) > _MOST_NAMED)
        note += f" It leaves out {named}. Add what is known when you predict, and pass --drop for the rest."
    return [note] * (gain.value > min_gain)


def _on_a_sample(context: RemedyContext, notes: list[str]) -> RemedyContext:
    resampling = context.resampling
    if context.result.train_rows <= _MOST_TRAINING_ROWS:
        return context
    sample = resampling.on(
        resampling.data, [fold.subsample(_MOST_TRAINING_ROWS, _MOST_VALIDATION_ROWS) for fold in resampling.folds]
    )
    (result,) = sample.resample([context.model], train=True, optional=True, stage="validation on a sample")
    if result.failure:
        return context
    notes.append(f"The verdict and the advice come from fits on a sample of {_MOST_TRAINING_ROWS:,} training rows.")
    return replace(context, resampling=sample, result=result)


def _search(
    context: RemedyContext, remedies: Sequence[Remedy], notes: list[str], min_gain: float
) -> dict[Remedy, RemedySearch]:
    proposals = {}
    for remedy in remedies:
        if remedy.refits and context.resampling.run.clock.over:  # on a wide table, even proposing takes time
            context.resampling.run.clock.leave_out(remedy.name.replace("_", " "))
            return {each: RemedySearch(Proposal(reason=OUT_OF_TIME), [], failure=OUT_OF_TIME) for each in remedies}
        if reason := context.model.lacks(remedy.needs):
            proposals[remedy] = Proposal(reason=reason)
            continue
        try:
            proposed = remedy.propose(context)
        except UserCodeError as error:
            notes.append(f"The remedy {remedy.name} failed. {error}.")
            proposed = Proposal(reason="it failed: see the notes")
        if proposed is not None:
            proposals[remedy] = proposed if isinstance(proposed, Proposal) else Proposal(proposed)
    stage = remedies[0].name.replace("_", " ") if len(remedies) == 1 else "remedies"
    found = search(context.resampling, context.model, list(proposals.values()), context.metric, stage, min_gain)
    return dict(zip(proposals, found, strict=True))


def repeat_until_settled(
    resampling: Resampling,
    experiments: Sequence[Experiment],
    scale: SkillScale,
    faults: Collection[str],
    min_gain: float,
) -> list[Experiment]:
    planned = resampling.folds[-1].repeat + 1
    can_plan = planned > 1 and not resampling.folds[0].is_fitted_in_table_order and resampling.most_folds is None
    most = _MOST_OF_MANY_TREES if scale.current.model.has_many_trees else _MOST_REPEATS
    folds = plan_folds(resampling.data, resampling.run.seed, most) if can_plan else resampling.folds
    latest = {each: each for each in experiments}
    for repeats in range(2, folds[-1].repeat + 2):
        unsettled = [
            first
            for first, each in latest.items()
            if each.is_confirmed
            and len(each.result.validation) == repeats - 1
            and (repeats <= planned or each.role == "advice")
            and _is_open(each, scale, faults, min_gain, sets_verdict=first is scale.best and repeats <= planned)
        ]
        if not unsettled or resampling.run.clock.over:
            break
        candidates = [Candidate(scale.current.model), *(each.candidate for each in unsettled)]
        before, *results = results_of(
            resampling, candidates, [fold for fold in folds if fold.repeat < repeats], "repeats"
        )
        for each, result in zip(unsettled, results, strict=True):
            if not (before.failure or result.failure):
                latest[each] = replace(each, before=before, result=result)
    return list(latest.values())


def _is_open(
    experiment: Experiment, scale: SkillScale, faults: Collection[str], min_gain: float, *, sets_verdict: bool
) -> bool:
    gain = experiment.gain(scale.metric)
    noise = scoring.refit_error(experiment.before, experiment.result, scale.metric)
    noise = sqrt(REFIT_SHARE) * gain.error if noise is None else min(noise, gain.error)
    least, most = gain.value - _REACH * noise, gain.value + _REACH * noise
    if sets_verdict and most > GOOD_ENOUGH * scale.span and least < NEVER_GOOD * scale.span + gain.error:
        return True
    needed = _FORESEEN if set(faults).intersection(experiment.remedy.called_for_by) else _UNFORESEEN
    may_pass = most > max(min_gain, needed * sqrt(gain.error**2 - noise**2))
    return experiment.role == "advice" and may_pass and least < max(min_gain, needed * gain.error)

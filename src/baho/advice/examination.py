"""Trying every remedy on one model: the part of a diagnosis that `improve` repeats."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from baho.advice import outcomes, yardstick
from baho.advice.outcomes import Tried
from baho.advice.ranking import simplest_first
from baho.advice.remedies.context import RemedyContext
from baho.advice.remedies.remedy import Remedy
from baho.advice.remedies.search import Proposal, RemedySearch, search
from baho.advice.repeats import repeat_until_settled
from baho.advice.yardstick import Finalist, Yardstick
from baho.data.labels import quoted
from baho.errors import UserCodeError
from baho.report.conclusions import Advice
from baho.report.numbers import alike
from baho.resampling import scoring
from baho.resampling.batch import OUT_OF_TIME

_MOST_TRAINING_ROWS, _MOST_VALIDATION_ROWS = 100_000, 50_000
_MOST_NAMED = 5


@dataclass(frozen=True)
class Examination:
    context: RemedyContext  # on a sample, where the table is large
    searches: dict[Remedy, RemedySearch]
    finalists: list[Finalist]  # those that count towards the yardstick
    yardstick: Yardstick
    min_gain: float  # the smallest gain that matters
    tried: list[Tried]  # in the order of the advice
    notes: list[str]

    @property
    def advice(self) -> list[Advice]:
        return [each.advice for each in self.tried] + outcomes.untried(self.searches)

    def tunes(self, remedy: Remedy) -> bool:
        """Whether it turns the settings that limit the model."""
        return remedy in self.searches and self.searches[remedy].proposal.score_training

    @property
    def untried(self) -> str | None:
        """Why the yardstick may be too low, if it may."""
        if any(found.failure == OUT_OF_TIME for found in self.searches.values()):
            cause = "The run was interrupted" if self.context.resampling.run.clock.interrupted else "The budget ran out"
            return f"{cause} before every stronger model was tried"
        return None if any(each.remedy.is_baseline for each in self.finalists) else "No stronger model was tried"


def examine(
    context: RemedyContext,
    remedies: Sequence[Remedy],
    tolerance: float,
    so_far: Callable[[Examination], None] | None = None,
) -> Examination:
    """`so_far` is shown what is known after each wave of remedies."""
    notes: list[str] = []
    context = _on_a_sample(context, notes) if remedies else context
    resampling, searches = context.resampling, dict[Remedy, RemedySearch]()

    def measured(everyone: list[Finalist]) -> tuple[Yardstick, float]:
        counted = [each for each in everyone if _shows_what_is_possible(each.remedy)]
        scale, widest = (yardstick.measure(context.result, some, context.metric) for some in (counted, everyone))
        return scale, tolerance * max(widest.span, 0)

    def graded(everyone: list[Finalist], blends: Sequence[Finalist] = ()) -> Examination:
        scale, min_gain = measured(everyone)
        offered = [*(each for each in everyone if each.role == "advice"), *blends]
        tried = simplest_first(outcomes.advise(offered, scale, min_gain), context.metric, min_gain)
        return Examination(
            context, searches, [f for f in scale.finalists if f.is_confirmed], scale, min_gain, tried, notes
        )

    for wave in _waves(remedies, one_by_one=resampling.run.clock.deadline is not None):
        searches |= _search(context, wave, notes, measured(outcomes.find_finalists(searches))[1])
        if so_far:
            so_far(graded(outcomes.find_finalists(searches)))
    everyone = outcomes.find_finalists(searches)
    scale, min_gain = measured(everyone)
    everyone = repeat_until_settled(resampling, everyone, scale, outcomes.find_faults(scale), min_gain)
    scale, min_gain = measured(everyone)
    exam = graded(
        everyone, outcomes.clear_blends(resampling, everyone, scale, 0.0 if context.is_thorough else min_gain)
    )
    notes += outcomes.failure_notes(searches) + _lost_in_preprocessing(context, exam.finalists, exam.min_gain)
    return exam


def _waves(remedies: Sequence[Remedy], *, one_by_one: bool) -> list[list[Remedy]]:
    """Under a budget each remedy is finished before the next begins. Otherwise they share the workers."""
    refitting = [remedy for remedy in remedies if remedy.refits]
    waves = [[each for each in refitting if each.is_baseline == first] for first in (True, False)]
    waves = [[remedy] for remedy in refitting] if one_by_one else waves
    return list(filter(None, [*waves, [remedy for remedy in remedies if not remedy.refits]]))


def _shows_what_is_possible(remedy: Remedy) -> bool:
    """With these columns, and not merely by moving a cut."""
    return remedy.refits and not (remedy.moves_threshold or remedy.adds_columns)


def _lost_in_preprocessing(context: RemedyContext, finalists: Sequence[Finalist], min_gain: float) -> list[str]:
    """A note, where a model on the raw columns clearly beats every one behind the user's own steps."""
    metric = context.metric
    raw = next((each.result for each in finalists if each.role == "yardstick"), None)
    kept = scoring.best_of([context.result, *(each.result for each in finalists if each.role != "yardstick")], metric)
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

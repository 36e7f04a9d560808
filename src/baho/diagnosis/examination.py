"""Trying every remedy on one model: the part of a diagnosis that `improve` repeats."""

from collections.abc import Sequence
from dataclasses import dataclass

from baho.diagnosis import advice, yardstick
from baho.diagnosis.yardstick import Finalist, Yardstick
from baho.errors import UserCodeError
from baho.fitting.batch import OUT_OF_TIME
from baho.remedies.context import RemedyContext
from baho.remedies.remedy import Remedy
from baho.remedies.search import Proposal, RemedySearch, search
from baho.report.diagnosis import Advice

_MOST_TRAINING_ROWS, _MOST_VALIDATION_ROWS = 100_000, 50_000


@dataclass(frozen=True)
class Examination:
    context: RemedyContext  # on a sample, where the table is large
    searches: dict[Remedy, RemedySearch]
    finalists: list[Finalist]  # those that count towards the yardstick
    yardstick: Yardstick
    min_gain: float  # the smallest gain that matters
    advice: list[Advice]
    notes: list[str]

    @property
    def untried(self) -> str | None:
        """Why the yardstick may be too low, if it may."""
        if any(found.failure == OUT_OF_TIME for found in self.searches.values()):
            cause = "The run was interrupted" if self.context.lab.clock.interrupted else "The budget ran out"
            return f"{cause} before every stronger model was tried"
        return None if any(each.remedy.is_baseline for each in self.finalists) else "No stronger model was tried"


def examine(context: RemedyContext, remedies: Sequence[Remedy], tolerance: float) -> Examination:
    notes: list[str] = []
    context = _on_a_sample(context, notes) if remedies else context
    trial, metric = context.trial, context.metric
    refitting = [remedy for remedy in remedies if remedy.refits]
    # With a budget, each remedy is finished before the next begins; without, they share the workers better together.
    waves = [refitting] if context.lab.clock.deadline is None else [[remedy] for remedy in refitting]
    waves.append([remedy for remedy in remedies if not remedy.refits])
    searches = {remedy: found for wave in waves for remedy, found in _search(context, wave, notes).items()}
    everyone = advice.find_finalists(searches)
    finalists = [each for each in everyone if each.remedy.refits and not each.remedy.moves_threshold]
    measured = yardstick.measure(trial, finalists, metric)
    min_gain = tolerance * max(yardstick.measure(trial, everyone, metric).span, 0)
    graded = advice.advise(context.lab, searches, measured, min_gain)
    return Examination(context, searches, finalists, measured, min_gain, graded, notes + advice.failure_notes(searches))


def _on_a_sample(context: RemedyContext, notes: list[str]) -> RemedyContext:
    lab = context.lab
    if context.trial.train_rows <= _MOST_TRAINING_ROWS:
        return context
    sample = lab.on(lab.data, [fold.subsample(_MOST_TRAINING_ROWS, _MOST_VALIDATION_ROWS) for fold in lab.folds])
    (trial,) = sample.run([context.model], train=True, optional=True, stage="validation on a sample")
    if trial.failure:
        return context
    notes.append(f"The verdict and the advice come from fits on a sample of {_MOST_TRAINING_ROWS:,} training rows.")
    return RemedyContext(sample, trial, context.metric, context.markers)


def _search(context: RemedyContext, remedies: Sequence[Remedy], notes: list[str]) -> dict[Remedy, RemedySearch]:
    proposals = {}
    for remedy in remedies:
        try:
            proposed = remedy.propose(context)
        except UserCodeError as error:
            notes.append(f"The remedy {remedy.name} failed. {error}.")
            proposed = Proposal(reason="it failed: see the notes")
        if proposed is not None:
            proposals[remedy] = proposed if isinstance(proposed, Proposal) else Proposal(proposed)
    stage = remedies[0].name.replace("_", " ") if len(remedies) == 1 else "remedies"
    return dict(zip(proposals, search(context.lab, list(proposals.values()), context.metric, stage), strict=True))

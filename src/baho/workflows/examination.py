"""Trying every remedy on one model: the part of a diagnosis that `improve` repeats."""

from collections.abc import Sequence
from dataclasses import dataclass

from baho.diagnosis import advice, yardstick
from baho.diagnosis.yardstick import Finalist, Yardstick
from baho.errors import InputError
from baho.fitting.batch import describe_failure
from baho.fitting.trial import Trial
from baho.remedies.catalogue import FINISHING, REFITTING, Remedy
from baho.remedies.context import RemedyContext
from baho.remedies.search import Proposal, RemedySearch, search
from baho.report.diagnosis import Advice
from baho.report.mistakes import TextMarker
from baho.workflows.study import Study

_MOST_TRAINING_ROWS, _MOST_VALIDATION_ROWS = 100_000, 50_000


@dataclass(frozen=True)
class Examination:
    context: RemedyContext
    searches: dict[str, RemedySearch]
    finalists: list[Finalist]  # for the yardstick
    yardstick: Yardstick
    min_gain: float  # the smallest gain that matters
    advice: list[Advice]
    notes: list[str]


def check_tolerance(tolerance: float) -> None:
    if not (isinstance(tolerance, int | float) and 0 <= tolerance < 1):
        raise InputError(f"The tolerance is {tolerance!r}. Give a share from 0 up to 1, such as 0.02.")


def examine(
    study: Study,
    current: Trial,
    tolerance: float,
    markers: Sequence[TextMarker] = (),
    remedies: Sequence[Remedy] = REFITTING,
) -> Examination:
    context, notes = _on_a_sample(study, current, tuple(markers))
    # With a budget, each remedy is finished before the next begins; without, they share the workers better together.
    waves = [remedies] if context.lab.clock.deadline is None else [[remedy] for remedy in remedies]
    refitted = {name: found for wave in waves for name, found in _search(context, wave, notes).items()}
    searches = refitted | _search(context, FINISHING, notes)
    # Class weights move the cut between the classes, as a threshold does, which says nothing of bias or variance.
    finalists = [each for each in advice.find_finalists(refitted) if each.remedy != "class_weights"]
    measured = yardstick.measure(context.trial, finalists, study.metric)
    min_gain = tolerance * max(yardstick.measure(context.trial, advice.find_finalists(searches), study.metric).span, 0)
    graded = advice.advise(context.lab, searches, measured, min_gain)
    return Examination(context, searches, finalists, measured, min_gain, graded, notes + advice.failure_notes(searches))


def _on_a_sample(study: Study, current: Trial, markers: tuple[TextMarker, ...]) -> tuple[RemedyContext, list[str]]:
    lab = study.lab
    if current.train_rows > _MOST_TRAINING_ROWS:
        sample = lab.on(lab.data, [fold.shrunk(_MOST_TRAINING_ROWS, _MOST_VALIDATION_ROWS) for fold in lab.folds])
        (trial,) = sample.run([current.model], train=True, optional=True, stage="validation on a sample")
        if not trial.failure:
            note = f"The verdict and the advice come from fits on a sample of {_MOST_TRAINING_ROWS:,} training rows."
            return RemedyContext(sample, trial, study.metric, markers), [note]
    return RemedyContext(lab, current, study.metric, markers), []


def _search(context: RemedyContext, remedies: Sequence[Remedy], notes: list[str]) -> dict[str, RemedySearch]:
    proposals = {}
    for remedy in remedies:
        try:
            proposal = remedy(context)
        except Exception as error:  # a user's estimator may refuse any change, in any way
            notes.append(f"The remedy {remedy.__name__} failed. {describe_failure(error)}.")
            proposal = Proposal(reason="it failed: see the notes")
        if proposal is not None:
            proposals[remedy.__name__] = proposal
    stage = remedies[0].__name__.replace("_", " ") if len(remedies) == 1 else "remedies"
    return search(context.lab, proposals, context.metric, stage)

"""Trying every remedy on one model: the part of a diagnosis that `improve` repeats."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import sqrt
from statistics import NormalDist

from baho.advice.halving import REACH, Experiment, RemedySearch, may_help, results_of, search
from baho.advice.outcomes import Graded, advise, error_rate, find_faults
from baho.advice.remedies.remedy import Candidate, Proposal, Remedy, RemedyContext
from baho.advice.skill import SkillScale, skill_scale
from baho.data.labels import quoted
from baho.data.splits import plan_folds
from baho.errors import UserCodeError
from baho.metrics.gains import REFIT_SHARE, Gain
from baho.report.conclusions import Advice, not_tried
from baho.report.numbers import alike
from baho.resampling import scoring
from baho.resampling.batch import OUT_OF_TIME

_MOST_TRAINING_ROWS, _MOST_VALIDATION_ROWS = 100_000, 50_000  # so that advice on any table takes minutes
_MOST_NAMED = 5  # columns, in a note
_FAILED = "it failed: see the notes"
_MOST_REPEATS = 5  # of the folds
_FITS_OF_SETTINGS = 25  # about what a search of the model's settings takes
_CHEAP = 0.25  # of the time that is left: a search that takes less goes before the other models, whose cost is unknown


@dataclass(frozen=True)
class Study:
    """What the remedies showed for one model."""

    context: RemedyContext  # on a sample, where the table is large
    searches: dict[Remedy, RemedySearch]
    scale: SkillScale
    min_gain: float  # the smallest gain that matters
    graded: list[Graded]  # in the order of the advice

    @property
    def advice(self) -> list[Advice]:
        reasons = {remedy: _why_not(each) for remedy, each in self.searches.items() if not each.advisable}
        untried = [not_tried(remedy.name, reason) for remedy, reason in reasons.items() if reason]
        return [each.advice for each in self.graded] + untried

    @property
    def beside_the_fit(self) -> list[Advice]:
        """The advice whose gain the verdict leaves out."""
        return [each.advice for each in self.graded if not each.remedy.changes_the_fit]

    @property
    def is_badly_cut(self) -> bool:
        """Whether moving the threshold gains more than any other fit does."""
        cuts = [each for each in self.graded if each.helps and each.remedy.moves_threshold]
        return self.scale.metric.needs == "labels" and any(each.gain > self.scale.lead.value for each in cuts)

    def tunes(self, remedy: Remedy) -> bool:
        """Whether the remedy turns the settings that limit the model."""
        return remedy in self.searches and self.searches[remedy].proposal.turns_hyperparameters

    @property
    def has_strong_models(self) -> bool:
        return any(each.remedy.is_baseline for each in self.scale.confirmed)

    @property
    def untried(self) -> str | None:
        """Why the best score may be too low, if it may."""
        if any(found.is_cut_short for found in self.searches.values()):
            cause = "The run was interrupted" if self.context.resampling.run.clock.interrupted else "The budget ran out"
            return f"{cause} before every stronger model was tried"
        return None if self.has_strong_models else "No stronger model was tried"


def try_remedies(
    context: RemedyContext, remedies: Sequence[Remedy], so_far: Callable[[Study], None] | None = None
) -> Study:
    """Searches each remedy's candidates, and grades the best. `so_far` is shown what is known after each wave."""
    context = _on_a_sample(context) if remedies else context
    run = context.resampling.run
    searches: dict[Remedy, RemedySearch] = {}
    experiments: list[Experiment] = []

    def study(scale: SkillScale, min_gain: float) -> Study:
        offered = [each for each in experiments if each.role in ("advice", "blend")]
        return Study(context, searches, scale, min_gain, advise(offered, scale, min_gain))

    scale, min_gain = _measure(context, experiments)
    left = [remedy for remedy in remedies if remedy.suits(context.data)]
    while left:
        faults = find_faults(scale)
        wave = _next_wave(context, left, faults)
        left = [remedy for remedy in left if remedy not in wave]
        searches |= _search(context, wave, faults, min_gain)
        experiments = [one for remedy, each in searches.items() for one in each.experiments(remedy)]
        scale, min_gain = _measure(context, experiments)
        if so_far:
            so_far(study(scale, min_gain))
    experiments = _repeat_until_settled(context, experiments, find_faults(scale), min_gain)
    scale, min_gain = _measure(context, experiments)
    for remedy, each in searches.items():
        if not each.advisable and each.failure not in (None, OUT_OF_TIME):
            run.note(f"The remedy {remedy.name} failed. {each.failure}.")
    if note := _lost_in_preprocessing(context, scale.confirmed, min_gain):
        run.note(note)
    return study(scale, min_gain)


def _measure(context: RemedyContext, experiments: Sequence[Experiment]) -> tuple[SkillScale, float]:
    """The scale of the verdict, and the smallest gain that matters.

    Moving a cut or adding columns says nothing of bias or variance, so those gains count only towards the second.
    """
    counted = [each for each in experiments if each.remedy.changes_the_fit]
    scale, widest = (skill_scale(context.result, some, context.metric) for some in (counted, experiments))
    span, metric = max(widest.span, 0), context.metric
    if context.data.times is not None and not context.data.classes:
        # Series have levels and trends, which make a constant guess so poor that halving the error would seem slight.
        perfect = metric.ideal or (metric.high if metric.higher_is_better else metric.low)
        span = min(span, abs(perfect - scoring.score(context.result, metric)))
    return scale, context.resampling.run.options["tolerance"] * span


def _next_wave(context: RemedyContext, left: Sequence[Remedy], faults: set[str]) -> list[Remedy]:
    """The remedies that share the workers next.

    The strong models go first, since they show how small a gain is too small. Under a budget, each remedy is finished
    before the next begins, and those that the model's faults call for lead. What needs no fit can always be last.
    """
    run, refitting = context.resampling.run, [remedy for remedy in left if remedy.refits]
    if run.clock.deadline is None or not refitting:
        return [remedy for remedy in refitting if remedy.is_baseline] or refitting or list(left)
    seconds = context.result.fit_seconds + context.result.predict_seconds
    are_settings_cheap = (
        not context.model.is_slow and _FITS_OF_SETTINGS * seconds / run.workers.count < _CHEAP * run.clock.seconds_left
    )
    called_for = [remedy for remedy in refitting if faults.intersection(remedy.called_for_by)]
    cheap = [remedy for remedy in called_for if are_settings_cheap and "settings" in remedy.needs]
    return (cheap or called_for or refitting)[:1]


def _on_a_sample(context: RemedyContext) -> RemedyContext:
    resampling = context.resampling
    if context.result.train_rows <= _MOST_TRAINING_ROWS:
        return context
    folds = [fold.subsample(_MOST_TRAINING_ROWS, _MOST_VALIDATION_ROWS) for fold in resampling.folds]
    sample = resampling.on(resampling.data, folds)
    (result,) = sample.resample([context.model], train=True, optional=True, stage="validation on a sample")
    if result.failure:
        return context
    sample.run.note(f"The verdict and the advice come from fits on a sample of {_MOST_TRAINING_ROWS:,} training rows.")
    return replace(context, resampling=sample, result=result)


def _search(
    context: RemedyContext, remedies: Sequence[Remedy], faults: set[str], min_gain: float
) -> dict[Remedy, RemedySearch]:
    run, searches = context.resampling.run, {}
    for remedy in remedies:
        if reason := context.model.lacks(remedy.needs):
            proposed: Proposal | Sequence[Candidate] = Proposal(reason=reason)
        elif run.clock.over and remedy.refits and not remedy.proposes_quickly:
            run.clock.leave_out(remedy.name.replace("_", " "))
            proposed = Proposal(reason=OUT_OF_TIME)
        else:
            try:
                proposed = remedy.propose(context)
            except UserCodeError as error:
                run.note(f"The remedy {remedy.name} failed. {error}.")
                proposed = Proposal(reason=_FAILED)
        proposal = proposed if isinstance(proposed, Proposal) else Proposal(proposed)
        searches[remedy] = RemedySearch(proposal, error_rate(remedy, faults))
    stage = remedies[0].name.replace("_", " ") if len(remedies) == 1 else "remedies"
    search(context, list(searches.values()), stage, min_gain)
    return searches


def _why_not(search: RemedySearch) -> str | None:
    if not any(candidate.role == "advice" for candidate in search.proposal.candidates):
        return search.proposal.reason
    if search.failure is None:
        return "the metric is undefined for it"
    return OUT_OF_TIME if search.failure == OUT_OF_TIME else _FAILED


def _repeat_until_settled(
    context: RemedyContext, experiments: Sequence[Experiment], faults: set[str], min_gain: float
) -> list[Experiment]:
    """The experiments, with further repeats of the folds for those whose outcome that could change.

    On a small table much of a gain's variance comes from the fits. Repeats remove that part, and no other.
    """
    if context.model.has_many_trees:  # its fits are dear, and vary little
        return list(experiments)
    resampling, folds = context.resampling, context.resampling.folds
    planned = folds[-1].repeat + 1
    if planned > 1 and not folds[0].is_fitted_in_table_order and resampling.most_folds is None:
        folds = plan_folds(resampling.data, context.seed, _MOST_REPEATS)
    latest = {each: each for each in experiments if each.is_confirmed and each.role in ("advice", "blend")}
    for done in range(1, folds[-1].repeat + 1):
        due = [
            first
            for first, each in latest.items()
            if len(each.result.validation) == done
            and (done < planned or each.remedy.keeps_model)
            and _is_unsettled(each.gain(context.metric), error_rate(each.remedy, faults), done, min_gain)
        ]
        if not due or resampling.run.clock.over:
            break
        candidates = [Candidate(context.model), *(each.candidate for each in due)]
        before, *results = results_of(resampling, candidates, [f for f in folds if f.repeat <= done], "repeats")
        for each, result in zip(due, results, strict=True):
            if not (before.failure or result.failure):
                latest[each] = replace(each, before=before, result=result)
    return [latest.get(each, each) for each in experiments]


def _is_unsettled(gain: Gain, level: float, repeats: int, min_gain: float) -> bool:
    """Whether further repeats could make the gain pass as `helps`, and could also make it fail."""
    of_fits = REFIT_SHARE / (REFIT_SHARE + repeats * (1 - REFIT_SHARE))  # the share of its variance that is left
    needed = NormalDist().inv_cdf(1 - level)
    may_fail = gain.value - REACH * sqrt(of_fits) * gain.error < max(min_gain, needed * gain.error)
    return may_fail and may_help(gain, needed * sqrt(1 - of_fits), sqrt(of_fits), min_gain)


def _lost_in_preprocessing(context: RemedyContext, experiments: Sequence[Experiment], min_gain: float) -> str | None:
    """A note, where a model on the raw columns clearly beats every one behind the user's own steps."""
    metric = context.metric
    raw = next((each.result for each in experiments if each.role == "benchmark"), None)
    kept = scoring.best_of([context.result, *(each.result for each in experiments if each.role != "benchmark")], metric)
    if raw is None or kept is None:
        return None
    gain = scoring.gain_between(kept, raw, metric)
    if not (gain.is_clear and gain.value > min_gain):
        return None
    reached, best = alike(scoring.score(raw, metric), scoring.score(kept, metric))
    note = f"Your preprocessing loses information: {raw.model.label} reaches {reached}, and the best behind it {best}."
    if unread := [quoted(name) for name in context.data.kinds if name not in context.columns_read]:
        named = ", ".join(unread[:_MOST_NAMED])
        if len(unread) > _MOST_NAMED:
            named += f" and {len(unread) - _MOST_NAMED} more"
        note += f" It leaves out {named}. Add what is known when you predict, and pass --drop for the rest."
    return note

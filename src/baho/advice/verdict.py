"""Why the model is no better: bias, variance, neither, or no signal to learn."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite, nan

import numpy as np

from baho.advice.gaps import GOOD_ENOUGH, NEVER_GOOD
from baho.advice.halving import SampleSize, folds_for
from baho.advice.skill import SkillScale, rules_out_signal
from baho.metrics.gains import ONE_SIDED, paired_gain
from baho.report.conclusions import Advice, Shortfall, Verdict
from baho.report.estimates import Estimate
from baho.report.numbers import alike, metric_name
from baho.resampling import scoring
from baho.resampling.resampling import Request, Resampling

_UNSURE_SKILL = 0.65  # of the span: with a wider margin on the span itself, a share of it says little
_MEMORISED = 0.5  # of the way from a constant guess to no error: more on training rows alone is fitted noise
# The share of a shortfall that must show on the training rows for it to be bias. It is far under a half
# because a training score is optimistic even for a simple model, and the more so the weaker the signal.
_BIAS_SHARE = 0.1
_FEWEST_ROWS = 30  # for `good_fit`: on fewer, the standard errors cannot be trusted themselves
_NEAR = 0.1  # of the span: a score so near a reference shows that the columns are enough
_FLAT = 0.03  # of the span: a smaller gain from more rows counts as none
_DOUBLINGS_AHEAD = 3  # within which a curve must reach the reference, at its last slope
_LARGE_DATA_CHECK = SampleSize(1_500, 150, 100_000)


@dataclass(frozen=True)
class ScoreGap:
    """A model's training and validation scores, relative to the best score known to be possible."""

    scale: SkillScale
    goal: float
    goal_name: str
    is_reference: bool
    wanted: float | None = None  # the user's `goal`, to which no figure is rounded

    @property
    def validation(self) -> float:
        return scoring.score(self.scale.current, self.scale.metric)

    @property
    def train(self) -> float:
        value = scoring.training_estimate(self.scale.current, self.scale.metric).value
        return nan if value is None else value

    @property
    def span(self) -> float:
        return self.short_of_goal(self.scale.constant)

    @property
    def shortfall(self) -> float:
        return max(self.short_of_goal(self.validation), 0.0)

    @property
    def bias(self) -> float:
        """The part of the shortfall that is there on the training rows too."""
        return min(max(self.short_of_goal(self.train), 0.0), self.shortfall)

    def short_of_goal(self, score: float) -> float:
        return self.scale.metric.sign * (self.goal - score)

    def written(self, *scores: float) -> list[str]:
        return alike(*scores, goal=self.wanted)


def score_gap(scale: SkillScale, reference: float | None, wanted: float | None = None) -> ScoreGap:
    """The goal is the user's reference, unless a model has beaten it."""
    if reference is not None and scale.metric.sign * (reference - scale.score) > 0:
        return ScoreGap(scale, reference, "your reference", is_reference=True, wanted=wanted)
    best = scale.best
    name = "this model" if best is None else best.result.model.label
    if best is not None and best.remedy.keeps_model:
        name = f"this model with {best.remedy.name.replace('_', ' ')}"
    return ScoreGap(scale, scale.score, name, is_reference=False, wanted=wanted)


def judge(
    gap: ScoreGap, *, headline: str | None = None, untried: str | None = None, advice: Sequence[Advice] = ()
) -> Verdict:
    """The verdict. `untried` says why strong models of other kinds were not all tried, and rules out `good_fit`.

    The `advice` may reach further than any fit does, as a threshold can. The verdict then says so.
    """
    helping = [each for each in advice if each.outcome == "helps"]
    if headline is None or headline == gap.scale.metric.name:
        return _judge(gap, untried, next((each for each in helping if gap.short_of_goal(each.after or 0) < 0), None))
    verdict, headline, used = _judge(gap, untried, None), metric_name(headline), metric_name(gap.scale.metric.name)
    lead = f"No model beats a constant guess in {headline}, so this is by {used}."
    if helping:
        lead = f"In {headline}, {_reach(helping[0], gap)}. Apart from that, the fit is judged by {used}."
    return Verdict(verdict.kind, f"{lead} {verdict.message}")


def _reach(advice: Advice, gap: ScoreGap) -> str:
    _, after = gap.written(advice.before or 0, advice.after or 0)
    return f"the remedy {advice.remedy.replace('_', ' ')} reaches {after}"


def _judge(gap: ScoreGap, untried: str | None, further: Advice | None) -> Verdict:
    scale = gap.scale
    if not isfinite(gap.validation + gap.train + gap.span):
        return Verdict(
            "inconclusive", f"{metric_name(scale.metric.name)} is undefined on these rows. Choose another metric."
        )
    # The best of many rivals is ahead by luck too, so a fault must show by a standard error.
    luck = 0.0 if gap.is_reference else scale.lead.error
    is_good = gap.shortfall < min(GOOD_ENOUGH * gap.span + luck, NEVER_GOOD * gap.span)
    validation, goal, third = gap.written(gap.validation, gap.goal, scale.constant if is_good else gap.train)
    its = f"Its {metric_name(scale.metric.name)} is"
    if not scale.shows_signal:
        return _without_signal(gap, untried)

    rival = f"your reference is {goal}" if gap.is_reference else f"{gap.goal_name} reaches {goal}"
    if further is not None:
        rival = f"{rival}, and {_reach(further, gap)}"
    if is_good:
        if untried and not gap.is_reference:
            return Verdict("inconclusive", f"{untried}, so a better score may be within reach.")
        if scale.skill.margin > _UNSURE_SKILL * gap.span or _distinct_rows(scale) < _FEWEST_ROWS:
            against = "no model tried does better" if scale.best is None and not gap.is_reference else rival
            return Verdict("inconclusive", f"{its} {validation} and {against}, but the rows are too few to be sure.")
        if further is not None:
            sound = "Neither bias nor variance holds it back"
            return Verdict("good_fit", f"{its} {validation}. {sound}, but {_reach(further, gap)}.")
        if scale.best is None and not gap.is_reference:
            return Verdict(
                "good_fit", f"{its} {validation}, and no model tried does better; a constant guess gets {third}."
            )
        covered = min(1 - gap.shortfall / gap.span, 0.99)
        return Verdict(
            "good_fit", f"{its} {validation}, {covered:.0%} of the way from a constant guess to the best; {rival}."
        )
    error = scoring.score_error(scale.current, scale.metric) if gap.is_reference else scale.lead.error
    if gap.shortfall < error:
        return Verdict("inconclusive", f"{its} {validation} and {rival}, but so few rows could show that by luck.")
    if gap.bias >= _BIAS_SHARE * gap.shortfall:
        return Verdict(
            "high_bias", f"{its} {third} even on training rows, and {validation} on validation rows; {rival}."
        )
    return Verdict("high_variance", f"{its} {third} on training rows, but {validation} on validation rows; {rival}.")


def _without_signal(gap: ScoreGap, untried: str | None) -> Verdict:
    scale = gap.scale
    best, constant = gap.written(scoring.score(scale.best_result, scale.metric), scale.constant)
    scores = f"the best scores {best}, and a constant guess {constant}"
    if untried:
        return Verdict("inconclusive", f"It does not clearly beat a constant guess. {untried}.")
    if rules_out_signal(scale.results):
        return Verdict("no_signal", f"No model tried clearly beats a constant guess: {scores}.")
    cause = "These rows are too few" if scale.current.data.times is None else "These windows of time differ too much"
    unsure = f"{cause} to show a signal, or to rule one out"
    if abs(scale.perfect - gap.train) < (1 - _MEMORISED) * abs(scale.perfect - scale.constant):
        train, validation, constant = gap.written(gap.train, gap.validation, scale.constant)
        fits = f"{train} on training rows, but {validation} on validation rows, where a constant guess gets {constant}"
        return Verdict("high_variance", f"Its {metric_name(scale.metric.name)} is {fits}. {unsure}.")
    return Verdict("inconclusive", f"{unsure}: {scores}.")


def _distinct_rows(scale: SkillScale) -> int:
    return len(np.unique(scale.current.data.copies[scale.current.positions]))


def explain_shortfall(
    resampling: Resampling, gap: ScoreGap, verdict: Verdict, more_data: Estimate, *, complete: bool
) -> Shortfall | None:
    """Splits the shortfall into bias and variance, and says whether more rows or new columns would help.

    The columns are called the limit only if the search for stronger models was `complete`.
    """
    if not isfinite(gap.shortfall + gap.bias) or verdict.kind == "inconclusive":
        return None
    if verdict.kind == "no_signal":
        message = "These columns say nothing about the target that a model could find. Only new information would help."
        return Shortfall(gap.goal, gap.goal_name, 0.0, 0.0, False, None, message)
    if not gap.scale.shows_signal:  # the best score may be luck
        return None
    capacity = _has_capacity(gap, more_data)
    # While a better model is known, and nobody asks about a reference, the limit of the columns is no concern yet.
    at_the_limit = gap.is_reference or verdict.kind == "good_fit"
    levelled = complete and at_the_limit and _best_has_levelled(resampling, gap)
    suffice = _features_suffice(gap, levelled)
    about_rows = {
        True: "This model can use more rows.",
        False: "More rows will not help this model: its curves have met.",
        None: "Whether more rows would help this model is not clear.",
    }[capacity]
    if suffice:
        target = "your reference" if gap.is_reference else "a perfect score"
        about_features = f"The columns are enough: a model here comes near {target}."
    elif suffice is False:
        about_features = "The best model has levelled off short of your reference, so only new information would help."
    elif not at_the_limit:
        about_features = "Another model does better with the same columns."
    elif levelled:
        about_features = "The best model has levelled off, so going past it would take new information: new columns."
    else:
        about_features = "The best model may still gain from more rows, so the columns are not shown to be the limit."
    variance, message = gap.shortfall - gap.bias, f"{about_rows} {about_features}"
    return Shortfall(gap.goal, gap.goal_name, gap.bias, variance, suffice, capacity, message)


def _has_capacity(gap: ScoreGap, more_data: Estimate) -> bool | None:
    if more_data.low is not None and more_data.low > 0:
        return None if more_data.warning else True
    train_gap = gap.scale.metric.sign * (gap.train - gap.validation)
    flat = more_data.value is not None and more_data.value < _FLAT * gap.span
    return False if train_gap < _FLAT * gap.span and flat else None


def _best_has_levelled(resampling: Resampling, gap: ScoreGap) -> bool:
    """Whether the best model gained too little from its last doubling of rows to reach the goal with more."""
    scale = gap.scale
    singles = [each.result for each in scale.confirmed if each.role != "blend"]
    best = scoring.best_of([scale.current, *singles], scale.metric) or scale.current
    if best.model.is_trained:  # fewer rows would not change it
        return False
    folds = folds_for(resampling, _LARGE_DATA_CHECK)
    halves = [fold.subsample(len(fold.train) // 2) for fold in folds]
    results = resampling.resample_all(
        [Request(best.model, some) for some in (halves, folds)], optional=True, stage="large-data check"
    )
    if any(result.failure for result in results):
        return False
    before, after = (scoring.predictions_for(result, scale.metric) for result in results)
    step = paired_gain(before, after, scale.metric, refitted=True)
    allowed = max(_FLAT * gap.span, gap.short_of_goal(scale.score) / _DOUBLINGS_AHEAD)
    return step.value + ONE_SIDED * step.error < allowed


def _features_suffice(gap: ScoreGap, levelled: bool) -> bool | None:
    scale = gap.scale
    if gap.is_reference:
        if gap.short_of_goal(scale.score) < _NEAR * gap.span:
            return True
        return False if levelled else None
    return True if abs(scale.perfect - scale.score) < _NEAR * abs(scale.perfect - scale.constant) else None

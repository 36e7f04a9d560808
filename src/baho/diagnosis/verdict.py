"""Why the model is no better: bias, variance, neither, or no signal to learn."""

from dataclasses import dataclass
from math import isfinite, nan

from baho.comparison import experiments
from baho.diagnosis.yardstick import Yardstick
from baho.report.diagnosis import Verdict
from baho.report.numbers import alike, metric_name

# Shares of the distance from a constant guess to the yardstick.
_GOOD_ENOUGH = 0.09
_TOO_WIDE = 0.5
# The share of a shortfall that must show on the training rows for it to be bias. It is under a half
# because a training score is optimistic even for a simple model.
_BIAS_SHARE = 0.25
_FEWEST_ROWS = 30


@dataclass(frozen=True)
class ScoreGap:
    """A model's training and validation scores, relative to the best score known to be possible."""

    yardstick: Yardstick
    goal: float
    goal_name: str
    is_reference: bool

    @property
    def validation(self) -> float:
        return experiments.score(self.yardstick.current, self.yardstick.metric)

    @property
    def train(self) -> float:
        value = experiments.training_estimate(self.yardstick.current, self.yardstick.metric).value
        return nan if value is None else value

    @property
    def span(self) -> float:
        return self.short_of_goal(self.yardstick.constant)

    @property
    def shortfall(self) -> float:
        return max(self.short_of_goal(self.validation), 0.0)

    @property
    def bias(self) -> float:
        """The part of the shortfall that is there on the training rows too."""
        return min(max(self.short_of_goal(self.train), 0.0), self.shortfall)

    def short_of_goal(self, score: float) -> float:
        return self.yardstick.metric.sign * (self.goal - score)


def score_gap(yardstick: Yardstick, reference: float | None) -> ScoreGap:
    """The goal is the user's reference, unless a model has beaten it."""
    if reference is not None and yardstick.metric.sign * (reference - yardstick.score) > 0:
        return ScoreGap(yardstick, reference, "your reference", is_reference=True)
    best = yardstick.best
    name = "this model" if best is None else best.trial.model.label
    if best is not None and best.remedy.keeps_model:
        name = f"this model with {best.remedy.name.replace('_', ' ')}"
    return ScoreGap(yardstick, yardstick.score, name, is_reference=False)


def judge(gap_to_goal: ScoreGap, *, headline: str | None = None, complete: bool) -> Verdict:
    """`complete` says whether strong models of other kinds were tried, without which "good" means nothing."""
    verdict = _judge(gap_to_goal, complete or gap_to_goal.is_reference)
    if headline is None or headline == gap_to_goal.yardstick.metric.name:
        return verdict
    headline, used = metric_name(headline), metric_name(gap_to_goal.yardstick.metric.name)
    return Verdict(
        verdict.kind, f"No model beats a constant guess in {headline}, so this is by {used}. {verdict.message}"
    )


def _judge(gap_to_goal: ScoreGap, complete: bool) -> Verdict:
    yardstick = gap_to_goal.yardstick
    if not isfinite(gap_to_goal.validation + gap_to_goal.train + gap_to_goal.span):
        return Verdict(
            "inconclusive", f"{metric_name(yardstick.metric.name)} is undefined on these rows. Choose another metric."
        )
    is_good = gap_to_goal.shortfall < _GOOD_ENOUGH * gap_to_goal.span
    validation, goal, third = alike(
        gap_to_goal.validation, gap_to_goal.goal, yardstick.constant if is_good else gap_to_goal.train
    )
    if not yardstick.shows_signal:
        return _without_signal(yardstick, complete)

    rival = f"your reference is {goal}" if gap_to_goal.is_reference else f"{gap_to_goal.goal_name} reaches {goal}"
    error = yardstick.lead.error
    if gap_to_goal.is_reference:
        error = experiments.score_error(yardstick.current, yardstick.metric)
    if is_good:
        if not complete:
            return Verdict("inconclusive", "No stronger model was tried, so there is no yardstick for its score.")
        if gap_to_goal.shortfall + error > _TOO_WIDE * gap_to_goal.span:
            return Verdict("inconclusive", f"It scores {validation} and {rival}, but the rows are too few to be sure.")
        if yardstick.best is None and not gap_to_goal.is_reference:
            return Verdict("good_fit", f"No other model beats its {validation}; a constant guess gets {third}.")
        covered = min(1 - gap_to_goal.shortfall / gap_to_goal.span, 0.99)
        return Verdict(
            "good_fit", f"At {validation} it has come {covered:.0%} of the way from a constant guess; {rival}."
        )
    if gap_to_goal.shortfall < 0.75 * error:
        return Verdict("inconclusive", f"It scores {validation} and {rival}, but so few rows could show that by luck.")
    if gap_to_goal.bias >= _BIAS_SHARE * gap_to_goal.shortfall:
        return Verdict(
            "high_bias", f"Even on its training rows it scores only {third} ({validation} on new ones); {rival}."
        )
    return Verdict("high_variance", f"It scores {third} on its training rows but {validation} on new ones; {rival}.")


def _without_signal(yardstick: Yardstick, complete: bool) -> Verdict:
    best, constant = alike(experiments.score(yardstick.best_trial, yardstick.metric), yardstick.constant)
    scores = f"the best scores {best}, and a constant guess {constant}"
    if not complete:
        return Verdict("inconclusive", "It does not clearly beat a constant guess, and no stronger model was tried.")
    if len(yardstick.current.positions) < _FEWEST_ROWS or yardstick.skill.value > yardstick.skill.margin:
        return Verdict("inconclusive", f"The rows are too few to tell skill from luck: {scores}.")
    return Verdict("no_signal", f"No model tried clearly beats a constant guess: {scores}.")

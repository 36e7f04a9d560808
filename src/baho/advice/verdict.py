"""Why the model is no better: bias, variance, neither, or no signal to learn."""

from dataclasses import dataclass
from math import isfinite, nan

import numpy as np

from baho.advice.signal import rules_out_signal
from baho.advice.yardstick import Yardstick
from baho.report.conclusions import Verdict
from baho.report.numbers import alike, metric_name
from baho.resampling import scoring

# Shares of the distance from a constant guess to the yardstick.
GOOD_ENOUGH, NEVER_GOOD = 0.09, 0.15
_TOO_WIDE, _UNSURE_SKILL = 0.5, 0.65
# The share of a shortfall that must show on the training rows for it to be bias. It is far under a half
# because a training score is optimistic even for a simple model, and the more so the weaker the signal.
_BIAS_SHARE = 0.1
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
        return scoring.score(self.yardstick.current, self.yardstick.metric)

    @property
    def train(self) -> float:
        value = scoring.training_estimate(self.yardstick.current, self.yardstick.metric).value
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
    name = "this model" if best is None else best.result.model.label
    if best is not None and best.remedy.keeps_model:
        name = f"this model with {best.remedy.name.replace('_', ' ')}"
    return ScoreGap(yardstick, yardstick.score, name, is_reference=False)


def judge(gap: ScoreGap, *, headline: str | None = None, untried: str | None = None) -> Verdict:
    """`untried` says why strong models of other kinds were not all tried. "Good" then means nothing."""
    verdict = _judge(gap, untried)
    if headline is None or headline == gap.yardstick.metric.name:
        return verdict
    headline, used = metric_name(headline), metric_name(gap.yardstick.metric.name)
    return Verdict(
        verdict.kind, f"No model beats a constant guess in {headline}, so this is by {used}. {verdict.message}"
    )


def _judge(gap: ScoreGap, untried: str | None) -> Verdict:
    yardstick = gap.yardstick
    if not isfinite(gap.validation + gap.train + gap.span):
        return Verdict(
            "inconclusive", f"{metric_name(yardstick.metric.name)} is undefined on these rows. Choose another metric."
        )
    # The best of many rivals is ahead by luck too, so a fault must show by a standard error.
    luck = 0.0 if gap.is_reference else yardstick.lead.error
    is_good = gap.shortfall < min(GOOD_ENOUGH * gap.span + luck, NEVER_GOOD * gap.span)
    validation, goal, third = alike(gap.validation, gap.goal, yardstick.constant if is_good else gap.train)
    its = f"Its {metric_name(yardstick.metric.name)} is"
    if not yardstick.shows_signal:
        return _without_signal(yardstick, untried)

    rival = f"your reference is {goal}" if gap.is_reference else f"{gap.goal_name} reaches {goal}"
    error = yardstick.lead.error
    if gap.is_reference:
        error = scoring.score_error(yardstick.current, yardstick.metric)
    if is_good:
        if untried and not gap.is_reference:
            return Verdict("inconclusive", f"{untried}, so a better score may be within reach.")
        might_gain = max(gap.shortfall + error, yardstick.open_gain)
        if (
            might_gain > _TOO_WIDE * gap.span
            or yardstick.skill.margin > _UNSURE_SKILL * gap.span
            or _units(yardstick) < _FEWEST_ROWS
        ):
            against = "no model tried does better" if yardstick.best is None and not gap.is_reference else rival
            return Verdict("inconclusive", f"{its} {validation} and {against}, but the rows are too few to be sure.")
        if yardstick.best is None and not gap.is_reference:
            return Verdict(
                "good_fit", f"{its} {validation}, and no model tried does better; a constant guess gets {third}."
            )
        covered = min(1 - gap.shortfall / gap.span, 0.99)
        return Verdict(
            "good_fit", f"{its} {validation}, {covered:.0%} of the way from a constant guess to the best; {rival}."
        )
    if gap.shortfall < 0.75 * error:
        return Verdict("inconclusive", f"{its} {validation} and {rival}, but so few rows could show that by luck.")
    if gap.bias >= _BIAS_SHARE * gap.shortfall:
        return Verdict(
            "high_bias", f"{its} {third} even on training rows, and {validation} on validation rows; {rival}."
        )
    return Verdict("high_variance", f"{its} {third} on training rows, but {validation} on validation rows; {rival}.")


def _without_signal(yardstick: Yardstick, untried: str | None) -> Verdict:
    best, constant = alike(scoring.score(yardstick.best_result, yardstick.metric), yardstick.constant)
    scores = f"the best scores {best}, and a constant guess {constant}"
    if untried:
        return Verdict("inconclusive", f"It does not clearly beat a constant guess. {untried}.")
    results = [yardstick.current, *(each.result for each in yardstick.finalists if each.is_confirmed)]
    if not rules_out_signal(results):
        cause = (
            "These rows are too few"
            if yardstick.current.data.times is None
            else "These windows of time differ too much"
        )
        return Verdict("inconclusive", f"{cause} to show a signal, or to rule one out: {scores}.")
    return Verdict("no_signal", f"No model tried clearly beats a constant guess: {scores}.")


def _units(yardstick: Yardstick) -> int:
    """The distinct validation rows."""
    return len(np.unique(yardstick.current.data.copies[yardstick.current.positions]))

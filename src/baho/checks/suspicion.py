"""A finding that may inflate the score, with its measured effect, and how a report words it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite

from msgspec.structs import replace as amend

from baho.checks.context import CheckContext
from baho.checks.inflation import ScoreInflation
from baho.checks.repair import Repair, flag, leave_out
from baho.report import numbers
from baho.report.conclusions import Verdict
from baho.report.estimates import Estimate
from baho.report.findings import Answer, Finding, Question


@dataclass(frozen=True, eq=False)
class Suspicion:
    finding: Finding
    repair: Repair
    failure: str | None = None  # why the model cannot be validated with the repair
    inflated: CheckContext | None = None  # with every other repair, but not this one
    honest: CheckContext | None = None
    effect: ScoreInflation | None = None  # on the user's model
    forest_effect: ScoreInflation | None = None  # on a flexible one, where the user's shows none or was not refitted

    @property
    def is_about_columns(self) -> bool:
        """Whether it asks if some columns are known when the model predicts."""
        return bool(self.repair.question and self.repair.columns)

    @property
    def share(self) -> float:
        """Of the distance from a constant guess to the inflated score, that the repair takes away."""
        return max((effect.share for effect in (self.effect, self.forest_effect) if effect), default=0.0)

    @property
    def yes_flags(self) -> str:
        columns = self.repair.columns or self.finding.columns
        return flag("--trust", *columns) if columns else flag("--ignore", self.finding.code)

    def as_note(self) -> Finding:
        """For one that has no effect, and so changes nothing."""
        measured = self._measured()
        if self.effect is None and self.forest_effect:  # it was screened out, and the user's model not refitted
            measured = self._compared("a small forest scores", self.forest_effect)
        return self._finding(f"{measured} It inflates the score too little to matter, if at all.", serious=False)

    def as_warning(self) -> Finding:
        way_out = self.repair.way_out
        if self.repair.question:
            way_out = f"{self.repair.question} Yes: {self.yes_flags}. No: {self.repair.way_out}."
        return self._finding(f"{self._measured()} {way_out}".strip(), serious=True)

    def as_question(self, assumed: Estimate | None) -> Question:
        """`assumed` is the report's own score, if that was measured under the answer no."""
        yes, no = (
            Estimate(reason=self.failure) if each is None else each.estimate(each.metric)
            for each in (self.inflated, self.honest)
        )
        return Question(
            self.finding.code,
            str(self.repair.question),
            f"{self.finding.message} {self.failure or self._of_the_forest()}".strip(),
            self.repair.columns or self.finding.columns,
            yes=Answer(yes, self.yes_flags),
            no=Answer(assumed or no, self.repair.way_out, is_assumed=assumed is not None),
        )

    def _finding(self, more: str, *, serious: bool) -> Finding:
        evidence = dict(self.finding.evidence)
        if self.effect and isfinite(self.effect.inflated + self.effect.honest):
            names = ("score", "score_without") if self.repair.columns else ("random_score", "honest_score")
            evidence |= dict(zip(names, (self.effect.inflated, self.effect.honest), strict=True))
        return amend(self.finding, message=f"{self.finding.message} {more}", evidence=evidence, serious=serious)

    def _measured(self) -> str:
        if self.failure:
            return f"The score {self.repair.label} could not be measured. {self.failure}"
        if not (self.honest and self.effect and isfinite(self.effect.inflated + self.effect.honest)):
            return ""
        return f"{self._compared(f'{self.honest.metric_name} is', self.effect)} {self._of_the_forest()}".strip()

    def _compared(self, subject: str, effect: ScoreInflation) -> str:
        inflated, honest = numbers.alike(effect.inflated, effect.honest)
        against = "as now" if honest == inflated else f"not {inflated}"
        return f"{_capital(self.repair.label)}, {subject} {honest}, {against}."

    def _of_the_forest(self) -> str:
        if not (self.forest_effect and self.forest_effect.share):
            return ""
        inflated, honest = numbers.alike(self.forest_effect.inflated, self.forest_effect.honest)
        return f"A small forest gains from it: {inflated}, against {honest}."


def suspect_verdict(
    suspicions: Sequence[Suspicion], applied: Sequence[Repair], repaired: CheckContext, given: Estimate
) -> Verdict:
    """`given` is the score on the table as it was given, and `repaired` has the repairs that were `applied`."""
    goal, (first, *others) = repaired.resampling.run.options["goal"], suspicions
    score = f"{_capital(repaired.metric_name)} {numbers.point(given, numbers.places(given, goal))}"
    if not all(each.repair.question for each in suspicions):
        message = f"{score} cannot be believed."
    elif not others and first.effect and first.effect.share:
        message = f"{score} holds only if the answer below is yes."
    else:  # one yes may be enough, or this model may not need it
        message = f"{score} assumes that {'each' if others else 'the'} answer below is yes."
    if applied:
        columns = [name for repair in applied for name in repair.columns]
        labels = [leave_out(columns).label] if columns else []
        labels += [repair.label for repair in applied if not repair.columns]
        trusted = repaired.estimate(repaired.metric)
        message += f" {_capital(', and '.join(labels))}, it is {numbers.full(trusted, numbers.places(trusted, goal))}."
        if not any(each.repair.question for each in suspicions):  # a question says by itself what is assumed
            message += " All below is measured that way."
    return Verdict("suspect", message, causes=tuple(dict.fromkeys(each.finding.code for each in suspicions)))


def _capital(phrase: str) -> str:
    return phrase[0].upper() + phrase[1:]

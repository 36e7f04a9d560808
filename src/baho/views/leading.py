"""The score that a report leads with, which is the one to quote, and the places in which its scores are written."""

from math import isclose
from typing import NamedTuple

from baho.report import numbers
from baho.report.conclusions import Comparison
from baho.report.estimates import Estimate
from baho.report.report import Report
from baho.views.words import quoted


class Lead(NamedTuple):
    score: Estimate
    metrics: dict[str, Estimate]  # of the same model on the same rows
    name: str  # says which, in words that follow the metric's name


def lead(report: Report) -> Lead:
    """The winner's score in a comparison, the test score once that is known, and else the verb's own."""
    if report.verb == "diff":
        return Lead(report.comparison[0].score, report.comparison[0].metrics, "of the new run")
    if (best := best_rival(report)) and best.outcome == "helps" and not first_as_given(report):
        return Lead(best.score, best.metrics, f"of {quoted(best.name)}")
    if report.verb != "audit" and report.scores.test and report.scores.test.value is not None:
        return Lead(report.scores.test, report.test_metrics, f"on the test rows{_repair(report)}")
    return validated(report)


def validated(report: Report) -> Lead:
    """The score that the report's details belong to: in an audit that of the new rows, else that of validation."""
    if is_unforeseen(report):
        return Lead(report.scores.validation, {}, "in validation, not on the new rows")
    if report.verb == "audit":
        is_expected = not report.scores.test and report.lead_score.value is not None
        name = "expected on the new rows" if is_expected else "on the new rows"
    elif report.verb == "compare":
        name = f"of {quoted(report.model)}"
    elif report.verb == "forecast":
        name = f"as measured at {report.rows:,} rows"
    elif report.verb == "score" and not report.gaps:
        name = "of these predictions"
    else:
        name = "in validation"
    correction = ", corrected for selection bias" if report.selection and report.selection.optimism else ""
    return Lead(report.lead_score, report.metrics, name + _repair(report) + correction)


def is_unforeseen(report: Report) -> bool:
    """Whether an audit has no labels, and no estimate of the new rows' score either."""
    return report.shift is not None and report.scores.test is None and report.shift.expected.value is None


def _repair(report: Report) -> str:
    if report.scores.trusted is None:
        return ""
    if assumed := sum(question.no.is_assumed for question in report.questions):
        return ", if the answer is no" if assumed == 1 else ", if the answers are no"
    return ", after the repair"


def standings(report: Report) -> list[Comparison]:
    """Each other model against the first. A gain over any other model cannot make a winner."""
    found = []
    for other in report.comparison:
        if other.against in (None, report.model):
            found.append(other)
        elif other.gain_over_first and other.outcome_over_first and not other.is_untested:
            gain, outcome = other.gain_over_first, other.outcome_over_first
            found.append(Comparison(other.name, gain, outcome, other.score, metrics=other.metrics))
    return [other for other in found if other.gain.value is not None]


def best_rival(report: Report) -> Comparison | None:
    """The model that did best against the first. One that is only the first again comes last."""
    return max(
        standings(report),
        key=lambda one: (not one.is_untested, one.outcome == "helps", one.outcome != "hurts", one.gain.value),
        default=None,
    )


def score_against(report: Report, other: Comparison) -> float | None:
    """The score of the model that `other` was compared with, on the table of that comparison."""
    if other.score.value is None or other.gain.value is None:
        return None
    return other.score.value - (other.gain.value if report.higher_is_better else -other.gain.value)


def first_as_given(report: Report) -> Estimate | None:
    """The first model's score on the table as given, where a comparison of a suspect column was made on that."""
    best, trusted = best_rival(report), report.scores.trusted
    if report.verb != "compare" or best is None or trusted is None or trusted.value is None:
        return None
    score = score_against(report, best)
    return None if score is None or isclose(score, trusted.value, rel_tol=1e-6) else Estimate(score)


def places(report: Report) -> int:
    """Those that the leading scores deserve, and more where a score would be rounded up to the goal."""
    ahead = [point.score for point in report.forecast]
    leading = [report.lead_score, lead(report).score, *(ahead if report.verb == "forecast" else ())]
    known = [score for score in leading if score.value is not None] or [report.scores.validation]
    decimals = max(map(numbers.places, known))
    if report.goal is None:
        return decimals
    values = [*(score.value for score in (*leading, *ahead)), *(advice.after for advice in report.advice)]
    return numbers.places_short_of(report.goal.score, values, decimals)


def point(score: Estimate, report: Report) -> str:
    """A score in the report's metric, without its interval."""
    return numbers.beside(score, report.lead_score, places(report))


def full(score: Estimate, report: Report) -> str:
    """A score in the report's metric, with its interval."""
    return numbers.full(score, places(report))

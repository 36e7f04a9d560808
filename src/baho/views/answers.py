"""The sentence that each view opens with: the answer to its verb's question."""

from typing import NamedTuple

from baho.report import numbers
from baho.report.conclusions import Advice, Improvement, Selection
from baho.report.numbers import metric_name
from baho.report.report import Report
from baho.views import changes, checks, comparisons, leading, scores, shifts, training_runs
from baho.views.words import VERDICTS, capital, clause, metric_title, quoted, remedy_name, settings, spoken, the_columns


class Opening(NamedTuple):
    label: str
    title: str  # a word or two, which may be empty
    sentence: str

    def __str__(self) -> str:
        return f"{self.title}: {clause(self.sentence)}" if self.title else self.sentence


def openings(report: Report) -> list[Opening]:
    """The verb's answer. A forecast's goal comes before it, and so does a score that cannot be believed."""
    goal = [Opening("Goal", "", report.goal.message)] if report.goal else []
    if report.verb == "curves" and (run := report.training):
        label = "Its state" if report.trainings else "Verdict"
        state = Opening(label, capital(spoken(run.state)), training_runs.verdict(run, report.goal))
        winner = [Opening("Winner", "", training_runs.winner(report))] if report.trainings else []
        return [*winner, state, *goal]
    own = _own_answer(report)
    if own and report.verb == "forecast":
        return [*goal, own]
    if report.verdict and report.verdict.kind == "suspect":
        suspect = Opening("Verdict", VERDICTS["suspect"], report.verdict.message)
        if report.improvement and report.improvement.steps and report.scores.trusted:
            suspect = suspect._replace(sentence=f"{suspect.sentence} Both scores are from before the changes.")
        if own is None:
            return [suspect, *goal]
        if report.questions and (report.improvement or report.selection):
            own = own._replace(label="If no")
        return [own, suspect] if report.verb == "diff" else [suspect, own, *goal]
    return [own or _of_score(report), *goal]


def _own_answer(report: Report) -> Opening | None:
    if report.verb == "diff":
        return _of_diff(report)
    if report.shift:
        return Opening("Cause", shifts.title(report.shift), report.shift.message)
    if report.improvement:
        return Opening("Result", "", _of_improve(report, report.improvement))
    if report.selection:
        return Opening("Choice", "", _of_select(report, report.selection))
    if report.comparison:
        return Opening("As given" if leading.first_as_given(report) else "Winner", "", _of_compare(report))
    if report.verb == "forecast" and report.forecast:
        return Opening("Forecast", "", _of_forecast(report))
    label, verdict = "Verdict", report.verdict
    if report.verb == "diagnose" and verdict and verdict.kind == "inconclusive" and report.checks and not report.advice:
        return Opening("Checks", "", f"{_of_checks(report)} {verdict.message}")
    if verdict and verdict.kind == "suspect":
        label, verdict = "If no" if report.questions else "Repaired", verdict.after_repair
    return Opening(label, VERDICTS[verdict.kind], verdict.message) if verdict else None


def _of_checks(report: Report) -> str:
    """The answer of a diagnosis that was to try no remedy."""
    found = "Heed the warnings below" if any(each.serious for each in report.findings) else "No check doubts the score"
    return f"{found}: {', '.join(checks.tally(report))}."


def _of_score(report: Report) -> Opening:
    guess = report.scores.baseline
    said = f"{scores.figure(report, report.lead_score)} {scores.at_threshold(report)}".rstrip()
    if report.lead_score.value is None and report.lead_score.reason:
        said += f" ({report.lead_score.reason})"
    against = "" if guess.value is None else f"; the best constant guess gets {leading.point(guess, report)}"
    return Opening("Result", "", f"{capital(said)}{against}.")


def _of_improve(report: Report, made: Improvement) -> str:
    name, test = metric_name(report.metric), report.scores.test
    unchanged = "The model is unchanged."
    if made.seconds_needed:
        late = f"Time ran out before any change was shown to help: it needs about {made.seconds_needed:,} s."
        return f"{late} {unchanged}" + ("" if test is None else " The test rows were opened all the same.")
    if not made.steps:
        return unchanged if test is None else f"On the test rows, {name} is {leading.full(test, report)}. {unchanged}"
    taken = f"What changed: {'; '.join(_step_name(step.advice) for step in made.steps)}."
    if test is None:
        both = changes.arrow(made.first_validation.value, report.scores.headline.value, report)
        return f"On the validation rows, which chose the steps, {name} went {both}. {taken}"
    moved = changes.move(made.first_test.value, test.value, made.test_gain, report)
    return f"On the test rows, {name} went {moved.arrow}, a change of {moved.change}. {taken}"


def _step_name(advice: Advice) -> str:
    return remedy_name(advice) + (f" ({advice.summary})" if advice.summary else "")


def _of_select(report: Report, selection: Selection) -> str:
    best = f"{settings(selection.best)} is the best of {numbers.counted(len(selection.candidates), 'candidate')}"
    lead = leading.lead(report)
    return f"{best}. Its {metric_name(report.metric)} is {leading.full(lead.score, report)} {lead.name}."


def _of_compare(report: Report) -> str:
    name, best = metric_name(report.metric), leading.best_rival(report)
    if best is None:
        return "None: no other model could be scored."
    if best.is_untested:
        return f"None: {best.reason}. Another model may still gain from {the_columns(best.without)}."
    rival, moved = quoted(best.against or report.model or "the first model"), comparisons.move_to_winner(report, best)
    before, _, after = moved.arrow.partition(" → ")
    if best.outcome == "unclear":
        figures = f"{name} is {before} for {rival} and {after} for {quoted(best.name)}"
        none = "No winner" if leading.first_as_given(report) else "None"  # which follows the label "Winner"
        return f"{none} is clear: {figures}, a change of {moved.change}."
    figures = f"{name} {after} against {before}, a change of {moved.change}"
    if best.without and (len(report.comparison) == 1 or best.outcome == "helps"):
        better, worse = ("without", "with") if best.outcome == "helps" else ("with", "without")
        return f"{rival} is better {better} {the_columns(best.without)} than {worse}: {figures}."
    if best.outcome == "helps":
        return f"{quoted(best.name)} beats {rival}: {figures}."
    beaten = [other for other in leading.standings(report) if other.outcome == "hurts"]
    whom = quoted(best.name)
    if len(beaten) > 1:
        others = "every other" if len(beaten) == len(report.comparison) else f"{len(beaten)} others"
        whom = f"{others}, of which {whom} is nearest"
    return f"{rival} beats {whom}: {figures}."


def _of_forecast(report: Report) -> str:
    last, now = report.forecast[-1], leading.point(report.scores.validation, report)
    ahead = f"{metric_name(report.metric)} should be {leading.full(last.score, report)}"
    return f"With {last.rows:,} rows, {ahead}; with {report.rows:,} it is {now}."


def _of_diff(report: Report) -> Opening:
    (new,) = report.comparison
    title = {"helps": "Better", "hurts": "Worse"}.get(new.outcome, "No clear change")
    moved = comparisons.move(report, new)
    said = f"{metric_title(report.metric)} went {moved.arrow}, a change of {moved.change or 'undefined'}."
    return Opening("Result", title, said)

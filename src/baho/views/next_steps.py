"""What a report tells its reader to do, and the remarks that its advice needs."""

from baho.report import numbers
from baho.report.conclusions import MORE_DATA, OUT_OF_TIME, Advice
from baho.report.estimates import Estimate
from baho.report.numbers import metric_name
from baho.report.report import Report
from baho.views import changes, checks, improvements, leading, shifts, training_runs
from baho.views.keywords import worded
from baho.views.tables import TextTable
from baho.views.words import (
    advice_title,
    capital,
    clause,
    metric_title,
    outcome_word,
    quoted,
    remedy_name,
    sentence,
    the_columns,
    threshold_text,
)

_AFTER_TRY = {
    "adjust_probabilities": "adjusting the probabilities",
    "mend_column": "this mend",
    "retrain": "retraining",
    "reweight": "reweighting",
    "target_transform": "a transform of the target",
    "threshold": "another threshold",
}
_OF_A_POOR_MODEL = ("no_better_than_baseline", "constant_predictions")  # warnings that the advice is the answer to


def instruction(report: Report) -> str:
    """The first thing to do, in the imperative."""
    if report.questions:
        return _after_questions(report)
    if report.verb == "curves" and report.training:
        return next(iter(training_runs.steps(report.training)), "")
    if report.verb == "diff":
        return _after_diff(report)
    if report.verb == "forecast":
        return _after_forecast(report)
    if report.comparison:
        return _after_compare(report)
    if report.improvement or report.selection:
        if report.improvement and report.improvement.seconds_needed:
            return f"Run again with a budget of about {report.improvement.seconds_needed:,} s.{_spent(report)}"
        which = "its test score" if report.scores.test else "a score from rows that did not choose it"
        is_as_given = report.improvement and not improvements.code(report)
        step = "keep your model as it is" if is_as_given else "use the model below"
        return _after_warnings(report, f"{step}, and quote {which}.")
    if top := top_advice(report):
        is_sound = report.verdict and report.verdict.kind == "good_fit" and top.outcome != "helps"
        step = f"{'keep the model, or ' if is_sound else ''}try {_after_try(top)}."
        return _after_warnings(report, step, cures=_OF_A_POOR_MODEL)
    if warned := _after_warnings(report, ""):
        return warned
    return without_advice(report) or _after_scoring(report)


def top_advice(report: Report) -> Advice | None:
    """The first advice that helps, or else the best bet, or else an audit's first mend."""
    leads = (advice for advice in report.advice if advice.outcome == "helps" or advice.is_best_bet)
    return next(leads, next(iter(shifts.mends(report)), None))


def top_label(report: Report, top: Advice) -> str:
    """The heading over the first advice."""
    if report.questions:
        return "Then, if the answer is no" + ("" if top.outcome == "helps" else ", the best bet")
    return "Try first" if top.outcome == "helps" else "Best bet: no change is proven to help"


def why_unproven(top: Advice) -> str:
    """What holds back the first advice, whose interval may yet lie wholly on the better side of zero."""
    return sentence(f"Unproven: {clause(top.reason)}") if top.outcome != "helps" and top.reason else ""


def left_to_try(report: Report) -> list[Advice]:
    """The advice, without any that `improve` has taken as a step."""
    steps = report.improvement.steps if report.improvement else ()
    taken = {(step.advice.remedy, step.advice.summary) for step in steps}
    return [advice for advice in report.advice if (advice.remedy, advice.summary) not in taken]


def advice_table(report: Report) -> TextTable:
    rows = [
        [
            outcome_word(each),
            advice_title(each),
            *changes.advice_move(each, report),
            changes.advice_time(each, report),
            " ".join(sentence(part) for part in (each.reason, remark(each, report)) if part),
        ]
        for each in left_to_try(report)
    ]
    name = metric_title(report.metric)
    return TextTable(["Outcome", "Remedy", name, "Change (90% interval)", "Time", "Remark"], rows, range(2, 4))


def without_advice(report: Report) -> str:
    """What to do where no advice is shown to help."""
    if report.gaps and report.advice:
        return f"Try {', '.join(map(remedy_name, report.advice))}. This is the usual advice, and is untested."
    if report.verb != "diagnose" or not report.advice or top_advice(report):
        return ""
    if late := sum(advice.reason == OUT_OF_TIME for advice in report.advice):
        way = "and let it finish" if report.partial else "with a larger budget"
        return f"Run again {way}: there was no time for {numbers.counted(late, 'change')}.{_spent(report)}"
    if any(advice.effect == "unknown" for advice in report.advice):
        return "No change is shown to help on so few rows. Look at the errors, or add columns or rows."
    return "No change that was tried helps. Look at the errors, or add new columns."


def remark(advice: Advice, report: Report) -> str:
    """Why a piece of advice ends at another score than the report shows elsewhere."""
    if advice.before is None or advice.after is None:
        is_estimate = report.shift and not report.scores.test and advice.gain.value is not None
        return "Without labels, the gain is estimated on validation rows." if is_estimate else ""
    if advice.remedy == MORE_DATA:  # it shows no score
        return ""
    after = leading.point(Estimate(advice.after), report)
    gap = report.shortfall
    if gap and gap.yardstick_name != "your reference" and advice is top_advice(report):
        best = leading.point(Estimate(gap.yardstick), report)
        if best != after:
            return f"Gains are corrected for selection bias; the best score as measured is {best}."
    return ""


def _spent(report: Report) -> str:
    """What follows a call to run again, where this run has opened the test rows."""
    if report.scores.test is None or report.verb == "audit":
        return ""
    return " The test rows are spent: if their score sways any choice, an honest test needs new rows."


def _after_warnings(report: Report, step: str, cures: tuple[str, ...] = ()) -> str:
    """A step, which has to wait for any warning but those that it `cures`."""
    warnings = sum(each.code not in cures for each in checks.findings(report, serious=True))
    if not warnings:
        return capital(step)
    return f"Deal with the {'warning' if warnings == 1 else 'warnings'} below." + (f" Then {step}" if step else "")


def _after_try(advice: Advice) -> str:
    """Its title, as it follows "try"."""
    name = remedy_name(advice)
    title = _AFTER_TRY.get(advice.remedy, name) + advice_title(advice).removeprefix(name)
    return title if advice.outcome == "helps" or advice.is_best_bet else f"{title} (unproven)"


def _after_questions(report: Report) -> str:
    way = "flag" if report.run.command else "keyword"
    if len(report.questions) == 1:
        return f"Answer the question below, and run again with that answer's {way}.{_spent(report)}"
    step = f"Answer each question below, and run again with those answers' {way}s.{_spent(report)}"
    are_assumed = all(question.no.is_assumed for question in report.questions)
    return f"{step} The score beside each yes assumes no to the others." if are_assumed else step


def _after_forecast(report: Report) -> str:
    if report.goal is None:
        return worded("Weigh that gain against the cost of the rows, or name a score with --goal.", report)
    if report.goal.rows is None:
        return "Change the model or its features before you collect more rows."
    if report.goal.rows <= report.rows:
        return "Collect no more rows for this goal."
    return "Collect more rows, and measure the curve again on the way."


def _after_diff(report: Report) -> str:
    (new,) = report.comparison
    if new.outcome == "hurts":
        return "Keep the old run" + (", and look for the cause among the changes below." if report.changes else ".")
    return "Take the new run." if new.outcome == "helps" else "Take either run: these rows cannot tell them apart."


def _after_compare(report: Report) -> str:
    best, first = leading.best_rival(report), report.model or "the first model"
    if best is None:
        return "Mend the models that failed, and compare again."
    model, columns = quoted(best.against or first), the_columns(best.without)
    if best.is_untested:
        return f'Compare again with a model that reads {columns}. A named one, such as "boosting", reads every column.'
    if best.outcome == "unclear":
        more = f", or compare on about {best.rows_to_settle:,} rows" if best.rows_to_settle else ""
        two = f" of {model} and {quoted(best.name)}" if len(report.comparison) > 1 else ""
        return f"Take whichever{two} is simpler or faster{more}."
    if best.outcome == "helps":
        return f"Use {model} without {columns}." if best.without else f"Use {quoted(best.name)}."
    if best.without and len(report.comparison) == 1:
        return _after_warnings(report, f"keep {columns} in {model}.")
    return _after_warnings(report, f"keep {model} as it is.")


def _after_scoring(report: Report) -> str:
    """For a report that tried no remedy, or none that helps."""
    chosen = report.threshold
    if report.shift:
        if report.shift.kind == "none" and not (report.shift.mismatch.low or 0) > 0:
            return "Keep the model as it is."
        if not report.scores.test:
            return "Label some of the new rows, and audit again."
        return "No mend is shown to help. Look at the errors, and at how the new rows were collected."
    if report.lead_score.value is None:
        return f"Choose another metric, or score rows on which {metric_name(report.metric)} is defined."
    if chosen and chosen.value is not None and (chosen.is_requested or (chosen.gain.low or 0) > 0):
        why = "to meet your rule" if chosen.is_requested else f"for a better {metric_name(chosen.metric)}"
        least = threshold_text(chosen.value, chosen)
        return f"Set the threshold {why}: predict {quoted(report.positive)} where the model gives {least} or more."
    if report.verb == "diagnose":
        return f"Run again with the remedies, to learn what would raise the score.{_spent(report)}"
    if report.verb == "audit":
        return "Give the training rows too, to learn whether the score has fallen, and why."
    return "To learn what would raise this score, run diagnose on the model."

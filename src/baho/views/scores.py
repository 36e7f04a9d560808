"""The phrases for a report's score, and for the figures that give it meaning. One that does not apply is empty."""

from collections.abc import Sequence
from typing import Literal

from baho.report import numbers
from baho.report.estimates import CHOSEN_BY_USER, Estimate
from baho.report.numbers import metric_name
from baho.report.report import Report
from baho.views import changes, leading
from baho.views.words import capital, clause, metric_title, quoted, sentence, shortened

# Accuracy misleads without balanced accuracy, and one measure of error without the other.
_COMPANIONS = ("balanced_accuracy", "accuracy", "mae", "mse")
_OF_ONE_CLASS = ("precision", "recall", "f1", "specificity", "average_precision")
_BIAS = "bias, reference to training"
_COSTS = ("log_loss", "error_rate")
_AGAINST = {"helps": "It beats", "hurts": "It is worse than", "unclear": "It does not clearly beat"}


def headline(report: Report, lead: leading.Lead, beside: Sequence[str] = ()) -> list[str]:
    """The metric with its interval, and whose it is on which rows; the scores `beside` it; then other metrics."""
    said = f"{figure(report, lead.score)} {lead.name}"
    if lead.score.value is None and lead.score.reason:
        said += f" ({lead.score.reason})"
    return [said, at_threshold(report), *beside, *companions(report, lead.metrics)]


def figure(report: Report, score: Estimate) -> str:
    """Such as 'recall 0.66 (0.64–0.68) for "fraud"'."""
    is_of_one_class = report.positive is not None and report.metric in _OF_ONE_CLASS
    whom = f" for {quoted(shortened(report.positive, 20))}" if is_of_one_class else ""
    return f"{metric_name(report.metric)} {leading.full(score, report)}{whom}"


def label(report: Report) -> str:
    """What the page's big number is."""
    direction = "" if report.higher_is_better else " (lower is better)"
    name = ", ".join(filter(None, [leading.lead(report).name, at_threshold(report)]))
    return f"{metric_title(report.metric)} {name}{direction}"


def score_lines(report: Report) -> list[tuple[str, list[str], str]]:
    """The score to quote, then any other: each with its label, its phrases and its caution."""
    lead, own = leading.lead(report), leading.validated(report)
    title = "Expected" if report.shift and own.score is report.shift.expected else "Score"
    lines = [(title, headline(report, own, references(report)), own.score.warning or "")]
    if lead != own:
        lines.insert(0, ("Best" if report.comparison else "Test", headline(report, lead), lead.score.warning or ""))
    return lines


def companions(report: Report, metrics: dict[str, Estimate]) -> list[str]:
    return points(metrics, [name for name in _COMPANIONS if name != report.metric])


def points(metrics: dict[str, Estimate], names: Sequence[str]) -> list[str]:
    return [f"{metric_name(name)} {numbers.point(metrics[name])}" for name in names if name in metrics]


def references(report: Report) -> list[str]:
    """The scores that give the headline its meaning."""
    scores = report.scores
    named = {
        "in validation": scores.validation if report.shift and not leading.is_unforeseen(report) else None,
        "on its training rows": scores.train,
        "a constant guess": scores.baseline,
        "before the repair": scores.validation if scores.trusted and not report.questions else None,
    }
    known = {name: score for name, score in named.items() if score and score.value is not None}
    return [f"{name} {leading.point(score, report)}" for name, score in known.items()]


def in_validation(report: Report) -> str:
    """What follows a validation figure that stands beside a leading test score."""
    return " in validation" if report.verb != "audit" and report.scores.test else ""


def costs(report: Report) -> list[str]:
    """What the fit minimises and how often it errs, on validation and on training rows."""
    return [
        f"{metric_name(name)} {numbers.point(report.metrics[name])}{in_validation(report)} "
        f"(training {numbers.beside(report.train_metrics[name], report.metrics[name])})"
        for name in _COSTS
        if name in report.train_metrics and report.metrics.get(name, Estimate()).value is not None
    ]


def rounds(report: Report) -> str:
    if not report.rounds:
        run = report.training
        if run is None or run.best_step is None or run.state != "overfitting":
            return ""
        steps = f"{run.unit} {numbers.step(run.best_step)} of {numbers.step(run.history[-1].step)}"
        return f"{capital(run.metric)} is best near {steps}."
    least, most = min(report.rounds), max(report.rounds)
    kept = numbers.counted(most, "round") if least == most else f"{least:,} to {most:,} rounds, by fold"
    return f"Early stopping kept {kept}."


def by_window(report: Report) -> list[str]:
    scores = [numbers.beside(window.score, report.scores.headline) for window in report.windows]
    if len(scores) < 2:
        return []
    noun = "periods" if report.verb == "audit" else "windows"
    return [f"{len(scores)} {noun}, {report.windows[0].start} to {report.windows[-1].end}: {scores[0]}", *scores[1:]]


def naive_forecasts(report: Report) -> list[str]:
    lines = []
    for each in report.naive_forecasts:
        if each.gain.value is not None:
            both = changes.move(each.score.value, report.scores.headline.value, each.gain, report, each.outcome)
            its = both.arrow.partition(" → ")[0] or leading.point(each.score, report)
            rival = f"{each.name}, which gets {its}{in_validation(report)}"
            lines.append(f"{_AGAINST[each.outcome]} {rival}: a difference of {both.change}.")
    return lines


def ranges(report: Report) -> list[str]:
    """How often the ranges or the sets of labels held the truth, beside their promise, and how wide they are."""
    scores = report.ranges
    if scores is None:
        return []
    if scores.coverage.value is None:
        return [f"none: {scores.coverage.reason}"]
    rows = " on the test rows" if report.verb in ("select", "improve") else ""
    is_short = rows and (scores.coverage.high or 1) < scores.level  # other verbs have a finding for it
    promise = f"{'short of' if is_short else 'for'} a promise of {scores.level:g}"
    width = "infinite" if scores.width.value is None else numbers.full(scores.width)
    size = f"mean width {width}" if report.task == "regression" else f"mean set size {width}"
    return [f"coverage {numbers.full(scores.coverage)}{rows}, {promise}", size]


def metric_reason(report: Report) -> str:
    name, reason = metric_name(report.metric), report.metric_reason
    if reason in ("", CHOSEN_BY_USER):
        return ""
    return sentence(reason if name.lower() in reason.lower() else f"Why {name}: {clause(reason)}")


def limit(report: Report) -> str:
    """What the report says where the columns, and not the model, are the limit."""
    gap = report.shortfall
    return gap.message if gap and gap.features_suffice is False else ""


def at_threshold(report: Report) -> str:
    """What follows a headline that was measured on labels: the threshold that gave them."""
    chosen = report.threshold
    if chosen is None or chosen.given is None or report.metric not in chosen.metrics or report.comparison:
        return ""
    return f"at a threshold of {chosen.given:g}"


def direction(report: Report) -> int:
    """1 where a higher score is better, and else −1."""
    return 1 if report.higher_is_better else -1


def gaps(report: Report) -> list[str]:
    """The score that is lost from each part of a split to the next."""
    if report.gaps is None:
        return []
    train, validation, test = (
        each.value if each else None for each in (report.scores.train, report.scores.validation, report.scores.test)
    )
    reference = report.shortfall.yardstick if report.shortfall else None
    parts = {
        _BIAS: (reference, train, report.gaps.bias),
        "variance, training to validation": (train, validation, report.gaps.variance),
        "overfitted choices, validation to test": (validation, test, report.gaps.overfitting),
    }
    said = {name: changes.fall(*part, report) for name, part in parts.items() if part[2].value is not None}
    bias = report.gaps.bias
    if bias.value is not None and (bias.value if bias.high is None else bias.high) <= 0:
        said[_BIAS] = "none, since the training score is at least as good as the reference"
    return [f"{name}: {figure}" for name, figure in said.items()]


def shortfall(report: Report) -> list[str]:
    """The distance to the best score, then its bias and its variance, in enough places to add up."""
    gap = report.shortfall
    if gap is None or not gap.bias + gap.variance > 0:
        return []
    whole = gap.bias + gap.variance
    score, least = gap.yardstick - direction(report) * whole, numbers.places(report.lead_score)
    decimals = max(numbers.places_to_add_up(*ends, least) for ends in ((gap.bias, whole), (score, gap.yardstick)))
    distance, bias = (numbers.as_shown(part, decimals) for part in (whole, gap.bias))
    return [numbers.number(part, decimals) for part in (distance, bias, distance - bias)]


def shortfall_shares(report: Report) -> tuple[float, float]:
    """The bias and the variance, in percent of the way from a constant guess to the best score."""
    gap, guess = report.shortfall, report.scores.baseline.value
    assert gap is not None
    way = max(gap.bias + gap.variance, 0.0 if guess is None else abs(gap.yardstick - guess))
    return round(100 * gap.bias / way, 1), round(100 * gap.variance / way, 1)


def by_cause(report: Report, field: Literal["reason", "warning"]) -> list[str]:
    """The metrics that are undefined, or that need care, gathered by why."""
    names: dict[str, list[str]] = {}
    for name, estimate in report.metrics.items():
        if cause := getattr(estimate, field):
            names.setdefault(cause, []).append(metric_name(name))
    return [f"{', '.join(metrics)}: {clause(cause)}" for cause, metrics in names.items()]


def forecast_warnings(report: Report) -> list[str]:
    return list(dict.fromkeys(sentence(point.score.warning) for point in report.forecast if point.score.warning))

"""The figures behind the parts of the page that are drawn in HTML, so that they reflow on a phone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from baho.report import numbers
from baho.report.estimates import Estimate
from baho.report.inspection import Threshold
from baho.report.report import Report
from baho.views import leading
from baho.views.charts.drawing import Span, ends
from baho.views.charts.of_predictions import MOST_COUNTED, shades
from baho.views.tables import TextTable
from baho.views.words import quoted, threshold_text

_PHONE_LETTERS = 35  # that fit across a card on the narrowest phone, of 320 px
_TRAINING = "Training rows"


class TrackMark(NamedTuple):
    """An estimate on a track, in percent of the track's width."""

    low: float
    value: float
    high: float
    is_beyond: bool  # the value lies off the track


def position(value: float, span: Span) -> float:
    return round(100 * min(max((value - span[0]) / (span[1] - span[0]), 0), 1), 1)


def mark(estimate: Estimate, span: Span) -> TrackMark:
    value = estimate.value or 0.0
    low, high = (value if end is None else end for end in (estimate.low, estimate.high))
    return TrackMark(position(low, span), position(value, span), position(high, span), not span[0] <= value <= span[1])


class ScoreMark(NamedTuple):
    kind: str
    name: str
    score: Estimate


def ladder(report: Report) -> list[ScoreMark]:
    """The leading score among those that give it meaning."""
    scores, shortfall = report.scores, report.shortfall
    if report.verb == "diff":
        named = {"The old run": scores.validation, "The new run": report.comparison[0].score}
    elif report.comparison:
        named = {"A constant guess": scores.baseline, quoted(report.model): scores.headline}
        if as_given := leading.first_as_given(report):
            named[f"{quoted(report.model)}, as given"] = as_given
        for other in report.comparison:
            named[quoted(other.name) + (", as given" if as_given and not other.without else "")] = other.score
    else:
        named = {"A constant guess": scores.baseline} | _by_rows(report)
    if shortfall and not report.improvement:
        name = "Your reference" if shortfall.yardstick_name == "your reference" else "Best model tried"
        named[name] = Estimate(shortfall.yardstick)
    if report.verb == "forecast":
        named |= {f"At {each.rows:,} rows": each.score for each in report.forecast}
    lead = leading.lead(report).score
    return [
        ScoreMark("own" if score is lead else "train" if name == _TRAINING else "other", name, score)
        for name, score in named.items()
        if score.value is not None
    ]


def _by_rows(report: Report) -> dict[str, Estimate]:
    """One model's scores, named by the rows that gave them."""
    scores = report.scores
    own = {"score": "These predictions", "forecast": "Last measured"}.get(report.verb)
    if report.selection and report.selection.optimism:
        own = "Validation, corrected"
    named = {}
    if report.verb != "audit" or report.shift:
        named[own if own and not report.gaps else "Validation rows"] = scores.headline
    if scores.test:
        named["New rows" if report.verb == "audit" else "Test rows"] = scores.test
    elif report.shift:
        named["New rows, expected"] = report.shift.expected
    return named | ({_TRAINING: scores.train} if scores.train else {})


def score_span(report: Report, marks: Sequence[ScoreMark]) -> Span:
    """From 0, and up to 1 for a share, so that a small difference looks small."""
    values = [0.0, *ends([leading.lead(report).score]), *(mark.score.value or 0.0 for mark in marks)]
    return min(values), max(*values, 1.0 if report.higher_is_better else 0.0) or 1.0


def interval_widths(table: TextTable) -> list[int]:
    """The longest bracket in each column: room for it in every row lines the values up."""
    return [max(len(cell.partition(" (")[2]) for cell in column) for column in zip(*table.rows, strict=True)]


def is_wide(table: TextTable) -> bool:
    """Whether it would not fit a phone."""
    return table.letters > _PHONE_LETTERS


def matrix(report: Report) -> list[list[tuple[str, int]]]:
    """Each cell's count and its tint in percent; nothing where the classes are too many for a table."""
    confusion = report.performance.confusion if report.performance else ()
    if not 0 < len(confusion) <= MOST_COUNTED:
        return []
    tints = np.rint(45 * shades(np.array(confusion, dtype=float))).astype(int).tolist()
    return [list(zip(map(numbers.count, row), tint, strict=True)) for row, tint in zip(confusion, tints, strict=True)]


def matrix_letters(cells: Sequence[Sequence[tuple[str, int]]]) -> int:
    """How wide its counts are, side by side, with a space round each."""
    return sum(max(len(count) for count, _ in column) + 1 for column in zip(*cells, strict=True))


def slider(threshold: Threshold) -> tuple[list[dict[str, str]], int]:
    """What to show at each stop, and the stop to start at. The page's script only copies these."""
    first, last = threshold.sweep[0].threshold, threshold.sweep[-1].threshold
    stops = [
        {
            "threshold": threshold_text(point.threshold, threshold),
            "place": f"{(point.threshold - first) / (last - first or 1):.4f}",
        }
        | {name: numbers.count(getattr(point, name)) for name in ("tp", "fp", "fn", "tn")}
        | {name: numbers.number(rate, 3) for name, rate in point.rates.items()}
        for point in threshold.sweep
    ]
    cuts = [point.threshold for point in threshold.sweep]
    return stops, cuts.index(threshold.value) if threshold.value in cuts else len(cuts) // 2

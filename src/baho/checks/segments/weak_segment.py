"""One segment scores worse than the others, and by more than so many segments would by chance."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from baho.checks.check import Check, Passed, Result
from baho.checks.runner import run_checks
from baho.metrics.metric import Metric
from baho.report import numbers
from baho.report.estimates import Estimate
from baho.report.findings import Checked, Finding
from baho.report.inspection import Segment

_CODE = "weak_segment"


@dataclass(frozen=True)
class SegmentContext:
    segments: Sequence[Segment]
    overall: Estimate
    metric: Metric


def weak_segment(context: SegmentContext) -> Result:
    findings = []
    for column in dict.fromkeys(each.column for each in context.segments if each.is_weak):
        own = [each for each in context.segments if each.column == column]
        worst, *others = sorted(
            (each for each in own if each.is_weak), key=lambda each: context.metric.merit(each.score.value or 0)
        )
        message = (
            f'Where "{column}" is {worst.value}, {numbers.metric_name(context.metric.name)} is '
            f"{numbers.full(worst.score)}, against {numbers.beside(context.overall, worst.score)} on all rows."
        )
        message += (
            f" {len(others):,} more of its {len(own):,} segments {'is' if len(others) == 1 else 'are'} weak too."
            * bool(others)
        )
        evidence = {"score": worst.score.value or 0.0, "rows": float(worst.rows)}
        findings.append(
            Finding(_CODE, f"{message} Look at its errors, and add rows or columns for it.", (column,), evidence)
        )
    return findings or Passed(f"None of the {len(context.segments):,} segments is clearly worse than the others.")


def check_segments(segments: Sequence[Segment], overall: Estimate, metric: Metric, ignore: Iterable[str]) -> Checked:
    return run_checks([CHECK], SegmentContext(segments, overall, metric), ignore) if segments else Checked()


CHECK = Check(_CODE, weak_segment)

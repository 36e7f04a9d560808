"""The report that every verb gives."""

from typing import Any, Literal

import msgspec

from baho.report.diagnosis import Advice, Improvement, LearningPoint, Shortfall, Split, ValidationCurve, Verdict
from baho.report.estimates import Estimate, Label, Record, Scores, TaskKind
from baho.report.findings import CheckResult, Finding
from baho.report.forecasts import ForecastPoint, Goal
from baho.report.mistakes import Mistakes, Slice, Suspect
from baho.report.performance import Performance, Threshold
from baho.report.selection import Comparison, Selection
from baho.report.source import Run, Source

SCHEMA = 1


class Report(Record, frozen=True, kw_only=True):
    """Frozen plain data. A part that a verb does not make is None or empty."""

    schema: int = SCHEMA
    verb: Literal["diagnose", "score", "select", "compare", "improve", "forecast"]
    task: TaskKind
    metric: str
    metric_reason: str = ""
    higher_is_better: bool
    rows: int
    target: str | None = None
    classes: tuple[Label, ...] = ()  # with two, the positive one is last
    class_shares: tuple[float, ...] = ()
    positive: Label | None = None
    model: str | None = None
    partial: bool = False  # the run was interrupted

    findings: tuple[Finding, ...] = ()
    checks: tuple[CheckResult, ...] = ()
    scores: Scores
    metrics: dict[str, Estimate] = {}  # noqa: RUF012
    train_metrics: dict[str, Estimate] = {}  # noqa: RUF012
    test_metrics: dict[str, Estimate] = {}  # noqa: RUF012
    baseline_metrics: dict[str, Estimate] = {}  # noqa: RUF012
    performance: Performance | None = None
    threshold: Threshold | None = None

    verdict: Verdict | None = None
    shortfall: Shortfall | None = None
    advice: tuple[Advice, ...] = ()
    learning_curve: tuple[LearningPoint, ...] = ()
    validation_curve: ValidationCurve | None = None
    forecast: tuple[ForecastPoint, ...] = ()
    goal: Goal | None = None
    improvement: Improvement | None = None
    selection: Selection | None = None
    comparison: tuple[Comparison, ...] = ()

    slices: tuple[Slice, ...] = ()
    suspects: tuple[Suspect, ...] = ()
    mistakes: Mistakes | None = None

    notes: tuple[str, ...] = ()
    source: Source = Source()
    split: Split | None = None
    run: Run

    def to_dict(self) -> dict[str, Any]:
        """The report as its JSON holds it."""
        return msgspec.json.decode(msgspec.json.encode(self), type=dict[str, Any])

"""A report's fields in the groups in which they are worked out. `Report(**a, **b)` is then checked by mypy."""

from typing import TypedDict

from baho.report.diagnosis import Advice, LearningPoint, Shortfall, Split, ValidationCurve, Verdict
from baho.report.estimates import Estimate, Label, Scores, TaskKind
from baho.report.findings import CheckResult, Finding
from baho.report.forecasts import ForecastPoint, Goal
from baho.report.inspection import Importance, Profile, Segment
from baho.report.mistakes import Mistakes, Slice, Suspect
from baho.report.over_time import NaiveForecast, Window
from baho.report.performance import Performance, Threshold
from baho.report.shift import RowScores
from baho.report.source import Run, Source


class RunPart(TypedDict):
    """What was measured, and how."""

    task: TaskKind
    metric: str
    metric_reason: str
    higher_is_better: bool
    rows: int
    target: str | None
    classes: tuple[Label, ...]
    class_shares: tuple[float, ...]
    positive: Label | None
    positive_is_guessed: bool
    partial: bool
    notes: tuple[str, ...]
    source: Source
    split: Split | None
    run: Run


class ScorePart(TypedDict):
    model: str | None
    scores: Scores
    metrics: dict[str, Estimate]
    train_metrics: dict[str, Estimate]
    test_metrics: dict[str, Estimate]
    baseline_metrics: dict[str, Estimate]
    row_scores: dict[str, RowScores]


class FittedScorePart(ScorePart):
    windows: tuple[Window, ...]
    naive_forecasts: tuple[NaiveForecast, ...]
    rounds: tuple[int, ...]


class CheckPart(TypedDict):
    findings: tuple[Finding, ...]
    checks: tuple[CheckResult, ...]


class PerformancePart(TypedDict):
    performance: Performance | None
    threshold: Threshold | None


class ErrorPart(TypedDict):
    slices: tuple[Slice, ...]
    suspects: tuple[Suspect, ...]
    mistakes: Mistakes | None


class ImportancePart(TypedDict):
    importance: tuple[Importance, ...]
    profiles: tuple[Profile, ...]


class AdvicePart(TypedDict):
    verdict: Verdict | None
    shortfall: Shortfall | None
    advice: tuple[Advice, ...]
    learning_curve: tuple[LearningPoint, ...]
    validation_curve: ValidationCurve | None
    forecast: tuple[ForecastPoint, ...]
    goal: Goal | None


class JudgedPart(CheckPart):
    verdict: Verdict | None


class DiagnosisPart(CheckPart, PerformancePart, ErrorPart, ImportancePart, AdvicePart):
    """All that explains a validated model."""

    segments: tuple[Segment, ...]


NO_ERROR_ANALYSIS = ErrorPart(slices=(), suspects=(), mistakes=None)

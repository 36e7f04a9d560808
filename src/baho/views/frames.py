"""A report's tables as data frames, with their numbers unrounded."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from functools import partial
from typing import Any

import pandas as pd
from msgspec.structs import asdict

from baho.errors import InputError, suggest
from baho.report.conclusions import ValidationCurve
from baho.report.estimates import Estimate, Record
from baho.report.inspection import Mistakes, Performance
from baho.report.report import Report
from baho.views.sweep import rates


def frame(report: Report, name: str) -> pd.DataFrame:
    """A table that this report does not hold is an empty frame."""
    makers = _makers(report)
    if name not in makers:
        raise InputError(f'A report has no table "{name}". {suggest(name, makers)}')
    return makers[name]()


def _makers(report: Report) -> dict[str, Callable[[], pd.DataFrame]]:
    performance, mistakes = report.performance or Performance(), report.mistakes or Mistakes()
    sweep = report.threshold.sweep if report.threshold else ()
    records: dict[str, Iterable[Record]] = {
        "advice": report.advice,
        "comparison": report.comparison,
        "candidates": report.selection.candidates if report.selection else (),
        "steps": report.improvement.steps if report.improvement else (),
        "learning_curve": report.learning_curve,
        "forecast": report.forecast,
        "by_class": performance.by_class,
        "calibration": performance.calibration,
        "residuals": performance.residuals.bins if performance.residuals else (),
        "findings": report.findings,
        "checks": report.checks,
        "importance": report.importance,
        "segments": report.segments,
        "shift": report.shift.details if report.shift else (),
        "changes": report.changes,
        "windows": report.windows,
        "slices": report.slices,
        "suspects": report.suspects,
        "confused": mistakes.confused,
        "worst": mistakes.worst,
        "markers": mistakes.markers,
        "tags": mistakes.tags,
        "columns": report.source.columns,
    }
    return {
        **{name: partial(_records, rows) for name, rows in records.items()},
        "metrics": partial(_metrics, report),
        "confusion": partial(_confusion, report, performance),
        "threshold": lambda: pd.DataFrame([asdict(point) | rates(point)._asdict() for point in sweep]),
        "validation_curve": partial(
            _curves, report.selection.curves if report.selection else (report.validation_curve,)
        ),
    }


def _flat(record: Record) -> dict[str, Any]:
    """An estimate becomes three columns, and each of a candidate's settings one."""
    row: dict[str, Any] = {}
    for name, value in asdict(record).items():
        if isinstance(value, Estimate):
            row |= {name: value.value, f"{name}_low": value.low, f"{name}_high": value.high}
        elif isinstance(value, Record):
            row |= _flat(value)
        elif name == "settings":
            row |= value
        else:
            row[name] = deepcopy(value)
    return row


def _records(records: Iterable[Record]) -> pd.DataFrame:
    return pd.DataFrame([_flat(record) for record in records])


def _curves(curves: Iterable[ValidationCurve | None]) -> pd.DataFrame:
    return pd.DataFrame(
        [{"setting": curve.setting} | _flat(point) for curve in curves if curve for point in curve.points]
    )


def _metrics(report: Report) -> pd.DataFrame:
    others = {"train": report.train_metrics, "test": report.test_metrics, "baseline": report.baseline_metrics}
    rows = {
        name: asdict(estimate) | {part: metrics[name].value for part, metrics in others.items() if name in metrics}
        for name, estimate in report.metrics.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("metric")


def _confusion(report: Report, performance: Performance) -> pd.DataFrame:
    labels = report.classes if performance.confusion else ()
    return pd.DataFrame(list(performance.confusion), pd.Index(labels, name="truth"), pd.Index(labels, name="predicted"))

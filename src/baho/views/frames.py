"""A report's tables as data frames, with their numbers unrounded."""

from copy import deepcopy
from types import UnionType
from typing import Any, get_args, get_type_hints

import pandas as pd
from msgspec.structs import asdict, fields

from baho.errors import InputError, suggest
from baho.report.estimates import Estimate, Record
from baho.report.report import Report
from baho.views.tuning import validation_curves

# Where a report holds each table of records.
_PLACES = {
    "advice": "advice",
    "comparison": "comparison",
    "candidates": "selection.candidates",
    "steps": "improvement.steps",
    "learning_curve": "learning_curve",
    "forecast": "forecast",
    "history": "training.history",
    "by_class": "performance.by_class",
    "calibration": "performance.calibration",
    "residuals": "performance.residuals.bins",
    "findings": "findings",
    "checks": "checks",
    "importance": "importance",
    "segments": "segments",
    "shift": "shift.details",
    "changes": "changes",
    "windows": "windows",
    "slices": "slices",
    "suspects": "suspects",
    "confused": "mistakes.confused",
    "worst": "mistakes.worst",
    "markers": "mistakes.markers",
    "tags": "mistakes.tags",
    "columns": "source.columns",
}


def frame(report: Report, name: str) -> pd.DataFrame:
    """A table that this report does not hold is an empty frame."""
    if name in _PLACES:
        return _records(report, "training.forecast" if (name, report.verb) == ("forecast", "curves") else _PLACES[name])
    makers = {"metrics": _metrics, "confusion": _confusion, "threshold": _sweep, "validation_curve": _curves}
    makers["trainings"] = _trainings
    if name not in makers:
        raise InputError(f'A report has no table "{name}". {suggest(name, [*_PLACES, *makers])}')
    return makers[name](report)


def _records(report: Report, place: str) -> pd.DataFrame:
    """Without records it still has their columns, so that code which picks some works on every report."""
    records: Any = report
    kind: Any = Report
    for name in place.split("."):
        records, kind = getattr(records, name, None), _first_type(get_type_hints(kind)[name])
    return pd.DataFrame([_flat(record) for record in records]) if records else pd.DataFrame(columns=_columns(kind))


def _first_type(hint: Any) -> Any:
    """The T of `T`, `T | None` or `tuple[T, ...]`."""
    return next(iter(get_args(hint)), hint)


def _columns(kind: type[Record]) -> list[str]:
    """Those that `_flat` gives for a record of this kind, but for a candidate's settings."""
    columns = []
    for field in fields(kind):
        held = _first_type(field.type) if isinstance(field.type, UnionType) else field.type
        if held is Estimate:
            columns += [field.name, f"{field.name}_low", f"{field.name}_high"]
        elif isinstance(held, type) and issubclass(held, Record):
            columns += _columns(held)
        elif field.name != "settings":
            columns.append(field.name)
    return columns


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


def _trainings(report: Report) -> pd.DataFrame:
    runs = report.trainings or filter(None, [report.training])
    return pd.DataFrame(
        [{name: one for name, one in asdict(run).items() if not isinstance(one, tuple)} for run in runs]
    )


def _sweep(report: Report) -> pd.DataFrame:
    return pd.DataFrame([asdict(point) | point.rates for point in (report.threshold.sweep if report.threshold else ())])


def _curves(report: Report) -> pd.DataFrame:
    curves = validation_curves(report)
    return pd.DataFrame([{"setting": curve.setting} | _flat(point) for curve in curves for point in curve.points])


def _metrics(report: Report) -> pd.DataFrame:
    others = {"train": report.train_metrics, "test": report.test_metrics, "baseline": report.baseline_metrics}
    rows = {
        name: asdict(estimate) | {part: metrics[name].value for part, metrics in others.items() if name in metrics}
        for name, estimate in report.metrics.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("metric")


def _confusion(report: Report) -> pd.DataFrame:
    counts = report.performance.confusion if report.performance else ()
    labels = report.classes if counts else ()
    return pd.DataFrame(list(counts), pd.Index(labels, name="truth"), pd.Index(labels, name="predicted"))

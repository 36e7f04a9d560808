"""What differs between two runs, beside their scores."""

from collections.abc import Iterator
from typing import get_args

from baho.report.conclusions import Change, Subject
from baho.report.numbers import percent
from baho.report.report import Report

_MOVED = 0.02  # of the rows, in a class's share or a column's gaps


def changes_between(old: Report, new: Report) -> tuple[Change, ...]:
    before, after = _facts(old), _facts(new)
    return tuple(
        Change(*key, before.get(key, ""), after.get(key, ""))
        for key in sorted(before | after, key=lambda key: get_args(Subject).index(key[0]))
        if before.get(key) != after.get(key) and _is_comparable(key, old, new)
    ) + tuple(_moved_shares(old, new))


def _facts(report: Report) -> dict[tuple[Subject, str], str]:
    facts: dict[tuple[Subject, str], str | None] = {
        ("data", "file"): report.source.name,
        ("data", "rows"): f"{report.rows:,}",
        **{("data", f'column "{column.name}"'): column.kind for column in report.source.columns},
        ("settings", "verb"): report.verb,
        ("settings", "model"): report.model,
        **{("settings", name): value for name, value in report.run.settings.items()},
        ("settings", "split"): report.split.kind if report.split else None,
        ("settings", "seed"): str(report.run.seed),
        **{("settings", f"{name} version"): version for name, version in report.run.versions.items()},
        ("verdict", "verdict"): report.verdict.kind if report.verdict else None,
        ("verdict", "shift"): report.shift.kind if report.shift else None,
        **{("findings", " ".join([each.code, *each.columns[:3]])): "found" for each in report.findings},
    }
    return {key: fact for key, fact in facts.items() if fact}


def _is_comparable(key: tuple[Subject, str], old: Report, new: Report) -> bool:
    """A report that does not list its columns or settings has not lost them."""
    if key[1].startswith("column "):
        return bool(old.source.columns and new.source.columns)
    return key[1] not in old.run.settings | new.run.settings or old.model == new.model


def _moved_shares(old: Report, new: Report) -> Iterator[Change]:
    def shares(report: Report) -> dict[str, float]:
        gaps = {f'missing in "{column.name}"': column.missing / report.rows for column in report.source.columns}
        classes = zip(report.classes, report.class_shares, strict=False)
        return {f'share of class "{label}"': share for label, share in classes} | gaps

    before, after = shares(old), shares(new)
    for name in before:
        if name in after and abs(after[name] - before[name]) >= _MOVED:
            yield Change("data", name, percent(before[name]), percent(after[name]))

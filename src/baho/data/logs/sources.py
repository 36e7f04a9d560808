"""From a file, a folder or a Python object to a log's columns."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import pandas as pd

from baho.data.logs.events import event_files, read_events
from baho.data.logs.names import parse_name, step_names
from baho.data.reading import ReadOptions, read_table
from baho.data.reading.layout import find_column
from baho.data.vectors import LARGEST_NUMBER, Floats
from baho.errors import InputError
from baho.report.files import AnyPath


class HasHistory(Protocol):
    """Such as what Keras' `fit` returns."""

    history: Mapping[str, Sequence[float]]


LogLike: TypeAlias = AnyPath | pd.DataFrame | HasHistory | Mapping[str, Any] | Sequence[Any]

_TAIL_BYTES = 1 << 16  # enough for the last few lines
_SUMMARY_ROWS = 3  # a trainer's totals, a last evaluation and a test


class Series(NamedTuple):
    """One column along the steps. A value is NaN where the log has none, or has one that is no number."""

    steps: Floats
    values: Floats

    def finite(self) -> "Series":
        is_finite = np.abs(self.values) < LARGEST_NUMBER  # a larger one has blown up, and its square would overflow
        return Series(self.steps[is_finite], self.values[is_finite])


@dataclass(frozen=True)
class Log:
    name: str
    columns: Mapping[str, Series]
    unit: str = "step"
    notes: tuple[str, ...] = ()


def read_logs(given: LogLike, reading: ReadOptions, step_column: str | None, name: str = "") -> list[Log]:
    """One log, or several from a list of logs, a mapping from names to logs, or a folder of TensorBoard runs."""
    if isinstance(given, str | PathLike):
        return _from_path(Path(given), reading, step_column, name)
    content: Any = given if hasattr(given, "columns") else getattr(given, "history", given)
    if isinstance(content, list | tuple) and not all(map(_is_row, content)) and all(map(_is_log, content)):
        content = dict(zip(_names(content), content, strict=True))
    if isinstance(content, Mapping) and content and all(map(_is_log, content.values())):
        if not _is_by_side(content):
            return [log for key, one in content.items() for log in read_logs(one, reading, step_column, str(key))]
        content = {f"{side}/{measure}": values for side, one in content.items() for measure, values in one.items()}
    return [_from_frame(_as_frame(content), name, step_column)]


def _is_row(item: object) -> bool:
    return isinstance(item, Mapping) and any(map(np.isscalar, item.values()))


def _is_log(item: object) -> bool:
    if isinstance(item, list | tuple):
        return bool(item) and all(map(_is_row, item))
    return isinstance(item, str | PathLike | Mapping) or hasattr(item, "columns") or hasattr(item, "history")


def _is_by_side(content: Mapping[str, Any]) -> bool:
    """Whether it is a booster's `evals_result`: the figures of each set of rows, such as "train" and "valid_1"."""
    return all(isinstance(one, Mapping) and parse_name(str(key)).is_side for key, one in content.items())


def _names(logs: Sequence[object]) -> list[str]:
    """A distinct name for each log: its file's name, else its path, else its place in the list."""
    paths = [Path(log) for log in logs if isinstance(log, str | PathLike)]
    for names in ([path.name for path in paths], [str(path) for path in paths]):
        if len(set(names)) == len(logs):
            return names
    return [f"log {number}" for number in range(1, len(logs) + 1)]


def _as_frame(content: Any) -> pd.DataFrame:
    if hasattr(content, "columns"):
        return content if isinstance(content, pd.DataFrame) else _as_frame({n: content[n] for n in content.columns})
    if isinstance(content, list | tuple) and all(map(_is_row, content)):
        return pd.DataFrame(list(content))
    if not isinstance(content, Mapping):
        raise InputError(
            f"This {type(content).__name__} is no training log. Give a path, a frame, a mapping of lists such as "
            '{"loss": [...], "val_loss": [...]}, or a Keras History.'
        )
    columns = {str(name): list(values) for name, values in content.items() if np.iterable(values)}
    if len(lengths := {len(values): name for name, values in columns.items()}) > 1:
        (one, first), (other, second), *_ = lengths.items()
        raise InputError(
            f'"{first}" has {one:,} values and "{second}" has {other:,}, so their steps are unknown. '
            "Give lists of one length, with None where a figure was not measured."
        )
    return pd.DataFrame(columns)


def _from_path(path: Path, reading: ReadOptions, step_column: str | None, name: str) -> list[Log]:
    name = (name or path.resolve().name if path != Path("-") else "standard input").encode(errors="replace").decode()
    if runs := event_files(path):
        return [
            Log(run if len(runs) > 1 else name, {tag: Series(*pair) for tag, pair in read_events(files).items()})
            for run, files in runs.items()
        ]
    if (content := _json_columns(path)) is not None:
        return read_logs(content, reading, step_column, name)
    unfinished = _unfinished_line(path)
    # fastai ends a row early, with "#na#", where it did not validate.
    options = replace(reading, pad_rows=True, na=(*reading.na, "#na#"), skip_lines=(*reading.skip_lines, *unfinished))
    table = read_table(path, options)
    log = _from_frame(table.frame, name, step_column)
    notes = [f"Line {line:,} is half written, and was left out." for line in unfinished]
    return [replace(log, notes=(*table.notes, *notes, *log.notes))]


def _json_columns(path: Path) -> Mapping[str, Any] | None:
    """What `json.dump` makes of a history or an `evals_result`. None for any other file, which may hold a table."""
    if path.suffix.lower() == ".json" and path.is_file():
        with suppress(ValueError, OSError, RecursionError):  # the reader of tables names these faults
            content = json.loads(path.read_bytes())
            if isinstance(content, dict) and all(isinstance(one, list | dict) for one in content.values()):
                return content
    return None


def _unfinished_line(path: Path) -> tuple[int, ...]:
    """The number of a last line that lacks its line end and stops short of those above, as while a run writes it."""
    with suppress(OSError):
        if path.is_file():
            content = path.read_bytes()
            *above, last = content[-_TAIL_BYTES:].split(b"\n")
            if len(above) > 1 and last.strip() and b"\0" not in content[-_TAIL_BYTES:] and _stops_short(last, above):
                return (content.count(b"\n") + 1,)
    return ()


def _stops_short(last: bytes, above: list[bytes]) -> bool:
    if above[-1].lstrip().startswith(b"{") or last.strip() in (b"}", b"]"):
        return not last.rstrip().endswith((b"}", b"]"))
    *others, cells = (re.split(rb"[,;\t]", line.strip(b"\r")) for line in [*above[1:], last])
    last_cells = [len(row[-1]) for row in others if row[-1]]
    is_cut = len(cells[-1]) < min(last_cells, default=0) and (cells[-1] or len(last_cells) == len(others))
    return len(cells) < len(others[-1]) or bool(is_cut)


def _from_frame(frame: pd.DataFrame, name: str, step_column: str | None) -> Log:
    if frame.index.name is not None and frame.index.name not in frame.columns:
        frame = frame.reset_index()
    cells = {str(column): values for column, values in frame.items()}
    numbers = {column: found for column, values in cells.items() if (found := _numbers(values)) is not None}
    end = _end_of_training(numbers, len(frame))
    numbers = {column: values[:end] for column, values in numbers.items() if not _is_summary(values, end)}
    step = _step_column(numbers) if step_column is None else find_column(step_column, list(numbers))
    steps = np.arange(1.0, end + 1) if step is None else pd.Series(numbers[step]).ffill().bfill().to_numpy()
    if not np.isfinite(steps).all() or (steps < 0).any():
        raise InputError(f'"{step}" does not count steps from 0 or more. Name the column that does with --step-column.')
    counters = {step, *step_names(numbers)}
    figures = {column: values for column, values in numbers.items() if column not in counters}
    unit = "epoch" if step is None else step_names([step]).get(step, "step")
    for words in (values[:end].astype(str) for column, values in cells.items() if column not in numbers):
        sides = words.dropna().unique()
        if len(sides) > 1 and all(parse_name(side).is_side for side in sides):  # a row for each side
            rows = {side: (words == side).to_numpy() for side in sides}
            parts = {f"{s}/{c}": Series(steps[at], v[at]) for s, at in rows.items() for c, v in figures.items()}
            return Log(name, parts, unit)
    return Log(name, {column: Series(steps, values) for column, values in figures.items()}, unit)


def _numbers(values: pd.Series) -> Floats | None:
    """None for a column of words or dates, or of nothing."""
    if values.empty or values.dtype.kind in "mMb":
        return None
    if values.dtype == object:  # it may hold tensors
        values = values.map(lambda cell: cell.item() if getattr(cell, "shape", None) == () else cell)
    try:
        return np.asarray(pd.to_numeric(values).to_numpy(float, na_value=np.nan))
    except (ValueError, TypeError):
        return None


def _end_of_training(numbers: Mapping[str, Floats], rows: int) -> int:
    """The number of rows above a closing summary or test, which brings columns that no earlier row has."""
    firsts = [
        int(np.isfinite(values).argmax())
        for column, values in numbers.items()
        if parse_name(column).side != "validation" and np.isfinite(values).sum() == 1
    ]
    return min((row for row in firsts if row >= max(rows - _SUMMARY_ROWS, _SUMMARY_ROWS)), default=rows)


def _is_summary(values: Floats, end: int) -> bool:
    return bool(np.isfinite(values[end:]).any() and not np.isfinite(values[:end]).any())


def _step_column(numbers: Mapping[str, Floats]) -> str | None:
    """The counter that goes back least often, since one may begin again in each epoch. Of those, the finest."""
    moves = {name: np.diff(numbers[name][np.isfinite(numbers[name])]) for name in step_names(numbers)}
    return min((name for name in moves if moves[name].any()), key=lambda name: (moves[name] < 0).sum(), default=None)

"""Predictions from a table that is larger than memory: they wait in a scratch folder, and DuckDB sorts them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from baho.data.bands import Parts
from baho.data.containers import Rows
from baho.data.labels import MOST_CLASSES, count_labels
from baho.data.reading import Table
from baho.data.reading.cells import Batch
from baho.data.reading.column_types import AS_ASKED
from baho.data.vectors import Floats, Vector, as_numbers, refuse_negative_weights, refuse_no_weight
from baho.errors import InputError
from baho.metrics.given import are_probabilities, from_columns, score_notes
from baho.metrics.given_labels import Labelling, find_labelling
from baho.metrics.predictions import Predictions, Scored
from baho.metrics.registry import MetricLike
from baho.metrics.roc_curve import BLOCK, Sorted
from baho.report.estimates import Label

_SORT_MEMORY = "700MB"  # beyond this, DuckDB spills to disk
_MOST_SPELLINGS = 10 * MOST_CLASSES
_ROWS = 8 * BLOCK  # of a piece
_STRIDE, _RARE = 200, 100  # segments are found on every 200th row, and on the first 100 distinct values of each piece


class StoredPredictions(Scored):
    """Rows on disk. They give the same estimates as `Predictions` in memory, since both feed the same sums."""

    def __init__(self, pieces: Iterable[Predictions], folder: Path) -> None:
        self._folder, self._rows = folder, 0
        self._changes: tuple[Callable[[Predictions], Predictions], ...] = ()
        _write(folder / "rows", map(self._columns, pieces))
        self.task, self.classes, self.is_probability = self._like.task, self._like.classes, self._like.is_probability
        self.groups, self.rare_classes = None, ()

    def _columns(self, piece: Predictions) -> Sequence[Vector | None]:
        self._like, self._rows = piece, self._rows + len(piece)
        kind = {"regression": np.float64, "binary": np.int8, "multiclass": np.int16}[piece.task]
        return piece.truth.astype(kind, copy=False), piece.pred.astype(kind, copy=False), piece.score, piece.weights

    def __len__(self) -> int:
        return self._rows

    @property
    def has_score(self) -> bool:
        return self._like.has_score

    def pieces(self) -> Iterator[Predictions]:
        for truth, pred, score, weights in _read(self._folder / "rows", 4):
            piece = replace(self._like, truth=truth, pred=pred, score=score, weights=weights)
            for change in self._changes:
                piece = change(piece)
            yield piece

    def changed(self, change: Callable[[Predictions], Predictions]) -> Self:
        other = copy(self)
        other._changes, other._like = (*self._changes, change), change(self._like)
        other.rare_classes = other._like.rare_classes
        for cached in ("_memory", "confusion"):
            vars(other).pop(cached, None)
        return other

    def divided(self, codes: Iterable[Vector]) -> Iterator[tuple[int, "StoredPredictions"]]:
        """The rows that have each code, one set at a time. `codes` come in pieces of the rows' own sizes."""
        path, seen = self._folder / "codes", set[int]()
        _write(path, ([part.astype(np.int16)] for part in codes))
        for (part,) in _read(path, 1):
            seen.update(np.flatnonzero(np.bincount(part)).tolist())
        for code in sorted(seen):
            masks = (part == code for (part,) in _read(path, 1))
            pieces = (piece.take(mask) for piece, mask in zip(self.pieces(), masks, strict=True) if mask.any())
            with TemporaryDirectory(dir=self._folder) as folder:
                rows = StoredPredictions((replace(piece, rows=None) for piece in pieces), Path(folder))
                rows.rare_classes = self.rare_classes
                yield code, rows

    def sorted_rows(self, code: int) -> Iterator[Sorted]:
        if self.task == "multiclass":  # each class is read once, so keeping it would only fill the disk
            return self._sort(code)
        path = self._folder / f"sorted-{id(self)}"
        self.remember("sorted", lambda: _write(path, self._sort(code)))
        return ((score, positive, weights) for score, positive, weights in _read(path, 3))

    def _sort(self, code: int) -> Iterator[Sorted]:
        weighted = self._like.weights is not None

        def batch(piece: Predictions) -> pa.RecordBatch:
            columns = {"score": piece.score_for(code), "positive": (piece.truth == code).view(np.uint8)}
            return pa.record_batch(columns | ({"weight": piece.weights} if weighted else {}))

        with connect(self._folder) as db:
            rows = db.from_arrow(pa.RecordBatchReader.from_batches(batch(self._like).schema, map(batch, self.pieces())))
            for part in rows.filter("weight > 0" if weighted else "true").order("score DESC").to_arrow_reader(BLOCK):
                score, positive, *weights = (column.to_numpy() for column in part.columns)
                yield score, positive, weights[0] if weighted else None


def _write(path: Path, rows: Iterable[Sequence[Vector | None]]) -> None:
    with path.open("wb") as file:
        for arrays in rows:
            for array in arrays:
                np.save(file, np.empty(0) if array is None else array)


def _read(path: Path, width: int) -> Iterator[list[Any]]:
    """What `_write` wrote, `width` arrays at a time. Mapping the file would count as the process's memory."""
    size = path.stat().st_size
    with path.open("rb") as file:
        while file.tell() < size:
            yield [array if (array := np.load(file)).size else None for _ in range(width)]


@contextmanager
def connect(scratch: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """DuckDB, set up to stay offline and within memory."""
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        "memory_limit": _SORT_MEMORY,
        "temp_directory": str(scratch / "spill"),
    }
    with duckdb.connect(config=config) as db:
        db.execute("SET enable_progress_bar = false")
        try:
            yield db
        except RuntimeError as error:
            if str(error) != "Query interrupted":  # how DuckDB passes on Ctrl-C
                raise
            db.interrupt()
            raise KeyboardInterrupt from None


@contextmanager
def streamed_predictions(
    table: Table,
    roles: Mapping[str, str | None],
    proba: Sequence[str],
    *,
    task: str | None,
    metric: MetricLike,
    positive: Label | None,
    classes: Iterable[Label] | None,
) -> Iterator[tuple[StoredPredictions, tuple[str, ...]]]:
    """The predictions, on disk until the block ends, and notes. `roles` names the truth, pred and weights columns."""
    names = {role: table.find(name) for role, name in roles.items() if name is not None}
    scores = [table.find(name) for name in proba]
    try:
        labelling = find_labelling(
            lambda role: _count(table, names[role], role),
            "pred" in names,
            scores,
            task=task,
            metric=metric,
            positive=positive,
            classes=classes,
        )
        is_probability = all(are_probabilities(_numbers(part, start)) for start, part in _batches(table, scores))
        with TemporaryDirectory(prefix="baho-") as folder:
            pieces = _pieces(table, labelling, names, scores, bool(scores) and is_probability)
            p = StoredPredictions(pieces, Path(folder))
            yield p, labelling.notes + score_notes(p, "pred" in names)
    except (OSError, duckdb.IOException, duckdb.OutOfMemoryException) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            f"{table.source.name} could not be scored: {cause}. Check the file, and that the folder for temporary "
            "files (TMPDIR) has about 40 bytes free for each row."
        ) from error


def streamed_codes(
    table: Table, name: str, find_parts: Callable[[pd.Series], Parts]
) -> tuple[Sequence[str], Iterator[Rows]]:
    """The names of a column's parts, found on a sample that has each piece's common values; and each row's part."""
    columns = (pd.Series(part) for _, (part,) in _batches(table, [name]))
    sample = pd.concat([each for column in columns for each in (column[::_STRIDE], column.drop_duplicates()[:_RARE])])
    parts = find_parts(sample.astype("category") if table.columns[name].detail == AS_ASKED else sample)
    return parts.names, (parts.encode(pd.Series(part)) for _, (part,) in _batches(table, [name]))


def _batches(table: Table, names: Sequence[str]) -> Iterator[tuple[int, list[Vector]]]:
    """Some columns, with the position of the first row. Every call cuts the rows at the same places."""
    start = 0
    for piece in _evenly(table.pieces(names)) if names else ():
        yield start, [piece[name].to_numpy() for name in names]
        start += len(piece)


def _evenly(pieces: Iterable[Batch]) -> Iterator[Batch]:
    rest = None
    for piece in pieces:
        rest = piece if rest is None else pa.concat_tables([rest, piece], promote_options="permissive")
        while len(rest) >= _ROWS:
            yield rest[:_ROWS]
            rest = rest[_ROWS:]
    if rest:
        yield rest


def _count(table: Table, name: str, role: str) -> dict[Label, int] | None:
    counts: Counter[Label] = Counter()
    for start, (part,) in _batches(table, [name]):
        if part.dtype.kind == "f":
            as_numbers(part, role, start)
        most = MOST_CLASSES if part.dtype.kind in "iuf" else _MOST_SPELLINGS
        if len(pd.unique(part[: 10 * most])) > most:  # the first rows settle it for quantities
            return None
        counts.update(count_labels(part, role, most=None, first_row=start))
        if len(counts) > most:
            return None
    return dict(counts)


def _numbers(columns: Sequence[Vector], start: int) -> list[Floats]:
    return [as_numbers(column, "proba", start) for column in columns]


def _pieces(
    table: Table, labelling: Labelling, names: dict[str, str], scores: list[str], is_probability: bool
) -> Iterator[Predictions]:
    heaviest = 0.0
    for start, columns in _batches(table, [*names.values(), *scores]):
        given, weights = dict(zip(names, columns, strict=False)), None
        if "weights" in given:
            weights = as_numbers(given["weights"], "weights", start)
            refuse_negative_weights(weights, start)
            heaviest = max(heaviest, np.max(weights))
        numbers = _numbers(columns[len(names) :], start)
        yield from_columns(
            labelling, given["truth"], given.get("pred"), numbers, is_probability, weights, first_row=start
        )
    if "weights" in names:
        refuse_no_weight(heaviest)

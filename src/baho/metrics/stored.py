"""Predictions that are too many for memory: they wait in a scratch folder, and DuckDB sorts them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import duckdb
import numpy as np
import pyarrow as pa

from baho.data.vectors import Vector
from baho.metrics.predictions import Predictions, Scored
from baho.metrics.ranking import BLOCK, Sorted

_SORT_MEMORY = "700MB"


class StoredPredictions(Scored):
    """It gives the same estimates as `Predictions` of the same rows, since both feed the same sums."""

    def __init__(self, pieces: Iterable[Predictions], folder: Path) -> None:
        self._folder, self._rows, self._changes = folder, 0, tuple[Callable[[Predictions], Predictions], ...]()
        _write(folder / "rows", map(self._columns, pieces))
        self.task, self.classes, self.is_probability = self._like.task, self._like.classes, self._like.is_probability
        self.groups, self.strays = None, ()

    def _columns(self, piece: Predictions) -> Sequence[Vector | None]:
        self._like, self._rows = piece, self._rows + len(piece)
        kind = np.float64 if piece.task == "regression" else np.int8 if piece.task == "binary" else np.int16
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
        other.strays = other._like.strays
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
                rows.strays = self.strays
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
    """Read, not mapped: mapped pages would count as the process's memory."""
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

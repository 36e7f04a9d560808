"""Predictions from a table that is larger than memory."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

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
from baho.metrics.given import are_probabilities, build, score_notes
from baho.metrics.labelling import Labelling, find_labelling
from baho.metrics.predictions import Predictions
from baho.metrics.ranking import BLOCK
from baho.metrics.registry import MetricLike
from baho.metrics.stored import StoredPredictions
from baho.report.estimates import Label

_MOST_SPELLINGS = 10 * MOST_CLASSES
_ROWS, _STRIDE, _RARE = 8 * BLOCK, 200, 100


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
        yield build(labelling, given["truth"], given.get("pred"), numbers, is_probability, weights, first_row=start)
    if "weights" in names:
        refuse_no_weight(heaviest)

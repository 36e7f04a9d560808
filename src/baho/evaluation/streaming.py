"""Predictions from a table that is larger than memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np

from baho.data.labels import MOST_CLASSES, count_labels
from baho.data.vectors import Floats, Vector, as_numbers, refuse_negative_weights, refuse_no_weight
from baho.errors import InputError
from baho.evaluation.inputs import are_probabilities, build, score_notes
from baho.evaluation.labelling import Labelling, find_labelling
from baho.metrics.predictions import Predictions, Scored
from baho.metrics.ranking import BLOCK
from baho.metrics.registry import MetricLike
from baho.metrics.stored import StoredPredictions
from baho.reading import Table
from baho.reading.sql import identifier
from baho.report.estimates import Label

_MOST_SPELLINGS = 10 * MOST_CLASSES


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
) -> Iterator[tuple[Scored, tuple[str, ...]]]:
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


def _batches(table: Table, names: Sequence[str]) -> Iterator[tuple[int, list[Vector]]]:
    """Some columns, a few rows at a time, with the position of the first row."""
    if not names:
        return
    start = 0
    for batch in table.relation.select(", ".join(map(identifier, names))).to_arrow_reader(8 * BLOCK):
        if len(batch):
            yield start, [column.to_numpy(zero_copy_only=False) for column in batch.columns]
        start += len(batch)


def _count(table: Table, name: str, role: str) -> dict[Label, int] | None:
    column = identifier(name)
    for rows in (table.relation.limit(10 * _MOST_SPELLINGS), table.relation):  # the first rows settle it for quantities
        found = rows.aggregate(f"{column}, count(*)", column).order("1").limit(_MOST_SPELLINGS + 1).to_arrow_table()
        labels = found.column(0).to_numpy()
        if len(labels) > (MOST_CLASSES if labels.dtype.kind in "iuf" else _MOST_SPELLINGS):
            return None
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        for start, (part,) in _batches(table, [name]):
            as_numbers(part, role, start)
    try:
        spelled = count_labels(labels, role)
    except InputError:  # a label is missing: go through the rows to name the first
        for start, (part,) in _batches(table, [name]):
            count_labels(part, role, first_row=start)
        raise
    return dict(zip(spelled, found.column(1).to_pylist(), strict=True))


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

"""Which rows were made from others. Like exact copies, this is part of a table's schema."""

from dataclasses import replace

import numpy as np

from baho.data.containers import Rows
from baho.data.copies import without_identifiers
from baho.data.interpolation import REAL, find_parents
from baho.data.kinds import explained_share, values_of
from baho.data.near_copies import find_families
from baho.data.task import Task

_MOST_COLUMNS, _SAMPLE_ROWS = 100, 2_000
_TELLING = 0.4  # of the target's variance


def with_relatives(data: Task, rows: Rows | None = None) -> Task:
    """The table with `made_from` and `near_copies` filled in, where some of its `rows` show the signs."""
    if data.frame is None or not data.kinds or len(data) < 2:
        return data
    rows = np.arange(len(data)) if rows is None else rows
    distinct = rows[np.sort(np.unique(data.copies[rows], return_index=True)[1])] if data.has_copies else rows
    names = list(data.kinds)
    frame = without_identifiers(data.frame[names[:: -(-len(names) // _MOST_COLUMNS)]])
    table = np.empty((len(distinct), frame.shape[1]), order="F")
    for place, name in enumerate(frame):
        table[:, place] = values_of(frame[name], data.kinds[name])[distinct]
    kinds, y = np.array([data.kinds[name] for name in frame]), data.y[distinct]
    numbers = table if (kinds == "number").all() else table[:, kinds == "number"]
    if (parents := find_parents(numbers, y if data.classes else np.zeros(len(y), dtype=np.intp))) is not None:
        by_copy = np.full((data.copies.max() + 1, 2), REAL)
        by_copy[data.copies[distinct]] = np.where(parents < 0, parents, data.rows[distinct][parents])
        data, real = replace(data, made_from=by_copy[data.copies]), parents[:, 0] == REAL
        table, y, distinct = table[real], y[real], distinct[real]
    # Rows that agree in a column that gives the target away share their target, whether or not they are copies.
    ordered, step = np.isin(kinds, ["number", "date"]), max(1, len(y) // _SAMPLE_ROWS)
    shares = [
        explained_share(column[::step], is_quantity, y[::step], not data.classes)
        for column, is_quantity in zip(table.T, ordered, strict=True)
    ]
    if (telling := np.array(shares) > _TELLING).any() and telling.mean() <= 0.25:
        table, ordered = table[:, ~telling], ordered[~telling]
    families = find_families(table, ordered, y.astype(float), has_classes=bool(data.classes))
    if families is None:
        return data
    by_copy = families.max() + 1 + np.arange(data.copies.max() + 1)
    by_copy[data.copies[distinct]] = families
    return replace(data, near_copies=by_copy[data.copies])

"""The columns that `by` names or holds, which need be no features."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from baho.data.columns import select_columns
from baho.data.kinds import Features, as_features, column_names, find_column, is_frame, to_pandas
from baho.data.vectors import ColumnLike, as_vector, check_pairing
from baho.errors import InputError

ByLike = Sequence[str] | Mapping[str, ColumnLike] | ColumnLike | None


def by_columns(by: ByLike, X: Features | None, rows: int, y: object = None) -> pd.DataFrame:
    """Row for row with the user's table."""
    columns: dict[str, Any]
    if by is None:
        columns = {}
    elif isinstance(by, Mapping) or is_frame(by):
        columns = {str(name): values for name, values in (by if isinstance(by, Mapping) else to_pandas(by)).items()}
    elif isinstance(by, str | int) or (
        isinstance(by, list | tuple) and (len(by) != rows or set(by) <= set(column_names(X)))
    ):
        table = None if X is None else as_features(X)
        names = [find_column(table, name) for name in ([by] if isinstance(by, str | int) else by)]
        columns = {str(name): to_pandas(select_columns(table, [name])).iloc[:, 0] for name in names}
    else:
        columns = {str(getattr(by, "name", None) or "segment"): by}
    for name, values in columns.items():
        columns[name] = values.array if isinstance(values, pd.Series) else as_vector(values, f'by "{name}"')
        if len(columns[name]) != rows:
            raise InputError(f'by "{name}" has {len(columns[name]):,} values for {rows:,} rows. Give one for each row.')
        inputs = {"X": X, "y": y, "by": values}
        check_pairing({key: each for key, each in inputs.items() if isinstance(each, pd.Series | pd.DataFrame)})
    return pd.DataFrame(columns, index=range(rows)).infer_objects()

"""Ordered types that no estimator takes as they are, such as durations. baho sees them as numbers or dates."""

from typing import Literal

import pandas as pd
import pyarrow as pa

Ordered = Literal["duration", "clock", "instant", "levels"]
_FEW_LEVELS = 12  # that lose nothing when each gets a column


def ordered_type(column: pd.Series) -> Ordered | None:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return "levels" if dtype.ordered and len(dtype.categories) > _FEW_LEVELS else None
    arrow = dtype.pyarrow_dtype if isinstance(dtype, pd.ArrowDtype) else pa.null()
    if isinstance(dtype, pd.PeriodDtype) or (dtype.kind == "M" and arrow != pa.null()):
        return "instant"
    held = pd.api.types.infer_dtype(column.iloc[:100]) if dtype == "object" else ""
    return (
        "duration"
        if dtype.kind == "m" or held == "timedelta"
        else "clock"
        if held == "time" or pa.types.is_time(arrow)
        else None
    )


def as_plain(column: pd.Series) -> pd.Series:
    """Seconds, datetimes, or the places of the levels; any other column as it is."""
    match ordered_type(column):
        case "levels":
            return column.cat.codes.where(column.notna())
        case "instant":
            return (
                column.dt.to_timestamp()
                if isinstance(column.dtype, pd.PeriodDtype)
                else pa.array(column).cast(pa.timestamp("us")).to_pandas()
            )
        case "duration":
            return pd.to_timedelta(column.astype(object)).dt.total_seconds()
        case "clock":
            return pd.to_timedelta(column.astype("string")).dt.total_seconds()
    return column.sparse.to_dense() if isinstance(column.dtype, pd.SparseDtype) else column

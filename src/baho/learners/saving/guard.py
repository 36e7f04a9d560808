"""A first step for a saved model, so that a frame from `pandas.read_csv` gives right predictions or an error.

It is made of pandas' own methods, and needs no baho.
"""

from collections.abc import Mapping, Sequence
from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from baho.data.reading.cells import NO_NUMBER, NO_VALUE
from baho.data.reading.read_options import Notation
from baho.learners.protocols import Estimator

_MOST_LEVELS = 50_000  # of a column that are looked at, since the file holds each one that pandas changes
_IN_UTC, _WITHOUT_ZONE = "timestamp[us, tz=UTC][pyarrow]", "timestamp[us][pyarrow]"
# Arrow takes ISO 8601 alone. From any other type, pandas parses the dates itself, and guesses.
_PARSED_STRICTLY = "category" if pd.__version__.startswith("2.") else "string"
# As the documentation of `read_csv` lists them.
_PANDAS_GAPS = ("NA", "N/A", "n/a", "NULL", "null", "None", "<NA>", "#NA", "#N/A N/A", "-NaN", "-nan")


def guard_for(frame: pd.DataFrame, notations: Mapping[str, Notation], na: Sequence[str]) -> Estimator | None:
    """`frame` is the training table as baho read it. None where pandas would read it alike."""
    kinds = {name: notations[name].kind for name in frame if name in notations}
    flags = [name for name in kinds if kinds[name] == "boolean" and frame[name].dtype != bool]
    kinds |= dict.fromkeys(flags, "category")  # beside gaps, they are read as the words "true" and "false"
    numbers, dates, words = ([name for name in kinds if kinds[name] == kind] for kind in ("number", "date", "category"))
    absent = [*NO_VALUE, *na, *pd.to_numeric(pd.Series(na, dtype=object), errors="coerce").dropna().tolist()]
    gaps = dict.fromkeys([*absent, *NO_NUMBER, *map(str.upper, NO_NUMBER), "None"], np.nan)
    respelt: dict[str, Any] = {name: gaps for name in numbers + dates if frame[name].isna().any()}
    respelt |= {name: found for name in words if (found := _as_pandas_reads(frame[name]))}
    has_formatted_numbers = any(notations[name].unit or notations[name].name == "comma" for name in numbers)
    if not (respelt or words or dates or has_formatted_numbers):
        return None

    # pandas loses something of these, so any frame is refused. The error quotes the name that it looked for.
    lost = [name for name in words if _is_ambiguous(frame[name])]
    lost += [name for name in numbers if notations[name].name == "comma" and frame[name].max() >= 1_000]
    refusals = {f"{name}, which pandas may misread: use baho predict": "object" for name in lost}
    calls = [  # skops stores no keyword of a call
        methodcaller("astype", refusals | dict.fromkeys([*respelt, *words], "object")),
        methodcaller("replace", respelt),
        methodcaller("fillna", dict.fromkeys(words, "")),
        methodcaller("astype", dict.fromkeys(words, "str")),
        methodcaller("transform", {name: methodcaller("strip" if name in words else "copy") for name in frame}),
        methodcaller("replace", {name: dict.fromkeys([*NO_VALUE, *na], np.nan) for name in words}),
        # As text, since skops reads the key False back as True.
        methodcaller("replace", {name: {"True": "true", "False": "false"} for name in flags}),
        # This fails, and names the column, on "1,5".
        methodcaller("astype", dict.fromkeys(numbers, "float64") | dict.fromkeys(dates, "string")),
        methodcaller("astype", dict.fromkeys(dates, _PARSED_STRICTLY)),
        # And this on "03/04/2020", and where a time zone has come or gone.
        methodcaller("astype", {name: _IN_UTC if notations[name].zone else _WITHOUT_ZONE for name in dates}),
        methodcaller("astype", dict.fromkeys(dates, _WITHOUT_ZONE)),
        methodcaller("astype", {name: str(frame[name].dtype) for name in dates + words}),
    ]
    return make_pipeline(*map(FunctionTransformer, calls))


def _as_pandas_reads(column: pd.Series) -> dict[object, object]:
    """What pandas makes of each value that it does not keep, such as 1001 of "01001"."""
    levels = pd.Series(column.dropna().unique()[:_MOST_LEVELS], dtype=object).astype(str)
    numbers = pd.to_numeric(levels, errors="coerce")
    is_clear = numbers.notna() & ~numbers.duplicated(keep=False)
    found: dict[object, object] = dict(zip(numbers[is_clear].tolist(), levels[is_clear], strict=True))
    lost = levels[levels.isin(_PANDAS_GAPS)]
    return found | ({np.nan: lost.iloc[0]} if len(lost) == 1 and column.notna().all() else {})


def _is_ambiguous(column: pd.Series) -> bool:
    """Whether pandas makes one value of two of its own: "NA" and a gap, or 1.1 and 1.10."""
    levels = pd.Series(column.unique(), dtype=object)
    numbers = pd.to_numeric(levels.dropna(), errors="coerce")
    return bool(
        (numbers.notna().all() and numbers.duplicated().any()) or (levels.isna() | levels.isin(_PANDAS_GAPS)).sum() > 1
    )

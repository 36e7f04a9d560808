"""One column of values, from whatever holds it."""

from collections.abc import Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from baho.errors import InputError

Vector = NDArray[Any]
ColumnLike = ArrayLike | str  # a value for each row, or the name of a column
Floats = NDArray[np.float64]
Codes = NDArray[np.integer[Any]]

LARGEST_NUMBER = 1e60  # variances of squared errors take its fourth power


def name_row(position: int) -> str:
    return f"row {position:,} (counting from 0)"


def as_array(values: object, name: str) -> Vector:
    """An array of any shape in which every value keeps its type. It may share memory with `values`."""
    if isinstance(values, np.ma.MaskedArray):
        values = np.where(np.ma.getmaskarray(values), np.array(None), values.data)
    try:
        array = np.asarray(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{name} cannot be read as an array ({error}). Pass one value for each row.") from error
    # numpy turns ["a", 1, nan] into three texts.
    return np.asarray(values, dtype=object) if array.dtype.kind in "UT" else array


def as_vector(values: object, name: str) -> Vector:
    """A flat array from a list, an array, a series or a table of one column."""
    array = as_array(values, name)
    if array.ndim == 0:
        raise InputError(f"{name} is a single {type(values).__name__}. Pass a list or array with a value for each row.")
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim > 1:
        shape = " × ".join(f"{side:,}" for side in array.shape)
        raise InputError(f"{name} has the shape {shape}, but must be one column. Pass one value for each row.")
    return array


def as_numbers(values: object, name: str, first_row: int = 0) -> Floats:
    """Finite float64 values. `first_row` is the position of the first of them in a longer column."""
    vector = as_vector(values, name)
    if vector.dtype.kind not in "biufO":
        raise InputError(f"{name} holds values of type {vector.dtype}, but must hold real numbers. Convert it first.")
    if vector.dtype.kind == "O":
        vector = np.where(pd.isna(vector), np.nan, vector)
        for row, value in enumerate(vector, first_row):
            if not isinstance(value, Real | Decimal | np.bool_):
                raise InputError(f'{name} must hold numbers, but {name_row(row)} has the text "{value}". Correct it.')
    numbers = vector.astype(np.float64, copy=False)
    if numbers.size and not -LARGEST_NUMBER <= numbers.min() <= numbers.max() <= LARGEST_NUMBER:
        row = int(np.argmin(np.abs(numbers) <= LARGEST_NUMBER))
        fault = "has no value" if np.isnan(numbers[row]) else f"is {numbers[row]:g} (the limit is ±{LARGEST_NUMBER:g})"
        raise InputError(f"{name} {fault} in {name_row(first_row + row)}. Correct that row or leave it out.")
    return numbers


def refuse_negative_weights(weights: Floats, first_row: int = 0) -> None:
    if (weights < 0).any():
        row = int(np.argmax(weights < 0))
        raise InputError(f"The weight in {name_row(first_row + row)} is {weights[row]:g}. Weights must be 0 or more.")


def refuse_no_weight(heaviest: float) -> None:
    if heaviest < 1 / LARGEST_NUMBER:
        raise InputError("Every weight is 0, or next to it, so no row counts. Give some rows a weight.")


def as_weights(values: ArrayLike) -> Floats:
    weights = as_numbers(values, "weights")
    refuse_negative_weights(weights)
    refuse_no_weight(weights.max(initial=0))
    return weights


def factorize(vector: Vector, name: str) -> tuple[Codes, Vector]:
    """Each row's place among the distinct values, or -1 where it has none; and those values."""
    try:
        codes, distinct = pd.factorize(vector.astype(np.float64) if vector.dtype == np.float16 else vector)
    except TypeError as error:
        raise InputError(f"{name} must hold one plain value in each row ({error}).") from error
    return codes, distinct


def group_codes(values: ArrayLike) -> Codes:
    """Groups numbered from 0, in the order in which they first appear."""
    codes, _ = factorize(as_vector(values, "groups"), "groups")
    if (codes < 0).any():
        raise InputError(f"groups has no value in {name_row(int(np.argmin(codes)))}. Give every row a group.")
    return codes


def check_pairing(inputs: Mapping[str, Any]) -> None:
    """Refuse inputs whose rows cannot be paired with certainty. Those that are None are passed over."""
    given = {name: values for name, values in inputs.items() if values is not None}
    lengths = {name: _length(values, name) for name, values in given.items()}
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise InputError(f"The inputs differ in their number of rows: {counts}. Pass the same rows in each.")
    indexes = [(name, values.index) for name, values in given.items() if isinstance(values, pd.Series | pd.DataFrame)]
    for name, index in indexes[1:]:
        if not index.equals(indexes[0][1]):
            raise InputError(
                f"{indexes[0][0]} and {name} have different pandas indexes, so their rows may not match. "
                f"Align them with .loc, or pass {name}.to_numpy() to pair the rows by position."
            )


def _length(values: ArrayLike, name: str) -> int:
    shape = getattr(values, "shape", ())
    return int(shape[0]) if shape else len(values if isinstance(values, list | tuple) else as_vector(values, name))

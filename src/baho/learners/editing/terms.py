"""Ratios, products and differences of columns, from parts that a saved model can hold."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from baho.learners.protocols import Estimator

Sign = Literal["/", "*", "-"]
Term = tuple[str | int, Sign, str | int]  # each column by its name or its position


def term_transformer(terms: Sequence[Term]) -> Estimator:
    """A column for each term, which is missing where it would be infinite."""
    gaps = dict.fromkeys(["nan", "posinf", "neginf"], np.nan)
    each = [(_formula(sign), [left, right]) for left, sign, right in terms]
    return make_pipeline(
        make_column_transformer(*each), FunctionTransformer(np.nan_to_num, kw_args=gaps, feature_names_out="one-to-one")
    )


def _formula(sign: Sign) -> Estimator:
    floats = FunctionTransformer(np.asarray, kw_args={"dtype": "float64"})
    join = FunctionTransformer(np.sum if sign == "-" else np.prod, kw_args={"axis": 1, "keepdims": True})
    if sign == "*":
        return make_pipeline(floats, join)
    inverse = FunctionTransformer(np.negative if sign == "-" else np.reciprocal)
    return make_pipeline(floats, make_column_transformer(("passthrough", [0]), (inverse, [1])), clone(floats), join)

"""A regressor that is fitted on a transformed target."""

from functools import partial

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from baho.errors import InputError
from baho.learners.protocols import Estimator

INVERSES = {"log": "exp", "log1p": "expm1", "sqrt": "square"}  # NumPy's names


def transformed(model: Estimator, function: str, factor: float, cap: float | None) -> Estimator:
    """On the way back a prediction is held to at most `cap`, and then multiplied by `factor`."""
    if function not in INVERSES:
        raise InputError(f"This change names a transform that baho does not know: {function[:80]}")
    func, inverse = getattr(np, function), getattr(np, INVERSES[function])
    if factor == 1 and cap is None:
        return TransformedTargetRegressor(model, func=func, inverse_func=inverse)
    # A function of baho's could not be saved. A pipeline applies its inverses last to first.
    corrections = [partial(np.multiply, factor), *([] if cap is None else [partial(np.minimum, cap)])]
    steps = [FunctionTransformer(inverse_func=correction) for correction in corrections]
    transformer = make_pipeline(*steps, FunctionTransformer(func, inverse, check_inverse=False))
    return TransformedTargetRegressor(model, transformer=transformer, check_inverse=False)

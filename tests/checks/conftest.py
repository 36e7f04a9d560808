"""A sound table for the checks to find nothing in, until a test spoils it. It has its test module's `ROWS`."""

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def X(rng, request):
    return pd.DataFrame(rng.normal(size=(request.module.ROWS, 4)), columns=list("abcd"))


@pytest.fixture
def amount(X, rng):
    return X["a"] + 0.5 * X["b"] + rng.normal(size=len(X))


@pytest.fixture
def label(amount):
    return (amount > 0).astype(int)

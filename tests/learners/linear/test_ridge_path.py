import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from baho.errors import UserCodeError
from baho.learners.linear.ridge import RidgeSolver

ALPHAS = [0.01, 1.0, 300.0]


def ridge_coefficients(X, y, weights, alphas):
    solver = RidgeSolver(np.asarray(X), np.asarray(y, dtype=float), weights)
    fits = [solver.fitted(alpha) for alpha in alphas]
    return np.array([fit.coef_ for fit in fits]), np.array([fit.intercept_ for fit in fits])


def by_svd(X, y, alpha):
    centred = X - X.mean(axis=0)
    stacked = np.vstack([centred, np.sqrt(alpha) * np.eye(X.shape[1])])
    return np.linalg.lstsq(stacked, np.append(y - y.mean(), np.zeros(X.shape[1])), rcond=1e-11)[0]


@given(st.integers(0, 999), st.integers(2, 3000), st.integers(1, 40), st.booleans())
def test_every_alpha_equals_ridge(seed, rows, columns, weighted):
    rng = np.random.default_rng(seed)
    X = rng.normal(3, 2, (rows, columns))
    y = X @ rng.normal(size=columns) + rng.normal(size=rows)
    weights = rng.uniform(0.1, 5, rows) if weighted else None
    for alpha, coefficients, intercept in zip(ALPHAS, *ridge_coefficients(X, y, weights, ALPHAS), strict=True):
        plain = Ridge(alpha).fit(X, y, sample_weight=weights)
        assert coefficients == pytest.approx(plain.coef_, rel=1e-8, abs=1e-9)
        assert intercept == pytest.approx(plain.intercept_, rel=1e-8, abs=1e-8)


HARD = {
    "collinear": lambda X: np.column_stack([X, X[:, 0] - 2 * X[:, 1], X[:, 2]]),
    "collinear, far from zero": lambda X: np.column_stack([X, X[:, 0] / 3]) + 3000,
    "constant": lambda X: np.column_stack([np.full(len(X), 0.1), X]),
    "nearly collinear": lambda X: np.column_stack([X, X[:, 0] + 1e-6 * np.sin(X[:, 1] * 9)]),
    "wide": lambda X: np.sin(X @ np.random.default_rng(0).normal(size=(3, 90))),
}


@pytest.mark.parametrize("kind", HARD)
@pytest.mark.parametrize("alpha", [0.0, 1e-6, 1.0])
def test_hard_cases_match_an_svd(kind, alpha):
    rng = np.random.default_rng(1)
    X, y = HARD[kind](rng.normal(size=(40, 3))), rng.normal(size=40)
    expected = by_svd(X, y, alpha)
    (coefficients,), _ = ridge_coefficients(X, y, None, [alpha])
    assert np.linalg.norm(coefficients - expected) < 1e-6 * np.linalg.norm(expected)
    assert X @ coefficients - X.mean(axis=0) @ coefficients == pytest.approx((X - X.mean(axis=0)) @ expected, abs=1e-7)


def test_an_alpha_does_not_depend_on_the_others():
    rng = np.random.default_rng(2)
    X, y = HARD["collinear"](rng.normal(size=(200, 3))), rng.normal(size=200)
    together = ridge_coefficients(X, y, None, [0.0, *ALPHAS])
    for place, alpha in enumerate([0.0, *ALPHAS]):
        coefficients, intercepts = ridge_coefficients(X, y, None, [alpha])
        assert (coefficients[0] == together[0][place]).all()
        assert intercepts[0] == together[1][place]


@pytest.mark.filterwarnings("ignore:.*ill-conditioned")
def test_a_huge_column_does_not_drown_the_others():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(100, 3)) * [1e17, 1, 1]
    (coefficients,), _ = ridge_coefficients(X, 2 * X[:, 1], None, [1e-6])
    assert coefficients[1] == pytest.approx(2)


def test_constant_columns_alone_give_the_mean():
    coefficients, intercepts = ridge_coefficients(np.full((3, 2), 0.1), [1, 2, 6], None, [0.0])
    assert (coefficients == 0).all()
    assert intercepts == pytest.approx([3])


def test_missing_values_are_refused_as_ridge_refuses_them():
    with pytest.raises(UserCodeError, match="NaN"):
        ridge_coefficients([[1.0], [np.nan], [2.0]], [1, 2, 3], None, [1.0])

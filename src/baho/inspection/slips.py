"""Numeric targets that are likely typing or unit errors, judged by predictions from a model that never saw them."""

import numpy as np
import pandas as pd

from baho.data.vectors import Floats
from baho.metrics.predictions import Predictions
from baho.report.inspection import Suspect

_FACTORS = (10.0, 100.0, 1000.0, 0.1, 0.01, 0.001, -1.0)
_PRIOR = 0.001  # of each kind of slip, for a row
_FAR, _SURE = 6.0, 0.7  # robust standard deviations; a probability
_DEGREES = 4  # of the t distribution that honest errors are taken to follow
_FEWEST_ROWS, _BINS, _MOST_SHARE, _MOST_SUSPECTS = 50, 6, 0.1, 500


def find_slips(p: Predictions) -> tuple[tuple[Suspect, ...], float | None]:
    """The likeliest first, each with the value that was probably meant; and how many would be listed by chance."""
    truth, (low, high) = p.truth, np.quantile(p.truth, [0.05, 0.95])
    if len(p) < _FEWEST_ROWS or low == high:
        return (), None
    fits = [_Errors(p.pred, truth, logged) for logged in ([False, True] if low > 0 else [False])]
    errors = max(fits, key=lambda fit: np.log(fit.density(truth).clip(1e-300)).clip(-20 - np.log(high - low)).mean())
    # A wild prediction says nothing against its row, and nor does a value that many rows have.
    is_plain = (p.pred < high + 2 * (high - low)) & (p.pred > low - 2 * (high - low))
    is_rare = pd.Series(truth).map(pd.Series(truth).value_counts()).to_numpy() <= max(2, 0.01 * len(p))
    rows = np.flatnonzero((np.abs(errors.standard(truth)) > _FAR) & is_plain & is_rare & (truth != 0))
    if not 0 < len(rows) <= _MOST_SHARE * len(p):
        return (), None
    slips = np.array([errors.density(truth / factor)[rows] / abs(factor) for factor in _FACTORS])
    anything = 1 / (10 * np.abs(truth[rows]) + high - low)  # any other slip, about evenly over the orders of magnitude
    odds = _PRIOR * (slips.sum(axis=0) + anything)
    chances = odds / (odds + errors.density(truth)[rows])
    meant = np.where(slips.max(axis=0) > anything, truth[rows] / np.take(_FACTORS, slips.argmax(axis=0)), p.pred[rows])
    order = [at for at in np.argsort(-chances, kind="stable")[:_MOST_SUSPECTS] if chances[at] >= _SURE]
    suspects = tuple(
        Suspect(int(p.positions[rows[at]]), float(truth[rows[at]]), float(f"{meant[at]:.10g}"), float(chances[at]))
        for at in order
    )
    return suspects, float((1 - chances[order]).sum()) if order else None


class _Errors:
    """The centre and the spread of the truth among rows with like predictions, as it is or in logarithms."""

    def __init__(self, pred: Floats, truth: Floats, logged: bool) -> None:
        self._logged, self._least = logged, np.quantile(truth, 0.05) / 2
        guess = np.log(pred.clip(self._least)) if logged else pred
        bins = (
            pd.Series(pred).rank(method="first").to_numpy() * min(_BINS, len(pred) // _FEWEST_ROWS) // (len(pred) + 1)
        )
        residuals = pd.Series(self._scaled(truth) - guess)
        self._centre = guess + residuals.groupby(bins).transform("median").to_numpy()
        sizes = pd.Series(np.abs(self._scaled(truth) - self._centre))
        spread = sizes.groupby(bins).transform("quantile", 0.8).to_numpy() / 1.28
        self._spread = np.maximum(
            spread, max(sizes.quantile(0.8) / 3, 0.02 * np.ptp(np.quantile(self._scaled(truth), [0.05, 0.95])))
        )

    def standard(self, values: Floats) -> Floats:
        return np.asarray((self._scaled(values) - self._centre) / self._spread)

    def density(self, values: Floats) -> Floats:
        shape = (
            0.375
            * (1 + self.standard(values).clip(-1e30, 1e30) ** 2 / _DEGREES) ** (-(_DEGREES + 1) / 2)
            / self._spread
        )
        return np.asarray(shape * (values > 0) / np.abs(values).clip(1e-300) if self._logged else shape)

    def _scaled(self, values: Floats) -> Floats:
        return np.log(values.clip(self._least * 1e-9)) if self._logged else values

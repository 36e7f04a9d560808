"""The mean prediction and the mean truth along the columns that a model leans on."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from baho.data.bands import find_parts
from baho.data.containers import Rows
from baho.data.labels import quoted
from baho.data.task import Task
from baho.metrics.gains import Gain
from baho.metrics.intervals import standard_error, wilson
from baho.metrics.predictions import Predictions
from baho.report.estimates import Estimate
from baho.report.inspection import Importance, Profile
from baho.report.source import ColumnKind

_PROFILES, _BINS, _MOST_LEVELS = 4, 8, 10


def profiles_of(data: Task, rows: Rows, p: Predictions, found: Sequence[Importance]) -> tuple[Profile, ...]:
    assert data.frame is not None
    leading = [each.columns[0] for each in found if (each.drop.low or 0) > 0 and len(each.columns) <= _MOST_LEVELS]
    names = [name for name in leading if data.kinds[name] in ("number", "category")][:_PROFILES]
    return tuple(_profile(data.frame[name].iloc[rows], data.kinds[name], p) for name in names)


def _profile(column: pd.Series, kind: ColumnKind, p: Predictions) -> Profile:
    """Among several classes, it follows the one whose share varies most along the column."""
    parts = find_parts(column, kind, most_values=_BINS, most_levels=_MOST_LEVELS, count=_BINS)
    used, codes = np.unique(parts.encode(column), return_inverse=True)
    names = [parts.names[code] for code in used]
    truth, predicted, subject = p.truth, p.pred, "mean target"
    if p.task != "regression":
        shares = pd.crosstab(codes, p.truth, normalize="index")
        code = 1 if p.task == "binary" else int(shares.std().fillna(0).idxmax())
        truth, predicted = p.truth == code, p.score_for(code) if p.is_probability else p.pred == code
        subject = f"share of {quoted(p.label(code))}"
    insides = [codes == code for code in range(len(names))]
    masses = [p.mass[inside] + 1e-300 for inside in insides]
    means = []
    for inside, mass in zip(insides, masses, strict=True):
        mean = float(np.average(truth[inside], weights=mass))
        error, degrees = standard_error(
            (truth[inside] - mean) * mass / mass.sum(), None if p.groups is None else p.groups[inside]
        )
        is_share = p.task != "regression" and p.groups is None
        means.append(
            Estimate(mean, *wilson(mean, len(mass)), "Wilson")
            if is_share
            else Gain(mean, error, degrees, "t").estimate()
        )
    return Profile(
        str(column.name),
        subject,
        kind == "number",
        tuple(name[:40] for name in names),
        tuple(len(mass) for mass in masses),
        tuple(float(np.average(predicted[inside], weights=mass)) for inside, mass in zip(insides, masses, strict=True)),
        tuple(means),
    )

"""The conversion, such as other units or a logarithm, that turns a column's old values into its new ones."""

from collections.abc import Callable, Iterator
from functools import partial
from math import log10
from typing import Any, NamedTuple

import numpy as np

from baho.data.bands import short_number
from baho.data.vectors import Floats
from baho.shift.column_drift import ks_distance

_AS_GOOD = 0.15  # of the distance that chance allows: what an offset beside a factor may gain by luck
_QUANTILES = np.linspace(0.1, 0.9, 9)


class Conversion(NamedTuple):
    forward: Callable[[Any], Any]
    back: Callable[[Any], Any]
    change: str
    repair: str  # in words, with {} for the column,
    code: str  # and as code
    is_exact: bool  # nothing in it was fitted to the values, so real rows would hardly match it
    times: float = 1.0  # how many times larger or smaller it makes them, if that is all that it does


def _power_of_ten(values: Any) -> Any:
    return 10.0**values


_FUNCTIONS = (
    Conversion(np.log, np.exp, "values are the logarithms of the old ones", "take exp of {}", "np.exp({})", True),
    Conversion(np.log1p, np.expm1, "values are log(1 + x) of the old ones", "take expm1 of {}", "np.expm1({})", True),
    Conversion(
        np.log10,
        _power_of_ten,
        "values are the base-10 logarithms of the old ones",
        "raise 10 to the power of {}",
        "10.0 ** {}",
        True,
    ),
    Conversion(
        np.exp, np.log, "the old values were logarithms, and these are not", "take the log of {}", "np.log({})", True
    ),
    Conversion(
        np.expm1, np.log1p, "the old values were log(1 + x), and these are x", "take log1p of {}", "np.log1p({})", True
    ),
)


def find_conversion(old: Floats, new: Floats, within: float) -> Conversion | None:
    """The plainest conversion whose undoing leaves no more than this Kolmogorov-Smirnov distance."""
    old, new = old[~np.isnan(old)], new[~np.isnan(new)]
    if not len(old) or not len(new):
        return None
    distance = partial(distance_left, old=old, new=new)
    linear = [_linear(factor, offset) for factor, offset in _factors_and_offsets(old, new)]
    # Over a narrow range a logarithm is nearly a line, so whatever needs no fitting is tried first.
    exact = min([*(one for one in linear if one.is_exact), *_FUNCTIONS], key=distance)
    if distance(exact) < within:
        return exact
    distances = {one: distance(one) for one in linear}
    enough = min(within, min(distances.values(), default=0) + _AS_GOOD * within)
    return next((one for one in linear if distances[one] < enough), None)


def distance_left(conversion: Conversion, old: Floats, new: Floats) -> float:
    """The Kolmogorov-Smirnov distance once it is undone; infinite where it cannot be done or undone."""
    old, new = old[~np.isnan(old)], new[~np.isnan(new)]
    with np.errstate(all="ignore"):
        undone = conversion.back(new)
        if not (len(old) and np.isfinite(undone).all() and np.isfinite(conversion.forward(old)).all()):
            return np.inf
    slack = 0.02 * float(np.std(old))  # or else ties would part at the least error
    return ks_distance(_snapped(undone, old, slack), old)


def _factors_and_offsets(old: Floats, new: Floats) -> Iterator[tuple[float, float]]:
    """Those that might turn the old values into the new, the roundest first."""
    before, after = old[old != 0], new[new != 0]
    if old.max() > 0 and new.max() > 0 and min((side == side.max()).sum() for side in (old, new)) > 1:
        ratio = float(f"{new.max() / old.max():.6g}")  # a scale with a top, as pixels have, shows its factor exactly
        if ratio != 1:
            yield ratio, 0.0
    if len(before) and len(after):
        ratio = float(np.median(np.abs(after)) / np.median(np.abs(before)))
        of_means = float(np.abs(after).mean() / np.abs(before).mean())  # the more exact, unless the tails are long
        for sign in (1, -1):
            for size in (10.0 ** round(log10(ratio)), float(f"{ratio:.2g}"), float(f"{of_means:.3g}")):
                if sign * size != 1:
                    yield sign * size, 0.0
    then, now = np.quantile(old, _QUANTILES), np.quantile(new, _QUANTILES)
    if offset := float(f"{np.median(now - then):.3g}"):
        yield 1.0, offset
    if np.ptp(then) and np.ptp(now) and (factor := float(f"{now.std() / then.std():.2g}")) != 1:
        yield factor, float(f"{np.median(now - factor * then):.3g}")


def _linear(factor: float, offset: float) -> Conversion:
    size = max(abs(factor), 1 / abs(factor))
    is_round = not round(log10(size), 6) % 1
    changes, repairs, code = [], [], "{}"
    if size != 1:
        times = f"{short_number(float(f'{size:.3g}'))} times {'larger' if abs(factor) > 1 else 'smaller'}"
        changes.append(times if is_round else f"about {times}")
    if factor < 0:
        changes.append("of the other sign")
    if offset:
        amount = short_number(abs(offset))
        changes.append(f"{'' if changes else 'about '}{amount} {'higher' if offset > 0 else 'lower'}")
        repairs.append(f"subtract {amount} from {{}}" if offset > 0 else f"add {amount} to {{}}")
        code = f"{{}} {'-' if offset > 0 else '+'} {abs(offset)!r}"
    if factor != 1:
        it = "it" if offset else "{}"
        repairs.append(f"divide {it} by {factor:g}" if abs(factor) >= 1 else f"multiply {it} by {1 / factor:.3g}")
        code = f"({code}) / {factor:g}" if offset else f"{code} / {factor:g}"
    return Conversion(
        lambda values: values * factor + offset,
        lambda values: (values - offset) / factor,
        f"values are {' and '.join(changes)}",
        ", then ".join(repairs),
        code,
        is_round and not offset,
        1.0 if offset else size,
    )


def _snapped(values: Floats, old: Floats, slack: float) -> Floats:
    """Each value moved onto the nearest old one, if that lies within `slack`."""
    known = np.unique(old)
    nearest = known[np.searchsorted((known[1:] + known[:-1]) / 2, values)]
    return np.where(np.abs(nearest - values) <= slack, nearest, values)

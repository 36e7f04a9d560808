"""Figures as messages and views write them: with the digits that their size and their interval deserve."""

import math
import re
from collections.abc import Iterable

from baho.report.estimates import Estimate

UNDEFINED = "undefined"
_MOST_DIGITS = 6  # significant ones, however narrow the interval
_MOST_PLACES = 6
_DIGITS_TO_ADD_UP = 4  # significant ones. Past them, a difference that is one off in its last digit misleads nobody
_NOISE = 1e-5  # as a share of a score: less comes of floating-point arithmetic
_LARGE = 1e7  # from here on, and past _MOST_PLACES, powers of ten read better
_METRICS = {
    "brier": "Brier score",
    "cost": "cost a row",
    "ece": "ECE",
    "kappa": "Cohen's kappa",
    "median_ae": "median absolute error",
    "rmsle": "RMSLE",
    "mae": "MAE",
    "mape": "MAPE",
    "mcc": "MCC",
    "mse": "MSE",
    "poisson_deviance": "Poisson deviance",
    "r2": "R²",
    "rmse": "RMSE",
    "roc_auc": "ROC AUC",
    "coverage@": "coverage at ",
    "pinball@": "pinball loss at ",
    "tweedie_deviance@": "Tweedie deviance at power ",
}


def metric_name(metric: str) -> str:
    """A metric's code as prose, such as "F0.5", "top-3 accuracy" or "pinball loss at 0.9"."""
    if re.fullmatch(r"f[\d.]+", metric):
        return metric.upper()
    family, at, parameter = metric.partition("@")
    if family + at in _METRICS:
        return _METRICS[family + at] + parameter
    return re.sub(r"^top_(\d+)", r"top-\1", metric).replace("_", " ")


def places(estimate: Estimate, goal: float | None = None) -> int:
    """Decimal places that tell the interval's ends apart, and the value from a goal; negative for whole digits."""
    return places_short_of(goal, [estimate.value], _places_of_interval(estimate))


def _places_of_interval(estimate: Estimate) -> int:
    size = abs(estimate.value or 0.0)
    width = estimate.high - estimate.low if estimate.low is not None and estimate.high is not None else 0.0
    if not 0 < width < math.inf:
        return _places_for(size)
    for_value = _places_for(max(size or width, width / 4))  # a value far smaller than its interval gets no more
    for_interval = -_exponent(width / 2.5)  # its ends lie at least 2.5 units of the last place apart
    return min(max(for_value, for_interval), significant_places(max(size, width), _MOST_DIGITS))


def places_short_of(goal: float | None, values: Iterable[float | None], decimals: int) -> int:
    """The fewest places, from `decimals` up, in which no value is rounded onto the goal or across it."""
    if goal is None:
        return decimals
    others = [value for value in values if value is not None and not math.isclose(value, goal)]
    while decimals < _MOST_PLACES and any((as_shown(one, decimals) - goal) * (one - goal) <= 0 for one in others):
        decimals += 1
    return decimals


def places_to_add_up(before: float, after: float, decimals: int) -> int:
    """One more place where two rounded figures would not differ by their rounded difference."""
    adds_up = math.isclose(as_shown(after, decimals) - as_shown(before, decimals), as_shown(after - before, decimals))
    has_enough = decimals >= significant_places(max(abs(before), abs(after)) or 1, _DIGITS_TO_ADD_UP)
    return decimals if adds_up or has_enough else decimals + 1


def as_shown(value: float, decimals: int) -> float:
    """The value that a reader sees."""
    return float(number(value, decimals).replace(",", "").replace("−", "-"))


def significant_places(value: float, digits: int) -> int:
    """The decimal places that show this many significant digits of a value that is not zero."""
    return digits - 1 - _exponent(abs(value))


def number(value: float | None, decimals: int | None = None, *, signed: bool = False) -> str:
    if value is None:
        return UNDEFINED
    decimals = _places_for(abs(value)) if decimals is None else decimals
    size = abs(value)
    if size >= _LARGE or decimals > _MOST_PLACES:
        text = _scientific(size, decimals)
    else:
        while size < 1 - 1e-12 and round(size, decimals) == 1 and decimals < _MOST_PLACES:  # nearly 1 is not 1
            decimals += 1
        text = f"{size:,.{max(decimals, 0)}f}"
    if not text.strip("0."):
        return text
    if value < 0:
        return f"−{text}"
    return f"+{text}" if signed else text


def interval(estimate: Estimate, decimals: int | None = None, *, signed: bool = False) -> str:
    """Such as "0.64–0.68" or "−0.02 to +0.04"; empty where there is none."""
    if estimate.low is None or estimate.high is None:
        return ""
    decimals = places(estimate) if decimals is None else decimals
    low, high = (number(end, decimals, signed=signed) for end in (estimate.low, estimate.high))
    return f"{low} to {high}" if signed or "−" in low or "e" in high else f"{low}–{high}"


def point(estimate: Estimate, decimals: int | None = None, *, signed: bool = False) -> str:
    """The value without its interval."""
    return number(estimate.value, places(estimate) if decimals is None else decimals, signed=signed)


def full(estimate: Estimate, decimals: int | None = None, *, signed: bool = False) -> str:
    """The value with its interval."""
    value, ends = point(estimate, decimals, signed=signed), interval(estimate, decimals, signed=signed)
    return f"{value} ({ends})" if ends else value


def beside(other: Estimate, lead: Estimate, decimals: int | None = None) -> str:
    """A value in the places of the one that it is compared with, unless those would hide it."""
    if decimals is None:
        decimals = places(lead) if lead.value is not None else places(other)
    size = abs(other.value or 0.0)
    is_hidden = not round(size, decimals) and size > _NOISE * abs(lead.value or 0.0)
    return number(other.value, None if is_hidden else decimals)


def alike(*values: float, goal: float | None = None) -> list[str]:
    """Figures that are read together: the same decimal places, and enough of them to tell close ones apart."""
    coarsest = places_short_of(goal, values, _places_for(max(map(abs, values))))
    for decimals in range(coarsest, coarsest + 3):
        texts = [number(value, decimals) for value in values]
        if len(set(texts)) == len(set(values)):
            break
    return texts


def gain(estimate: Estimate, score: Estimate, outcome: str = "") -> str:
    """A gain with its sign and its interval."""
    return full(estimate, places_of_gain(estimate, score, outcome), signed=True)


def places_of_gain(estimate: Estimate, score: Estimate, outcome: str = "") -> int:
    """The places of its score, and more where a clear gain would seem to touch zero, or any to be zero."""
    decimals = places(score)
    low, high = estimate.low or 0.0, estimate.high or 0.0
    smallest = min(abs(low), abs(high)) if low * high > 0 and outcome != "unclear" else max(abs(low), abs(high))
    if max(abs(low), abs(high)) > _NOISE * abs(score.value or 0.0) and not round(smallest, decimals):
        return min(-_exponent(smallest * 2), decimals + 2)
    return decimals


def percent(share: float) -> str:
    """A share that is neither none nor all never reads as 0% or 100%."""
    edge = round(min(share, 1 - share) * 100, 9)
    if edge <= 0 or edge >= 9.95:  # from 10% to 90%, whole percents will do
        return f"{share:.0%}"
    return f"{share:.{min(max(1, -_exponent(edge)), _MOST_PLACES)}%}".replace(".0%", "%")


def count(value: float) -> str:
    """A number of rows, which has a fraction where the rows are weighted."""
    return f"{value:,.0f}" if value == round(value) or value >= 100 else number(value)


def step(value: float) -> str:
    """A step of training, which has a fraction where it counts epochs."""
    return f"{round(value, 2):,.12g}"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}" + ("" if n == 1 else "s")


def _exponent(size: float) -> int:
    return math.floor(math.log10(size))


def _places_for(size: float) -> int:
    """Two significant digits below 1, and three from there on."""
    return significant_places(size, 2 if size < 1 else 3) if size else 2


def _scientific(size: float, decimals: int) -> str:
    if not size:
        return "0"
    digits = min(max(_exponent(size) + decimals, 1), 3)
    mantissa, exponent = f"{size:.{digits}e}".split("e")
    return f"{mantissa}e{int(exponent)}"

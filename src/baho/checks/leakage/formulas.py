"""Two columns, or a sum of several, that give the target."""

from collections.abc import Iterator, Sequence

import numpy as np

from baho.checks.leakage.functions import unexplained
from baho.checks.leakage.sign import Sign
from baho.checks.leakage.sums import find_sum
from baho.checks.screen import SampledColumn
from baho.data.vectors import Floats
from baho.report.estimates import Label

_MOST_ROWS, _MOST_COLUMNS, _MOST_CLASSES = 1_000, 1_000, 30
_MOST_SUMS, _MOST_PAIRS = 3, 4
_FEWEST_VALUES = 10
_OF_NUMBERS, _OF_CLASSES = 0.01, 0.08  # the most of the target's variation that a formula leaves
_EXACT = 1e-3
_FAR_WORSE = 8  # times as much that each column leaves by itself
_DIGITS = 8  # a column with more was computed, not measured


def sum_signs(columns: Sequence[SampledColumn], target: SampledColumn, classes: Sequence[Label]) -> Iterator[Sign]:
    values = target.values
    if classes:
        if len(classes) < 3 or not all(isinstance(label, int | float) for label in classes):
            return
        values = np.array(classes, dtype=float)[values.astype(int)]
    numbers = {column.name: column.values for column in columns if column.kind == "number"}
    for _ in range(_MOST_SUMS):
        if not (terms := find_sum(numbers, values)):
            return
        ordered = sorted(terms, key=lambda name: -terms[name])
        formula = " ".join(f'{"+" if terms[name] > 0 else "−"} "{name}"' for name in ordered).removeprefix("+ ")
        kept = _measured([column for column in columns if column.name in terms])
        yield Sign(tuple(ordered), f"{formula} gives the target exactly", 0.0, True, kept)
        numbers = {name: values for name, values in numbers.items() if name not in terms}


def pair_sign(columns: Sequence[SampledColumn], target: SampledColumn) -> Sign | None:
    """A linear fit to each pair, on the values and on their logs, singles out the pairs whose formulas are tried."""
    usable = [c for c in columns if c.is_quantity and len(c.starts) > 2 and c.missing.mean() < 0.5][:_MOST_COLUMNS]
    if len(usable) < 2 or (not target.is_quantity and len(target.starts) > _MOST_CLASSES):
        return None
    table, y = np.column_stack([column.values[:_MOST_ROWS] for column in usable]), target.values[:_MOST_ROWS]
    answers = y[:, None] if target.is_quantity else (y[:, None] == np.unique(y)).astype(float)
    pairs = _best_pairs(table, answers) + _best_pairs(_logs(table), _logs(answers) if target.is_quantity else answers)
    signs = (
        sign for first, second in dict.fromkeys(pairs) for sign in _formulas(usable[first], usable[second], target)
    )
    return min(signs, key=lambda sign: (not sign.is_blatant, sign.unexplained), default=None)


def _logs(values: Floats) -> Floats:
    return np.asarray(np.log(np.where(values == 0, np.nan, np.abs(values))))


def _best_pairs(table: Floats, answers: Floats) -> list[tuple[int, int]]:
    """The pairs that explain the largest share of what the better of the two leaves."""

    def standard(values: Floats) -> Floats:
        centred = np.ma.masked_invalid(values).anom(axis=0).filled(0)
        return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-150))

    table, answers = standard(table), standard(answers) / np.sqrt(answers.shape[1])
    between, with_target = (table.T @ table).clip(-1 + 1e-9, 1 - 1e-9), table.T @ answers
    products = with_target @ with_target.T
    alone = products.diagonal()
    together = (alone[:, None] + alone - 2 * between * products) / (1 - between**2)
    better = np.maximum.outer(alone, alone)
    gains = np.triu((together - better) / np.maximum(1 - better, 1e-9), 1).ravel()
    best = (
        np.argsort(-gains)[:_MOST_PAIRS]
        if len(gains) < 100
        else np.sort(np.argpartition(-gains, _MOST_PAIRS)[:_MOST_PAIRS])
    )
    return [divmod(int(place), len(alone)) for place in best if gains[place] > 0.15]


def _formulas(first: SampledColumn, second: SampledColumn, target: SampledColumn) -> Iterator[Sign]:
    a, b = first.values, second.values
    with np.errstate(all="ignore"):
        derived = {"+": a + b, "−": a - b, "×": a * b, "÷": a / b}
    if target.is_quantity and (known := ~np.isnan(a + b)).sum() > _FEWEST_VALUES:
        terms = np.column_stack([a, b])[known] - [a[known].mean(), b[known].mean()]
        derived["weighted"] = np.column_stack([a, b]) @ np.linalg.lstsq(terms, target.values[known])[0]
    alone = min(target.dissimilarity(column.neighbours) for column in (first, second))
    for operator, values in derived.items():
        column = SampledColumn("", "number", np.where(np.abs(values) < 1e150, values, np.nan))
        left = unexplained(column, target)
        if (
            left is None
            or left > (_OF_NUMBERS if target.is_quantity else _OF_CLASSES)
            or alone < max(_FAR_WORSE * left, 0.03)
        ):
            continue
        formula = f'"{first.name}" {operator} "{second.name}"'
        if operator == "weighted":
            formula = f'A weighted sum of "{first.name}" and "{second.name}"'
        is_blatant = operator != "weighted" and target.is_quantity and left < _EXACT and _is_in_units(column, target)
        fact = f"{formula} gives the target almost exactly"
        yield Sign((first.name, second.name), fact, left, is_blatant, _measured([first, second]))


def _is_in_units(column: SampledColumn, target: SampledColumn) -> bool:
    """Whether it is the target, or its inverse, but for a factor."""
    with np.errstate(all="ignore"):
        ratios = [np.abs(column.values / target.values), np.abs(column.values * target.values)]
        spreads = [
            np.subtract(*np.quantile(np.log(r), [0.75, 0.25]))
            for ratio in ratios
            if len(r := ratio[(ratio > 0) & np.isfinite(ratio)])
        ]
    return bool(min(spreads, default=1) < 0.02)


def _measured(columns: Sequence[SampledColumn]) -> tuple[str, ...]:
    """The others, where just one column has the many digits of a quotient: that one was worked out from the target."""

    def is_computed(column: SampledColumn) -> bool:
        values = column.values[~column.missing][:200]
        return (
            bool(np.mean([float(f"{value:.{_DIGITS}g}") != value for value in values]) > 0.5)
            and column.kind == "number"
        )

    measured = [column.name for column in columns if not is_computed(column)]
    return tuple(measured) if len(measured) == len(columns) - 1 else ()

"""A column, its missingness or a sum of columns gives the target away."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import log

import numpy as np

from baho.checks.check import Check, NotApplicable, Passed, Result
from baho.checks.context import NOTABLE, CheckContext, flag, listed
from baho.checks.screen import JAGGED, Pairs, SampledColumn
from baho.checks.sums import find_sum
from baho.checks.table.id_column import identifiers
from baho.metrics.registry import METRICS, baseline_estimate
from baho.models.spec import resolve
from baho.report.findings import Finding

# The most of the target's variation that a leak leaves unexplained.
_OF_CLASSES, _OF_NUMBERS = 0.2, 0.05
_PSEUDO_COUNT = 14  # disagreements added to those seen, since a strong feature looks perfect on few rows
_FEWEST_DISAGREEMENTS = 8  # that chance must lead one to expect
_HARDER = 4.0  # how many times as much the other columns must leave unexplained
_NO_SIGNAL = 0.97
_BLUR = 0.16
_MOST_SUMS = 3
_MOST_FACTS, _MOST_NAMED = 3, 12


@dataclass(frozen=True)
class Leak:
    columns: tuple[str, ...]
    fact: str
    unexplained: float
    is_blatant: bool  # no honest measurement looks like this, however easy the table is


def leak(context: CheckContext) -> Result:
    if len(context.screen.columns) < 2:
        return NotApplicable("There are fewer than two columns.")
    keys = identifiers(context)
    columns = [column for column in context.screen.columns if column not in keys]
    alone = [found for column in columns if (found := _alone(column, context.screen.target))]
    whole = [found for found in alone if found.is_blatant]
    whole += _sums(context, [column for column in columns if column.name not in _names(whole)])
    uncertain = [found for found in alone if found.columns[0] not in _names(whole)]
    if uncertain and _rest_is_harder(context, uncertain, _names([*whole, *uncertain])):
        whole += uncertain
    partial = [found for column in columns if column.name not in _names(whole) for found in _one_class(context, column)]
    names = _names([*whole, *partial])
    if not names or len(names) == len(columns):
        return Passed("No column or sum of columns gives the target away.")

    without = context.inflation(context.trial, context.without(names, optional=False))
    evidence = {"unexplained": min(found.unexplained for found in (*whole, *partial))}
    outcome = ""
    if without:
        inflated, honest = without.figures()
        outcome = f": {context.metric_name} is then {honest}, " + (
            "as now" if honest == inflated else f"not {inflated}"
        )
        evidence |= {"score": without.inflated, "score_without": without.honest}
    facts = [found.fact for found in (*whole, *partial)]
    if len(facts) > _MOST_FACTS:
        facts = [facts[0], f"In all, {len(names):,} columns give it away"]
    remedy = f"pass {flag('--drop', *names)}" if len(names) <= _MOST_NAMED else "drop them"
    message = f"{'. '.join(facts)}. If {'it is' if len(names) == 1 else 'they are'} known only afterwards, {remedy}"
    serious = bool(whole) or bool(without and without.share >= NOTABLE)
    return Finding("leak", f"{message}{outcome}.", names, evidence, serious)


def _names(leaks: Sequence[Leak]) -> tuple[str, ...]:
    return tuple(name for found in leaks for name in found.columns)


def _alone(column: SampledColumn, target: SampledColumn) -> Leak | None:
    if column.missing.any():
        gaps = SampledColumn(column.name, "category", column.missing.astype(float))
        if (left := _unexplained(gaps, target)) is not None:
            return Leak((column.name,), f'Whether "{column.name}" is missing gives the target away', left, True)
    if column.kind in ("text", "date"):
        return None
    if (left := _unexplained(column, target)) is None:
        return None
    found, by_chance = _differences(column.steps, target)
    if column.has_many_levels and found > JAGGED * by_chance:
        return None  # a key whose rows share a target marks groups
    fact = f'"{column.name}" alone predicts the target almost perfectly'
    return Leak((column.name,), fact, left, _is_copy(column, target))


def _is_copy(column: SampledColumn, target: SampledColumn) -> bool:
    """Whether it is the target itself, under other names or with a little noise."""
    values = column.values[~column.missing]
    if target.is_quantity:
        distance = np.mean((values - target.values[~column.missing]) ** 2)
        return column.is_quantity and bool(distance < _OF_NUMBERS * target.values.var())
    classes, rounded = len(target.starts), np.rint(values)
    is_blurred = len(np.unique(rounded)) == classes and bool(np.std(values - rounded) < _BLUR)
    return is_blurred or len(column.starts) <= classes + 1


def _unexplained(column: SampledColumn, target: SampledColumn) -> float | None:
    """How much rows that are neighbours in the column differ in the target; None where it is too much for a leak."""
    pairs = column.ties if target.is_quantity and not column.is_quantity else column.neighbours
    found, by_chance = _differences(pairs, target)
    if target.is_quantity:
        is_leak = len(pairs[0]) >= 2 * _FEWEST_DISAGREEMENTS and found < _OF_NUMBERS * by_chance
    else:
        is_perfect = not found and by_chance >= _FEWEST_DISAGREEMENTS + 2 * len(target.starts)
        is_leak = is_perfect or found + _PSEUDO_COUNT <= _OF_CLASSES * by_chance
    return found / by_chance if is_leak else None


def _differences(pairs: Pairs, target: SampledColumn) -> tuple[float, float]:
    """Less those that the borders between classes make in any order."""
    found, by_chance = target.differences(pairs)
    return found if target.is_quantity else max(found - len(target.starts) + 1, 0), by_chance


def _sums(context: CheckContext, columns: Sequence[SampledColumn]) -> Iterator[Leak]:
    target, classes = context.screen.target.values, context.data.classes
    if classes:
        if len(classes) < 3 or not all(isinstance(label, int | float) for label in classes):
            return
        target = np.array(classes, dtype=float)[target.astype(int)]
    numbers = {column.name: column.values for column in columns if column.kind == "number"}
    for _ in range(_MOST_SUMS):
        if not (terms := find_sum(numbers, target)):
            return
        ordered = sorted(terms, key=lambda name: -terms[name])
        formula = " ".join(f'{"+" if terms[name] > 0 else "−"} "{name}"' for name in ordered).removeprefix("+ ")
        yield Leak(tuple(ordered), f"{formula} gives the target exactly", 0.0, True)
        numbers = {name: values for name, values in numbers.items() if name not in terms}


def _rest_is_harder(context: CheckContext, leaks: Sequence[Leak], names: Sequence[str]) -> bool:
    """Whether the other columns tell something of the target, but far less.

    If they tell nearly as much, the table is merely easy. If they tell nothing, these are its only real features.
    """
    if len(names) == len(context.screen.columns):
        return False
    lab = context.lab.on(context.data.without(names))
    linear = context.run(resolve("linear", lab.data, lab.seed), lab.folds, lab, optional=False)
    metric = METRICS["brier" if context.data.classes else "mse"]
    tried = [
        trial.validation[0] for trial in (linear, context.probe(lab.folds, lab, optional=False)) if not trial.failure
    ]
    left = min(metric.value(p) / (baseline_estimate(p, metric).value or np.inf) for p in tried)
    luck = 4 / len(context.screen.target.values)
    return _HARDER * (min(found.unexplained for found in leaks) + luck) <= left < _NO_SIGNAL


def _one_class(context: CheckContext, column: SampledColumn) -> Iterator[Leak]:
    """A column that is filled in, missing or set in one class alone gives away those rows."""
    target = context.screen.target
    if target.is_quantity:
        return
    marks = [(~column.missing, "filled in", 0.1), (column.missing, "missing", 0.1)] if column.missing.any() else []
    if len(column.starts) == 2 < len(target.starts):  # such as one column of a one-hot target
        marks.append((column.values == column.values.max(), "set", 1.0))
    for rows, state, least_share in marks:
        labels = target.values[rows]
        if len(labels) and np.ptp(labels) == 0:
            in_class = np.count_nonzero(target.values == labels[0])
            beyond_chance = len(labels) * log(in_class / len(rows)) < log(1e-12)
            if beyond_chance and len(labels) >= least_share * in_class:
                fact = f"Wherever {listed([column.name])} is {state}, the class is the same"
                yield Leak((column.name,), fact, 1 - len(labels) / in_class, True)
                return


CHECK = Check("leak", leak, priority=10)

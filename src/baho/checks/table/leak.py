"""A column, or a few together, give the target away."""

from collections.abc import Sequence

import numpy as np

from baho.checks.check import Check, NotApplicable, Passed, Result
from baho.checks.context import CheckContext
from baho.checks.leakage.encodings import encoding_sign, keys_among
from baho.checks.leakage.formulas import pair_sign, sum_signs
from baho.checks.leakage.functions import function_sign
from baho.checks.leakage.marks import mark_sign
from baho.checks.leakage.sign import Sign
from baho.checks.repair import Repair, ask_if_known
from baho.checks.screen import SampledColumn
from baho.checks.table.id_column import identifiers
from baho.data.vectors import Floats
from baho.learners.spec import resolve
from baho.metrics.registry import METRICS, baseline_estimate
from baho.report.findings import Finding
from baho.resampling.result import ResampleResult

_HARDER = 4.0  # how many times as much the other columns must leave unexplained
_NO_SIGNAL = 0.97
_MOST_FACTS = 3


def leak(context: CheckContext) -> Result:
    sample = context.originals
    if len(sample.columns) < 2:
        return NotApplicable("There are fewer than two columns.")
    keys = {key.name for key in identifiers(context)}
    columns = [column for column in sample.columns if column.name not in keys]
    signs = [sign for sign in _signs(context, columns) if _left_out(context, [sign])]
    unsure = [sign for sign in signs if not sign.is_blatant]
    if unsure and len(_left_out(context, signs)) < len(columns):
        honest = _matched_by_the_rest(context, unsure, _left_out(context, signs))
        signs = [sign for sign in signs if sign not in honest]
    names = _left_out(context, signs)
    if not names or len(names) == len(columns):
        return Passed("No column, pair or sum of columns gives the target away.")
    facts = [sign.fact for sign in sorted(signs, key=lambda sign: sign.unexplained)]
    if len(facts) > _MOST_FACTS:
        facts = [facts[0], f"In all, {len(names):,} columns give it away"]
    evidence = {"unexplained": float(min(sign.unexplained for sign in signs))}
    serious = any(sign.unexplained < 0.5 for sign in signs)
    return Finding("leak", f"{'. '.join(facts)}.", names, evidence, serious)


def _left_out(context: CheckContext, signs: Sequence[Sign]) -> tuple[str, ...]:
    """Of a formula, the user's word on which columns are known goes before any guess."""
    names = []
    for sign in signs:
        kept = context.trusted.intersection(sign.columns) or sign.kept
        names += [name for name in sign.columns if name not in kept]
    return tuple(dict.fromkeys(names))


def _signs(context: CheckContext, columns: list[SampledColumn]) -> list[Sign]:
    """At most one for each column: a blatant one if it has any."""
    sample, classes, frame = context.originals, context.data.classes, context.data.frame
    assert frame is not None
    keys, target, alone = keys_among(columns), sample.target, []
    for column in columns:
        cells = [] if column.is_quantity else frame[column.name].iloc[sample.rows].tolist()
        found = (
            mark_sign(column, target, classes, cells),
            function_sign(column, target),
            encoding_sign(column, target, keys),
        )
        alone += sorted(filter(None, found), key=lambda sign: not sign.is_blatant)[:1]
    signs = [sign for sign in alone if sign.is_blatant]

    def rest() -> list[SampledColumn]:
        return [column for column in columns if not any(column.name in sign.columns for sign in signs)]

    signs += sum_signs(rest(), target, classes)
    signs += [sign for sign in alone if any(column.name in sign.columns for column in rest())]
    return signs + list(filter(None, [pair_sign(rest(), target)]))


def _matched_by_the_rest(context: CheckContext, signs: Sequence[Sign], names: Sequence[str]) -> list[Sign]:
    """The signs that say nothing, because of what the other columns tell of the target.

    If those tell nearly as much, the table is merely easy. If they tell nothing, these are its only real features.
    """
    rest = context.on_originals_without(names)
    linear = rest.run(resolve("linear", rest.data, rest.resampling.run.seed), rest.probe.folds)
    metric = METRICS["brier" if context.data.classes else "mse"]
    lefts = {
        result: metric.value(result.validation[0]) / (baseline_estimate(result.validation[0], metric).value or np.inf)
        for result in (linear, rest.probe)
        if not result.failure
    }
    if not lefts:
        return list(signs)
    best, luck = min(lefts, key=lefts.__getitem__), 4 / len(context.originals.rows)
    predictions = _for_the_sample(best, context)
    return [
        sign
        for sign in signs
        if (
            sign.is_matched_by(predictions)
            if sign.is_matched_by
            else not _HARDER * (sign.unexplained + luck) <= lefts[best] < _NO_SIGNAL
        )
    ]


def _for_the_sample(result: ResampleResult, context: CheckContext) -> Floats:
    p = result.validation[0]
    values = p.pred if p.score is None else p.score if p.score.ndim == 2 else np.column_stack([1 - p.score, p.score])
    aligned = np.full((len(context.data), *values.shape[1:]), np.nan)
    aligned[result.positions] = values
    return aligned[context.originals.rows]


def _repair(context: CheckContext, finding: Finding) -> Repair:
    return ask_if_known(finding.columns)


CHECK = Check("leak", leak, repair=_repair, priority=10)

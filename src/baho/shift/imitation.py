"""For each kind of broken column: the training rows broken in the same way, and a mend for the new rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa

from baho.data.containers import Address, Features, Rows, column_of, is_frame, stack_rows, take_rows
from baho.data.labels import label_key
from baho.data.task import Task
from baho.data.vectors import Floats
from baho.report.numbers import percent
from baho.shift.column_drift import UNSEEN, ColumnPair
from baho.shift.conversions import Conversion
from baho.shift.received import Marks
from baho.shift.snippets import TableCode, constant, listing

Columns = dict[Address, Any]

NOVEL = 0.1  # of the new rows. Sound rows from one end of a column bring a few values that were never seen, too
_KNOTS = 21  # of a map from new values to old ones: every twentieth, so that it can be read
_MOST_LISTED = 10  # rows, in code that can only point at them
_REFILL = "fill {} again at its source"


@dataclass(frozen=True, eq=False)
class Mend:
    summary: str  # with {} for the columns' names
    code: str
    columns: Columns | None = None  # of the new rows, after it; None where what was lost cannot be made up


@dataclass(frozen=True, eq=False)
class Fault:
    """One way in which columns may have been broken, with what it takes to test that."""

    columns: tuple[ColumnPair, ...]  # two for a swap, and more where one conversion has hit them all
    change: str
    broken: Columns  # of the training rows, broken in the same way
    mend: Mend
    is_evident: bool = True  # without labels. If not, only a mend that gains can show it
    is_understood: bool = True  # what the new values stand for is known. If not, they may be real
    stopgap: Mend | None = None  # until what was lost is filled again

    @property
    def is_outside(self) -> bool:
        """Whether many new rows may really lie where no training row does."""
        return not self.is_understood and self.columns[0].outside >= NOVEL


@dataclass(frozen=True, eq=False)
class Imitator:
    """Builds the `Fault` of each kind, for columns that `FaultFinder` takes to have it."""

    training: Task
    new: Features
    positions: Rows  # of the new rows, in the table that the user gave
    pairs: Sequence[ColumnPair]
    code: TableCode
    seed: int

    def swap(self, first: ColumnPair, second: ColumnPair) -> Fault:
        a, b = first.address, second.address
        broken, mended = ({a: column_of(X, b), b: column_of(X, a)} for X in (self.training.X, self.new))
        left, right = self.code.column(a), self.code.column(b)
        code = self.code.changing(f"first, second = {left}.copy(), {right}.copy()", f"{left}, {right} = second, first")
        change = f'"{first.name}" and "{second.name}" hold each other\'s values'
        return Fault((first, second), change, broken, Mend("swap {} back", code, mended))

    def emptied(self, pair: ColumnPair) -> Fault:
        before, after = pair.gaps
        change = f"{percent(after)} missing, was {percent(before)}"
        is_infinite = pair.kind == "number" and pair.new.isin([np.inf, -np.inf]).any()
        condition = "cells.isna() | np.isinf(cells)" if is_infinite else "cells.isna()"
        return self._lost(pair, np.isnan(pair.values[1]), before, change, condition)

    def stuck(self, pair: ColumnPair, value: float) -> Fault:
        """One value in the place of the real ones; for texts, one length or words that the model does not know."""
        is_hit, before = pair.values[1] == value, float(np.mean(pair.values[0] == value))
        cells = pair.new[is_hit]
        is_one = cells.nunique() == 1
        if pair.kind == "text" and value and cells.nunique() > len(cells) / 2:
            return self._cut_short(pair, int(value))
        is_as_given = is_one and pair.name not in self.training.ordered
        cell = constant(cells.iloc[0])
        as_dates = "pd.to_datetime(cells)" if cell.startswith("pd.") and cells.dtype == object else "cells"
        fault = self._lost(pair, is_hit, before, pair.rise_of(value), f"{as_dates} == {cell}" if is_as_given else None)
        if (
            is_as_given
            and self.holds_numbers(pair)
            and not np.nanmin(pair.values[0]) <= value <= np.nanmax(pair.values[0])
        ):
            median = float(f"{np.nanmedian(pair.values[0]):.6g}")
            column = self.code.column(pair.address)
            code = self.code.changing(f"{column} = np.where({column} == {cell}, {median!r}, {column})")
            filled = self._as_column(pair, np.where(is_hit, median, pair.values[1]))
            return replace(
                fault, stopgap=Mend(f"put the old median of {{}} in the place of {pair.spelt(value)}", code, filled)
            )
        return replace(fault, is_understood=bool(cells.value_counts(normalize=True).iloc[0] > 0.5))

    def _cut_short(self, pair: ColumnPair, length: int) -> Fault:
        """Texts that differ, but have one length, as where a field is too small for them."""
        mend = self._pointing(pair, pair.values[1] == length, f"cells.str.len() == {length}")
        broken = self._as_column(pair, pair.old.str[:length].to_numpy(dtype=object))
        return Fault((pair,), pair.rise_of(length), broken, mend)

    def strays(self, pair: ColumnPair, is_beyond: Marks) -> Fault:
        """Some values lie beyond the old range, and the rest are as before."""
        low, high = np.nanmin(pair.values[0]), np.nanmax(pair.values[0])
        change = f"{percent(is_beyond.mean())} lie outside its old range, {pair.spelt(low)} to {pair.spelt(high)}"
        condition = f"(cells < {constant(low)}) | (cells > {constant(high)})" if self.holds_numbers(pair) else None
        return replace(self._lost(pair, is_beyond, 0.0, change, condition), is_understood=False)

    def _lost(self, pair: ColumnPair, is_hit: Marks, before: float, change: str, condition: str | None) -> Fault:
        """The cells that are hit say nothing of their rows. The share of such cells was `before`."""
        count, rng = len(pair.old), np.random.default_rng(self.seed)
        share = (is_hit.mean() - before) / (1 - before)
        donors = count + rng.choice(np.flatnonzero(is_hit), count)
        rows = np.where(rng.permutation(count) < share * count, donors, np.arange(count))
        return Fault((pair,), change, self._taken(self._both, pair, rows), self._pointing(pair, is_hit, condition))

    def _pointing(self, pair: ColumnPair, is_hit: Marks, condition: str | None, summary: str = _REFILL) -> Mend:
        """A mend that only the source can make. Its code finds the rows, or else the first few."""
        if condition is not None:
            return Mend(summary, self.code.finding("The rows to fill again at the source.", pair.address, condition))
        first = self.positions[np.flatnonzero(is_hit)[:_MOST_LISTED]].tolist()
        return Mend(summary, self.code.showing("Some cells to check against the source.", pair.address, first))

    def distorted(self, pair: ColumnPair) -> Fault:
        """Other values in the same order."""
        old, new = pair.values
        mend = self._pointing(pair, ~np.isnan(new), None)
        if self.holds_numbers(pair) and not any(np.isnan(side).all() for side in pair.values):
            quantiles = [np.nanquantile(side, np.linspace(0, 1, _KNOTS)) for side in (old, new)]
            knots = pd.Series(quantiles[0]).groupby(quantiles[1]).median()
            now, then = ([float(f"{value:.10g}") for value in side] for side in (knots.index, knots))
            column = self.code.column(pair.address)
            lists = (listing(name, list(map(repr, side))) for name, side in {"new": now, "old": then}.items())
            code = self.code.changing(*lists, f"{column} = np.interp({column}, new, old)")
            mended = self._as_column(pair, np.interp(new, now, then))
            mend = Mend("map the values of {} back onto the old ones, rank by rank", code, mended)
        broken = self._taken(self.new, pair, _by_rank(old, new))
        return Fault((pair,), pair.movement(), broken, mend, is_understood=False)

    def scrambled(self, pair: ColumnPair, kept: float) -> Fault:
        """The same values in other rows, but for the share `kept`."""
        count = len(pair.old)
        rng = np.random.default_rng(self.seed)
        rows = np.where(rng.random(count) < kept, np.arange(count), rng.permutation(count))
        change = "its values look as before, but no longer go with the other columns"
        mend = self._pointing(pair, ~np.isnan(pair.values[1]), None, "check how {} is joined or measured")
        return Fault((pair,), change, self._taken(self.training.X, pair, rows), mend)

    def of_conversion(self, pairs: Sequence[ColumnPair], found: Conversion) -> Fault:
        broken: Columns = {}
        mended: Columns = {}
        for pair in pairs:
            broken |= self._as_column(pair, found.forward(pair.values[0]))
            mended |= self._as_column(pair, found.back(pair.values[1]))
        code = self.code.converting([address for pair in self.pairs if (address := pair.address) in mended], found.code)
        return Fault(tuple(pairs), found.change, broken, Mend(found.repair, code, mended))

    def respelt(self, pair: ColumnPair) -> Fault:
        """Each new level stands for the lost one that is spelt most like it, or else that was as common."""
        (old, new), levels = pair.values, pair.levels[1]
        then, now = (pd.Series(side).value_counts(normalize=True) for side in (old, new))
        unseen = [code for code in now.index if code not in then.index]
        plain = {_letters(levels[int(code)]): code for code in then.index[::-1]}
        meant = {code: plain[key] for code in unseen if (key := _letters(levels[int(code)])) in plain}
        is_understood = now[unseen].sum() - now[list(meant)].sum() < max(NOVEL, now[unseen].sum() / 2)
        lost = [code for code in then.index if now.get(code, 0) < then[code] / 2 and code not in meant.values()]
        others = [code for code in unseen if code not in meant]
        guessed = dict(zip(others, lost, strict=False))
        if now[list(guessed)].sum() > now[others].sum() / 2:  # or else many new levels have replaced a few
            meant |= guessed
        change = f"{percent(pair.shares[1][UNSEEN])} are new values, such as "
        if not meant:
            is_hit = pair.bins[1] == UNSEEN
            before = float(is_hit.mean() - pair.novelty[UNSEEN])
            fault = self._lost(pair, is_hit, before, f'{change}"{pair.spelt(unseen[0])}"', None)
            return replace(fault, is_understood=False)
        count, codes = len(old), np.concatenate([old, new])
        first = {code: int(np.argmax(codes == code)) for code in (*meant, *meant.values())}
        rng, broken, mended = np.random.default_rng(self.seed), np.arange(count), count + np.arange(len(new))
        for code, was in meant.items():
            mended[new == code] = first[was]
            broken[(old == was) & (rng.random(count) < now[code] / (now[code] + now.get(was, 0)))] = first[code]
        commonest = max(meant, key=lambda one: now[one])
        change += f'"{pair.spelt(commonest)}" for "{pair.spelt(meant[commonest])}"'
        spellings = [f"{constant(levels[int(code)])}: {constant(levels[int(was)])}" for code, was in meant.items()]
        column = self.code.column(pair.address)
        typed = '.astype("category")' if pair.old.dtype == "category" else ".infer_objects()"
        lines = listing("spellings", spellings, "{}"), f"{column} = {column}.astype(object).replace(spellings){typed}"
        mend = Mend(
            "restore the old spellings in {}", self.code.changing(*lines), self._taken(self._both, pair, mended)
        )
        return Fault((pair,), change, self._taken(self._both, pair, broken), mend, is_understood=is_understood)

    @cached_property
    def _both(self) -> Features:
        return stack_rows([self.training.X, self.new])

    def holds_numbers(self, pair: ColumnPair) -> bool:
        """Whether the table itself does, and not just baho's view of it."""
        return pair.name not in self.training.ordered and all(side.dtype.kind in "iuf" for side in (pair.old, pair.new))

    def _as_column(self, pair: ColumnPair, values: np.ndarray) -> Columns:
        """The values in the form that the table's own library takes."""
        if is_frame(self.new) and not isinstance(self.new, pd.DataFrame):
            cells = pa.table({pair.name: pa.array(values, from_pandas=True)})
            series = nw.from_arrow(cells, backend=nw.get_native_namespace(self.new))[pair.name]
            return {pair.address: series.to_native()}
        return {pair.address: pd.Series(values) if isinstance(self.new, pd.Series) else values}

    def _taken(self, X: Features, pair: ColumnPair, rows: Rows) -> Columns:
        return {pair.address: column_of(take_rows(X, rows), pair.address)}


def _by_rank(values: Floats, donors: Floats) -> Rows:
    """For each value, the donor of the same rank."""
    ranks = pd.Series(values).rank(na_option="bottom").to_numpy() - 0.5
    return np.asarray(np.argsort(donors, kind="stable")[(ranks / len(values) * len(donors)).astype(np.intp)])


def _letters(level: object) -> str:
    return re.sub(r"[\W_]+", "", str(label_key(level))) or str(level).strip()

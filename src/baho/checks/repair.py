"""What is done about a finding: the repair of a defect, or the cautious answer to a question."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from baho.data.task import RowValues, Task

# Shares of the distance from a constant guess to the inflated score.
NOTABLE, SERIOUS = 0.05, 0.1
_MOST_NAMED = 5  # columns in one sentence


@dataclass(frozen=True, eq=False)
class Repair:
    """A change to the table, its split or the model. With a `question`, it is right only if the answer is no."""

    label: str  # such as 'without "boat"'
    way_out: str  # a sentence that says what to do about a defect; for a question, the flags that answer no
    columns: tuple[str, ...] = ()  # to leave out
    change_rows: Callable[[Task], Task] | None = None  # marks the rows that belong together, or are not real
    groups: RowValues | None = None  # to split by
    key: str | None = None  # the column that names the groups
    times: RowValues | None = None
    unfreezes: bool = False  # the model is at fault, and not the table
    question: str | None = None

    @property
    def is_split(self) -> bool:
        return self.groups is not None or self.times is not None

    @property
    def is_of_columns(self) -> bool:
        """Whether it only leaves columns out, and so keeps the folds."""
        return bool(self.columns) and not (self.change_rows or self.is_split or self.unfreezes)

    def applied_to(self, data: Task) -> Task:
        data = data.ignoring(self.columns)
        if self.change_rows:
            data = self.change_rows(data)
        if self.groups:
            data = replace(data, groups=pd.factorize(self.groups(data), use_na_sentinel=False)[0])
        if self.times:
            data = replace(data, times=pd.factorize(self.times(data), sort=True)[0])
        return data


def leave_out(names: Sequence[str], way_out: str | None = None) -> Repair:
    """For columns that are wrong however the model is used."""
    return Repair(f"without {listed(names)}", way_out or f"Pass {flag('--drop', *names)}.", tuple(names))


def ask_if_known(names: Sequence[str]) -> Repair:
    """For columns that are fair only if they are known before the target is."""
    question = f"{'Is' if len(names) == 1 else 'Are'} {listed(names)} known when you predict?"
    return replace(leave_out(names, flag("--drop", *names)), question=question)


def ask_if_groups_recur(column: str | None, groups: RowValues) -> Repair:
    """For rows that come in groups. `column` is their key, if the table has one."""
    if column is None:
        question = "Will the model meet only groups that it was trained on?"
        return Repair("on new groups", "add their key, and pass --group", groups=groups, question=question)
    question = f'Will the model meet only values of "{column}" that it was trained on?'
    label = f'on new values of "{column}"'
    return Repair(label, flag("--group", column), groups=groups, key=column, question=question)


def ask_if_times_recur(column: str | None, times: RowValues) -> Repair:
    """For rows that follow one another in time. `column` tells the time, if the table has one."""
    question = "Will the model predict only for the period that it was trained on, and never for later rows?"
    way_out = "add their dates, and pass --time" if column is None else flag("--time", column)
    return Repair("with later rows predicted from the past alone", way_out, times=times, question=question)


def flag(option: str, *names: str) -> str:
    """As it would be typed in a shell."""
    return " ".join(f"{option} {shlex.quote(name)}" for name in names)


def listed(names: Sequence[str]) -> str:
    """The names in quotes, as a phrase. Of many, the first few and a count."""
    quoted = [f'"{name}"' for name in names]
    if len(quoted) > _MOST_NAMED:
        quoted[_MOST_NAMED - 2 :] = [f"{len(quoted) - _MOST_NAMED + 2:,} more columns"]
    return quoted[0] if len(quoted) == 1 else f"{', '.join(quoted[:-1])} and {quoted[-1]}"

"""How to take a defect out of a table."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from baho.data.containers import Rows
from baho.data.interpolation import REAL
from baho.data.task import Task

# Shares of the distance from a constant guess to the inflated score.
NOTABLE, SERIOUS = 0.05, 0.1
_MOST_NAMED = 8


@dataclass(frozen=True, eq=False)
class Repair:
    label: str  # such as 'without "boat"'
    way_out: str  # what the user can do, as a sentence
    columns: tuple[str, ...] = ()  # to leave out
    # One value for each row, to take the place of the `Task`'s own:
    copies: Rows | None = None
    groups: Rows | None = None
    times: Rows | None = None
    parents: Rows | None = None
    unfreezes: bool = False  # the model is at fault, and not the table

    @property
    def min_share(self) -> float:
        """The inflation that makes a score suspect. A stricter split may lower an honest score a little, too."""
        return NOTABLE if self.columns or self.parents is not None else SERIOUS

    @property
    def changes_rows(self) -> bool:
        return any(role is not None for role in (self.copies, self.groups, self.times, self.parents))

    def applied_to(self, data: Task) -> Task:
        parents = data.parents if self.parents is None else self.parents
        if data.parents is not None and self.parents is not None:
            parents = np.where(data.parents == REAL, self.parents, data.parents)
        return replace(
            data.ignoring(self.columns),
            copies=data.copies if self.copies is None else self.copies,
            groups=data.groups if self.groups is None else self.groups,
            times=data.times if self.times is None else self.times,
            parents=parents,
        )


def leave_out(names: Sequence[str], way_out: str | None = None) -> Repair:
    if len(names) > _MOST_NAMED:
        return Repair(f"without those {len(names):,} columns", way_out or "Drop them, or trust them.", tuple(names))
    are, them = ("it is", "it") if len(names) == 1 else ("they are", "them")
    usual = f"If {are} known when you predict, pass {flag('--trust', *names)}; if not, drop {them}."
    return Repair(f"without {listed(names)}", way_out or usual, tuple(names))


def flag(option: str, *names: str) -> str:
    """As it would be typed in a shell."""
    return " ".join(f"{option} {shlex.quote(name)}" for name in names)


def listed(names: Sequence[str]) -> str:
    quoted = [f'"{name}"' for name in names]
    return quoted[0] if len(quoted) == 1 else f"{', '.join(quoted[:-1])} and {quoted[-1]}"

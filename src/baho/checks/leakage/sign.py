"""A sign of leakage."""

from collections.abc import Callable
from dataclasses import dataclass

from baho.data.vectors import Floats


@dataclass(frozen=True)
class Sign:
    columns: tuple[str, ...]
    fact: str  # a sentence without its full stop
    unexplained: float  # the share of the target's variation that the columns leave
    is_blatant: bool  # no honest measurement looks like this, however easy the table is
    kept: tuple[str, ...] = ()  # those of the columns that the repair may keep
    # For a sign about part of the target: whether out-of-fold predictions from other columns come near it.
    is_matched_by: Callable[[Floats], bool] | None = None

"""The settings that all gradient boosting libraries have, under their own names."""

from collections.abc import Iterator, Mapping, Sequence
from math import inf
from typing import Any, ClassVar

from baho.learners.hyperparameters import Hyperparameter, ordered_grid, rounds_grid
from baho.learners.library import Library
from baho.learners.protocols import Settings

_STRONG_PENALTY = 5
_HIGHEST_RATE, _FEWEST_ROUNDS = 0.3, 20  # of a booster that is screened with fewer rounds


class Boosting(Library):
    rounds = "n_estimators"
    leaves = "max_leaf_nodes"
    leaf_size = "min_samples_leaf"
    depth = "max_depth"
    depths: tuple[int, ...] = (1, 2, 3, 5, 8)
    penalties: tuple[str, ...] = ()
    other_values: ClassVar[
        dict[str, Sequence[Any]]
    ] = {}  # to tune, beside the rate, the rounds and the size of the trees

    @property
    def is_tree_based(self) -> bool:
        return True

    @property
    def stops_early(self) -> bool:
        return False

    def needs_stopping_set(self, *, rows_are_related: bool) -> bool:
        return self.stops_early

    @property
    def _most_leaves(self) -> float:
        return float(self.settings.get(self.leaves) or inf)

    def hyperparameters(self, rows: int) -> Iterator[Hyperparameter | None]:
        own = self.settings
        if not self.stops_early:  # or else that sets the number
            yield rounds_grid(self.rounds, own[self.rounds])
        if (own[self.depth] or -1) > 0:
            reachable = [depth for depth in self.depths if 2 ** (depth - 1) < self._most_leaves]
            deepest = min(own[self.depth], self._most_leaves - 1)
            yield ordered_grid(self.depth, own, [d for d in reachable if d < deepest or d > own[self.depth]], most=2)
        elif own.get(self.leaves):
            room = rows // max(own.get(self.leaf_size) or 1, 1)  # for more leaves than this, a limit does nothing
            sizes = [size for size in (4, 10, 31, 90) if min(size, own[self.leaves]) < room]
            yield ordered_grid(self.leaves, own, sizes, most=2)
        if not 0.04 <= own["learning_rate"] <= 0.2:
            yield ordered_grid("learning_rate", own, [0.05, 0.1], most=2)
        if own.get(self.leaf_size, 0) >= 20:
            yield ordered_grid(self.leaf_size, own, [20, 5] if own[self.leaf_size] > 20 else [50, 5], most=2)
        for name in self.penalties:
            if (own.get(name) or 0) >= _STRONG_PENALTY:
                yield Hyperparameter(name, own[name], (own[name] * 10,), (own[name] / 10, own[name] / 100))

    def joint_settings(self, *, more_flexible: bool) -> list[Settings]:
        own = self.settings
        undertrained = own[self.rounds] * own["learning_rate"] < 3
        if more_flexible and undertrained:
            return [{"learning_rate": 0.1, self.rounds: 150, self.depth: 5}]
        if not more_flexible and not undertrained and not 0 < (own[self.depth] or -1) <= 3:
            return [{"learning_rate": 0.05, self.rounds: 150, self.depth: 3}]
        return []

    def search_space(self, rows: int) -> dict[str, Sequence[Any]]:
        space: dict[str, Sequence[Any]] = {"learning_rate": (0.03, 0.05, 0.08, 0.12)}
        space |= {} if self.stops_early else {self.rounds: (100, 150, 250, 400)}
        if (self.settings[self.depth] or -1) > 0:
            space[self.depth] = (2, 3, 4, 6, 8)
        else:
            space[self.leaves] = [size for size in (4, 6, 10, 16, 31, 63, 127) if size <= max(rows // 30, 10)]
        return space | self.other_values

    def for_screening(self) -> Settings:
        """Fewer rounds, at a rate that is higher by as much."""
        rounds, rate = self.settings[self.rounds], self.settings["learning_rate"]
        if not rate or self.stops_early or (factor := min(3, _HIGHEST_RATE / rate)) < 1.5 or rounds < _FEWEST_ROUNDS:
            return {}
        return {self.rounds: round(rounds / factor), "learning_rate": round(rate * factor, 6)}


def positive_weights(counts: Mapping[Any, int], current: float | None) -> list[Settings]:
    """Values of `scale_pos_weight`, which weighs the later of two labels."""
    if len(counts) != 2:
        return []
    negatives, positives = (counts[label] for label in sorted(counts))
    weights = {float(f"{(negatives / positives) ** power:.2g}") for power in (1, 0.5, 0)} - {current or 1.0}
    return [{"scale_pos_weight": weight} for weight in sorted(weights, reverse=True)]

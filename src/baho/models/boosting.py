"""The settings that all gradient boosting libraries have, under their own names."""

from collections.abc import Iterator

from baho.models.hyperparameters import Hyperparameter, ordered_grid, rounds_grid
from baho.models.library import Library
from baho.models.protocols import Settings
from baho.models.structure import settings


class Boosting(Library):
    rounds = "n_estimators"
    leaves = "max_leaf_nodes"
    leaf_size = "min_samples_leaf"

    @property
    def is_tree_based(self) -> bool:
        return True

    @property
    def settings(self) -> Settings:
        """The values in force."""
        return settings(self.learner)

    def hyperparameters(self, rows: int) -> Iterator[Hyperparameter | None]:
        own = self.settings
        yield rounds_grid(self.rounds, own[self.rounds])
        if (own["max_depth"] or -1) > 0:
            yield ordered_grid("max_depth", own, [1, 2, 3, 5, 8], most=2)
        elif own.get(self.leaves):
            yield ordered_grid(self.leaves, own, [4, 10, 31, 90], most=2)
        if not 0.04 <= own["learning_rate"] <= 0.2:
            yield ordered_grid("learning_rate", own, [0.05, 0.1], most=2)
        if own.get(self.leaf_size, 0) >= 20:
            yield ordered_grid(self.leaf_size, own, [20, 5] if own[self.leaf_size] > 20 else [50, 5], most=2)

    def joint_settings(self, *, more_flexible: bool) -> list[Settings]:
        own = self.settings
        undertrained = own[self.rounds] * own["learning_rate"] < 3
        if more_flexible and undertrained:
            return [{"learning_rate": 0.1, self.rounds: 150, "max_depth": 5}]
        if not more_flexible and not undertrained and not 0 < (own["max_depth"] or -1) <= 3:
            return [{"learning_rate": 0.05, self.rounds: 150, "max_depth": 3}]
        return []

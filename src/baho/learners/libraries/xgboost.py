"""XGBoost. In its scikit-learn classes None stands for the default, and other keywords go straight to the booster."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from baho.data.containers import Features
from baho.learners.hyperparameters import Hyperparameter, Objective, ordered_grid
from baho.learners.library import Boosting, Library, positive_weights
from baho.learners.protocols import Settings
from baho.learners.structure import base_classes

_DEFAULTS = {"n_estimators": 100, "max_depth": 6, "learning_rate": 0.3, "tweedie_variance_power": 1.5}
# The booster's own names. Where both are set, the later in the alphabet wins.
_ALIASES = {
    "learning_rate": "eta",
    "gamma": "min_split_loss",
    "reg_lambda": "lambda",
    "reg_alpha": "alpha",
    "n_jobs": "nthread",
    "random_state": "seed",
}
_KEYWORDS = {"quantile_alpha", "tweedie_variance_power", "huber_slope", "rate_drop", "skip_drop", "updater"}
_LOSSES = {
    "squared": "reg:squarederror",
    "absolute": "reg:absoluteerror",
    "quantile": "reg:quantileerror",
    "poisson": "count:poisson",
    "gamma": "reg:gamma",
    "tweedie": "reg:tweedie",
}
_OBJECTIVES = {"reg:absoluteerror": "mae", "count:poisson": "poisson_deviance", "reg:gamma": "gamma_deviance"}


class XGBoost(Boosting):
    needs_class_codes = True
    takes_new_categories = False
    leaves = "max_leaves"
    penalties = ("reg_lambda", "reg_alpha", "gamma", "min_child_weight")
    other_values: ClassVar = {
        "min_child_weight": (1, 3, 10),
        "colsample_bytree": (0.3, 0.5, 0.8, 1.0),
        "subsample": (0.7, 1.0),
        "reg_lambda": (1.0, 5.0),
    }

    @property
    def settings(self) -> Settings:
        own = {name: self.given[self.name_in_force(name) or name] for name in self.given}
        return own | {name: value for name, value in _DEFAULTS.items() if own.get(name) is None}

    def name_in_force(self, name: str) -> str | None:
        for usual, alias in _ALIASES.items():
            if name in (usual, alias):
                return self.first_set(sorted((usual, alias), reverse=True)) or usual
        return name if name in _KEYWORDS else super().name_in_force(name)

    @property
    def is_tree_based(self) -> bool:
        return bool(self.settings["booster"] != "gblinear")

    @property
    def _is_forest(self) -> bool:
        return bool({"XGBRFClassifier", "XGBRFRegressor"} & base_classes(self.learner))

    def hyperparameters(self, rows: int) -> Iterator[Hyperparameter | None]:
        if self._is_forest:  # one round, at a rate of 1
            yield ordered_grid(self.depth, self.settings, (2, 4, 8, 12))
        elif self.is_tree_based:
            yield from super().hyperparameters(rows)
        else:
            yield ordered_grid("reg_lambda", {"reg_lambda": self.settings["reg_lambda"] or 0}, (10, 1, 0.1, 0.01, 0))

    def joint_settings(self, *, more_flexible: bool) -> list[Settings]:
        is_usual = self.is_tree_based and not self._is_forest
        return super().joint_settings(more_flexible=more_flexible) if is_usual else []

    @property
    def objective(self) -> str | None:
        own = self.settings
        name = own["objective"] if isinstance(own["objective"], str) else ""
        if name == "reg:quantileerror" and np.size(own.get("quantile_alpha", ())) == 1:
            return f"pinball@{np.ravel(own['quantile_alpha'])[0]:g}"
        return f"tweedie_deviance@{own['tweedie_variance_power']:g}" if name == "reg:tweedie" else _OBJECTIVES.get(name)

    def search_space(self, rows: int) -> dict[str, Sequence[Any]]:
        return (Boosting if self.is_tree_based and not self._is_forest else Library).search_space(self, rows)

    def trained_for(self, objective: Objective) -> Settings | None:
        parameter = {"quantile": "quantile_alpha", "tweedie": "tweedie_variance_power"}.get(objective.kind)
        if objective.kind not in _LOSSES:
            return None
        return {"objective": _LOSSES[objective.kind]} | ({parameter: objective.parameter} if parameter else {})

    @property
    def addresses_columns(self) -> bool:
        by_position = ["feature_types", "feature_weights", "monotone_constraints", "interaction_constraints"]
        return self.first_set(by_position) is not None

    def class_weights(self, counts: Mapping[Any, int]) -> list[Settings]:
        return positive_weights(counts, self.settings["scale_pos_weight"])

    def run_settings(self, seed: int) -> Settings:
        return super().run_settings(seed) | {"verbosity": 0}

    @property
    def stops_early(self) -> bool:
        return bool(self.settings["early_stopping_rounds"] or self._stopping_callbacks)

    @property
    def _stopping_callbacks(self) -> list[object]:
        return [one for one in self.settings["callbacks"] or () if "EarlyStopping" in base_classes(one)]

    def stopping_arguments(
        self, X: Features, y: np.ndarray, weights: np.ndarray | None, labels: np.ndarray
    ) -> Settings:
        weighted = {} if weights is None else {"sample_weight_eval_set": [weights]}
        return {"eval_set": [(X, y)], "verbose": False} | weighted

    def categories(self, text: Collection[str]) -> dict[str, Sequence[Any]]:
        found = self.learner.get_booster().get_categories(export_to_arrow=True).to_arrow()
        return {name: levels.to_pylist() for name, levels in found if levels is not None}

    @property
    def has_stages(self) -> bool:
        return self.settings["booster"] in (None, "gbtree") and not self._is_forest

    def rounds_built(self) -> int:
        return int(self.learner.get_booster().num_boosted_rounds())

    def staged(self, X: Features, rounds: Sequence[int]) -> Iterator[np.ndarray]:
        return (self._predict(X, iteration_range=(0, count)) for count in rounds)

    def rounds_used(self) -> int | None:
        if not self.stops_early:
            return None
        is_cut = self.is_tree_based  # a linear booster predicts with every round that it ran
        return int(self.learner.best_iteration + 1 if is_cut else self.rounds_built())

    def fixed_rounds(self, rounds: int) -> Settings:
        others = [one for one in self.settings["callbacks"] or () if one not in self._stopping_callbacks]
        return {self.rounds: rounds, "early_stopping_rounds": None, "callbacks": others or None}


LIBRARY = XGBoost

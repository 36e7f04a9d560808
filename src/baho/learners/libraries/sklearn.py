"""scikit-learn. Its estimators are told apart by their base classes."""

import inspect
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from math import ceil, inf
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import sklearn
from sklearn.linear_model import LogisticRegression
from sklearn.utils.fixes import parse_version

from baho.data.containers import Features
from baho.learners.hyperparameters import Hyperparameter, Objective, log_grid, ordered_grid, rounds_grid
from baho.learners.library import Boosting, Library, hyperparameters, library_of
from baho.learners.protocols import Estimator, Settings
from baho.learners.structure import base_classes, class_name, settings
from baho.learners.wrappers import members

# Values to try, from the simplest model to the most flexible, in steps of about a factor of two.
_DEPTHS = (1, 2, 3, 4, 6, 8, 12, None)
_LEAF_SIZES = (320, 160, 80, 40, 20, 10, 5, 1)
_NEIGHBOURS = (200, 100, 50, 25, 12, 6, 3, 1)

_FEW_TREES, _MANY_TREES = 15, 200  # of a forest: the least when changes are screened, and when it is tuned
_WIDE_LAYER = 256  # units: three times as many would make each fit too slow

# For each family: the penalty's name, and the weakest and strongest values that are commonly of use.
_PENALTIES = {
    "_BaseRidge": ("alpha", 1e-2, 1e4),
    "ElasticNet": ("alpha", 1e-3, 1e-1),
    "BaseSGD": ("alpha", 1e-6, 1e-1),
    "BaseMultilayerPerceptron": ("alpha", 1e-4, 30),
    "_GeneralizedLinearRegressor": ("alpha", 1e-4, 10),
    "HuberRegressor": ("alpha", 1e-4, 1e3),
    "QuantileRegressor": ("alpha", 1e-4, 1),
    "KernelRidge": ("alpha", 1e-3, 100),
    "_BaseDiscreteNB": ("alpha", 1e-2, 10),
    "GaussianNB": ("var_smoothing", 1e-9, 1),
    "LogisticRegression": ("C", 100, 1e-3),
    "BaseLibSVM": ("C", 100, 1e-2),
    "LinearSVC": ("C", 10, 1e-4),
    "LinearSVR": ("C", 10, 1e-3),
}


_OBJECTIVES = {"absolute_error": "mae", "poisson": "poisson_deviance", "gamma": "gamma_deviance"}


class ScikitLearn(Library):
    @property
    def settings(self) -> Settings:
        """NumPy's numbers as Python's: scikit-learn reads any whole number as a count, and any float as a share."""
        own = settings(self.learner)
        return own | {name: value.item() for name, value in own.items() if isinstance(value, np.generic)}

    @property
    def objective(self) -> str | None:
        family, own = base_classes(self.learner), self.settings
        if own.get("loss") == "quantile" or "QuantileRegressor" in family:
            return f"pinball@{own['quantile' if 'quantile' in own else 'alpha']:g}"
        if "TweedieRegressor" in family:
            return f"tweedie_deviance@{own['power']:g}" if own["power"] >= 1 else None
        if family & {"PoissonRegressor", "GammaRegressor"}:
            return _OBJECTIVES["poisson" if "PoissonRegressor" in family else "gamma"]
        picks_inliers = "RANSACRegressor" in family  # which is all that its loss does
        return None if picks_inliers else _OBJECTIVES.get(str(own.get("loss") or own.get("criterion")))

    def trained_for(self, objective: Objective) -> Settings | None:
        family, own = base_classes(self.learner), self.settings
        if family & {"BaseDecisionTree", "BaseForest"}:
            return _named_loss("criterion", objective, ("squared", "absolute", "poisson"))
        if "SGDRegressor" in family and objective.kind == "absolute":
            return {"loss": "epsilon_insensitive", "epsilon": 0.0}
        if "MLPRegressor" in family and "loss" in own:
            return _named_loss("loss", objective, ("squared", "poisson"))
        if "QuantileRegressor" in family and objective.kind in ("absolute", "quantile"):
            return {"quantile": objective.parameter or 0.5}
        return None

    def search_space(self, rows: int) -> dict[str, Sequence[Any]]:
        family, space = base_classes(self.learner), super().search_space(rows)
        if "BaseForest" in family:
            trees = max(self.settings["n_estimators"], _MANY_TREES)
            return {
                "n_estimators": (trees,),
                "min_samples_leaf": (1, 2, 3, 5, 10),
                "max_features": (0.15, 0.3, 0.5, 0.8),
            }
        if "BaseLibSVM" in family and self.settings["kernel"] == "rbf":
            return {"C": (0.3, 1.0, 3.0, 10.0, 30.0), "gamma": ("scale", 0.003, 0.01, 0.03, 0.1, 0.3)}
        return space

    def for_screening(self) -> Settings:
        trees = self.settings["n_estimators"] if "BaseForest" in base_classes(self.learner) else 0
        return {"n_estimators": max(trees // 5, _FEW_TREES)} if trees >= 2 * _FEW_TREES else {}

    @property
    def addresses_columns(self) -> bool:
        by_position = ("categorical_features", "monotonic_cst", "interaction_cst")
        return any(not isinstance(self.settings.get(name), str | None) for name in by_position)

    def run_settings(self, seed: int) -> Settings:
        """None is one job already, and `LogisticRegression` deprecates any other value."""
        fixed = super().run_settings(seed)
        return fixed if self.settings.get("n_jobs") else {name: fixed[name] for name in fixed if name != "n_jobs"}

    @property
    def is_tree_based(self) -> bool:
        return bool(base_classes(self.learner) & {"BaseDecisionTree", "BaseForest"})

    def hyperparameters(self, rows: int) -> Iterator[Hyperparameter | None]:
        family, own = base_classes(self.learner), self.settings
        if class_name(self.learner).endswith("CV"):
            return  # it tunes itself
        yield from (*_penalty(family, own), *_of_kernel(family, own), *_of_network(family, own))
        if "KNeighborsMixin" in family:
            yield ordered_grid("n_neighbors", own, [k for k in _NEIGHBOURS if k <= max(rows / 3, 1)])
        if self.is_tree_based:
            yield from _of_trees(family, own, rows)
        if "BaseWeightBoosting" in family:
            yield rounds_grid("n_estimators", own["n_estimators"])
        if "QuadraticDiscriminantAnalysis" in family and own.get("solver", "svd") == "svd":
            yield ordered_grid("reg_param", own, [0.9, 0.5, 0.1, 0.01, 0.0])

    def joint_settings(self, *, more_flexible: bool) -> list[Settings]:
        family, own = base_classes(self.learner), self.settings
        if more_flexible:
            return _without_limits(family, own) if self.is_tree_based else []
        if "BaseForest" in family and own["n_estimators"] < 100:
            return [{"n_estimators": 150}, {"n_estimators": 150, "min_samples_leaf": 4}]  # more trees, less variance
        if "LogisticRegression" in family and own.get("penalty", "l2") is None:
            usual = inspect.signature(LogisticRegression).parameters["penalty"].default  # L2, however it is spelled
            return [{"penalty": usual, "C": strength} for strength in (10.0, 1.0, 0.1, 0.01)]
        if "LinearDiscriminantAnalysis" in family and own["shrinkage"] is own["covariance_estimator"] is None:
            return [{"solver": "lsqr", "shrinkage": "auto"}]
        return []


class GradientBoosting(Boosting, ScikitLearn):
    """With `n_iter_no_change` it stops early on a random share of its rows, and takes no other."""

    @property
    def stops_early(self) -> bool:
        return self.settings["n_iter_no_change"] is not None

    def needs_stopping_set(self, *, rows_are_related: bool) -> bool:
        return False

    def trained_for(self, objective: Objective) -> Settings | None:
        return _named_loss("loss", objective, ("squared", "absolute", "quantile"), quantile="alpha")

    def rounds_built(self) -> int:
        return int(self.learner.n_estimators_)

    def rounds_used(self) -> int | None:
        return self.rounds_built() if self.stops_early else None


class HistGradientBoosting(Boosting, ScikitLearn):
    rounds = "max_iter"
    penalties = ("l2_regularization",)
    other_values: ClassVar = {
        "min_samples_leaf": (3, 5, 10, 20, 40),
        "max_features": (0.2, 0.4, 0.7, 1.0),
        "l2_regularization": (0.0, 1.0, 5.0),
    }

    def trained_for(self, objective: Objective) -> Settings | None:
        return _named_loss("loss", objective, ("squared", "absolute", "quantile", "poisson", "gamma"))

    @property
    def stops_early(self) -> bool:
        return self.settings["early_stopping"] is True

    def needs_stopping_set(self, *, rows_are_related: bool) -> bool:
        """It draws its own at random, which is fair unless the rows are related."""
        return self.stops_early and rows_are_related

    def stopping_arguments(
        self, X: Features, y: np.ndarray, weights: np.ndarray | None, labels: np.ndarray
    ) -> Settings:
        return {"X_val": X, "y_val": y, "sample_weight_val": weights}

    def categories(self, text: Collection[str]) -> dict[str, Sequence[Any]]:
        if self.learner.is_categorical_ is None or not hasattr(self.learner, "feature_names_in_"):
            return {}
        names = self.learner.feature_names_in_[self.learner.is_categorical_]
        found = self.learner._preprocessor.named_transformers_["encoder"].categories_
        return {name: pd.Index(levels).dropna().tolist() for name, levels in zip(names, found, strict=True)}

    def rounds_built(self) -> int:
        return int(self.learner.n_iter_)

    def rounds_used(self) -> int | None:
        return self.rounds_built() if self.stops_early else None

    def fixed_rounds(self, rounds: int) -> Settings:
        return {self.rounds: rounds, "early_stopping": False}

    def class_weights(self, counts: Mapping[Any, int]) -> list[Settings]:
        """No weights by label, since some releases look them up by the classes' codes."""
        return super().class_weights(counts)[:1]


class Ensemble(ScikitLearn):
    """Voting or stacking. Each member's usual setting goes by the member's name."""

    @property
    def is_tree_based(self) -> bool:
        return all(library_of(member).is_tree_based for member in members(self.learner).values())

    @property
    def objective(self) -> str | None:
        if "_BaseStacking" in base_classes(self.learner):
            final = self.learner.final_estimator
            return None if final is None else library_of(final).objective
        found = {library_of(member).objective for member in members(self.learner).values()}
        return found.pop() if len(found) == 1 else None

    def hyperparameters(self, rows: int) -> Iterator[Hyperparameter]:
        for name, member in members(self.learner).items():
            yield from (replace(one, name=f"{name}__{one.name}") for one in hyperparameters(member, rows)[:1])

    def class_weights(self, counts: Mapping[Any, int]) -> list[Settings]:
        """For all the members at once. They are shown the classes' codes."""
        by_code = dict(enumerate(counts[label] for label in sorted(counts)))
        firsts = {name: library_of(member).class_weights(by_code)[:1] for name, member in members(self.learner).items()}
        move = {
            f"{name}__{key}": value for name, moves in firsts.items() for one in moves for key, value in one.items()
        }
        return [move] if move else []


def describe(learner: Estimator) -> Library:
    family = base_classes(learner)
    if "BaseHistGradientBoosting" in family:
        return HistGradientBoosting(learner)
    if "BaseGradientBoosting" in family:
        return GradientBoosting(learner)
    return Ensemble(learner) if members(learner) else ScikitLearn(learner)


LIBRARY = describe


def _named_loss(
    setting: str, objective: Objective, known: Sequence[str], quantile: str = "quantile"
) -> Settings | None:
    if objective.kind not in known:
        return None
    name = f"{objective.kind}_error" if objective.kind in ("squared", "absolute") else objective.kind
    return {setting: name} | ({quantile: objective.parameter} if name == "quantile" else {})


def _without_limits(family: set[str], own: Settings) -> list[Settings]:
    unlimited = {"max_depth": None, "max_leaf_nodes": None, "ccp_alpha": 0.0, "min_impurity_decrease": 0.0}
    lifted = {name: value for name, value in unlimited.items() if own.get(name, value) != value}
    sizes = (10, 30) if "BaseDecisionTree" in family else (3,)
    moves: list[Settings] = [lifted | {"min_samples_leaf": size} for size in sizes if lifted]
    if "BaseDecisionTree" in family and (own["max_depth"] or inf) < 4:
        moves.append({"max_depth": 4, "min_samples_leaf": 20})
    return moves


def _penalty(family: set[str], own: Settings) -> Iterator[Hyperparameter]:
    for ancestor, (name, weak, strong) in _PENALTIES.items():
        if ancestor in family and isinstance(own.get(name), int | float) and own.get("penalty", "l2") is not None:
            yield log_grid(name, own[name], strong=strong, weak=weak)
            return


def _of_kernel(family: set[str], own: Settings) -> Iterator[Hyperparameter]:
    if family & {"BaseLibSVM", "KernelRidge"} and own["kernel"] == "rbf" and isinstance(own["gamma"], int | float):
        yield log_grid("gamma", own["gamma"], strong=1e-3, weak=1)


def _of_network(family: set[str], own: Settings) -> Iterator[Hyperparameter]:
    if "BaseMultilayerPerceptron" in family:
        layers = tuple(np.atleast_1d(own["hidden_layer_sizes"]).tolist())
        narrower = tuple(width // 4 for width in layers)
        wider = tuple(max(width * 3, 64) for width in layers)
        simpler = (narrower,) if all(narrower) else ()
        more_flexible = (wider,) if max(layers, default=0) < _WIDE_LAYER else ()
        yield Hyperparameter("hidden_layer_sizes", layers, simpler, more_flexible)


def _of_trees(family: set[str], own: Settings, rows: int) -> Iterator[Hyperparameter | None]:
    lone = "BaseDecisionTree" in family
    leaf = own["min_samples_leaf"]
    in_rows = own | {"min_samples_leaf": leaf if isinstance(leaf, int) else ceil(leaf * rows)}
    sizes = [size for size in (_LEAF_SIZES if lone else (25, 10, 4, 1)) if size <= max(rows / 6, 1)]
    leaves = ordered_grid("min_samples_leaf", in_rows, sizes, most=6)
    depth = ordered_grid("max_depth", own, _DEPTHS[1:-2] if own["max_depth"] is None else _DEPTHS)
    if own["max_depth"] is not None:
        yield from (depth, leaves)
    else:
        yield from (leaves, depth) if lone else (leaves,)
    if own.get("max_leaf_nodes"):
        yield ordered_grid("max_leaf_nodes", own, [2, 4, 8, 16, 32, 64, 256, None])
    split = own["min_samples_split"]
    if (split := split if isinstance(split, int) else ceil(split * rows)) > 2:
        yield ordered_grid("min_samples_split", {"min_samples_split": split}, [200, 100, 40, 10, 2])
    for name in ("ccp_alpha", "min_impurity_decrease"):
        if own.get(name):
            yield Hyperparameter(
                name, own[name], (own[name] * 3,), (own[name] / 3, own[name] / 10, own[name] / 100, 0.0)
            )
    columns = own["max_features"]
    if columns is None or (isinstance(columns, float) and columns == 1):  # the whole number 1 is one column
        yield None if lone else Hyperparameter("max_features", columns, (0.5, "sqrt"), ())
    elif isinstance(columns, str):
        yield None if lone else Hyperparameter("max_features", columns, (), (0.5,))
    elif isinstance(columns, int) or columns < 0.5:
        yield Hyperparameter("max_features", columns, (), (1.0,))


def has_temperature() -> bool:
    """Whether `CalibratedClassifierCV` offers temperature scaling."""
    return bool(parse_version(sklearn.__version__) >= parse_version("1.8"))

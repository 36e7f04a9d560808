"""scikit-learn. Its estimators are told apart by their base classes."""

from collections.abc import Iterator
from math import inf

import numpy as np

from baho.models.boosting import Boosting
from baho.models.hyperparameters import Hyperparameter, log_grid, ordered_grid, rounds_grid
from baho.models.library import Library
from baho.models.protocols import Estimator, Settings
from baho.models.structure import base_classes, class_name, settings

_DEPTHS = (1, 2, 3, 4, 6, 8, 12, None)
_LEAF_SIZES = (320, 160, 80, 40, 20, 10, 5, 1)
_NEIGHBOURS = (200, 100, 50, 25, 12, 6, 3, 1)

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


class HistGradientBoosting(Boosting):
    rounds = "max_iter"


class ScikitLearn(Library):
    @property
    def is_tree_based(self) -> bool:
        return bool(base_classes(self.learner) & {"BaseDecisionTree", "BaseForest"})

    def hyperparameters(self, rows: int) -> Iterator[Hyperparameter | None]:
        family, own = base_classes(self.learner), settings(self.learner)
        if class_name(self.learner).endswith("CV"):
            return  # it tunes itself
        yield from (*_penalty(family, own), *_of_kernel(family, own), *_of_network(family, own))
        if "KNeighborsMixin" in family:
            yield ordered_grid("n_neighbors", own, [k for k in _NEIGHBOURS if k <= max(rows / 3, 1)])
        if self.is_tree_based:
            yield from _of_trees(family, own, rows)
        if "BaseWeightBoosting" in family:
            yield rounds_grid("n_estimators", own["n_estimators"])
        if "QuadraticDiscriminantAnalysis" in family:
            yield ordered_grid("reg_param", own, [0.9, 0.5, 0.1, 0.01, 0.0])

    def joint_settings(self, *, more_flexible: bool) -> list[Settings]:
        family, own = base_classes(self.learner), settings(self.learner)
        if more_flexible:
            return _without_limits(family, own) if self.is_tree_based else []
        if "BaseForest" in family and own["n_estimators"] < 100:
            return [{"n_estimators": 150}, {"n_estimators": 150, "min_samples_leaf": 4}]  # more trees, less variance
        if "LogisticRegression" in family and own.get("penalty", "l2") is None:
            return [{"penalty": "l2", "C": strength} for strength in (10.0, 1.0, 0.1, 0.01)]
        if "LinearDiscriminantAnalysis" in family and own["shrinkage"] is None:
            return [{"solver": "lsqr", "shrinkage": "auto"}]
        return []


def describe(learner: Estimator) -> Library:
    family = base_classes(learner)
    if "BaseHistGradientBoosting" in family:
        return HistGradientBoosting(learner)
    return Boosting(learner) if "BaseGradientBoosting" in family else ScikitLearn(learner)


LIBRARY = describe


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
        yield Hyperparameter(
            "hidden_layer_sizes", layers, (narrower,) * all(narrower), (wider,) * (max(layers, default=0) < 256)
        )


def _of_trees(family: set[str], own: Settings, rows: int) -> Iterator[Hyperparameter | None]:
    lone = "BaseDecisionTree" in family
    leaf = own["min_samples_leaf"]
    in_rows = own | {"min_samples_leaf": leaf if isinstance(leaf, int) else max(round(leaf * rows), 1)}
    sizes = [size for size in (_LEAF_SIZES if lone else (25, 10, 4, 1)) if size <= max(rows / 6, 1)]
    leaves = ordered_grid("min_samples_leaf", in_rows, sizes, most=6)
    depth = ordered_grid("max_depth", own, _DEPTHS[1:-2] if own["max_depth"] is None else _DEPTHS)
    yield from [leaves, depth if lone else None] if own["max_depth"] is None else [depth, leaves]
    if own.get("max_leaf_nodes"):
        yield ordered_grid("max_leaf_nodes", own, [2, 4, 8, 16, 32, 64, 256, None])
    if own["min_samples_split"] > 2:
        yield ordered_grid("min_samples_split", own, [200, 100, 40, 10, 2])
    for name in ("ccp_alpha", "min_impurity_decrease"):
        if own.get(name):
            yield Hyperparameter(
                name, own[name], (own[name] * 3,), (own[name] / 3, own[name] / 10, own[name] / 100, 0.0)
            )
    if not lone and own["max_features"] in (None, 1.0, "sqrt", "log2"):
        every = own["max_features"] in (None, 1.0)
        yield Hyperparameter(
            "max_features", own["max_features"], (0.5, "sqrt") if every else (), () if every else (0.5,)
        )

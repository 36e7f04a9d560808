"""Which settings limit which estimator, and what values are worth trying on either side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf, isfinite
from typing import Any

import numpy as np

from baho.models.recipes import Estimator
from baho.models.structure import base_classes, find_learner, library, settings

Settings = dict[str, Any]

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


@dataclass(frozen=True)
class Hyperparameter:
    """One setting. On each side, the values nearest to the current one come first."""

    name: str
    current: Any
    simpler: tuple[Any, ...]
    more_flexible: tuple[Any, ...]

    @property
    def ladder(self) -> tuple[Any, ...]:
        """From the most regularized value to the most flexible."""
        return (*reversed(self.simpler), self.current, *self.more_flexible)


def hyperparameters(estimator: Estimator, rows: int) -> list[Hyperparameter]:
    """The settings that limit an estimator trained on this many rows, the usual one first."""
    learner = find_learner(estimator)[1]
    family, own = base_classes(learner), settings(learner)
    if library(learner) == "sklearn" and type(learner).__name__.endswith("CV"):
        return []  # it tunes itself
    found: list[Hyperparameter | None] = [*_penalty(family, own), *_of_kernel(family, own), *_of_network(family, own)]
    if "KNeighborsMixin" in family:
        found.append(_on_ladder("n_neighbors", own, [k for k in _NEIGHBOURS if k <= max(rows / 3, 1)]))
    if family & {"BaseDecisionTree", "BaseForest"}:
        found += _of_trees(family, own, rows)
    if _is_boosting(family):
        found += _of_boosting(family, own)
    if "BaseWeightBoosting" in family:
        found.append(_rounds("n_estimators", own["n_estimators"]))
    if "QuadraticDiscriminantAnalysis" in family:
        found.append(_on_ladder("reg_param", own, [0.9, 0.5, 0.1, 0.01, 0.0]))
    return [parameter for parameter in found if parameter and (parameter.simpler or parameter.more_flexible)]


def joint_moves(estimator: Estimator, *, more_flexible: bool) -> list[Settings]:
    """Changes of several settings at once, which no single setting would find."""
    learner = find_learner(estimator)[1]
    family, own = base_classes(learner), settings(learner)
    moves: list[Settings] = []
    if family & {"BaseDecisionTree", "BaseForest"} and more_flexible:
        unlimited = {"max_depth": None, "max_leaf_nodes": None, "ccp_alpha": 0.0, "min_impurity_decrease": 0.0}
        lifted = {name: value for name, value in unlimited.items() if own.get(name, value) != value}
        sizes = (10, 30) if "BaseDecisionTree" in family else (3,)
        moves = [lifted | {"min_samples_leaf": size} for size in sizes if lifted]
        if "BaseDecisionTree" in family and (own["max_depth"] or inf) < 4:
            moves.append({"max_depth": 4, "min_samples_leaf": 20})
    if "BaseForest" in family and not more_flexible and own["n_estimators"] < 100:
        moves = [{"n_estimators": 150}, {"n_estimators": 150, "min_samples_leaf": 4}]  # more trees, less variance
    if _is_boosting(family):
        rounds = _rounds_name(own)
        stunted = (own[rounds] or 100) * (own["learning_rate"] or 0.3) < 3
        if more_flexible and stunted:
            moves = [{"learning_rate": 0.1, rounds: 150, "max_depth": 5}]
        if not more_flexible and not stunted and not 0 < (own["max_depth"] or -1) <= 3:
            moves = [{"learning_rate": 0.05, rounds: 150, "max_depth": 3}]
    if "LogisticRegression" in family and own.get("penalty", "l2") is None and not more_flexible:
        moves = [{"penalty": "l2", "C": strength} for strength in (10.0, 1.0, 0.1, 0.01)]
    if "LinearDiscriminantAnalysis" in family and own["shrinkage"] is None and not more_flexible:
        moves = [{"solver": "lsqr", "shrinkage": "auto"}]
    return moves


def _penalty(family: set[str], own: Settings) -> Iterator[Hyperparameter]:
    for ancestor, (name, weak, strong) in _PENALTIES.items():
        if ancestor in family and isinstance(own.get(name), int | float) and own.get("penalty", "l2") is not None:
            yield _on_scale(name, own[name], strong=strong, weak=weak)
            return


def _of_kernel(family: set[str], own: Settings) -> Iterator[Hyperparameter]:
    if family & {"BaseLibSVM", "KernelRidge"} and own["kernel"] == "rbf" and isinstance(own["gamma"], int | float):
        yield _on_scale("gamma", own["gamma"], strong=1e-3, weak=1)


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
    leaves = _on_ladder("min_samples_leaf", in_rows, sizes, most=6)
    depth = _on_ladder("max_depth", own, _DEPTHS[1:-2] if own["max_depth"] is None else _DEPTHS)
    yield from [leaves, depth if lone else None] if own["max_depth"] is None else [depth, leaves]
    if own.get("max_leaf_nodes"):
        yield _on_ladder("max_leaf_nodes", own, [2, 4, 8, 16, 32, 64, 256, None])
    if own["min_samples_split"] > 2:
        yield _on_ladder("min_samples_split", own, [200, 100, 40, 10, 2])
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


def _is_boosting(family: set[str]) -> bool:
    return bool(family & {"BaseGradientBoosting", "BaseHistGradientBoosting", "LGBMModel", "XGBModel"})


def _rounds_name(own: Settings) -> str:
    return "max_iter" if "max_iter" in own else "n_estimators"


def _of_boosting(family: set[str], own: Settings) -> Iterator[Hyperparameter | None]:
    if "XGBModel" in family:  # None stands for the library's default
        defaults = {"n_estimators": 100, "max_depth": 6, "learning_rate": 0.3}
        own = own | {name: value for name, value in defaults.items() if own[name] is None}
    yield _rounds(_rounds_name(own), own[_rounds_name(own)])
    if (own["max_depth"] or -1) > 0:
        yield _on_ladder("max_depth", own, [1, 2, 3, 5, 8], most=2)
    elif own.get(leaves := "num_leaves" if "num_leaves" in own else "max_leaf_nodes"):
        yield _on_ladder(leaves, own, [4, 10, 31, 90], most=2)
    if not 0.04 <= own["learning_rate"] <= 0.2:
        yield _on_ladder("learning_rate", own, [0.05, 0.1], most=2)
    leaf = "min_child_samples" if "min_child_samples" in own else "min_samples_leaf"
    if own.get(leaf, 0) >= 20:
        yield _on_ladder(leaf, own, [20, 5] if own[leaf] > 20 else [50, 5], most=2)


def _rounds(name: str, current: int) -> Hyperparameter:
    fewer = tuple(dict.fromkeys(rounds for rounds in (current // 2, current // 4) if rounds))
    return Hyperparameter(
        name, current, fewer, (current * 3,) if current >= 50 else (current * 3, max(100, current * 6))
    )


def _on_ladder(name: str, own: Settings, ladder: Sequence[Any], most: int = 5) -> Hyperparameter | None:
    """The values of `ladder`, which runs from simple to flexible, on either side of the current one. None is no limit."""

    def size(value: Any) -> float:
        return inf if value is None else value

    if not ladder:
        return None
    direction = 1 if size(ladder[0]) < size(ladder[-1]) else -1
    simpler = [value for value in reversed(ladder) if direction * size(value) < direction * size(own[name])]
    more_flexible = [value for value in ladder if direction * size(value) > direction * size(own[name])]
    return Hyperparameter(name, own[name], _spread(simpler, most), _spread(more_flexible, most))


def _spread(values: list[Any], most: int) -> tuple[Any, ...]:
    return tuple(values[place] for place in np.linspace(0, len(values) - 1, min(most, len(values))).round().astype(int))


def _on_scale(name: str, current: float, *, strong: float, weak: float) -> Hyperparameter:
    """Even steps on a log scale, as far as the usual extreme and at least a hundredfold."""

    def towards(end: float, rising: bool) -> tuple[float, ...]:
        end = max(end, current * 100) if rising else min(end, current / 100)
        return tuple(float(f"{value:.0e}") for value in np.geomspace(current, end, 5)[1:])

    if current == 0 or not isfinite(current):  # no penalty at all
        return Hyperparameter(
            name, current, tuple(float(f"{value:.0e}") for value in np.geomspace(weak, strong, 5)), ()
        )
    return Hyperparameter(name, current, towards(strong, strong > weak), towards(weak, weak > strong))


def spell(changes: Settings) -> str:
    return ", ".join(f"{name}={spell_value(value)}" for name, value in changes.items())


def spell_value(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)

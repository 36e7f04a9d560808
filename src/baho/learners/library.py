"""What baho knows of the library that an estimator comes from. `libraries/` has one file for each."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np

from baho.data.containers import Features
from baho.discovery import module_names
from baho.errors import InputError, suggest
from baho.learners.hyperparameters import Hyperparameter
from baho.learners.objectives import Objective
from baho.learners.protocols import Estimator, Settings
from baho.learners.structure import settings
from baho.learners.wrappers import find_learner, members, searched

_PACKAGE = "baho.learners.libraries"
_KNOWN = frozenset(module_names(_PACKAGE))


class Library:
    """One estimator, seen through its library. The defaults are for a library that baho does not know."""

    needs_class_codes = False  # it takes only the labels 0, 1, 2 …
    takes_new_categories = True  # in a column of pandas' type "category"
    threads = "n_jobs"

    def __init__(self, learner: Estimator) -> None:
        self.learner = learner

    @cached_property
    def given(self) -> Settings:
        """As `get_params` has them, which is slow in some libraries."""
        return settings(self.learner)

    @property
    def settings(self) -> Settings:
        """The values in force, under their usual names."""
        return dict(self.given)

    def first_set(self, names: Sequence[str]) -> str | None:
        return next((name for name in names if self.given.get(name) is not None), None)

    def name_in_force(self, name: str) -> str | None:
        """The name to set, of those that this setting goes by; None where there is no such setting."""
        return name if name in self.given else None

    def set(self, changes: Settings) -> None:
        """In place, each by its name in force."""
        self.learner.set_params(**{self.name_in_force(name) or name: value for name, value in changes.items()})
        vars(self).pop("given", None)

    @property
    def is_tree_based(self) -> bool:
        return False

    @property
    def objective(self) -> str | None:
        """The metric that a regressor is trained for, unless that is squared error."""
        return None

    @property
    def addresses_columns(self) -> bool:
        """Whether its settings name some columns, or give their positions."""
        return False

    def hyperparameters(self, rows: int) -> Iterable[Hyperparameter | None]:
        """The settings that limit it when trained on this many rows, the usual one first."""
        return ()

    def joint_settings(self, *, more_flexible: bool) -> list[Settings]:
        """Changes of several settings at once, which no single one would find."""
        return []

    def search_space(self, rows: int) -> dict[str, Sequence[Any]]:
        """The values that `improve` draws from when it tunes."""
        return {one.name: one.ladder for one in self.hyperparameters(rows) if one}

    def for_screening(self) -> Settings:
        """The settings of a cheaper model that ranks changes as this one would, if there is such a model."""
        return {}

    def trained_for(self, objective: Objective) -> Settings | None:
        """The settings with which a regressor minimises this loss; None where it cannot."""
        return None

    def class_weights(self, counts: Mapping[Any, int]) -> list[Settings]:
        """Other ways to weigh classes of these sizes."""
        if "class_weight" not in self.settings:
            return []
        moves: list[Settings] = [{"class_weight": None if self.settings["class_weight"] == "balanced" else "balanced"}]
        most = max(counts.values())
        if len(counts) == 2 and most > 4 * min(counts.values()):
            halfway = {label: round(round(most / count, 1) ** 0.5, 1) for label, count in counts.items()}
            moves.append({"class_weight": halfway})
        return moves

    def run_settings(self, seed: int) -> Settings:
        """For a fit that is repeatable, silent and on one core, since the cores are shared out by fit."""
        own = self.settings
        seeded = {"random_state": seed} if own.get("random_state", 0) is None else {}
        return seeded | ({self.threads: 1} if self.threads in own else {})

    def needs_stopping_set(self, *, rows_are_related: bool) -> bool:
        """Whether it stops early on rows that baho must give it. Rows are related by groups or by time."""
        return False

    def stopping_arguments(
        self, X: Features, y: np.ndarray, weights: np.ndarray | None, labels: np.ndarray
    ) -> Settings:
        """The arguments by which `fit` takes that set. `labels` are the targets of the training rows."""
        return {}

    def categories(self, text: Collection[str]) -> dict[str, Sequence[Any]]:
        """Of a fitted learner: the levels of each column that it took as a category. `text` names columns of words."""
        return {}

    def rounds_used(self) -> int | None:
        """Of a fitted booster that stops early."""
        return None

    def fixed_rounds(self, rounds: int) -> Settings:
        """The settings for this many rounds, with no early stopping."""
        return {}


def library_of(estimator: Estimator) -> Library:
    """For the learner inside the estimator."""
    return library_of_part(find_learner(estimator)[1])


def library_of_part(part: Estimator) -> Library:
    """Other libraries build on scikit-learn's classes, so it comes last."""
    packages = [kind.__module__.partition(".")[0] for kind in type(part).__mro__]
    known = sorted((package for package in packages if package in _KNOWN), key=lambda package: package == "sklearn")
    kind: Callable[[Estimator], Library] = import_module(f"{_PACKAGE}.{known[0]}").LIBRARY if known else Library
    return kind(part)


def hyperparameters(estimator: Estimator, rows: int) -> list[Hyperparameter]:
    found = filter(None, library_of(estimator).hyperparameters(rows))
    return [one for one in found if (one.simpler or one.more_flexible) and not is_searched([one.name], estimator)]


def search_space(estimator: Estimator, rows: int) -> dict[str, Sequence[Any]]:
    space = library_of(estimator).search_space(rows)
    return {name: values for name, values in space.items() if not is_searched([name], estimator)}


def joint_settings(estimator: Estimator, *, more_flexible: bool) -> list[Settings]:
    moves = library_of(estimator).joint_settings(more_flexible=more_flexible)
    return [move for move in moves if not is_searched(move, estimator)]


def is_searched(names: Iterable[str], estimator: Estimator) -> bool:
    """Whether a search inside the model would overrule one of these settings, or replace the step that has it."""
    chosen = searched(estimator)
    return bool(chosen) and any(
        f"{locate(name, estimator)}__".startswith(f"{key}__") for name in names for key in chosen
    )


def locate(name: str, model: Estimator) -> str:
    """The full name of a setting, in the spelling that is in force."""
    prefix, learner = find_learner(model)
    if own := library_of_part(learner).name_in_force(name):
        return prefix + own
    head, _, rest = name.partition("__")
    if rest and head in members(learner):
        return f"{prefix}{head}__{locate(rest, members(learner)[head])}"
    known = settings(model, deep=True)
    owner, _, last = name.rpartition("__")
    if hasattr(known.get(owner), "get_params") and (own := library_of_part(known[owner]).name_in_force(last)):
        return f"{owner}__{own}"
    matches = [name] if name in known else [key for key in known if key.endswith(f"__{name}")]
    if len(matches) > 1:
        raise InputError(f'"{name}" is a setting of several steps. Name one: {", ".join(matches)}.')
    if not matches:
        usual = library_of_part(learner).settings
        way_out = suggest(name, usual) if usual else "Give it get_params and set_params, as BaseEstimator does."
        raise InputError(f'{type(learner).__name__} has no setting "{name}". {way_out}')
    return matches[0]

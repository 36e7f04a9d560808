"""What baho knows of the library that an estimator comes from. `libraries/` has one file for each."""

from collections.abc import Callable, Iterable
from importlib import import_module

from baho.discovery import module_names
from baho.models.hyperparameters import Hyperparameter
from baho.models.protocols import Estimator, Settings
from baho.models.structure import find_learner

_PACKAGE = "baho.models.libraries"
_KNOWN = frozenset(module_names(_PACKAGE))


class Library:
    """One learner, seen through its library. The defaults are for a library that baho does not know."""

    needs_class_codes = False  # it takes only the labels 0, 1, 2 …

    def __init__(self, learner: Estimator) -> None:
        self.learner = learner

    @property
    def is_tree_based(self) -> bool:
        return False

    def hyperparameters(self, rows: int) -> Iterable[Hyperparameter | None]:
        """The settings that limit it when trained on this many rows, the usual one first."""
        return ()

    def joint_settings(self, *, more_flexible: bool) -> list[Settings]:
        """Changes of several settings at once, which no single one would find."""
        return []


def library_of(estimator: Estimator) -> Library:
    """For the learner inside the estimator. Other libraries build on scikit-learn's classes, so it comes last."""
    learner = find_learner(estimator)[1]
    packages = [kind.__module__.partition(".")[0] for kind in type(learner).__mro__]
    known = sorted((package for package in packages if package in _KNOWN), key=lambda package: package == "sklearn")
    kind: Callable[[Estimator], Library] = import_module(f"{_PACKAGE}.{known[0]}").LIBRARY if known else Library
    return kind(learner)


def hyperparameters(estimator: Estimator, rows: int) -> list[Hyperparameter]:
    found = library_of(estimator).hyperparameters(rows)
    return [parameter for parameter in found if parameter and (parameter.simpler or parameter.more_flexible)]

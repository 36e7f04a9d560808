"""The one thing that resampling knows about a model: how it fits and predicts, and what else it can do."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, get_args

import numpy as np

from baho.data.containers import Features, Rows
from baho.errors import InputError, suggest
from baho.learners.isolation import seeded_globally
from baho.learners.protocols import Settings

if TYPE_CHECKING:  # they import scikit-learn, and `score` must not
    from baho.data.splits import Fold
    from baho.data.task import Task
    from baho.learners.hyperparameters import Hyperparameter

Capability = Literal["settings", "editing", "shared_steps", "early_stopping", "history"]
Fitted = Any  # whatever a learner's `fit` returns. Only that learner looks inside

_WITHOUT: dict[Capability, str] = {
    "settings": "has no settings to change",
    "editing": "is no estimator that baho can open and edit",
    "shared_steps": "has no steps before its last",
    "early_stopping": "does not stop early",
    "history": "keeps no history of its training",
}


@dataclass(frozen=True)
class Output:
    """What a fitted model gives for some rows. Beside their truth, it becomes `Predictions`."""

    pred: np.ndarray  # numbers, or class codes
    score: np.ndarray | None = None  # of the positive class, or of each class
    is_probability: bool = False
    decision: np.ndarray | None = None  # decision values beside probabilities, for a scorer that asks for them

    def take(self, rows: Rows | slice) -> Output:
        score, decision = (None if values is None else values[rows] for values in (self.score, self.decision))
        return Output(self.pred[rows], score, self.is_probability, decision)


@dataclass(frozen=True)
class Fingerprint:
    """Equal for learners that fit a table alike, so that no fit is made twice."""

    key: str
    shared: tuple[str, ...] = ()  # of its first steps: learners that have the same are fitted one after another
    notes: tuple[str, ...] = ()  # why it would differ in another run, if it would


@dataclass(frozen=True, eq=False)
class FoldRows:
    """One fold of a table, on which several learners are fitted in turn."""

    table: Task
    fold: Fold
    seed: int
    decisions: bool = False  # whether outputs hold decision values beside probabilities
    memo: dict[str, Any] = field(default_factory=dict)  # work that one learner leaves for the next

    @cached_property
    def training(self) -> Task:
        return self.table.take(self.fold.fitted)

    @cached_property
    def validation(self) -> Task:
        return self.table.take(self.fold.validation)


@dataclass(frozen=True)
class Prepared:
    """A fold's features after the steps that a learner shares with others, and the time that those took."""

    train: Features
    validation: Features
    transforms: tuple[Callable[[Features], Features], ...] = ()
    fit_seconds: float = 0.0
    predict_seconds: float = 0.0

    def transform(self, X: Features) -> Features:
        for transform in self.transforms:
            X = transform(X)
        return X


class History(NamedTuple):
    """One fit's losses after each of some steps of training. A loss that is not known is NaN."""

    steps: np.ndarray
    train: np.ndarray
    validation: np.ndarray


@dataclass(frozen=True)
class FittedFold:
    """A learner that was fitted on one fold."""

    fitted: Fitted  # all but the shared steps
    predict: Callable[[Features], Output]  # of prepared features
    prepared: Prepared
    validation: Task
    seconds: float  # to fit, without the shared steps
    converged: bool = True
    rounds: int | None = None  # that early stopping kept
    is_trained: bool = False  # by the user, before the run
    history: Callable[[], History] | None = None  # with the capability "history". It is called only for a report

    def predict_raw(self, X: Features) -> Output:
        return self.predict(self.prepared.transform(X))


@dataclass(frozen=True)
class Solution:
    """One fold's outputs of a learner that was solved together with others, as along a path of penalties."""

    validation: Output | None = None
    training: Output | None = None
    converged: bool = True
    failure: str | None = None


@dataclass(frozen=True, eq=False)
class BaseLearner(ABC):
    """An unfitted model. A subclass needs only `fit`, `predict` and `fingerprint`.

    The other members answer for a model that baho cannot look into. Whatever the user's code raises comes out as a
    `UserCodeError`. A learner is pickled for the workers.
    """

    label: str

    @abstractmethod
    def fit(self, training: Task, seed: int) -> Fitted:
        """A new fitted model. The learner itself does not change."""

    @abstractmethod
    def predict(self, fitted: Fitted, X: Features, training: Task, *, decisions: bool = False) -> Output:
        """The output for these rows, with classes coded as in `training`."""

    @abstractmethod
    def fingerprint(self, data: Task) -> Fingerprint: ...

    @property
    def capabilities(self) -> frozenset[Capability]:
        return frozenset()

    def lacks(self, needs: Sequence[Capability]) -> str | None:
        """Why it cannot serve a remedy or a check with these needs; None if it can."""
        missing = [need for need in needs if need not in self.capabilities]
        return f"{self.label} {_WITHOUT[missing[0]]}" if missing else None

    def relabelled(self, label: str) -> Self:
        return replace(self, label=label)

    # Fitting

    def configured(self) -> AbstractContextManager[object]:
        """Restores its library's global configuration, which a worker does not inherit."""
        return nullcontext()

    def fit_fold(self, rows: FoldRows) -> FittedFold:
        """As `fit`, on one fold. A learner with shared steps or early stopping overrides it."""
        started = time.perf_counter()
        with seeded_globally(rows.seed):
            fitted = self.fit(rows.training, rows.seed)
        predict = partial(self.predict, fitted, training=rows.training, decisions=rows.decisions)
        prepared = Prepared(rows.training.X, rows.validation.X)
        return FittedFold(fitted, predict, prepared, rows.validation, time.perf_counter() - started)

    def for_user(self, fitted: Fitted, training: Task) -> Fitted:
        """The fitted model as the user gets it, which predicts their own labels."""
        return fitted

    @property
    def why_unweighted(self) -> str | None:
        """Why the rows' weights cannot reach its fit; None if they can."""
        return "takes no weights"

    @property
    def is_trained(self) -> bool:
        """Whether the user trained it, so that other rows or columns would not change it."""
        return False

    @property
    def needs_groups(self) -> bool:
        return False

    @property
    def for_screening(self) -> Self:
        """A cheaper learner that ranks changes as this one would, or else itself."""
        return self

    @property
    def has_many_trees(self) -> bool:
        """Such a model is costly to fit, and varies little from one fit to the next."""
        return self.for_screening is not self

    @property
    def is_slow(self) -> bool:
        """Whether one fit may take minutes, as a network's does. Each is then planned, and kept as soon as it ends."""
        return False

    @property
    def kind(self) -> type:
        """The class that does the learning."""
        return type(self)

    @property
    def role(self) -> str | None:
        """Whether it is a "classifier" or a "regressor", where it says."""
        return None

    @property
    def is_tree_based(self) -> bool:
        return False

    @property
    def needs_class_codes(self) -> bool:
        """Whether it takes only the labels 0, 1, 2 …"""
        return False

    @property
    def objective(self) -> str | None:
        """The metric that a regressor is trained for, unless that is squared error."""
        return None

    # Its preprocessing

    @property
    def is_named(self) -> bool:
        """Whether the user gave a name, such as "forest"."""
        return False

    @property
    def is_ours(self) -> bool:
        """Whether baho built all of it."""
        return False

    def fallback(self, data: Task) -> tuple[Self, tuple[str, ...]] | None:
        """What to try if it fails on this table, with notes for the report; else None."""
        return None

    def inputs(self, sample: Task, seed: int) -> list[Features]:
        """The sample as each estimator that learns gets it."""
        return [sample.X]

    def columns_read(self, sample: Task, names: Sequence[str], seed: int) -> list[str]:
        """Which of these columns get through its preprocessing."""
        return list(names)

    def frozen_parts(self, *, predicting: bool) -> list[str]:
        """The names of the parts that no fit changes: those that predict the target, or else the others."""
        return []

    @property
    def unfrozen(self) -> Self:
        """With a fresh fit in place of any frozen part that predicts the target."""
        return self

    # The capability "history": `fit_fold` gives one

    @property
    def history_metric(self) -> str:
        """The name of the loss in its history."""
        return "loss"

    @property
    def history_unit(self) -> str:
        return "epoch"

    # The capability "settings"

    @property
    def settings(self) -> Settings:
        return {}

    @property
    def chosen_settings(self) -> dict[str, str]:
        """Its numbers and words that are not the defaults, as a report shows them."""
        return {}

    def hyperparameters(self, rows: int) -> list[Hyperparameter]:
        """The settings that limit it when trained on this many rows, the usual one first."""
        return []

    def joint_settings(self, *, more_flexible: bool) -> list[Settings]:
        """Changes of several settings at once, which no single one would find."""
        return []

    def search_space(self, rows: int) -> dict[str, Sequence[Any]]:
        """The values that `improve` draws from when it tunes."""
        return {one.name: one.ladder for one in self.hyperparameters(rows)}

    @property
    def round_limit(self) -> tuple[str, int] | None:
        """With early stopping: the setting that caps its rounds, and its value."""
        return None

    def with_settings(self, changes: Settings, why: str = "") -> Self:
        """A learner with other settings. `why` is the comment in its code."""
        raise InputError(f"{self.label} {_WITHOUT['settings']}.")

    @property
    def change(self) -> dict[str, Any]:
        """What `apply` needs in order to get here from the model given."""
        return {"edits": []}

    @property
    def code(self) -> str:
        """Python that makes the same change."""
        return ""


def as_capabilities(needs: Capability | Sequence[Capability]) -> tuple[Capability, ...]:
    """What a remedy or a check declares, as a tuple of known names."""
    listed = (needs,) if isinstance(needs, str) else tuple(needs)
    for need in listed:
        if need not in get_args(Capability):
            raise InputError(f'There is no capability "{need}". {suggest(str(need), get_args(Capability))}')
    return listed

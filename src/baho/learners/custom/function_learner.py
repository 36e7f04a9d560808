"""A training function as baho fits it: with other keywords, or without some columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from importlib import import_module
from importlib.util import find_spec
from numbers import Real
from typing import Any, Self
from uuid import uuid4

from baho.data.containers import Address, Features, column_names, is_stacked
from baho.data.task import Task
from baho.errors import InputError, UserCodeError
from baho.learners.custom.calling import FittedFunction, call_fit, call_predict, history_of
from baho.learners.custom.code_hash import CodeHash
from baho.learners.custom.definition import REQUIRED, SUPPLIED, Learner, keywords_of, name_of, refuse_unknown_keywords
from baho.learners.editing import edits
from baho.learners.editing.code import code_for_function
from baho.learners.editing.edits import Edit
from baho.learners.editing.recipes import from_recipe
from baho.learners.fingerprints import digest
from baho.learners.hyperparameters import Hyperparameter, format_value
from baho.learners.isolation import seeded_in_turn
from baho.learners.learner import BaseLearner, Capability, Fingerprint, Fitted, FittedFold, FoldRows, Output
from baho.learners.protocols import Settings


@dataclass(frozen=True, eq=False)
class FunctionLearner(BaseLearner):
    given: Learner
    source: Fingerprint  # of `given`, taken once, since its functions may count their calls
    imports_torch: bool  # only once it runs, which would be too late to seed it
    changes: tuple[tuple[Settings, str], ...] = ()  # each with the comment in its code
    left_out: Mapping[Address, object] = field(default_factory=dict)  # columns, each with one of its own values
    keeps_places: bool = False  # those columns hold that value, and are not dropped

    @classmethod
    def of(cls, given: Learner, label: str, params: Mapping[str, object]) -> Self:
        """A keyword that has no default starts at its weakest regularization."""
        required = [name for name, default in keywords_of(given.fit).items() if default is REQUIRED]
        start = {name: values[0] for name, values in (given.regularization or {}).items() if name in required}
        start |= params
        if missing := [name for name in required if name not in (*start, *SUPPLIED)]:
            raise InputError(f'{name_of(given.fit)} needs "{missing[0]}" beside X and y. Give that keyword a default.')
        code = CodeHash()
        source = _fingerprint(code, (given.fit, given.predict), label)
        learner = cls(label, given, source, "torch" in code.imports and find_spec("torch") is not None)
        return learner.with_settings(start) if start else learner

    @property
    def capabilities(self) -> frozenset[Capability]:
        return frozenset({"settings", "history"})

    @property
    def _definition(self) -> Learner:
        learner = _with_keywords(self.given, self._changed) if self.changes else self.given
        return learner.without(self._columns) if self.left_out else learner

    @property
    def _changed(self) -> Settings:
        return {name: value for settings, _ in self.changes for name, value in settings.items()}

    @property
    def _columns(self) -> list[Address] | dict[Address, object]:
        return dict(self.left_out) if self.keeps_places else list(self.left_out)

    def fit(self, training: Task, seed: int) -> Fitted:
        if self.imports_torch:
            import_module("torch")
        with seeded_in_turn(seed):
            return call_fit(self._definition, training, seed)

    def fit_fold(self, rows: FoldRows) -> FittedFold:
        fold = super().fit_fold(rows)
        return replace(fold, history=partial(history_of, fold.fitted))

    def predict(self, fitted: Fitted, X: Features, training: Task, *, decisions: bool = False) -> Output:
        with seeded_in_turn(0):  # dropout may have been left on
            return call_predict(self._definition, fitted, X, training, decisions=decisions)

    def for_user(self, fitted: Fitted, training: Task) -> FittedFunction:
        return FittedFunction.of(self._definition, fitted, training)

    def fingerprint(self, data: Task) -> Fingerprint:
        defaults = keywords_of(self.given.fit)
        changed = {
            name: value for name, value in sorted(self._changed.items()) if value is not defaults.get(name, REQUIRED)
        }
        own = _fingerprint(CodeHash(), (changed, self._columns), self.label)
        relations = (data.groups, data.times, data.copies, data.gap) if "validation" in defaults else ()
        return Fingerprint(digest(self.source.key, own.key, *relations), notes=self.source.notes + own.notes)

    @property
    def why_unweighted(self) -> str | None:
        return None if "weights" in keywords_of(self.given.fit) else 'has no keyword "weights"'

    @property
    def is_slow(self) -> bool:
        return True

    def leaving_out(self, constants: Mapping[Address, object], X: Features) -> Self:
        """Named columns are dropped. Others hold a constant, or the function might read a neighbour in their place."""
        return replace(self, left_out=constants, keeps_places=not column_names(X))

    def fallback(self, data: Task) -> tuple[Self, tuple[str, ...]] | None:
        """A formula needs each of its columns, and a constant column cannot be standardised."""
        if not self.left_out or is_stacked(data.X):
            return None
        return replace(self, keeps_places=not self.keeps_places), ()

    @property
    def settings(self) -> Settings:
        return {
            name: value for name, value in keywords_of(self.given.fit).items() if name not in SUPPLIED
        } | self._changed

    @property
    def chosen_settings(self) -> dict[str, str]:
        plain = {name: value for name, value in self.settings.items() if isinstance(value, int | float | str | None)}
        return {name: format_value(value) for name, value in plain.items()}

    def hyperparameters(self, rows: int) -> list[Hyperparameter]:
        ladders = (self.given.regularization or {}).items()
        return [_on_ladder(name, self.settings.get(name), values) for name, values in ladders]

    def with_settings(self, changes: Settings, why: str = "") -> Self:
        refuse_unknown_keywords(self.given.fit, changes)
        return replace(self, changes=(*self.changes, (changes, why)))

    @cached_property
    def _history(self) -> list[Edit]:
        try:
            history = [edits.leave_out(self._columns)] if self.left_out else []
            return history + [edits.explained(edits.set_params(**settings), why) for settings, why in self.changes]
        except InputError:  # a value is no plain data
            return [{"custom": self.label}]

    @property
    def change(self) -> dict[str, Any]:
        return {"edits": self._history, "function": name_of(self.given.fit)}

    @property
    def code(self) -> str:
        """Python that starts with the user's `Learner` in `model`, and leaves the changed one there."""
        if any("custom" in edit for edit in self._history):
            return f"# It has values that cannot be written as code.\n# {' '.join(repr(self._changed).split())}\n"
        defaults = {name: value for name, value in keywords_of(self.given.fit).items() if value is not REQUIRED}
        return code_for_function(defaults, self._history)


def follow(edit: Edit, learner: Learner) -> Learner:
    """The learner after one edit of a report's advice."""
    match edit:
        case {"set": dict(recipes)}:
            refuse_unknown_keywords(learner.fit, recipes)
            return _with_keywords(learner, {name: from_recipe(recipe) for name, recipe in recipes.items()})
        case {"without": columns}:
            return learner.without(from_recipe(columns))
    raise InputError("This change has values that are no plain data, so it cannot be built. Make it by hand.")


def _with_keywords(learner: Learner, keywords: Settings) -> Learner:
    return replace(learner, fit=partial(learner.fit, **keywords))


def _fingerprint(code: CodeHash, value: object, label: str) -> Fingerprint:
    try:
        return Fingerprint(code.of(value))
    except UserCodeError as error:
        note = (
            f"Fits of {label} are not reused in another run, since it holds something that cannot be hashed. {error}."
        )
        return Fingerprint(uuid4().hex, notes=(note,))


def _on_ladder(name: str, current: Any, values: Sequence[Any]) -> Hyperparameter:
    """`values` are weakest first. Another number goes where it falls among them, and anything else before them."""
    place = 0
    if current in values:
        place = values.index(current)
    elif all(isinstance(value, Real) for value in (current, *values)):
        are_rising = values[0] <= values[-1]
        place = sum((value < current) == are_rising for value in values)
    stronger = tuple(value for value in values[place:] if value != current)
    return Hyperparameter(name, current, stronger, tuple(reversed(values[:place])))

"""A model as the user gave it, and as baho has edited it since."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from textwrap import indent
from typing import Any, cast

from sklearn.base import clone

from baho.data.dataset import Dataset
from baho.errors import InputError, UserCodeError, user_code
from baho.models import edits
from baho.models.code import Script, to_code
from baho.models.edits import Edit
from baho.models.named import NAMES, named_model
from baho.models.protocols import Estimator, Predictor
from baho.models.recipes import to_recipe
from baho.models.structure import find_learner, frozen_parts, parts, role


@dataclass(frozen=True)
class ModelSpec:
    """A name or an estimator, with settings to apply to it."""

    model: str | Estimator
    params: Mapping[str, object] = field(default_factory=dict)
    label: str | None = None


ModelLike = str | Predictor | ModelSpec  # as the verbs take it


@dataclass(frozen=True, eq=False)
class Model:
    estimator: Estimator  # unfitted, with every edit carried out
    label: str
    given: Estimator  # before any edit
    name: str | None = None  # of a named model
    history: tuple[Edit, ...] = ()
    is_prepared: bool = False  # baho's preprocessing was put in front of the user's bare estimator

    def edited(self, *changes: Edit, label: str | None = None) -> "Model":
        estimator = self.estimator
        for edit in changes:
            estimator = edits.apply_edit(edit, estimator)
        history = (*self.history, *changes)
        start = max((place for place, edit in enumerate(history) if "replace" in edit), default=0)
        return replace(self, estimator=estimator, label=label or self.label, history=history[start:])

    def replaced(self, estimator: Estimator, label: str) -> "Model":
        """Another estimator altogether. One that is no plain data is still tried, but `apply` cannot rebuild it."""
        try:
            return self.edited(edits.replace(estimator), label=label)
        except InputError:
            return replace(self, estimator=estimator, label=label, history=({"custom": label},))

    @property
    def unfrozen(self) -> "Model":
        """The model with a fresh fit in place of any frozen part that predicts the target."""
        names = frozen_parts(self.estimator, predicting=True)
        return self.edited(edits.unfreeze(names)) if names else self

    @property
    def is_ours(self) -> bool:
        """Whether baho built all of it."""
        return self.name is not None or any("replace" in edit for edit in self.history)

    @property
    def change(self) -> dict[str, Any]:
        """What `apply` needs in order to get here from the model given. A name's meaning depends on the table."""
        named = {"name": self.name, "start": to_recipe(self.given)} if self.name else {}
        return named | {"edits": list(self.history)}

    @property
    def code(self) -> str:
        """Python that leaves this estimator in `model`. If the user gave an estimator, `model` is that at first."""
        if any("custom" in edit for edit in self.history):
            return f"# It has parts that cannot be written as code.\n{indent(repr(self.estimator), '# ')}\n"
        if self.is_ours:
            return to_code(self.estimator)
        script, estimator = Script(), self.given
        script.lines.append(f"model = {script.use('clone', 'sklearn.base')}(model, safe=False)")
        for edit in self.history:
            edits.write(edit, estimator, script)
            estimator = edits.apply_edit(edit, estimator)
        return str(script)


def as_spec(model: object) -> ModelSpec:
    spec = model if isinstance(model, ModelSpec) else ModelSpec("linear" if model is None else cast(Estimator, model))
    if isinstance(spec.model, type):
        raise InputError(f"The model is a class. Pass an instance of it: {spec.model.__name__}().")
    if not isinstance(spec.model, str) and not (hasattr(spec.model, "fit") and hasattr(spec.model, "predict")):
        raise InputError(
            f"The model, a {type(spec.model).__name__}, has no fit and predict. "
            f"Pass a scikit-learn-compatible estimator, or one of {', '.join(NAMES)}."
        )
    return spec


def declared_role(model: object) -> str | None:
    given = as_spec(model).model
    try:
        return None if isinstance(given, str) else role(given)
    except UserCodeError as error:
        raise InputError(f"The model does not follow scikit-learn's estimator API. {error}.") from error


def is_fitted(model: object) -> bool:
    given = as_spec(model).model
    return not isinstance(given, str) and any(map(_has_learned, parts(given)))


def _has_learned(part: Estimator) -> bool:
    state = getattr(part, "__dict__", {})
    boosted = state.get("_Booster") is not None  # LightGBM and XGBoost
    return boosted or any(name.endswith("_") and not name.startswith("_") for name in state)


def resolve(model: object, data: Dataset, seed: int) -> Model:
    """The model for this table. The user's own object is cloned, and never touched again."""
    spec = as_spec(model)
    name = spec.model.strip().lower() if isinstance(spec.model, str) else None
    given = named_model(name, data, seed) if name is not None else _copy(spec.model)
    chosen = ", ".join(f"{key}={value}" for key, value in spec.params.items())
    title = spec.label or name or type(find_learner(given)[1]).__name__
    label = f"{title} ({chosen})" if chosen and not spec.label else title
    resolved = Model(given, label, given, name)
    return resolved.edited(edits.set_params(**spec.params)) if spec.params else resolved


def _copy(estimator: object) -> Estimator:
    try:
        with user_code():
            copied: Estimator = clone(estimator, safe=False)
    except UserCodeError as error:
        raise InputError(f"The model cannot be copied. {error}. Its __init__ must only store its arguments.") from error
    return copied

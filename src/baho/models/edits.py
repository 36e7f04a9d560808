"""The few ways in which baho changes a model. Each edit is plain data that can be carried out or written as code."""

from typing import Any

from sklearn.base import clone
from sklearn.pipeline import FeatureUnion, Pipeline

from baho.errors import InputError, suggest, user_code
from baho.models.code import Script, bracket
from baho.models.protocols import Estimator
from baho.models.recipes import from_recipe, to_recipe
from baho.models.structure import find_learner, settings

Edit = dict[str, Any]


def set_params(**params: object) -> Edit:
    """New settings. A bare name is looked for in the estimator that learns, however deep it lies."""
    return {"set": {name: to_recipe(value) for name, value in params.items()}}


def prepare(transformer: Estimator) -> Edit:
    """A first step, which sees the raw columns."""
    return {"prepare": to_recipe(transformer)}


def insert(name: str, transformer: Estimator) -> Edit:
    """A step just before the last."""
    return {"insert": to_recipe(transformer), "name": name}


def extend(transformer: Estimator) -> Edit:
    """Features made from the raw columns, beside those that the last step already gets."""
    return {"extend": to_recipe(transformer)}


def wrap(wrapper: Estimator) -> Edit:
    """The last step, put inside a wrapper as its first argument."""
    recipe = to_recipe(wrapper)
    recipe["params"].pop("estimator", None)
    return {"wrap": recipe}


def unfreeze(names: list[str]) -> Edit:
    """Unfitted clones in place of frozen parts."""
    return {"unfreeze": names}


def swap(final: Estimator) -> Edit:
    """Another last step."""
    return {"swap": to_recipe(final)}


def replace(estimator: Estimator) -> Edit:
    """Another model altogether."""
    return {"replace": to_recipe(estimator)}


def apply_edit(edit: Edit, model: Estimator) -> Estimator:
    """A new, unfitted estimator."""
    if "custom" in edit:
        raise InputError(
            f'The model "{edit["custom"]}" has parts that a report cannot hold. Build it as its remedy does.'
        )
    with user_code():
        model = clone(model, safe=False)
    *front, (last_name, last) = model.steps if isinstance(model, Pipeline) else [("model", model)]
    match edit:
        case {"set": dict(params)}:
            located = {locate(name, model): from_recipe(value) for name, value in params.items()}
            with user_code():
                return model.set_params(**located)
        case {"replace": recipe}:
            return from_recipe(recipe)
        case {"unfreeze": list(names)}:
            with user_code():
                if names == [""]:
                    return clone(model.estimator)
                return model.set_params(**{name: clone(model.get_params()[name].estimator) for name in names})
        case {"prepare": recipe}:
            front.insert(0, (_unused("prepare", model), from_recipe(recipe)))
        case {"insert": recipe, "name": str(name)}:
            front.append((_unused(name, model), from_recipe(recipe)))
        case {"extend": recipe}:
            union = FeatureUnion(
                [("given", Pipeline(front) if front else "passthrough"), ("added", from_recipe(recipe))]
            )
            front = [(_unused("features", model), union)]
        case {"wrap": {"class": str(), "params": dict(params)} as recipe}:
            slot = "regressor" if recipe["class"].endswith("Regressor") else "estimator"
            last = from_recipe(recipe | {"params": params | {slot: None}}).set_params(**{slot: last})
        case {"swap": recipe}:
            last = from_recipe(recipe)
        case _:
            raise InputError(f"This is not a change that baho knows: {str(edit)[:80]}")
    if isinstance(model, Pipeline):
        with user_code():
            return model.set_params(steps=[*front, (last_name, last)])
    return Pipeline([*front, (last_name, last)]) if front else last


def write(edit: Edit, model: Estimator, script: Script) -> None:
    """Adds the statement that does to `model` what `carry_out` does."""
    piped = isinstance(model, Pipeline)
    match edit:
        case {"set": params}:
            located = {locate(name, model): value for name, value in params.items()}
            script.lines.append(script.call("model.set_params", located))
            return
        case {"unfreeze": names}:
            for name in names:
                fresh = (
                    f"{script.use('clone', 'sklearn.base')}(model{f'.get_params()[{name!r}]' * bool(name)}.estimator)"
                )
                script.lines.append(f"model.set_params(**{{{name!r}: {fresh}}})" if name else f"model = {fresh}")
            return
        case {"prepare": recipe} | {"insert": recipe}:
            name = _unused(edit.get("name", "prepare"), model)
            step = bracket("(", [repr(name), script.expression(recipe)], ")")
            if piped:
                script.lines.append(f"model.steps.insert({0 if 'prepare' in edit else -1}, {step})")
                return
            result = _composite("Pipeline", [step, "('model', model)"], script)
        case {"extend": recipe}:
            given = "model[:-1]" if piped and len(model.steps) > 1 else "'passthrough'"
            added = bracket("(", ["'added'", script.expression(recipe)], ")")
            union = _composite("FeatureUnion", [f"('given', {given})", added], script)
            step = bracket("(", [repr(_unused("features", model)), union], ")")
            result = _composite("Pipeline", [step, "model.steps[-1]" if piped else "('model', model)"], script)
        case {"wrap": recipe}:
            result = script.call(script.use(recipe["class"]), recipe["params"], "model[-1]" if piped else "model")
        case {"swap": recipe} | {"replace": recipe}:
            result = script.expression(recipe)
    if piped and ("wrap" in edit or "swap" in edit):
        script.lines.append(f"model.steps[-1] = {bracket('(', [repr(model.steps[-1][0]), result], ')')}")
    else:
        script.lines.append(f"model = {result}")


def _composite(name: str, steps: list[str], script: Script) -> str:
    return f"{script.use(name)}({bracket('[', steps, ']')})"


def locate(name: str, model: Estimator) -> str:
    """The full name of a setting."""
    prefix, learner = find_learner(model)
    if name in settings(learner):
        return prefix + name
    known = settings(model, deep=True)
    matches = [name] if name in known else [key for key in known if key.endswith(f"__{name}")]
    if len(matches) > 1:
        raise InputError(f'"{name}" is a setting of several steps. Name one: {", ".join(matches)}.')
    if not matches:
        raise InputError(f'{type(learner).__name__} has no setting "{name}". {suggest(name, settings(learner))}')
    return matches[0]


def _unused(name: str, model: Estimator) -> str:
    taken = model.named_steps if isinstance(model, Pipeline) else {}
    while name in taken:
        name += "_again"
    return name

"""Carrying out an edit inside the user's own classes."""

from typing import Any

from sklearn.base import clone
from sklearn.pipeline import FeatureUnion, Pipeline

from baho.errors import InputError, user_code
from baho.learners.editing.edits import Edit
from baho.learners.editing.recipes import Recipe, from_recipe, with_output
from baho.learners.editing.target import transformed
from baho.learners.library import locate
from baho.learners.protocols import Estimator
from baho.learners.structure import library, make_wrappable, settings, unfitted_copy
from baho.learners.wrappers import grids, is_sampler, layers, part_at, places_for_steps

FRAMES = ("pandas", "polars")
ADDED = "added_{}"  # the names of new columns in a frame


def placed(edit: Edit, model: Estimator) -> list[Edit]:
    """The edit, once for each part of this model that it belongs in. An edit with no place is for the whole."""
    if "at" in edit or not edit.keys() & {"prepare", "insert", "extend", "swap"}:
        return [edit]
    places = places_for_steps(model, first=bool(edit.keys() & {"prepare", "extend"}))
    edits = [edit | {"at": place} if place else edit for place in places]
    edits[1:] = [{key: one[key] for key in one if key != "why"} for one in edits[1:]]  # the reason is given once
    return edits + (_renamed_in_grids(model, places[0], edit.get("union")) if "extend" in edit and places[0] else [])


def _renamed_in_grids(model: Estimator, place: str, output: str | None) -> list[Edit]:
    """Steps that move into a union have longer names, which a search round them must use."""
    pipeline, edits = part_at(model, place), []
    if not isinstance(pipeline, Pipeline):
        return []
    moved = {name for name, _ in pipeline.steps[joined_steps(pipeline.steps)]}
    given = f"{unused_name('features', pipeline)}__given__" + "transformer__" * (output in FRAMES)
    for prefix, layer in layers(model):
        inside = f"{place}__".removeprefix(f"{prefix}estimator__")
        names = {
            name: f"{inside}{given}{name.removeprefix(inside)}"
            for grid in grids(layer)[1]
            for name in grid
            if name.startswith(inside) and name.removeprefix(inside).partition("__")[0] in moved
        }
        if names:
            edits.append({"rename": names, "at": prefix.removesuffix("__")})
    return edits


def apply_edit(edit: Edit, model: Estimator) -> Estimator:
    """A new, unfitted estimator."""
    if "custom" in edit:
        raise InputError(
            f'The model "{edit["custom"]}" has parts that a report cannot hold. Build it as its remedy does.'
        )
    model = unfitted_copy(model)
    if not (place := edit.get("at")):
        return _changed(edit, model)
    if place not in settings(model, deep=True):
        raise InputError(
            f'This change is for the part "{place}", which the model lacks. Pass the one that was diagnosed.'
        )
    part = _changed(edit, part_at(model, place))
    with user_code():
        return model.set_params(**{place: part})


def _changed(edit: Edit, model: Estimator) -> Estimator:
    *front, (last_name, last) = model.steps if isinstance(model, Pipeline) else [("model", model)]
    make_wrappable(last)
    match edit:
        case {"set": dict(params)}:
            located = {locate(name, model): from_recipe(value) for name, value in params.items()}
            with user_code():
                return model.set_params(**located)
        case {"replace": recipe}:
            return from_recipe(recipe)
        case {"rename": dict(names)}:
            slot, old = grids(model)
            return model.set_params(**{slot: [{names.get(key, key): grid[key] for key in grid} for grid in old]})
        case {"unfreeze": list(names)}:
            with user_code():
                if names == [""]:
                    return clone(model.estimator)
                return model.set_params(**{name: clone(model.get_params()[name].estimator) for name in names})
        case {"unwrap": str(name)}:
            return part_at(model, name)
        case {"wrap_all": {"class": str(), "params": dict()} as recipe}:
            return from_recipe(recipe).set_params(estimator=model)
        case {"target": {"function": str(function), "factor": factor, "cap": cap}}:
            return transformed(model, function, factor, cap)
        case {"lags": _}:
            return model
        case {"prepare": recipe}:
            front.insert(0, (unused_name("prepare", model), from_recipe(one_step(recipe, model))))
        case {"insert": recipe, "name": str(name)}:
            front.append((unused_name(name, model), from_recipe(one_step(recipe, model))))
        case {"extend": recipe}:
            joined = joined_steps([*front, (last_name, last)])
            given = Pipeline(front[joined]) if front[joined] else "passthrough"
            union = _side_by_side(given, from_recipe(recipe), edit.get("union"))
            front[joined] = [(unused_name("features", model), union)]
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


def _side_by_side(given: Estimator | str, added: Estimator, output: str | None) -> Estimator:
    """A union loses a frame's names where some step does not declare them. `ApplyToCols` reads them off its output."""
    if output in FRAMES:
        from skrub import ApplyToCols  # slow to import

        given, added = given if isinstance(given, str) else ApplyToCols(given), ApplyToCols(added, rename_columns=ADDED)
    union = FeatureUnion([("given", given), ("added", added)])
    return with_output(union.set_params(verbose_feature_names_out=output not in FRAMES), output) if output else union


def joined_steps(steps: list[tuple[str, Any]]) -> slice:
    """The steps that added features go beside: the first run of transformers. A sampler changes the rows."""
    last = len(steps) - 1
    start = next((place for place in range(last) if not is_sampler(steps[place][1])), last)
    return slice(start, next((place for place in range(start, last) if is_sampler(steps[place][1])), last))


def one_step(recipe: Recipe, model: Estimator) -> Recipe:
    """imbalanced-learn's pipeline takes no pipeline as a step, but a union of one it does."""
    if library(model) != "imblearn" or recipe["class"] != "Pipeline":
        return recipe
    return {
        "class": "FeatureUnion",
        "params": {"transformer_list": [{"tuple": ["steps", recipe]}]},
        "output": "default",
    }


def unused_name(name: str, model: Estimator) -> str:
    taken = model.named_steps if isinstance(model, Pipeline) else {}
    while name in taken:
        name += "_again"
    return name

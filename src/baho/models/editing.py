"""Carrying out an edit inside the user's own classes, and writing the code that does the same."""

from typing import Any

from sklearn.base import clone
from sklearn.pipeline import FeatureUnion, Pipeline

from baho.errors import InputError, user_code
from baho.models.cloning import unfitted_copy
from baho.models.code import Script, bracket
from baho.models.edits import Edit
from baho.models.library import locate
from baho.models.protocols import Estimator
from baho.models.recipes import Recipe, from_recipe, with_output
from baho.models.structure import library, settings
from baho.models.wrappers import grids, is_sampler, layers, part_at, places_for_steps

_FRAMES = ("pandas", "polars")


def placed(edit: Edit, model: Estimator) -> list[Edit]:
    """The edit, once for each part of this model that it belongs in. An edit with no place is for the whole."""
    if "at" in edit or not edit.keys() & {"prepare", "insert", "extend", "swap"}:
        return [edit]
    places = places_for_steps(model, first=bool(edit.keys() & {"prepare", "extend"}))
    edits = [edit | {"at": place} if place else edit for place in places]
    return edits + (_renamed_in_grids(model, places[0], edit.get("union")) if "extend" in edit and places[0] else [])


def _renamed_in_grids(model: Estimator, place: str, output: str | None) -> list[Edit]:
    """Steps that move into a union have longer names, which a search round them must use."""
    pipeline, edits = part_at(model, place), []
    if not isinstance(pipeline, Pipeline):
        return []
    moved = {name for name, _ in pipeline.steps[_joined(pipeline.steps)]}
    given = f"{_unused('features', pipeline)}__given__" + "transformer__" * (output in _FRAMES)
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
        case {"prepare": recipe}:
            front.insert(0, (_unused("prepare", model), from_recipe(_one_step(recipe, model))))
        case {"insert": recipe, "name": str(name)}:
            front.append((_unused(name, model), from_recipe(_one_step(recipe, model))))
        case {"extend": recipe}:
            joined = _joined([*front, (last_name, last)])
            given = Pipeline(front[joined]) if front[joined] else "passthrough"
            union = _side_by_side(given, from_recipe(recipe), edit.get("union"))
            front[joined] = [(_unused("features", model), union)]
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
    """Adds the statements that do to `model` what `apply_edit` does."""
    if not (place := edit.get("at")):
        _write(edit, model, "model", script)
        return
    script.lines.append(f"part = model.get_params()[{place!r}]")
    _write(edit, part_at(model, place), "part", script)
    script.lines.append(f"model.set_params(**{{{place!r}: part}})")


def _write(edit: Edit, model: Estimator, variable: str, script: Script) -> None:
    piped, add = isinstance(model, Pipeline), script.lines.append
    match edit:
        case {"set": params}:
            add(script.call(f"{variable}.set_params", {locate(name, model): value for name, value in params.items()}))
        case {"rename": names}:
            slot = grids(model)[0]
            old = f"{variable}.{slot}" if isinstance(getattr(model, slot), list) else f"[{variable}.{slot}]"
            add(f"renamed = {names!r}")
            add(f"{variable}.{slot} = [{{renamed.get(key, key): grid[key] for key in grid}} for grid in {old}]")
        case {"unfreeze": names}:
            for name in names:
                frozen = f"model.get_params()[{name!r}]" if name else "model"
                fresh = f"{script.use('clone', 'sklearn.base')}({frozen}.estimator)"
                add(f"model.set_params(**{{{name!r}: {fresh}}})" if name else f"model = {fresh}")
        case {"prepare": recipe} | {"insert": recipe}:
            step = _step(_unused(edit.get("name", "prepare"), model), script.expression(_one_step(recipe, model)))
            if piped:
                add(f"{variable}.steps.insert({0 if 'prepare' in edit else -1}, {step})")
            else:
                add(f"{variable} = {_piped(step, variable, script)}")
        case {"extend": recipe}:
            joined = _joined(model.steps) if piped else slice(0, 0)
            span = f"{variable}.steps[{joined.start or ''}:{joined.stop}]"
            given = f"{script.use('Pipeline')}({span})" if joined.start < joined.stop else "'passthrough'"
            union = _write_side_by_side(given, script.expression(recipe), edit.get("union"), script)
            step = _step(_unused("features", model), union)
            add(f"{span} = [{step}]" if piped else f"{variable} = {_piped(step, variable, script)}")
        case {"replace": recipe}:
            add(f"{variable} = {script.expression(recipe)}")
        case {"wrap": recipe} | {"swap": recipe}:
            last = f"{variable}[-1]" if piped else variable
            wrapped = "wrap" in edit
            new = (
                script.call(script.use(recipe["class"]), recipe["params"], last)
                if wrapped
                else script.expression(recipe)
            )
            add(f"{variable}.steps[-1] = {_step(model.steps[-1][0], new)}" if piped else f"{variable} = {new}")


def _side_by_side(given: Estimator | str, added: Estimator, output: str | None) -> Estimator:
    """A union loses a frame's names where some step does not declare them. `ApplyToCols` reads them off its output."""
    if output in _FRAMES:
        from skrub import ApplyToCols  # slow to import

        given, added = given if isinstance(given, str) else ApplyToCols(given), ApplyToCols(added)
    union = FeatureUnion([("given", given), ("added", added)])
    return with_output(union.set_params(verbose_feature_names_out=output not in _FRAMES), output) if output else union


def _write_side_by_side(given: str, added: str, output: str | None, script: Script) -> str:
    if output in _FRAMES:
        keep = script.use("ApplyToCols", "skrub")
        given, added = given if given == "'passthrough'" else f"{keep}({given})", f"{keep}({added})"
    union, branches = script.use("FeatureUnion"), bracket("[", [_step("given", given), _step("added", added)], "]")
    if not output:
        return f"{union}({branches})"
    script.lines.append(f"union = {union}([], verbose_feature_names_out={output not in _FRAMES})")
    return f"union.set_output(transform={output!r}).set_params(transformer_list={branches})"


def _step(name: str, expression: str) -> str:
    return bracket("(", [repr(name), expression], ")")


def _piped(step: str, variable: str, script: Script) -> str:
    return f"{script.use('Pipeline')}({bracket('[', [step, _step('model', variable)], ']')})"


def _joined(steps: list[tuple[str, Any]]) -> slice:
    """The steps that added features go beside: the first run of transformers. A sampler changes the rows."""
    last = len(steps) - 1
    start = next((place for place in range(last) if not is_sampler(steps[place][1])), last)
    return slice(start, next((place for place in range(start, last) if is_sampler(steps[place][1])), last))


def _one_step(recipe: Recipe, model: Estimator) -> Recipe:
    """imbalanced-learn's pipeline takes no pipeline as a step, but a union of one it does."""
    if library(model) != "imblearn" or recipe["class"] != "Pipeline":
        return recipe
    return {
        "class": "FeatureUnion",
        "params": {"transformer_list": [{"tuple": ["steps", recipe]}]},
        "output": "default",
    }


def _unused(name: str, model: Estimator) -> str:
    taken = model.named_steps if isinstance(model, Pipeline) else {}
    while name in taken:
        name += "_again"
    return name

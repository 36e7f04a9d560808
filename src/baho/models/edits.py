"""The few ways in which baho changes a model. Each edit is plain data, which `editing` carries out."""

from typing import Any

from sklearn import get_config

from baho.models.protocols import Estimator
from baho.models.recipes import frame_step, to_recipe

Edit = dict[str, Any]
_ARRAYS = {"union": "default"}


def set_params(**params: object) -> Edit:
    """New settings. A bare name is looked for in the estimator that learns, however deep it lies."""
    return {"set": {name: to_recipe(value) for name, value in params.items()}}


def prepare(transformer: Estimator) -> Edit:
    """A first step, which sees the raw columns."""
    return {"prepare": to_recipe(transformer)}


def insert(name: str, transformer: Estimator) -> Edit:
    """A step just before the last."""
    return {"insert": to_recipe(transformer), "name": name}


def extend(transformer: Estimator, *, frame: str | None = None) -> Edit:
    """Features made from the raw columns, beside those that the last step already gets.

    Where those come in a `frame` of "pandas" or "polars", they keep their names and types.
    """
    if frame is None:
        return {"extend": to_recipe(transformer)} | ({} if get_config()["transform_output"] == "default" else _ARRAYS)
    added = to_recipe(transformer) | {"output": frame}
    if frame == "pandas":  # which numbers the columns that have no names
        steps = {"features": added, "names": frame_step("add_prefix", "added_")}
        added = {"class": "Pipeline", "params": {"steps": [{"tuple": list(step)} for step in steps.items()]}}
    return {"extend": added, "union": frame}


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

"""The Python that does to `model` what `editing` does."""

from collections.abc import Sequence

from sklearn.pipeline import Pipeline

from baho.learners.editing import edits
from baho.learners.editing.code import Script, keyword, named
from baho.learners.editing.edits import Edit
from baho.learners.editing.formatting import Brackets, Expression, between, call, literal
from baho.learners.editing.interpreter import ADDED, FRAMES, apply_edit, joined_steps, one_step, unused_name
from baho.learners.editing.recipes import Recipe, to_recipe
from baho.learners.editing.target import INVERSES
from baho.learners.hyperparameters import format_value
from baho.learners.library import library_of_part, locate
from baho.learners.protocols import Estimator
from baho.learners.structure import named_parts, settings
from baho.learners.wrappers import grids, members, part_at, searched


def write_changes(script: Script, given: Estimator, history: Sequence[Edit]) -> None:
    """For the user's own estimator, which is in `model` at first and is not changed."""
    writer = _Writer(script, given, is_copied=False)
    for edit in history:
        writer.write(edit)
    writer.copy()


def write_whole(script: Script, given: Estimator, history: Sequence[Edit]) -> None:
    """For a model that baho built. The first changes go straight into its definition."""
    rest, reasons = list(history), []
    while rest and rest[0].keys() & {"replace", "set"}:
        reasons.append(_reason(rest[0], given))
        given = apply_edit(rest.pop(0), given)
    recipe = to_recipe(given)
    if recipe["class"] == "Pipeline" and recipe["params"]["steps"][0]["tuple"][0] == "prepare":
        script.part(*recipe["params"]["steps"][0]["tuple"])  # before the reasons, which are about the learner
    if any(reasons):
        script.paragraph()
        script.comment(" ".join(filter(None, reasons)))
    script.add(between("model = ", script.expression(recipe)))
    writer = _Writer(script, given, is_copied=True)
    for edit in rest:
        writer.write(edit)


class _Writer:
    def __init__(self, script: Script, model: Estimator, *, is_copied: bool) -> None:
        self._script, self._model, self._is_copied = script, model, is_copied

    def write(self, edit: Edit) -> None:
        if reason := _reason(edit, self._model):
            self._script.paragraph()
            self._script.comment(reason)
        self._write(edit, edit.get("at", ""))
        self._model = apply_edit(edit, self._model)

    def copy(self) -> None:
        if (source := self._source()) != "model":
            self._script.add(f"model = {source}")

    def _source(self) -> str:
        """The model as a value. The first time, that is a copy."""
        if self._is_copied:
            return "model"
        self._is_copied, script = True, self._script
        if lists := _unclonable_settings(self._model):  # they become tuples, which `clone` takes
            tuples = script.keywords(edits.set_params(**lists)["set"])
            copied = "model.copy()" if hasattr(self._model, "copy") else f"{script.use('deepcopy', 'copy')}(model)"
            script.add(call(f"model = {copied}.set_params", tuples))
            return "model"
        unsafe = "" if hasattr(self._model, "get_params") else ", safe=False"
        return f"{script.use('clone', 'sklearn.base')}(model{unsafe})"

    def _part(self, place: str) -> str:
        """A part of the copy, to change in place."""
        self.copy()
        path, part = "model", self._model
        for name in filter(None, place.split("__")):
            holder = "" if isinstance(part, Pipeline) else ".named_estimators" if name in members(part) else None
            path += f".{name}" if holder is None else f"{holder}[{literal(name)}]"
            part = settings(part, deep=True)[name]
        return path

    def _value(self, place: str) -> str:
        return self._part(place) if place else self._source()

    def _assign(self, place: str, value: Expression) -> None:
        if place:
            self._set([keyword(place, value)])
        else:
            self._script.add(between("model = ", value))
            self._is_copied = True

    def _set(self, keywords: list[Expression]) -> None:
        source = self._source()
        self._script.add(call("model.set_params" if source == "model" else f"model = {source}.set_params", keywords))

    def _write(self, edit: Edit, place: str) -> None:
        script, part = self._script, part_at(self._model, place)
        last = "__".join(filter(None, [place, part.steps[-1][0]])) if isinstance(part, Pipeline) else place
        match edit:
            case {"set": params}:
                self._set(script.keywords({locate(name, part): value for name, value in params.items()}))
            case {"rename": names}:
                grid = f"{self._part(place)}.{grids(part)[0]}"
                for each in _grid_paths(grid, getattr(part, grids(part)[0]), names):
                    script.add(each)
            case {"unfreeze": names}:
                for name in names:
                    frozen = self._part(name) if name else "model"
                    self._assign(name, f"{script.use('clone', 'sklearn.base')}({frozen}.estimator)")
            case {"unwrap": name}:
                inner = f"named_estimators[{literal(name)}]" if name in members(part) else name
                self._assign(place, f"{self._value(place)}.{inner}")
            case {"prepare": recipe} | {"insert": recipe}:
                name = unused_name(edit.get("name", "prepare"), part)
                step = named(name, script.part(name, one_step(recipe, part)))
                if isinstance(part, Pipeline):
                    script.add(call(f"{self._part(place)}.steps.insert", ["0" if "prepare" in edit else "-1", step]))
                else:
                    self._pipe(step, place)
            case {"extend": recipe}:
                self._extend(recipe, edit.get("union"), place)
            case {"replace": recipe}:
                self._assign(place, script.expression(recipe))
            case {"swap": recipe}:
                self._assign(last, script.part("learner", recipe) if last else script.expression(recipe))
            case {"wrap": recipe} | {"wrap_all": recipe}:
                inner = last if "wrap" in edit else place
                arguments = [self._value(inner), *script.keywords(recipe["params"])]
                self._assign(inner, call(script.use(recipe["class"]), arguments))
            case {"target": {"function": function, "factor": factor, "cap": cap}}:
                self._transform_target(function, factor, cap)
            case {"lags": lags}:
                _define_lags(script, lags)

    def _pipe(self, step: Expression, place: str) -> None:
        steps = Brackets("[", (step, named("model", self._value(place))), "]")
        self._assign(place, call(self._script.use("Pipeline"), [steps]))

    def _extend(self, recipe: Recipe, output: str | None, place: str) -> None:
        script, part = self._script, part_at(self._model, place)
        added = script.expression(recipe)
        if output in FRAMES:
            added = call(script.use("ApplyToCols"), [added, f"rename_columns={literal(ADDED)}"])
        added = script.variable("added", added)
        joined = joined_steps(part.steps) if isinstance(part, Pipeline) else slice(0, 0)
        span = f"[{joined.start or ''}:{-1 if joined.stop == len(getattr(part, 'steps', ())) - 1 else joined.stop}]"
        given: Expression = '"passthrough"'
        if joined.start < joined.stop:
            given = f"{self._part(place)}{span}"
            given = call(script.use("ApplyToCols"), [given]) if output in FRAMES else given
        step = named(unused_name("features", part), self._union(given, added, output))
        if isinstance(part, Pipeline):
            script.add(Brackets(f"{self._part(place)}.steps{span} = [", (step,), "]"))
        else:
            self._pipe(step, place)

    def _union(self, given: Expression, added: Expression, output: str | None) -> Expression:
        """Its branches need baho's names only where a search refers to them."""
        script = self._script
        branches = Brackets("[", (named("given", given), named("added", added)), "]")
        if output == "default":
            empty = f'{script.use("FeatureUnion")}([]).set_output(transform="default")'
            return self._fresh(call(f"{empty}.set_params", [keyword("transformer_list", branches)]))
        plain_names = ["verbose_feature_names_out=False"] if output else []
        if searched(self._model):
            union = call(script.use("FeatureUnion"), [branches, *plain_names])
        else:
            union = call(script.use("make_union", "sklearn.pipeline"), [given, added, *plain_names])
        return self._fresh(between("", union, f".set_output(transform={literal(output)})" * bool(output)))

    def _fresh(self, union: Expression) -> Expression:
        self._script.forget(union)
        return self._script.variable("union", union)

    def _transform_target(self, function: str, factor: float, cap: float | None) -> None:
        script = self._script
        func, inverse = (script.use(name, "numpy") for name in (function, INVERSES[function]))
        arguments = [f"func={func}", f"inverse_func={inverse}"]
        if factor != 1 or cap is not None:
            back = f"{inverse}(z)" if cap is None else f"np.minimum({inverse}(z), {cap:_g})"
            script.define("to_target(z)", f"return {'' if factor == 1 else f'{factor:g} * '}{back}")
            arguments[1:] = ["inverse_func=to_target", "check_inverse=False"]
        self._assign("", call(script.use("TransformedTargetRegressor"), [self._source(), *arguments]))


def _grid_paths(path: str, given: dict[str, object] | list[dict[str, object]], names: dict[str, str]) -> list[str]:
    """A statement for each key of a search's grid that gets another name."""
    paths = {path: given} if isinstance(given, dict) else {f"{path}[{n}]": grid for n, grid in enumerate(given)}
    return [
        f"{grid}[{literal(new)}] = {grid}.pop({literal(old)})"
        for grid, keys in paths.items()
        for old, new in names.items()
        if old in keys
    ]


def _define_lags(script: Script, lags: Recipe) -> None:
    keys = ["series"] * lags["by_series"] + ([] if lags["slot"] is None else [f"X[{literal(lags['slot'])}]"])
    levels = list(range(len(keys) + 1))
    share = (
        ""
        if not lags["classes"]
        else f".map({{{', '.join(f'{literal(label)}: {code}' for code, label in enumerate(lags['classes']))}}})"
    )
    past = f"{script.use('Series', 'pandas')}(list(y), rows){share}.groupby(level={levels}).mean()"
    lagged = f"past.shift(k).reindex(rows).fillna({lags['fill']:g}).to_numpy()"
    joined = {"pandas": "X.assign(**lags)", "polars": "X.with_columns(**lags)"}.get(lags["container"])
    script.define(
        f"add_lags(X, y, time{', series' * lags['by_series']})",
        f"rows = pd.MultiIndex.from_arrays([{', '.join([*keys, 'time'])}])",
        f"past = {past}" + (f".groupby(level={levels[:-1]})" if keys else ""),
        f'lags = {{f"lag_{{k}}": {lagged} for k in {lags["steps"]}}}',
        f"return {joined or script.use('column_stack', 'numpy') + '([X, *lags.values()])'}",
    )


def _reason(edit: Edit, model: Estimator) -> str:
    """With the values that its settings had."""
    if "why" not in edit or "set" not in edit:
        return str(edit.get("why", ""))
    before = []
    for name in edit["set"]:
        owner, _, own = locate(name, model).rpartition("__")
        known = library_of_part(part_at(model, owner)).settings
        before.append(f"{own} was {format_value(known[own]) if own in known else 'unset'}")
    return f"{edit['why'].removesuffix('.')} ({', '.join(before)})."


def _unclonable_settings(model: Estimator) -> dict[str, object]:
    """Those that `unfitted_copy` had to rebuild: lists and dicts, in parts that keep no attribute for them."""
    return {
        f"{prefix}__{name}".removeprefix("__"): value
        for prefix, part in named_parts(model).items()
        for name, value in settings(part).items()
        if isinstance(value, tuple | list | dict)
        and not hasattr(part, name)
        and name not in getattr(part, "kwargs", {})
    }

"""Recipes as Python that a person can read and paste."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable
from keyword import iskeyword

from baho.models.protocols import Estimator
from baho.models.recipes import BRANCH_LISTS, HOMES, METHODS, Recipe, to_recipe

_WIDTH = 80
_INDENT = "    "


class Script:
    """Statements, and the imports that they turn out to need."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._imports: dict[str, set[str]] = defaultdict(set)
        self._variables: dict[str, str] = {}

    def __str__(self) -> str:
        imports = [
            f"from {module} import {', '.join(sorted(names))}" for module, names in sorted(self._imports.items())
        ]
        return "\n".join([*imports, "", *self.lines]).strip() + "\n"

    def use(self, name: str, module: str | None = None) -> str:
        """Imports a name, and returns it; or an alias, where a namesake from another module is in use."""
        module = module or HOMES[name]
        if any(name in names for other, names in self._imports.items() if other != module):
            alias = f"{module.strip('_').replace('.', '_')}_{name}"
            self._imports[module].add(f"{name} as {alias}")
            return alias
        self._imports[module].add(name)
        return name

    def expression(self, recipe: Recipe) -> str:
        match recipe:
            case [str(), _, _, _, *_]:
                return self._variable("column_list", bracket("[", map(self.expression, recipe), "]"))
            case list():
                return bracket("[", map(self.expression, recipe), "]")
            case {"float": text}:
                return f"float({text!r})"
            case {"tuple": [only]}:
                return f"({self.expression(only)},)"
            case {"tuple": items}:
                return bracket("(", map(self.expression, items), ")")
            case {"dict": pairs}:
                return bracket("{", (": ".join(map(self.expression, pair)) for pair in pairs), "}")
            case {"method": name}:
                self.use("methodcaller", "operator")
                return repr(METHODS[name]).removeprefix("operator.")
            case {"timestamp": text}:
                return f"{self.use('Timestamp', 'pandas')}({text!r})"
            case {"drop": names, "keep": _}:
                return f"lambda X: X.drop(columns={self.expression(names)}, errors='ignore')"
            case {"call": name, "args": args, "kwargs": kwargs}:
                return "lambda X: " + self.call(f"X.{name}", kwargs, *map(self.expression, args))
            case {"function": name}:
                return self.use(name)
            case {"output": output, "params": params}:
                branches = {name: params[name] for name in params.keys() & set(BRANCH_LISTS)}
                bare = {key: recipe[key] for key in recipe.keys() - {"output"}}
                made = self.expression(bare | {"params": params | {name: [] for name in branches}})
                filled = "".join(f".set_params({name}={self.expression(value)})" for name, value in branches.items())
                return f"{made}.set_output(transform={output!r}){filled}"
            case {"class": name, "module": module, "params": params}:
                return self.call(self.use(name, module), params)
            case {"class": "Pipeline", "params": {"steps": steps}} if _named_by_class(steps):
                maker = self.use("make_pipeline", "sklearn.pipeline")
                return bracket(f"{maker}(", (self.expression(step["tuple"][1]) for step in steps), ")")
            case {"class": "ColumnTransformer" as name, "params": params} if params["transformers"]:
                return self._variable("by_column", self.call(self.use(name), params))
            case {"class": name, "params": params}:
                return self.call(self.use(name), params)
        return repr(recipe)

    def call(self, function: str, params: dict[str, Recipe], first: str | None = None) -> str:
        arguments = [first] if first else []
        for name, recipe in params.items():
            value = self.expression(recipe)
            if name in ("steps", "transformers", "transformer_list", "estimators") and not function.startswith("X."):
                arguments.append(value)
            else:
                arguments.append(
                    f"{name}={value}" if name.isidentifier() and not iskeyword(name) else f"**{{{name!r}: {value}}}"
                )
        if len(arguments) == 1 and arguments[0].startswith("["):
            return f"{function}({arguments[0]})"
        return bracket(f"{function}(", arguments, ")")

    def _variable(self, stem: str, expression: str) -> str:
        """Long parts get a statement of their own, once, which keeps the rest shallow."""
        if expression not in self._variables:
            count = sum(name.startswith(stem) for name in self._variables.values())
            self._variables[expression] = f"{stem}{count + 1 if count else ''}"
            self.lines.append(f"{self._variables[expression]} = {expression}")
        return self._variables[expression]


def to_code(estimator: Estimator) -> str:
    """Python that builds, as `model`, an estimator made of the parts that recipes know."""
    script = Script()
    script.lines.append(f"model = {script.expression(to_recipe(estimator))}")
    return str(script)


def bracket(opening: str, parts: Iterable[str], closing: str) -> str:
    """Items on one line if they fit, else on lines of their own; short literals share lines."""
    items = list(parts)
    flat = f"{opening}{', '.join(items)}{closing}"
    if len(flat) <= _WIDTH and "\n" not in flat:
        return flat
    literals = all(item[0] in "'\"0123456789" for item in items)
    lines: list[str] = []
    for item in items:
        if literals and lines and len(lines[-1]) + len(item) < _WIDTH - 8:
            lines[-1] += f" {item},"
        else:
            lines.append(f"{item},")
    return "\n".join([opening, textwrap.indent("\n".join(lines), _INDENT), closing])


def _named_by_class(steps: list[Recipe]) -> bool:
    pairs = (step["tuple"] for step in steps)
    return all(isinstance(recipe, dict) and name.partition("-")[0] == recipe["class"].lower() for name, recipe in pairs)

"""Recipes as Python that a person can read and paste."""

import re
import sys
import textwrap
from collections import defaultdict
from collections.abc import Callable, Sequence
from keyword import iskeyword

from baho.learners.editing.formatting import LAYOUTS, Brackets, Expression, Layout, between, call, literal, to_lines
from baho.learners.editing.recipes import BRANCH_LISTS, HOMES, Recipe

_ALIASES = {"numpy": "np", "pandas": "pd", "polars": "pl"}
_POSITIONAL = ("steps", "transformer_list", "estimators", "estimator", "regressor", "transformer", "func", "score_func")
_PACKAGES = ("base", "compose", "ensemble", "impute", "preprocessing", "svm", "tree")  # which fit on one line
_ROOM = 40  # characters of a line that are kept for what stands round a part
_IMPORT_WIDTH = 88


class Script:
    """Statements, and the imports that they turn out to need."""

    def __init__(self, layout: Layout = LAYOUTS[0]) -> None:
        self.layout = layout
        self._lines: list[str] = []
        self._modules: set[str] = set()
        self._imports: dict[str, set[str]] = defaultdict(set)
        self._variables: dict[str, str] = {}

    def __str__(self) -> str:
        body = "\n".join(self._lines).strip()
        gap = "\n\n\n" if re.match(r"(#.*\n)*def ", body) else "\n\n"
        return f"{self._import_block()}{gap}{body}".strip() + "\n"

    def add(self, statement: Expression) -> None:
        self._lines += to_lines(statement, self.layout)

    def comment(self, text: str) -> None:
        """A line break in a column's name must not end the comment."""
        printable = "".join(char if char.isprintable() else " " for char in text)
        self._lines += textwrap.wrap(printable, self.layout.width, initial_indent="# ", subsequent_indent="# ")

    def paragraph(self) -> None:
        if self._lines and self._lines[-1] and not self.layout.is_tight:
            self._lines.append("")

    def define(self, signature: str, *body: Expression) -> None:
        """A function, under the comment that was added last. Unlike a lambda, it can be pickled."""
        blank = [] if self.layout.is_tight else ["", ""]
        start = len(self._lines)
        while start and self._lines[start - 1].startswith("#"):
            start -= 1
        above = self._lines[:start]
        while above and not above[-1]:
            above.pop()
        lines = [line for statement in body for line in to_lines(statement, self.layout, "    ")]
        self._lines = [*above, *blank, *self._lines[start:], f"def {signature}:", *lines, *blank]

    def use(self, name: str, module: str | None = None) -> str:
        """Imports a name, and returns how to write it: by an alias, where a namesake is in use."""
        module = module or HOMES[name]
        if module in _ALIASES:
            self._modules.add(module)
            return f"{_ALIASES[module]}.{name}"
        if self.layout.imports_modules and (package := module.removeprefix("sklearn.")) in _PACKAGES:
            self._imports["sklearn"].add("clone" if name == "clone" else package)
            return name if name == "clone" else f"{package}.{name}"
        if any(name in names for other, names in self._imports.items() if other != module):
            alias = f"{module.strip('_').replace('.', '_')}_{name}"
            self._imports[module].add(f"{name} as {alias}")
            return alias
        self._imports[module].add(name)
        return name

    def expression(self, recipe: Recipe) -> Expression:
        match recipe:
            case [int(first), _, _, _, *_] if recipe == list(range(first, first + len(recipe))):
                return f"list(range({f'{first}, ' if first else ''}{first + len(recipe)}))"
            case list():
                return Brackets("[", tuple(map(self.expression, recipe)), "]")
            case {"float": "nan" | "inf" | "-inf" as text}:
                return text.replace(text.lstrip("-"), self.use(text.lstrip("-"), "numpy"))
            case {"tuple": [only]}:
                return between("(", self.expression(only), ",)")
            case {"tuple": items}:
                return Brackets("(", tuple(map(self.expression, items)), ")")
            case {"slice": ends}:
                return call("slice", map(self.expression, ends))
            case {"columns_like": pattern}:
                return call(self.use("make_column_selector", "sklearn.compose"), [literal(pattern)])
            case {"dict": pairs}:
                items = (between(f"{self.expression(key)}: ", self.expression(value)) for key, value in pairs)
                return Brackets("{", tuple(items), "}")
            case {"timestamp": text}:
                return call(self.use("Timestamp", "pandas"), [literal(text)])
            case {"drop": names, "keep": _}:
                return call("lambda X: X.drop", [between("columns=", self.expression(names)), 'errors="ignore"'])
            case {"call": name, "args": args, "kwargs": kwargs}:
                return call(f"lambda X: X.{name}", [*map(self.expression, args), *self.keywords(kwargs)])
            case {"function": name}:
                return self.use(name)
            case {"terms": terms, "frame": frame}:
                return self._terms(terms, frame)
            case {"output": output, "params": params}:
                branches = {name: params[name] for name in params.keys() & set(BRANCH_LISTS)}
                bare = {key: recipe[key] for key in recipe.keys() - {"output"}}
                made = self.expression(bare | {"params": params | {name: [] for name in branches}})
                configured = f"{made}.set_output(transform={literal(output)})"
                return call(f"{configured}.set_params", self.keywords(branches)) if branches else configured
            case {"class": _, "params": _}:
                return self._estimator(recipe)
        return literal(recipe)

    def keywords(self, params: dict[str, Recipe]) -> list[Expression]:
        return [keyword(name, self.expression(recipe)) for name, recipe in params.items()]

    def part(self, name: str, recipe: Recipe) -> Expression:
        """A long part gets a variable of its own, which keeps the rest shallow."""
        return self.variable(name, self.expression(recipe))

    def variable(self, name: str, expression: Expression, room: int = _ROOM) -> Expression:
        if len(text := str(expression)) <= self.layout.width - room:
            return expression
        if text not in self._variables:
            self.add(between(f"{self._new_name(name, expression)} = ", expression))
        return self._variables[text]

    def forget(self, expression: Expression) -> None:
        """For an expression that reads `model`, and so means something else after the next change."""
        self._variables.pop(str(expression), None)

    def _estimator(self, recipe: Recipe) -> Expression:
        name, params = recipe["class"], dict(recipe["params"])
        match recipe:
            case {"module": module}:
                return call(self.use(name, module), self.keywords(params))
            case {"class": "Pipeline", "params": {"steps": steps}} if len(params) == 1 and _named_by_class(steps):
                maker = self.use("make_pipeline", "sklearn.pipeline")
                return call(maker, (self.expression(step["tuple"][1]) for step in steps))
            case {"class": "ColumnTransformer", "params": {"transformers": [_, *_]}}:
                listed = params.pop("transformers")
                branches = [self._branch(*branch["tuple"], is_alone=len(listed) == 1) for branch in listed]
                return call(self.use("make_column_transformer", "sklearn.compose"), [*branches, *self.keywords(params)])
            case {"class": "FunctionTransformer", "params": {"func": {"method": "astype" | "datetimes" as method}}}:
                # The method of the class does the same. baho builds another form only because skops can store that.
                dtype = "string" if method == "astype" else "datetime64[s]"
                return call(self.use(name), [f"{self.use('DataFrame')}.astype", f'kw_args={{"dtype": "{dtype}"}}'])
        first = next(iter(params), None)
        is_positional = first in _POSITIONAL and (first != "transformer" or name == "ApplyToCols")
        leading = [self._named_parts(params.pop(first))] if is_positional else []
        return call(self.use(name), [*leading, *self.keywords(params)])

    def _named_parts(self, recipe: Recipe) -> Expression:
        if not isinstance(recipe, list):
            return self.expression(recipe)
        pairs = (step["tuple"] for step in recipe)
        return Brackets("[", tuple(named(name, self.part(name, part)) for name, part in pairs), "]")

    def _branch(self, name: str, transformer: Recipe, columns: Recipe, *, is_alone: bool) -> Expression:
        kind = "" if is_alone else re.sub(r"s?\d*$", "", name.replace("ies", "y")) + "_"
        listed = self.variable(f"{kind}columns", self.expression(columns), room=64)
        return Brackets("(", (self.part(name, transformer), listed), ")")

    def _terms(self, terms: Sequence[Recipe], frame: str | None) -> Expression:
        def column(address: str | int) -> str:
            return f"X[:, {address}]" if isinstance(address, int) else f"X[{literal(address)}]"

        formulas = tuple(f"{literal(f'{a} {sign} {b}')}: {column(a)} {sign} {column(b)}" for a, sign, b in terms)
        divides = any(sign == "/" for _, sign, _ in terms)
        finite = f".replace([{self.use('inf', 'numpy')}, -np.inf], np.nan)" if divides else ""
        made: Expression = Brackets(f"{self.use('DataFrame')}({{", formulas, f"}}){finite}")
        made = between(f"{self.use('from_pandas', 'polars')}(", made, ")") if frame == "polars" else made
        if str(made) not in self._variables:
            as_array = [f"X = {self.use('asarray')}(X)"] if isinstance(terms[0][0], int) else []
            self.define(f"{self._new_name('new_columns', made)}(X)", *as_array, between("return ", made))
        return call(self.use("FunctionTransformer"), [self._variables[str(made)]])

    def _new_name(self, wanted: str, value: Expression) -> str:
        stem = re.sub(r"\W+", "_", wanted, flags=re.ASCII).strip("_0123456789") or "step"
        stem = "learner" if stem == "model" or iskeyword(stem) else stem
        taken = {*self._variables.values(), *_PACKAGES}
        names = (stem, *(f"{stem}_{number}" for number in range(2, len(taken) + 3)))
        self._variables[str(value)] = next(name for name in names if name not in taken)
        return self._variables[str(value)]

    def _import_block(self) -> str:
        """In isort's order: the standard library first, and constants before classes before functions."""
        sections: dict[bool, list[str]] = {True: [], False: []}
        sections[False] += [f"import {module} as {_ALIASES[module]}" for module in sorted(self._modules)]
        for module, names in sorted(self._imports.items()):
            ordered = sorted(names, key=lambda name: (not name.isupper(), name[0].islower(), name.lower()))
            line = f"from {module} import {', '.join(ordered)}"
            if len(line) > _IMPORT_WIDTH:
                line = "\n".join([f"from {module} import (", *(f"    {name}," for name in ordered), ")"])
            sections[module in sys.stdlib_module_names].append(line)
        return "\n\n".join("\n".join(lines) for lines in sections.values() if lines)


def within(limits: Sequence[int], write: Callable[[Script], None]) -> str:
    """The code in the most usual layout that keeps to the first limit on its lines, or else to the next."""
    texts = []
    for layout in LAYOUTS:
        write(script := Script(layout))
        texts.append(str(script))
        if texts[-1].count("\n") <= limits[0]:
            return texts[-1]
    return next((text for text in texts if text.count("\n") <= limits[-1]), texts[-1])


def keyword(name: str, value: Expression) -> Expression:
    if name.isidentifier() and not iskeyword(name):
        return between(f"{name}=", value)
    return between(f"**{{{literal(name)}: ", value, "}")


def named(name: str, part: Expression) -> Expression:
    return Brackets("(", (literal(name), part), ")")


def _named_by_class(steps: list[Recipe]) -> bool:
    pairs = (step["tuple"] for step in steps)
    return all(
        isinstance(recipe, dict) and name.partition("-")[0] == recipe.get("class", "FunctionTransformer").lower()
        for name, recipe in pairs
    )

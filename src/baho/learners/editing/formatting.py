"""Breaking Python expressions into lines."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

_INDENT = "    "


@dataclass(frozen=True)
class Layout:
    width: int = 88
    fills_lines: bool = False  # arguments share lines, as the items of a list of literals always do
    imports_modules: bool = False  # `from sklearn import svm`, and then `svm.SVC`
    is_tight: bool = False  # a list of literals is never broken, and brackets take no lines of their own


# From the usual style to the one with the fewest lines.
LAYOUTS = (
    Layout(),
    Layout(fills_lines=True),
    Layout(100, fills_lines=True),
    Layout(100, fills_lines=True, imports_modules=True),
    Layout(120, fills_lines=True),
    Layout(120, fills_lines=True, imports_modules=True),
    Layout(120, fills_lines=True, imports_modules=True, is_tight=True),
)


@dataclass(frozen=True)
class Brackets:
    opening: str
    items: tuple["Expression", ...]
    closing: str

    def __str__(self) -> str:
        return f"{self.opening}{', '.join(map(str, self.items))}{self.closing}"


Expression = str | Brackets


def call(function: str, arguments: Iterable[Expression]) -> Brackets:
    """A lone list shares the brackets of the call."""
    match items := tuple(arguments):
        case (Brackets("[", inner, "]"),):
            return Brackets(f"{function}([", inner, "])")
    return Brackets(f"{function}(", items, ")")


def between(prefix: str, expression: Expression, suffix: str = "") -> Expression:
    if isinstance(expression, str):
        return prefix + expression + suffix
    return replace(expression, opening=prefix + expression.opening, closing=expression.closing + suffix)


def to_lines(expression: Expression, layout: Layout, indent: str = "") -> list[str]:
    flat = f"{indent}{expression}"
    if isinstance(expression, str) or not expression.items or len(flat) <= layout.width:
        return [flat]
    items, inner = expression.items, indent + _INDENT
    are_literals = all(isinstance(item, str) and item[0] in "'\"0123456789" for item in items)
    if layout.is_tight:
        return [flat] if are_literals else _hanging(expression, layout.width, indent)
    together = inner + ", ".join(map(str, items))
    if len(together) <= layout.width and expression.closing.startswith(")"):
        return [indent + expression.opening, together, indent + expression.closing]
    body: list[str] = []
    can_join = False
    for item in items:
        lines = to_lines(between("", item, ","), layout, inner)
        if can_join and len(lines) == 1 and len(joined := f"{body[-1]} {lines[0].lstrip()}") <= layout.width:
            body[-1] = joined
        else:
            body += lines
            can_join = len(lines) == 1 and (are_literals or layout.fills_lines)
    return [indent + expression.opening, *body, indent + expression.closing]


def _hanging(expression: Brackets, width: int, indent: str) -> list[str]:
    lines = [indent + expression.opening]
    ends = [","] * (len(expression.items) - 1) + [expression.closing]
    for place, (item, end) in enumerate(zip(expression.items, ends, strict=True)):
        joined = f"{lines[-1]}{' ' * bool(place)}{item}{end}"
        lines[-1:] = [joined] if len(joined) <= width else [lines[-1], f"{indent}{_INDENT}{item}{end}"]
    return lines


def literal(value: object) -> str:
    """As `repr`, with the double quotes that formatters prefer."""
    text = repr(value)
    return f'"{text[1:-1]}"' if isinstance(value, str) and not set(value) & {"'", '"'} else text

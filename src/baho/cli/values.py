"""The values of flags that hold more than a word or a number."""

import ast
import re
from collections.abc import Callable
from typing import Any, TypeVar

from baho.errors import InputError

Number = TypeVar("Number", int, float)

_WORDS = {"none": None, "null": None, "true": True, "false": False}


def parse_value(text: str) -> Any:
    """A Python literal, or else the text itself: 3, 0.5, (64, 32), None, balanced."""
    try:
        return ast.literal_eval(text.strip())
    except (ValueError, SyntaxError, TypeError):
        return _WORDS.get(text.strip().lower(), text.strip())


def parse_params(params: list[str] | None) -> dict[str, Any]:
    return {key: parse_value(value) for key, value in _pairs(params, "--param", "max_depth=3").items()}


def parse_grid(grid: list[str] | None) -> dict[str, list[Any]] | None:
    outside_brackets = r",(?![^(\[{]*[)\]}])"
    pairs = _pairs(grid, "--grid", "max_depth=2,4,8")
    return {key: [parse_value(v) for v in re.split(outside_brackets, values)] for key, values in pairs.items()} or None


def parse_numbers(lists: list[str] | None, kind: Callable[[str], Number], flag: str) -> list[Number] | None:
    try:
        return [kind(part) for text in lists or () for part in text.split(",")] or None
    except ValueError:
        what = "whole numbers" if kind is int else "numbers"
        raise InputError(f'{flag} takes {what} with commas between, not "{",".join(lists or ())}".') from None


def _pairs(texts: list[str] | None, flag: str, example: str) -> dict[str, str]:
    pairs = {}
    for text in texts or ():
        key, _, value = (part.strip() for part in text.partition("="))
        if not key or not value:
            raise InputError(f'{flag} takes a name and a value, such as {example}, not "{text}".')
        if key in pairs:
            raise InputError(f"{flag} sets {key} twice. Keep one.")
        pairs[key] = value
    return pairs

"""Lists all that a program may rely on, one item a line. `python tests/surface.py` prints a release's list."""

import inspect
from typing import Literal, get_args, get_origin, get_type_hints

import msgspec
import typer.main

import baho
from baho.cli.app import app


def surface():
    return {*_exports(), *_fields("Report", baho.Report), *_flags()}


def _exports():
    for name in baho.__all__:
        yield f"baho.{name}"
        if inspect.isfunction(value := getattr(baho, name)):
            yield from _arguments(f"baho.{name}", value)
    for name, method in inspect.getmembers(baho.Report, inspect.isfunction):
        if not name.startswith("_"):
            yield f"Report.{name}()"
            yield from _arguments(f"Report.{name}", method)


def _arguments(name, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        default = "" if parameter.default is parameter.empty else f", by default {parameter.default!r}"
        position = f", number {place}" if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else ""
        yield f"{name}({parameter.name}=){position}{default}"
        yield f"{name}({parameter.name}=)"


def _fields(path, kind):
    if get_origin(kind) is Literal:
        yield from (f"{path} == {value!r}" for value in get_args(kind))
    elif inspect.isclass(kind) and issubclass(kind, msgspec.Struct) and not path.endswith("after_repair"):
        path = "Estimate" if kind is baho.Estimate else path
        for name, hint in get_type_hints(kind).items():
            yield f"{path}.{name}"
            yield from _fields(f"{path}.{name}", hint)
    else:
        for inner in get_args(kind):
            yield from _fields(path, inner)


def _flags():
    for name, command in typer.main.get_command(app).commands.items():
        for parameter in command.params:
            kind = "switch" if getattr(parameter, "is_flag", False) else "values" if parameter.multiple else "value"
            yield from (f"baho {name} {flag} ({kind}{', required' * parameter.required})" for flag in parameter.opts)


if __name__ == "__main__":
    print(*sorted(surface()), sep="\n")

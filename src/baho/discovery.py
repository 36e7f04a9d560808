"""Finds the records that a package's files define, so that adding a file is all that it takes to add one."""

from importlib import import_module
from pkgutil import iter_modules
from typing import TypeVar

T = TypeVar("T")


def module_names(package: str) -> list[str]:
    """The names of the package's files. None of them is imported."""
    return [module.name for module in iter_modules(import_module(package).__path__)]


def records_in(package: str, kind: type[T]) -> list[T]:
    """Every instance of `kind` at the top level of the package's files."""
    modules = [import_module(f"{package}.{name}") for name in module_names(package)]
    return [value for module in modules for value in vars(module).values() if isinstance(value, kind)]

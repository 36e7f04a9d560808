"""A hash of the user's functions, and of all of their own code and values that those reach.

A pickle would not do: it holds only the name of a function that can be imported, and differs in each run for a class
that cannot.
"""

import dis
import hashlib
import pickle
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType, SimpleNamespace
from typing import Any

from baho.errors import user_code
from baho.learners.fingerprints import version_of

_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
_WRAPPERS = (staticmethod, classmethod, type(cache(len)))
_BOOKKEEPING = ("_abc_impl", "__dict__", "__weakref__", "__slotnames__")  # that Python adds to a class


class CodeHash(pickle.Pickler):
    """Pickles into a hash, with code in place of names. A library's code counts by its name and version."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()
        super().__init__(SimpleNamespace(write=self._hash.update), protocol=4)
        self._seen: dict[object, int] = {}
        self.imports: set[str] = set()  # the packages that the code imports only once it runs

    def of(self, value: object) -> str:
        """Raises `UserCodeError` if the code reaches something that cannot be pickled, such as an open file."""
        with user_code():
            self.dump(value)
        return self._hash.hexdigest()

    def persistent_id(self, value: Any) -> object:
        match value:
            case FunctionType() | type() | ModuleType():
                if value in self._seen:
                    return self._seen[value]
                self._seen[value] = len(self._seen)
                return self._described(value)
            case CodeType():
                return value.co_code, value.co_consts, value.co_names, value.co_varnames
            case set() | frozenset() if all(isinstance(item, str) for item in value):
                return sorted(value)  # their order differs between runs
            case property():
                return [value.fget]
            case cached_property():
                return [value.func]
            case MappingProxyType():
                return dict(value)
        return [value.__wrapped__] if isinstance(value, _WRAPPERS) else None

    def _described(self, value: FunctionType | type | ModuleType) -> object:
        if isinstance(value, ModuleType):
            return value.__name__, version_of(value.__name__.partition(".")[0])
        name = value.__module__, value.__qualname__, version_of(str(value.__module__).partition(".")[0])
        if isinstance(value, type):
            if value.__module__ in sys.modules and _is_library(sys.modules[value.__module__]):
                return name
            return name, value.__bases__, {key: each for key, each in vars(value).items() if key not in _BOOKKEEPING}
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        own = value.__code__, value.__defaults__, value.__kwdefaults__, vars(value), cells
        if is_library_file(value.__code__.co_filename):
            return name, own  # a library's decorator may hold the user's function
        codes = list(_nested(value.__code__))
        names = sorted({name for code in codes for name in code.co_names})
        reached = [_reached(scope, names, ()) for scope in (value.__globals__, *map(vars, _own_modules(cells)))]
        return own, reached, self._imported(codes)

    def _imported(self, codes: list[CodeType]) -> list[object]:
        """The source of the user's modules that the code imports as it runs. They may not be loaded yet."""
        steps = (step for code in codes for step in dis.get_instructions(code))
        packages = {step.argval.partition(".")[0] for step in steps if step.opname == "IMPORT_NAME"} - {"", "__main__"}
        self.imports |= packages
        sources: list[object] = []
        for spec in filter(None, map(find_spec, sorted(packages))):
            files = [file for folder in spec.submodule_search_locations or () for file in Path(folder).glob("*.py")]
            for file in sorted(files) or [Path(spec.origin or "")]:
                if file.is_file():
                    sources.append(file.stat().st_mtime if is_library_file(str(file)) else file.read_bytes())
        return sources


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _reached(scope: dict[str, Any], names: list[str], outer: tuple[ModuleType, ...]) -> list[object]:
    """What these names mean in a scope, and in those of the user's modules that they lead to."""
    found = {name: scope[name] for name in names if name in scope}
    modules = [module for module in _own_modules(list(found.values())) if module not in outer]
    return [found, *(_reached(vars(module), names, (*outer, module)) for module in modules)]


def _own_modules(values: list[object]) -> list[ModuleType]:
    return [value for value in values if isinstance(value, ModuleType) and not _is_library(value)]


def _is_library(module: ModuleType) -> bool:
    file = getattr(module, "__file__", None)
    return is_library_file(file) if file else module.__name__.partition(".")[0] in sys.stdlib_module_names


def is_library_file(file: str) -> bool:
    path = Path(file)
    is_installed = bool({"site-packages", "dist-packages"}.intersection(path.parts))
    return is_installed or path.is_relative_to(_STANDARD_LIBRARY) or file.startswith("<frozen")

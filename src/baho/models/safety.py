"""What a skops file may hold, and still be opened without calling code of its own choosing.

An installed module that the file names is imported, as it must be for a class of the user's own.
"""

import json
import re
import sys
import zipfile
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path

import numpy as np

_LIBRARIES = (
    "sklearn",
    "skrub",
    "imblearn",
    "lightgbm",
    "xgboost",
    "catboost",
    "scipy.sparse",
    "scipy.interpolate",
    "numpy.random",
)
_NAMES = {
    *(
        "numpy.asarray",
        "numpy.nan_to_num",
        "numpy.delete",
        "numpy.clip",
        "numpy.ravel",
        "pandas.core.tools.timedeltas.to_timedelta",
        "pandas.to_timedelta",
        "pandas.DataFrame",
        "pandas.core.frame.DataFrame",
    ),
    *(
        "collections.OrderedDict",
        "collections.defaultdict",
        "builtins.bytearray",
        "operator.methodcaller",
        "functools.partial",
    ),
}
_METHODS = {"astype", "replace", "fillna", "transform", "strip", "copy", "filter", "drop", "select"}


def untrusted(path: Path, types: Sequence[str]) -> list[str]:
    """Of the types that skops asks about, and of the methods that the file would call."""
    with zipfile.ZipFile(path) as archive:
        methods = set(_methods(json.loads(archive.read("schema.json"))))
    return [name for name in types if not _is_trusted(name)] + sorted(
        f"a call of {name}" for name in methods - _METHODS
    )


def _is_trusted(name: str) -> bool:
    module, _, own = name.rpartition(".")
    if name in _NAMES or (
        name.startswith(("numpy.dtype", *(f"{library}." for library in _LIBRARIES)))
        and not re.search(r"datasets|externals|fixes|_testing|load|fetch", name)
    ):
        return True
    if module.partition(".")[0] in sys.stdlib_module_names or "__main__" in module:
        return False
    found = getattr(import_module(module), own)  # the user's own class must be importable to be opened at all
    is_data = (
        isinstance(found, type)
        and module.startswith(("pandas", "numpy"))
        and not re.search(r"\.io\b|memmap|Excel|HDF", name)
    )
    return is_data or isinstance(found, np.ufunc) or hasattr(found, "get_params")


def _methods(node: object) -> Iterator[str]:
    if isinstance(node, dict) and node.get("__class__") == "methodcaller":
        yield str(json.loads(node["attrs"]["content"][0]["content"]))
    for part in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _methods(part)

"""Hashes that tell whether two fits would be the same."""

import hashlib
import inspect
import sys
from functools import cache
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from sklearn.frozen import FrozenEstimator

from baho.errors import user_code
from baho.learners.structure import settings


def digest(*parts: object) -> str:
    summary = hashlib.sha256()
    for part in parts:
        summary.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
        summary.update(b"|")
    return summary.hexdigest()[:32]


def fingerprint(value: Any) -> str:
    """Equal for estimators that will fit alike: the same code, the same library version and the same settings."""
    match value:
        case None | bool() | int() | float() | str():
            return repr(value)
        case list() | tuple():
            return digest(*map(fingerprint, value))
        case dict():
            return fingerprint(list(value.items()))
        case type():
            return _class_fingerprint(value)
    if hasattr(value, "get_params") and not isinstance(value, FrozenEstimator):
        output = getattr(value, "_sklearn_output_config", None)
        return fingerprint([type(value), settings(value), output])
    return digest(_pickled(value), _code_fingerprint(value) if inspect.isfunction(value) else fingerprint(type(value)))


@cache
def _class_fingerprint(kind: type) -> str:
    methods = [member for ancestor in kind.__mro__ for member in vars(ancestor).values() if inspect.isfunction(member)]
    sources = sorted({_code_fingerprint(method) for method in methods})
    return digest(kind.__qualname__, version_of(kind.__module__.partition(".")[0]), *sources)


def _code_fingerprint(function: Any) -> str:
    """An edit to a user's own estimator must not be answered from the cache."""
    file = Path(function.__code__.co_filename)
    if "site-packages" in file.parts or file.name.startswith("<frozen"):
        return ""
    return digest(file.read_bytes() if file.is_file() else _pickled(function))


def _pickled(value: object) -> bytes:
    with user_code():
        return bytes(cloudpickle.dumps(value))


def version_of(module: str) -> str:
    return str(getattr(sys.modules.get(module), "__version__", ""))

"""Finished fits, remembered by what they were made from."""

import hashlib
import inspect
import io
import sys
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import cloudpickle
import joblib
import numpy as np

from baho.data.dataset import Dataset
from baho.errors import InputError
from baho.fitting.batch import Fit
from baho.fitting.estimators import Prediction
from baho.report.files import write_atomically

_LIBRARIES = ("baho", "numpy", "scipy", "pandas", "sklearn")
_SIDES = ("validation", "training")


class FitCache:
    """The fits of one table: in memory, and in a folder if one is named."""

    def __init__(self, data: Dataset, seed: int, folder: str | Path | None) -> None:
        self._fits: dict[str, Fit] = {}
        self._folder = None
        if folder is not None:
            table = joblib.hash((data.X, data.y, data.weights, data.classes, data.task))
            self._folder = Path(folder) / digest(table, seed, *map(_version, _LIBRARIES))
            try:
                self._folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(f'The cache folder "{folder}" cannot be made: {error.strerror}.') from error

    def get(self, key: str) -> Fit | None:
        if key not in self._fits and self._folder is not None:
            with suppress(Exception):  # missing or damaged, in whatever way: it is fitted again
                self._fits[key] = _read(self._folder / f"{key}.npz", key)
        return self._fits.get(key)

    def put(self, key: str, fit: Fit) -> None:
        self._fits[key] = fit
        if self._folder is not None and fit.failure is None:
            write_atomically(self._folder / f"{key}.npz", _as_bytes(fit, key))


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
    if hasattr(value, "get_params") and type(value).__name__ != "FrozenEstimator":
        output = getattr(value, "_sklearn_output_config", None)
        return fingerprint([type(value), value.get_params(deep=False), output])
    return digest(_pickled(value), _code_fingerprint(value) if inspect.isfunction(value) else fingerprint(type(value)))


@cache
def _class_fingerprint(kind: type) -> str:
    methods = [member for ancestor in kind.__mro__ for member in vars(ancestor).values() if inspect.isfunction(member)]
    sources = sorted({_code_fingerprint(method) for method in methods})
    return digest(kind.__qualname__, _version(kind.__module__.partition(".")[0]), *sources)


def _code_fingerprint(function: Any) -> str:
    """An edit to a user's own estimator must not be answered from the cache."""
    file = Path(function.__code__.co_filename)
    if "site-packages" in file.parts or file.name.startswith("<frozen"):
        return ""
    return digest(file.read_bytes() if file.is_file() else _pickled(function))


def _pickled(value: Any) -> object:
    try:
        return cloudpickle.dumps(value)
    except Exception:
        return uuid.uuid4()  # equal to nothing, so never shared


def _version(module: str) -> str:
    return str(getattr(sys.modules.get(module), "__version__", ""))


def _as_bytes(fit: Fit, key: str) -> bytes:
    arrays: dict[str, Any] = {"key": key, "converged": fit.converged}
    for side in _SIDES:
        if prediction := getattr(fit, side):
            arrays |= {f"{side}.{name}": value for name, value in vars(prediction).items() if value is not None}
    archive = io.BytesIO()
    np.savez(archive, **arrays)
    return archive.getvalue()


def _read(path: Path, key: str) -> Fit:
    """The archive's checksums catch damage, and nothing in it is unpickled."""
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        arrays = dict(archive)
    if arrays["key"] != key or "validation.pred" not in arrays:
        raise ValueError("not the entry that its name says")
    predictions = {
        side: Prediction(arrays[f"{side}.pred"], arrays.get(f"{side}.score"), bool(arrays[f"{side}.is_probability"]))
        for side in _SIDES
        if f"{side}.pred" in arrays
    }
    return Fit(predictions["validation"], predictions.get("training"), bool(arrays["converged"]))

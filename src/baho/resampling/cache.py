"""Finished fits, remembered by what they were made from."""

import io
import logging
import zipfile
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from baho.data.task import Task
from baho.errors import InputError
from baho.learners.fingerprints import digest, version_of
from baho.learners.learner import Output
from baho.report.files import write_atomically
from baho.resampling.batch import Fit

_LIBRARIES = ("baho", "numpy", "scipy", "pandas", "sklearn")
_FORMAT = 3  # raise it when an entry's layout changes
_DAMAGE = (OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile)
_log = logging.getLogger("baho")


class FitCache:
    """The fits of one table: in memory, and in a folder if one is named."""

    def __init__(self, data: Task, seed: int, folder: str | Path | None) -> None:
        self._fits: dict[str, Fit] = {}
        self._folder, self._is_writable = None, True
        self.notes: list[str] = []
        if folder is not None:
            table = joblib.hash((data.X, data.y, data.weights, data.classes, data.task))
            self._folder = Path(folder) / digest(table, seed, _FORMAT, *map(version_of, _LIBRARIES))
            try:
                self._folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                self._folder = None
                self._give_up(error)

    def get(self, key: str) -> Fit | None:
        if key not in self._fits and self._folder is not None and (path := self._folder / f"{key}.npz").exists():
            try:
                self._fits[key] = _read(path, key)
            except _DAMAGE as error:
                _log.warning('The cache entry "%s" is damaged (%s), and will be fitted again.', path, error)
        return self._fits.get(key)

    def put(self, key: str, fit: Fit) -> None:
        if (earlier := self._fits.get(key)) and not fit.failure:
            fit = replace(fit, answers={**earlier.answers, **fit.answers})
        self._fits[key] = fit
        if self._folder is not None and self._is_writable and fit.failure is None:
            try:
                write_atomically(self._folder / f"{key}.npz", _as_bytes(fit, key))
            except InputError as error:
                self._give_up(error.__cause__)

    def _give_up(self, error: BaseException | None) -> None:
        cause = getattr(error, "strerror", None) or error
        self.notes.append(f"The cache folder cannot be written ({cause}), so further fits were not kept in it.")
        self._is_writable = False


def _as_bytes(fit: Fit, key: str) -> bytes:
    """The validation predictions are number 0 of the archive, and the answers follow in the order of `queries`."""
    queries = [query for query, answer in fit.answers.items() for _ in answer]
    arrays: dict[str, Any] = {"key": key, "converged": fit.converged, "queries": np.array(queries, dtype=str)}
    arrays["asked"] = np.array(list(fit.answers), dtype=str)  # an answer may be empty
    arrays |= {"rounds": fit.rounds or 0, "seconds": [fit.fit_seconds, fit.predict_seconds]}
    for number, prediction in enumerate([fit.validation, *chain.from_iterable(fit.answers.values())]):
        arrays |= {f"{number}.{name}": value for name, value in vars(prediction).items() if value is not None}
    archive = io.BytesIO()
    np.savez(archive, **arrays)
    return archive.getvalue()


def _read(path: Path, key: str) -> Fit:
    """The archive's checksums catch damage, and nothing in it is unpickled."""
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        arrays = dict(archive)
    if arrays["key"] != key:
        raise ValueError("it is not the entry that its name says")

    def prediction(number: int) -> Output:
        return Output(
            arrays[f"{number}.pred"],
            arrays.get(f"{number}.score"),
            bool(arrays[f"{number}.is_probability"]),
            arrays.get(f"{number}.decision"),
        )

    answers: dict[str, list[Output]] = {query: [] for query in arrays["asked"].tolist()}
    for number, query in enumerate(arrays["queries"].tolist(), 1):
        answers[query].append(prediction(number))
    return Fit(
        prediction(0),
        answers,
        bool(arrays["converged"]),
        None,
        int(arrays["rounds"]) or None,
        float(arrays["seconds"][0]),
        float(arrays["seconds"][1]),
        is_from_folder=True,
    )

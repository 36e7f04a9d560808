"""A trained model, from the user or from a file, and the rows that it takes."""

import warnings
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import cast

import joblib
import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.pipeline import Pipeline

from baho.data.dataset import Dataset
from baho.data.kinds import Features, column_names, to_pandas
from baho.data.labels import label_key
from baho.errors import InputError, UserCodeError, user_code
from baho.models.levels import known_levels, notations_for, respelt
from baho.models.library import library_of
from baho.models.protocols import Estimator
from baho.models.safety import untrusted
from baho.models.saving import FORMAT, GUARD, MANIFEST, Manifest, known_columns
from baho.models.wrappers import find_learner
from baho.reading.options import Notation, ReadOptions
from baho.reading.survey import parse
from baho.reading.text import cleaned, countable
from baho.report.estimates import Label


@dataclass(frozen=True)
class SavedModel:
    estimator: Estimator
    label: str
    manifest: Manifest = field(default_factory=Manifest)
    guard: Estimator | None = None  # for a frame that baho did not read
    notes: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        return known_columns(self.estimator)

    @property
    def labels(self) -> tuple[Label, ...]:
        return self.manifest.labels or tuple(np.asarray(getattr(self.estimator, "classes_", ())).tolist())

    @cached_property
    def levels(self) -> dict[str, pd.Index]:
        return known_levels(self.estimator)

    def read_options(self, given: ReadOptions) -> ReadOptions:
        """For a new file, so that it is read as the training file was."""
        reading = self.manifest.reading
        na = tuple(dict.fromkeys(reading.na + given.na))
        return replace(
            given,
            notations=reading.notations or notations_for(self.levels),
            na=na,
            header=given.header and reading.header,
        )

    def read(self, X: Features) -> Features:
        """A frame from elsewhere, with its text read as in training."""
        notations = {name: one for name, one in self.manifest.reading.notations.items() if name in column_names(X)}
        if not notations:
            return respelt(X, self.levels)
        frame = to_pandas(X)
        frame = frame.assign(
            **{name: _as_in_training(frame[name], one, self.manifest.reading.na) for name, one in notations.items()}
        )
        if self.guard is not None:
            try:
                with user_code():
                    frame = self.guard.transform(frame)
            except UserCodeError as error:
                raise InputError(
                    f"The frame cannot be read as the training file was. {error}. Pass the file's path instead."
                ) from error
        return respelt(frame, self.levels).astype(dict.fromkeys(self.manifest.categorical, "category"))

    def spelling(self, data: Dataset) -> Dataset:
        """The table with its classes as the model spells them."""
        own = {label_key(label): label for label in self.labels}
        if own and data.classes and not own.keys() & map(label_key, data.classes) and not self._is_coded(data):
            theirs, ours = (", ".join(map(str, labels[:5])) for labels in (self.labels, data.classes))
            raise InputError(
                f"The model knows the labels {theirs}, but the table has {ours}. Spell them as in training."
            )
        classes = tuple(label if label in self.labels else own.get(label_key(label), label) for label in data.classes)
        return replace(data, classes=classes)

    def _is_coded(self, data: Dataset) -> bool:
        return library_of(self.estimator).needs_class_codes and len(self.labels) == len(data.classes)

    def one_row_a_class(self, data: Dataset) -> Dataset:
        """All that predicting needs to know of the training rows, where they are not at hand."""
        codes = np.array(
            [code for code, label in enumerate(data.classes) if label in self.labels or not self.labels], dtype=np.intp
        )
        return replace(data.take(codes * 0), y=codes) if data.classes else data


def open_trained(model: object) -> SavedModel:
    if isinstance(model, SavedModel):
        return model
    if isinstance(model, str | PathLike):
        return _from_file(Path(model))
    estimator = _checked(model)
    return SavedModel(estimator, type(find_learner(estimator)[1]).__name__)


def _checked(model: object) -> Estimator:
    if isinstance(model, type) or not hasattr(model, "predict"):
        raise InputError(
            f"The model is a {type(model).__name__}, and cannot predict. Give a trained estimator, or its file."
        )
    return cast(Estimator, model)


def _from_file(path: Path) -> SavedModel:
    if not path.is_file():
        raise InputError(f'There is no model file "{path}". Give a file that --save, skops, joblib or pickle wrote.')
    try:
        with user_code():
            if zipfile.is_zipfile(path):
                return _from_skops(path)
            if path.suffix.lower() not in (".joblib", ".pkl", ".pickle", ".sav", ".jbl", ".gz", ".z", ".xz", ".bz2"):
                raise ValueError("it is no skops file, and only a name such as .joblib or .pkl lets it run code")
            return SavedModel(_checked(joblib.load(path)), path.name)
    except UserCodeError as error:
        raise InputError(f'"{path}" cannot be opened as a model. {str(error).removeprefix("InputError: ")}.') from error


def _from_skops(path: Path) -> SavedModel:
    import skops.io  # slow to import

    with zipfile.ZipFile(path) as archive:
        manifest = (
            msgspec.json.decode(archive.read(MANIFEST), type=Manifest) if MANIFEST in archive.namelist() else Manifest()
        )
    if manifest.format > FORMAT:
        raise InputError(f"It has format version {manifest.format}, and this baho reads up to {FORMAT}. Upgrade baho")
    types = skops.io.get_untrusted_types(file=path)
    if foreign := untrusted(path, types):
        raise InputError(
            f"It holds {', '.join(foreign[:3])}, which may run code. "
            "If you trust it, load it with skops, and pass the object in Python"
        )
    with warnings.catch_warnings(action="ignore"):
        model = _checked(skops.io.load(path, trusted=types))
    has_guard = isinstance(model, Pipeline) and model.steps[0][0] == GUARD
    own, now = manifest.requires.get("scikit-learn"), version("scikit-learn")
    notes = (f"The model was saved with scikit-learn {own}, and this is {now}. Its predictions may differ.",) * (
        own not in (None, now)
    )
    return SavedModel(model[-1] if has_guard else model, path.name, manifest, model[0] if has_guard else None, notes)


def _as_in_training(column: pd.Series, notation: Notation, na: Sequence[str]) -> pd.Series:
    """Text where training had numbers or dates."""
    if notation.kind not in ("number", "date") or pd.api.types.infer_dtype(column) != "string":
        return column
    text = countable(cleaned(pa.array(column, pa.string(), from_pandas=True), na))
    values = parse(text, notation)
    if values.null_count > text.null_count:
        cell = column[
            values.is_null().to_numpy(zero_copy_only=False) & text.is_valid().to_numpy(zero_copy_only=False)
        ].iloc[0]
        raise InputError(f'Column "{column.name}" held {notation.kind}s in training, but has "{cell}". Correct it.')
    return values.to_pandas().set_axis(column.index)

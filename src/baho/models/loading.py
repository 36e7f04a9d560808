"""A trained model, from the user or from a file, and the rows that it takes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from baho.data.dataset import Dataset
from baho.data.kinds import Features, column_names, to_pandas
from baho.data.labels import label_key
from baho.errors import InputError, UserCodeError, user_code
from baho.models.levels import known_levels, notations_for, respelt
from baho.models.library import library_of
from baho.models.protocols import Estimator
from baho.models.saving import Manifest, known_columns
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

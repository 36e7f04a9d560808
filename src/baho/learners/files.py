"""Writing a model file, and opening one."""

import io
import json
import re
import warnings
import zipfile
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import redirect_stdout, suppress
from copy import deepcopy
from dataclasses import replace
from functools import partial
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from os import PathLike
from pathlib import Path
from typing import Any, cast

import joblib
import msgspec
import numpy as np
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.pipeline import Pipeline

from baho.data.alignment import aligned
from baho.data.containers import Features, as_features, count_rows, take_rows
from baho.data.texts import with_one_spelling
from baho.errors import InputError, UserCodeError, user_code
from baho.learners import safety
from baho.learners.columns import as_written
from baho.learners.labelling import unlabelled
from baho.learners.loading import SavedModel
from baho.learners.protocols import Estimator
from baho.learners.saving import FORMAT, GUARD, MANIFEST, Destination, Manifest, described
from baho.learners.storable import stop_writing, storable
from baho.learners.wrappers import find_learner
from baho.report.estimates import Label
from baho.report.files import AnyPath, write_atomically

_PICKLE_NAME = re.compile(r"\.(joblib|jbl|pickle|pkl)(\.(gz|z|xz|lzma|bz2|lz4))?\Z", re.IGNORECASE)
_STATEFUL = ("scikit-learn", "skrub", "imbalanced-learn", "lightgbm", "xgboost", "xgboost-cpu", "catboost")
_COMPARED_ROWS = 500
_OR_JOBLIB = "Change that part, or save the fitted model with joblib in Python."


class _Format(msgspec.Struct):
    format: int = FORMAT


def save_model(
    fitted: Estimator, path: AnyPath, classes: Sequence[Label] = (), X: Features = None, **judged_by: Any
) -> None:
    """Writes `model_bytes` to `path`, whole or not at all."""
    write_atomically(path, model_bytes(fitted, path, classes, X, **judged_by))


def model_bytes(
    fitted: Estimator, path: AnyPath, classes: Sequence[Label] = (), X: Features = None, **judged_by: Any
) -> bytes:
    """The contents of a model file, checked by opening them and comparing predictions. Nothing is written.

    `X` is the table that the model was trained on. An audit starts from `judged_by`.
    """
    import skops.io  # slow to import

    whole, manifest = described(fitted, path, classes, X, **judged_by)
    whole = storable(whole)
    try:
        with user_code():
            archive = io.BytesIO(skops.io.dumps(whole, compression=zipfile.ZIP_DEFLATED))
            types = skops.io.get_untrusted_types(data=archive.getvalue())
    except UserCodeError as error:
        raise InputError(
            f"The model was not saved, since skops cannot store a part of it. {error}. {_OR_JOBLIB}"
        ) from error
    manifest = msgspec.structs.replace(manifest, trusted=tuple(types))
    with zipfile.ZipFile(archive, "a") as members:
        members.writestr(MANIFEST, json.dumps(msgspec.to_builtins(manifest), indent=2))
    data = archive.getvalue()
    try:
        reopened = _from_skops(data, Path(path).name, trusted=None)
        # As for a file that `predict` reads itself, which needs no guard.
        _compare(fitted, replace(reopened, guard=None), X, is_read=isinstance(path, Destination))
    except (InputError, UserCodeError) as error:
        raise InputError(
            f"The model was not saved, since its file would not work. {str(error).rstrip('.')}. Your own classes and "
            f"functions must have names, in a module that can be imported. {_OR_JOBLIB}"
        ) from error
    return data


def _compare(fitted: Estimator, reopened: SavedModel, X: Features, *, is_read: bool) -> None:
    """Raises an error unless both models predict alike, for rows from all over X. `is_read` if it was a file."""
    if X is None:
        return
    X, fitted = with_one_spelling(as_features(X)), unlabelled(fitted)[0]  # as in training, and as `reopened` has it
    rows = take_rows(X, np.unique(np.linspace(0, count_rows(X) - 1, _COMPARED_ROWS, dtype=int)))
    try:
        rows = aligned(rows, reopened.columns)[0]
        expected, again = _outputs(fitted, rows), _outputs(fitted, rows)
    except (InputError, UserCodeError):
        return  # the model does not say which of the table's columns it takes, so there is nothing to compare with
    if is_read:
        rows = as_written(rows, reopened.manifest.reading.notations)
    found = _outputs(reopened.estimator, reopened.meeting(rows).features(rows)[0])
    if _are_alike(expected, again) and not _are_alike(expected, found):  # some models predict at random
        raise InputError("It would predict other values than the model does")


def _outputs(estimator: Estimator, rows: Features) -> list[np.ndarray]:
    with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()), user_code():
        methods = [name for name in ("predict", "predict_proba") if hasattr(estimator, name)]
        return [np.asarray(getattr(estimator, name)(deepcopy(rows))) for name in methods]


def _are_alike(first: list[np.ndarray], second: list[np.ndarray]) -> bool:
    if [one.shape for one in first] != [one.shape for one in second]:
        return False
    for one, other in zip(first, second, strict=True):
        if one.dtype.kind == other.dtype.kind == "f":
            rounding = 1e-6 * np.abs(one[np.isfinite(one)]).max(initial=0)
            if not np.allclose(one, other, rtol=0, atol=rounding, equal_nan=True):
                return False
        elif not np.array_equal(one, other):
            return False
    return True


def open_trained(model: object, trust_modules: Iterable[str] = ()) -> SavedModel:
    """`model` is an estimator or a file. A skops file may use what the packages in `trust_modules` define."""
    if isinstance(model, SavedModel):
        return model
    if isinstance(model, str | PathLike):
        names = [trust_modules] if isinstance(trust_modules, str) else trust_modules
        return _from_file(Path(model), [name.partition(".")[0] for name in names])
    estimator = _checked(model)
    return SavedModel(estimator, type(find_learner(estimator)[1]).__name__)


def _checked(model: object) -> Estimator:
    if isinstance(model, type) or not hasattr(model, "predict"):
        raise InputError(
            f"The model is a {type(model).__name__}, and cannot predict. Give a trained estimator, or its file."
        )
    return cast(Estimator, model)


def _from_file(path: Path, trusted: Collection[str]) -> SavedModel:
    if not path.is_file():
        raise InputError(f'There is no model file "{path}". Give a file that --save, skops, joblib or pickle wrote.')
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f'Cannot read "{path}": {error.strerror}.') from error
    try:
        if data.startswith(b"PK"):
            return _from_skops(data, path.name, trusted)
        if not _PICKLE_NAME.search(path.name):
            raise InputError("It is no skops file, and only a name such as .joblib, .pkl or .pkl.gz lets it run code")
        model, notes = _built(partial(joblib.load, io.BytesIO(data)))
        return SavedModel(model, path.name, notes=notes)
    except (InputError, UserCodeError) as error:
        raise InputError(f'"{path}" cannot be opened as a model. {str(error).rstrip(".")}.') from error


def _from_skops(data: bytes, name: str, trusted: Collection[str] | None) -> SavedModel:
    """`trusted` is None for a file that is being saved, whose own packages are the user's."""
    import skops.io  # slow to import

    with user_code(), zipfile.ZipFile(io.BytesIO(data)) as archive:
        record = archive.read(MANIFEST) if MANIFEST in archive.namelist() else b"{}"
        text = archive.read("schema.json")
    manifest, schema = _manifest(record), safety.read_schema(text)
    own = safety.own_packages(schema)
    allowed = own if trusted is None else trusted
    modules = safety.modules_to_import(schema, allowed)
    notes = _version_notes(manifest.requires)
    try:
        with user_code():
            for module in modules:
                import_module(module)
        if found := safety.refused(schema, allowed):
            way_out = "" if trusted is None else _way_out([package for package in own if package not in trusted])
            raise InputError(f"It holds {', '.join(found[:3])}, which may run code. {way_out}".strip())
        model, warned = _built(lambda: skops.io.loads(data, trusted=skops.io.get_untrusted_types(data=data)))
    except (InputError, UserCodeError) as error:
        raise InputError(" ".join([f"{str(error).rstrip('.')}.", *notes])) from error
    stop_writing(model)
    if isinstance(model, Pipeline) and model.steps[0][0] == GUARD:
        return SavedModel(model[-1], name, manifest, guard=model[0], notes=notes or warned)
    return SavedModel(model, name, manifest, notes=notes or warned)


def _manifest(record: bytes) -> Manifest:
    try:
        # The format is read first, since a later one may give the other fields new types.
        format = msgspec.json.decode(record, type=_Format).format
        if format > FORMAT:
            raise InputError(f"It has format version {format}, and this baho reads up to {FORMAT}. Upgrade baho")
        return msgspec.json.decode(record, type=Manifest)
    except msgspec.DecodeError as error:
        raise InputError(f"Its {MANIFEST} is damaged: {error}") from error


def _way_out(packages: Sequence[str]) -> str:
    if not packages:
        return "If you trust the file, load it with skops, and pass the object in Python"
    return (
        f'If "{packages[0]}" is your own code and you trust the file, pass --trust-module with that name or with its '
        f".py file; in Python, trust_modules={list(packages)}"
    )


def _built(load: Callable[[], object]) -> tuple[Estimator, tuple[str, ...]]:
    """The model that `load` returns, and a note if scikit-learn says that another version saved it."""
    with warnings.catch_warnings(record=True, action="always") as caught, user_code():
        model = load()
    requires = {}
    for warning in caught:
        if isinstance(warning.message, InconsistentVersionWarning):
            requires["scikit-learn"] = str(warning.message.original_sklearn_version)
    return _checked(model), _version_notes(requires)


def _version_notes(requires: Mapping[str, str]) -> tuple[str, ...]:
    """A note for each library that holds a model's state, where another version is installed."""
    notes = []
    for name in _STATEFUL:
        if name in requires:
            with suppress(PackageNotFoundError):  # importing it says so
                if (now := version(name)) != requires[name]:
                    notes.append(
                        f"The model was saved with {name} {requires[name]}, and this is {now}, so it may fail or "
                        "predict differently. Install that version, or save the model again."
                    )
    return tuple(notes)

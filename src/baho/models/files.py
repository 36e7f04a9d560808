"""Writing a model file, and opening one."""

import io
import json
import warnings
import zipfile
from collections.abc import Sequence
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any, cast

import joblib
import msgspec
from sklearn.pipeline import Pipeline

from baho.data.kinds import Features
from baho.errors import InputError, UserCodeError, user_code
from baho.models.loading import SavedModel
from baho.models.protocols import Estimator
from baho.models.safety import untrusted
from baho.models.saving import FORMAT, GUARD, MANIFEST, Manifest, described
from baho.models.wrappers import find_learner
from baho.report.estimates import Label
from baho.report.files import AnyPath, write_atomically


def save_model(
    fitted: Estimator, path: AnyPath, classes: Sequence[Label] = (), X: Features = None, **judged_by: Any
) -> None:
    """Writes `model_bytes` to `path`, whole or not at all."""
    write_atomically(path, model_bytes(fitted, path, classes, X, **judged_by))


def model_bytes(
    fitted: Estimator, path: AnyPath, classes: Sequence[Label] = (), X: Features = None, **judged_by: Any
) -> bytes:
    """The contents of a model file, checked by opening them. Nothing is written.

    `X` is the table that the model was trained on. An audit starts from `judged_by`.
    """
    import skops.io  # slow to import

    whole, manifest = described(fitted, path, classes, X, **judged_by)
    try:
        with user_code():
            archive = io.BytesIO(skops.io.dumps(whole, compression=zipfile.ZIP_DEFLATED))
            trusted = skops.io.get_untrusted_types(data=archive.getvalue())
            skops.io.loads(archive.getvalue(), trusted=trusted)
    except UserCodeError as error:
        raise InputError(
            f"The model cannot be saved in a way that opens again: {error}. "
            "Its classes and functions must come from a module that can be imported."
        ) from error
    manifest = msgspec.structs.replace(manifest, trusted=tuple(trusted))
    with zipfile.ZipFile(archive, "a") as members:
        members.writestr(MANIFEST, json.dumps(msgspec.to_builtins(manifest), indent=2))
    return archive.getvalue()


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

"""A fitted model as a skops file that needs no baho to open."""

import io
import json
import platform
import zipfile
from importlib.metadata import packages_distributions, version
from pathlib import Path

from baho.errors import InputError, UserCodeError, user_code
from baho.models.ablation import has_constant_columns
from baho.models.protocols import Estimator
from baho.models.structure import library, parts
from baho.report.files import write_atomically

FORMAT = 1
MANIFEST = "requirements.json"  # a member of the archive that skops ignores


def save_model(fitted: Estimator, path: str | Path) -> None:
    import skops.io  # slow to import

    if has_constant_columns(fitted):
        raise InputError(
            "The model was not saved, since your pipeline reads a suspect column. Take the column out of the pipeline "
            "and pass --drop; or, if it is known when you predict, pass --trust."
        )

    try:
        with user_code():
            archive = io.BytesIO(skops.io.dumps(fitted, compression=zipfile.ZIP_DEFLATED))
            trusted = skops.io.get_untrusted_types(data=archive.getvalue())
            skops.io.loads(archive.getvalue(), trusted=trusted)
    except UserCodeError as error:
        raise InputError(
            f"The model cannot be saved in a way that opens again: {error}. "
            "Its classes and functions must come from a module that can be imported."
        ) from error
    manifest = {"format": FORMAT, "python": platform.python_version(), "requires": _needs(fitted), "trusted": trusted}
    with zipfile.ZipFile(archive, "a") as members:
        members.writestr(MANIFEST, json.dumps(manifest, indent=2))
    write_atomically(path, archive.getvalue())


def _needs(fitted: Estimator) -> dict[str, str]:
    modules = {"numpy", "scipy", "pandas", "sklearn", "skops"} | {library(part) for part in parts(fitted)}
    distributions = packages_distributions()
    return {name: version(name) for module in sorted(modules) for name in distributions.get(module, [])}

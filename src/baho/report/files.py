"""Writing a file whole or not at all, and making sure beforehand that it can be written."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryFile
from typing import BinaryIO

from baho.errors import InputError, suggest

AnyPath = str | PathLike[str]


def write_atomically(path: AnyPath, data: str | bytes) -> None:
    """Write `data` (text as UTF-8), so that a failure or a kill leaves the old file as it was."""
    with replacing(path) as file:
        file.write(data.encode() if isinstance(data, str) else data)


@contextmanager
def replacing(path: AnyPath) -> Iterator[BinaryIO]:
    """A file that takes the path's place when the block ends well."""
    given = Path(path)
    try:
        if given.exists() and not given.is_file():  # a device or a pipe must not be replaced
            with given.open("wb") as file:
                yield file
            return
        target = given.resolve()
        draft = target.with_name(f".baho-{token_hex(8)}.tmp")
        try:
            with draft.open("wb") as file:
                yield file
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f'Cannot write "{path}": {error.strerror}. Choose another path.') from error


def check_exists(path: Path) -> None:
    """Refuses an input that is not there, and offers the nearest name in its folder."""
    if not os.access(path, os.F_OK):
        nearby = sorted(file.name for file in path.parent.glob("*") if file.is_file())
        hint = suggest(path.name, nearby) if nearby else "Check the path."
        raise InputError(f'Cannot read "{path}". There is no such file. {hint}')


def check_outputs(outputs: Mapping[str, AnyPath | None], inputs: Iterable[AnyPath | None] = ()) -> None:
    """Refuses a path that cannot be written, is an input, or is given twice. `outputs` maps each option to its path."""
    taken = {_identity(Path(path)): "" for path in inputs if path is not None}
    for option, path in outputs.items():
        if path is None or Path(path).is_char_device():
            continue
        _check_writable(option, Path(path))
        if (other := taken.setdefault(_identity(Path(path)), option)) != option:
            clash = f"is also the path of {other}" if other else "is an input of this run, and would be lost"
            raise InputError(f'"{path}" {clash}. Give {option} another path.')


def _identity(path: Path) -> object:
    """What all links to a file, and all spellings of its path, share."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def _check_writable(option: str, path: Path) -> None:
    try:
        if path.is_dir():
            cause = "it is a folder"
        elif path.exists() and not os.access(path, os.W_OK):
            cause = "it is read-only"
        elif path.is_fifo():
            return None
        else:
            return TemporaryFile(dir=path.resolve().parent).close()
    except FileNotFoundError:
        cause = "its folder does not exist"
    except (OSError, RuntimeError) as error:  # Python 3.11 raises the second for a loop of links
        cause = getattr(error, "strerror", str(error))
    raise InputError(f'Cannot write "{path}": {cause}. Give {option} another path.')

"""Writing a file whole or not at all."""

import shutil
from contextlib import suppress
from os import PathLike
from pathlib import Path
from secrets import token_hex

from baho.errors import InputError

AnyPath = str | PathLike[str]


def write_atomically(path: AnyPath, data: str | bytes) -> None:
    """Write `data` (text as UTF-8), so that a failure or a kill leaves the old file as it was."""
    content = data.encode() if isinstance(data, str) else data
    given = Path(path)
    try:
        if given.exists() and not given.is_file():  # a device or a pipe must not be replaced
            given.write_bytes(content)
        else:
            _replace(given.resolve(), content)
    except OSError as error:
        raise InputError(f'Cannot write "{path}": {error.strerror}. Choose another path.') from error


def _replace(target: Path, content: bytes) -> None:
    draft = target.with_name(f".baho-{token_hex(8)}.tmp")
    try:
        draft.write_bytes(content)
        with suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)

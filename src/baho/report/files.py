"""Writing a file whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from secrets import token_hex
from typing import BinaryIO

from baho.errors import InputError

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

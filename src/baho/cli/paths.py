"""Makes sure, before the work begins, that every output can be written and harms nothing."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryFile

from baho.errors import InputError

STANDARD_STREAM = Path("-")
DEFAULT_PAGE = Path("baho-report.html")
_PAGE_MARK = b'<meta name="generator" content="baho'


def check_outputs(outputs: Mapping[str, Path], inputs: Iterable[Path]) -> None:
    """`outputs` maps each flag to its path."""
    printed = [flag for flag, path in outputs.items() if path == STANDARD_STREAM]
    if len(printed) > 1:
        raise InputError(f"{printed[0]} and {printed[1]} cannot share standard output. Give one of them a path.")
    taken = {_identity(Path("/dev/stdin") if path == STANDARD_STREAM else path): "" for path in inputs}
    for flag, path in outputs.items():
        if flag in printed or path.is_char_device():
            continue
        _check_writable(flag, path)
        if (other := taken.setdefault(_identity(path), flag)) != flag:
            clash = f"is also the path of {other}" if other else "is an input of this run, and would be lost"
            raise InputError(f'"{path}" {clash}. Give {flag} another path.')


def check_default_page() -> None:
    if DEFAULT_PAGE.is_file():
        with DEFAULT_PAGE.open("rb") as page:
            if _PAGE_MARK not in page.read(4096):
                raise InputError(f'"{DEFAULT_PAGE}" exists, and is no baho report. Pass --html PATH, or --no-html.')


def _identity(path: Path) -> object:
    """What all links to a file, and all spellings of its path, share."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def _check_writable(flag: str, path: Path) -> None:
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
    raise InputError(f'Cannot write "{path}": {cause}. Give {flag} another path.')

"""The command's files, which are checked before the work begins and before anything slow is imported."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from baho.errors import InputError
from baho.report.files import check_exists, check_outputs

STANDARD_STREAM = Path("-")
DEFAULT_PAGE = Path("baho-report.html")

_STANDARD_INPUT = Path("/dev/stdin")
_PAGE_MARK = b'<meta name="generator" content="baho'


def check_paths(outputs: Mapping[str, Path], inputs: Iterable[Path | None]) -> None:
    """Refuses an input that is missing, and an output that would fail or do harm. `outputs` maps flags to paths."""
    read = [_STANDARD_INPUT if path == STANDARD_STREAM else path for path in filter(None, inputs)]
    for path in read:
        if path != _STANDARD_INPUT:
            check_exists(path)
    printed = [flag for flag, path in outputs.items() if path == STANDARD_STREAM]
    if len(printed) > 1:
        raise InputError(f"{printed[0]} and {printed[1]} cannot share standard output. Give one of them a path.")
    check_outputs({flag: path for flag, path in outputs.items() if flag not in printed}, read)


def beside(path: Path, mark: str) -> Path:
    """A name next to the path: report.json with the mark "failed" is report.failed.json."""
    return path.parent / f"{path.stem}.{mark}{path.suffix}"


def check_default_page() -> None:
    if DEFAULT_PAGE.is_file():
        with DEFAULT_PAGE.open("rb") as page:
            if _PAGE_MARK not in page.read(4096):
                raise InputError(f'"{DEFAULT_PAGE}" exists, and is no baho report. Pass --html PATH, or --no-html.')

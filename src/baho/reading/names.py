"""Column names: making them, and finding the one that a user means."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from baho.errors import InputError, suggest
from baho.report.sheets import FORMULA

_NUMBER = re.compile(r"[-+]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def name_columns(header: Sequence[str]) -> list[str]:
    """A distinct name for each column: "column3" where the header has none, "age (2)" for a second "age"."""
    names: dict[str, None] = {}
    seen: Counter[str] = Counter()
    for position, cell in enumerate(header, 1):
        name = written = _tidy(re.sub(f"^'(?={FORMULA})", "", cell)) or f"column{position}"
        while name in names:
            seen[written] += 1
            name = f"{written} ({seen[written] + 1})"
        names[name] = None
    return list(names)


def find_column(wanted: str, names: Sequence[str], hint: str = "") -> str:
    """The column that `wanted` names, whatever its letter case."""
    if (tidy := _tidy(wanted)) in names:
        return tidy
    matches = [name for name in names if name.casefold() == tidy.casefold()]
    matches = matches or [name for name in names if name.replace(" ", "_") == tidy]  # as LightGBM writes it
    if len(matches) > 1:
        raise InputError(f'"{wanted}" could be column "{matches[0]}" or "{matches[1]}". Type it in its own case.')
    if not matches:
        raise InputError(f'There is no column "{wanted}". {suggest(wanted, names)} {hint}'.strip())
    return matches[0]


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()))

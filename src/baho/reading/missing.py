"""The cells that hold no value."""

from baho.reading.sql import literal, literals

# Missing in any column.
NO_VALUE = ("", "?", "nan", "NaN", "\\N", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
# Missing among numbers and dates, in any letter case. Elsewhere "NA" or "None" may well be a category.
NO_NUMBER = ("na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null", "none", "-", "--", "–", "—", ".")

_SPACES = literal(" \t\r\n\u00a0\u3000\u200b\ufeff") + " || chr(0)"


def as_text(cell: str, na: tuple[str, ...]) -> str:
    """SQL for a cell without outer spaces, or NULL. Trimming is slow, so cells that end in ASCII marks skip it."""
    is_trim = f"{cell} BETWEEN '!' AND '~' AND {cell}[-1] BETWEEN '!' AND '~'"
    text = f"nfc_normalize(CASE WHEN {is_trim} THEN {cell} ELSE trim({cell}, {_SPACES}) END)"
    return f"CASE WHEN {text} NOT IN {literals(NO_VALUE + na)} THEN {text} END"


def as_number(cell: str, na: tuple[str, ...]) -> str:
    """SQL for a plainly written number, or NULL for NaN and for those that --na names."""
    number = f"TRY_CAST({cell} AS DOUBLE)"
    absent = ", ".join(f"TRY_CAST({literal(text)} AS DOUBLE)" for text in ("nan", *na))
    return f"CASE WHEN ({number} IN ({absent})) IS NOT TRUE THEN {number} END"

"""The ways to write a number."""

from collections import Counter
from unicodedata import category

import pyarrow as pa
import pyarrow.compute as pc

from baho.reading.cells import Column
from baho.reading.options import Notation
from baho.reading.text import by_distinct, without

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc})"
_UNIT = rf"\pZ?(?:%|{_CURRENCY}|°\pL?|[a-zµ]{{1,3}}[²³]?)|\pZ\pL[\pL/²³]{{0,7}}"
# A currency before a number, or a unit after it. "B5" and "5B" are codes, and match neither.
_WITH_UNIT = rf"^[-−+(]?(?P<before>{_CURRENCY}?)\pZ*[-−+(]?[\d.,][\d.,'’\pZ]*?(?P<after>(?:{_UNIT})?)[-)]?$"
_CLOCK = "h:mm:ss"  # the unit of a duration or a time of day, which is read as seconds
_DURATION = r"^(?:(?P<days>-?\d+) days?,? \+?)?(?P<hours>\d+):(?P<minutes>[0-5]\d):(?P<seconds>[0-5]\d(?:\.\d+)?)$"
_TO_ASCII = dict(zip("０１２３４５６７８９．，－−–’\u00a0\u202f\u2009", "0123456789.,---'   ", strict=True))


def number_notations(text: Column) -> list[Notation]:
    """The notations to try on these cells. Their unit is a currency if any cell has one, or else the commonest."""
    if pc.all(pc.match_substring_regex(text, _DURATION)).as_py():
        return [Notation("number", unit=_CLOCK)]
    found = pc.extract_regex(text, _WITH_UNIT).drop_null().to_pylist()
    units = Counter((each["before"] + each["after"]).strip() for each in found)
    unit = next(
        (unit for unit, _ in units.most_common() if _is_currency(unit)), max(units, key=units.__getitem__, default="")
    )
    return [Notation("number", mark, unit) for mark in ("point", "comma")]


def plain_numbers(text: Column) -> Column | None:
    """Casts cells such as -1.5e3 to floats in one quick pass. None if any cell is written otherwise."""
    try:
        pc.cast(text[:100], pa.float64())  # a cast that fails is slow
        return pc.cast(text, pa.float64())
    except pa.ArrowInvalid:
        return None


def parse_numbers(text: Column, notation: Notation) -> Column:
    """Reads cleaned cells as floats, with null where a cell does not fit the notation."""
    if notation.unit == _CLOCK:
        return by_distinct(text, _seconds)
    if notation.name != "comma" and not notation.unit and (numbers := plain_numbers(text)) is not None:
        return numbers
    return by_distinct(text, lambda distinct: _parsed(distinct, notation))


def _seconds(text: Column) -> Column:
    def total(days: str, hours: str, minutes: str, seconds: str) -> float:
        return ((int(days or 0) * 24 + int(hours)) * 60 + int(minutes)) * 60 + float(seconds)

    return pa.array([parts and total(**parts) for parts in pc.extract_regex(text, _DURATION).to_pylist()], pa.float64())


def _parsed(text: Column, notation: Notation) -> Column:
    decimal, thousands = ",." if notation.name == "comma" else ".,"
    if unit := notation.unit:  # only a currency may be left out of a cell: "987" beside "1.2k" is not 987k
        has_unit = pc.or_(pc.match_substring(text, unit), pc.match_substring_regex(text, r"^0+([.,]0+)?$"))
        text = text if _is_currency(unit) else without(text, pc.invert(has_unit))
        text = pc.replace_substring_regex(text, rf"\pZ*\Q{unit}\E\pZ*", "")
        text = pc.replace_substring_regex(text, "^[-–]$", "0")  # as accounts write nothing
    if pc.all(pc.string_is_ascii(text)).as_py() is False:
        text = pa.array(
            [cell and cell.translate(str.maketrans(_TO_ASCII)).strip() for cell in text.to_pylist()], pa.string()
        )
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+" + r"|[1-9]\d?(?:,\d\d)+,\d{3}" * (thousands == ",")  # lakhs
    size = rf"(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?"
    fits = pc.match_substring_regex(text, rf"(?i)^(?:[-+]?(?:{size}|inf|infinity)|{size}-|[(]{size}[)])$")
    digits = pc.replace_substring_regex(without(text, pc.invert(fits)), rf"[{thousands} ']", "")
    digits = pc.replace_substring_regex(pc.replace_substring(digits, ",", "."), r"^\(?([^(]*)[-)]$", r"-\1")
    numbers = pc.cast(digits, pa.float64())
    return pc.divide(numbers, 100.0) if unit == "%" else numbers


def _is_currency(unit: str) -> bool:
    return bool(unit) and category(unit[-1]) == "Sc"

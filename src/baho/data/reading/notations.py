"""The ways to write a number or a date. A date is put in the order of ISO 8601, which pandas then checks."""

from collections import Counter
from datetime import date
from unicodedata import category

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from baho.data.reading.cells import Column, by_distinct, without
from baho.data.reading.read_options import Notation

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc})"
_UNIT = rf"\pZ?(?:%|{_CURRENCY}|°\pL?|[a-zµ]{{1,3}}[²³]?)|\pZ\pL[\pL/²³]{{0,7}}"
# A currency before a number, or a unit after it. "B5" and "5B" are codes, and match neither.
_WITH_UNIT = rf"^[-−+(]?(?P<before>{_CURRENCY}?)\pZ*[-−+(]?[\d.,][\d.,'’\pZ]*?(?P<after>(?:{_UNIT})?)[-)]?$"
_CLOCK = "h:mm:ss"  # the unit of a duration or a time of day, which is read as seconds
_DURATION = r"^(?:(?P<days>-?\d+) days?,? \+?)?(?P<hours>\d+):(?P<minutes>[0-5]\d):(?P<seconds>[0-5]\d(?:\.\d+)?)$"
_TO_ASCII = dict(zip("０１２３４５６７８９．，－−–’\u00a0\u202f\u2009", "0123456789.,---'   ", strict=True))

ORDERS = ("day-first", "month-first", "year-first")
_YEARS_AHEAD = 15  # due dates lie some years ahead; a later year of two digits is more likely a birth

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ENDINGS = "uary|ruary|ch|il|e|y|ust|t|tember|ober|ember"
_MONTH, _DAY = rf"(?P<m>{'|'.join(_MONTHS)})(?:{_ENDINGS})?", r"(?P<d>\d\d?)(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_YEAR = r"(?P<y>\d{4}|\d\d)"
_ZONE = r"(?P<zone>z|utc|[-+]\d\d(?::?\d\d)?)"
_TIME = rf"(?:(?:,? |t)(?P<h>\d\d?)(?P<rest>:\d\d(?::\d\d(?:\.\d+)?)?)(?: ?(?P<half>[ap])m)? ?{_ZONE}?)?"
_ZONED = rf"(?i)\d:\d\d(?:\.\d+)?(?: ?[ap]m)? ?{_ZONE}\s*$"
_PLAIN = (
    r"(?P<y>\d{4})[-/.年](?P<m>\d\d?)[-/.月](?P<d>\d\d?)日?",
    r"(?P<y>(?:19|20)\d\d)[-/](?P<m>\d\d)",
    rf"{_WEEKDAY}{_DAY}[-/. ]+{_MONTH}[-/., ]+{_YEAR}",
    rf"{_WEEKDAY}{_MONTH}[-. ]+(?:{_DAY}[-, ]+)?(?P<y>\d{{4}})",
)
_IN_ORDER = {  # with dots, short parts are more likely a version or a section
    "day-first": (
        rf"(?P<d>\d\d?)[-/](?P<m>\d\d?)[-/]{_YEAR}",
        r"(?P<d>\d\d?)\.(?P<m>\d\d?)\.(?P<y>\d{4})",
        r"(?P<d>\d\d)\.(?P<m>\d\d)\.(?P<y>\d\d)",
    ),
    "year-first": (r"(?P<y>\d\d)[-/](?P<m>\d\d?)[-/](?P<d>\d\d?)", r"(?P<y>\d\d)\.(?P<m>\d\d)\.(?P<d>\d\d)"),
}
_IN_ORDER["month-first"] = tuple(
    form.replace("<d>", "<_>").replace("<m>", "<d>").replace("<_>", "<m>") for form in _IN_ORDER["day-first"]
)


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
    return by_distinct(text, lambda distinct: _parsed_numbers(distinct, notation))


def _seconds(text: Column) -> Column:
    def total(days: str, hours: str, minutes: str, seconds: str) -> float:
        return ((int(days or 0) * 24 + int(hours)) * 60 + int(minutes)) * 60 + float(seconds)

    return pa.array([parts and total(**parts) for parts in pc.extract_regex(text, _DURATION).to_pylist()], pa.float64())


def _parsed_numbers(text: Column, notation: Notation) -> Column:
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


def plain_dates(text: Column) -> Column | None:
    """Casts ISO 8601 dates without a zone in one quick pass. None if any cell is written otherwise."""
    try:
        pc.cast(text[:100], pa.timestamp("us"))
        return pc.cast(text, pa.timestamp("us"))
    except pa.ArrowInvalid:
        return None


def parse_dates(text: Column, notation: Notation) -> Column:
    """Reads cleaned cells as times, with null where a cell does not fit the notation. Times with a zone become UTC."""
    if (dates := plain_dates(text)) is not None:
        return dates
    return by_distinct(text, lambda distinct: _parsed_dates(distinct, notation))


def zone_of(cells: Column) -> str:
    """The time zone of stored times, or the offset of written ones: UTC if they have several, and "" if none."""
    if not (pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)):
        return getattr(cells.type, "tz", None) or ""
    zoned = cells.filter(has_zone(cells))
    written = pc.unique(pc.struct_field(pc.extract_regex(zoned, _ZONED), "zone")).to_pylist()
    digits = {zone.replace(":", "").ljust(5, "0") if zone[0] in "+-" else "+0000" for zone in written}
    if len(digits) != 1 or digits == {"+0000"}:
        return "UTC" if digits else ""
    offset = digits.pop()
    return f"{offset[:3]}:{offset[3:]}"


def has_zone(text: Column) -> Column:
    return pc.match_substring_regex(text, _ZONED)


def first_year(text: Column, order: str) -> int:
    """The start of the hundred years that a column's two-digit years fall in, or 0 if it has none.

    The years are taken for one run that ends as late as is plausible. The cut lies in the widest gap between them.
    """
    years = _parts(pc.unique(text).drop_null(), order)["y"].dropna()
    short = np.unique(years[years.str.len() == 2].astype(int))
    if not len(short):
        return 0
    gaps = np.diff(short, append=short[0] + 100)
    latest = date.today().year + _YEARS_AHEAD
    last = latest - (latest - int(short[gaps.argmax()])) % 100
    return last + int(gaps.max()) // 2 - 99


def _parts(text: Column, order: str) -> pd.DataFrame:
    parts = pd.DataFrame(index=range(len(text)), columns=["y", "m", "d", "h", "rest", "half", "zone"], dtype="string")
    for form in (*_PLAIN, *_IN_ORDER.get(order, ())):
        found = pc.extract_regex(pc.ascii_lower(text), f"^{form}{_TIME}$")
        if len(rows := np.flatnonzero(found.is_valid())):
            named = pa.Table.from_struct_array(found.drop_null()).to_pandas()
            parts.loc[rows, list(named)] = named.to_numpy()
    return parts


def _parsed_dates(text: Column, notation: Notation) -> Column:
    parts = _parts(text, notation.name).replace("", None).dropna(subset="y")
    years, start = parts["y"].astype(int), notation.first_year or date.today().year + _YEARS_AHEAD - 99
    years = years.where(parts["y"].str.len() == 4, start + (years - start) % 100)
    months = parts["m"].replace({name: str(number) for number, name in enumerate(_MONTHS, 1)})
    hours = parts["h"].fillna("0").astype(int)
    hours = hours.where(parts["half"].isna(), hours % 12 + 12 * (parts["half"].fillna("") == "p").astype(int))
    day = years.astype("string") + "-" + months.str.zfill(2) + "-" + parts["d"].fillna("1").str.zfill(2)
    time = (
        hours.astype("string").str.zfill(2) + parts["rest"].fillna(":00") + parts["zone"].str.strip("zutc").fillna("")
    )
    dates = pd.to_datetime(day + "T" + time, format="ISO8601", errors="coerce", utc=True).dt.tz_localize(None)
    return pa.array(dates.dt.as_unit("us").reindex(range(len(text))), pa.timestamp("us"))

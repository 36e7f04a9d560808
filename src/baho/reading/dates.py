"""The ways to write a date. Each is put in the order of ISO 8601, which pandas then checks."""

from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from baho.reading.cells import Column
from baho.reading.options import Notation
from baho.reading.text import by_distinct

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
    return by_distinct(text, lambda distinct: _parsed(distinct, notation))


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


def _parsed(text: Column, notation: Notation) -> Column:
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

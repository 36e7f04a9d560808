"""The ways to write a number or a date. Each is SQL that gives a text's value, or NULL where it does not fit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from baho.reading.sql import literal


@dataclass(frozen=True)
class Notation:
    kind: Literal["number", "date"]
    name: str  # as --decimal or --date-order takes it
    parse: Callable[[str], str]


_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc})"
_DIGITS = r"[-−+(]?[\d.,][\d.,'’\pZ]*?"
_UNIT = rf"\pZ?(?:%|{_CURRENCY}|°\pL?|[a-zµ]{{1,3}}[²³]?)|\pZ\pL[\pL/²³]{{0,7}}"
# Captures a currency before a number, or a unit after it. "B5" and "5B" are codes, and match neither.
UNIT_PATTERN = rf"^[-−+(]?({_CURRENCY})?\pZ?{_DIGITS}({_UNIT})?[-)]?$"

_TO_ASCII = literal("０１２３４５６７８９．，－−–’\u00a0\u202f\u2009") + ", " + literal("0123456789.,---'   ")


def number_notations(unit: str) -> tuple[Notation, Notation]:
    return (
        Notation("number", "point", lambda text: _number(text, ".", ",", unit)),
        Notation("number", "comma", lambda text: _number(text, ",", ".", unit)),
    )


def _number(text: str, decimal: str, thousands: str, unit: str) -> str:
    bare = f"replace(replace({text}, {literal(' ' + unit)}, ''), {literal(unit + ' ')}, '')" if unit else text
    bare = f"replace({bare}, {literal(unit)}, '')" if unit else bare
    bare = f"CASE WHEN strlen({bare}) = length({bare}) THEN {bare} ELSE trim(translate({bare}, {_TO_ASCII})) END"
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+"
    if thousands == ",":
        grouped += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # lakhs and crores
    size = rf"(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?"
    matches = f"regexp_full_match({bare}, {literal(rf'(?i)[-+]?(?:{size}|inf|infinity)|{size}-|[(]{size}[)]')})"
    if unit == "%":
        matches += f" AND contains({text}, '%')"
    digits = bare
    for mark in (thousands, " ", "'"):
        digits = f"replace({digits}, {literal(mark)}, '')"
    digits = f"replace({digits}, ',', '.')"
    value = f"coalesce(TRY_CAST({digits} AS DOUBLE), -TRY_CAST(trim({digits}, '()-') AS DOUBLE))"
    return f"CASE WHEN {matches} THEN {value}{' / 100' if unit == '%' else ''} END"


_TIME = r"(?:,? \d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?)?"
_TIME_FORMATS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_ISO = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)? ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)?)?"
_YEAR_FIRST = r"\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|(?:19|20)\d\d[-/]\d\d"
_ANY_ORDER = r"\d\d?[-/]\d\d?[-/]\d\d(?:\d\d)?|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d"
_WEEKDAY = "(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_NAMED_MONTH = rf"(?:{_WEEKDAY})?(?:{_DAY}[-/. ]+{_MONTH}[-/., ]+\d\d(?:\d\d)?|{_MONTH}[-. ]+(?:{_DAY}[-, ]+)?\d{{4}})"
_NAMED_FORMATS = [
    form.replace("M", month) for month in ("%b", "%B") for form in ("%d M %y", "%d M %Y", "M %d %Y", "M %Y")
]


def _date(text: str, orders: list[str]) -> str:
    # Every mark between the parts of the date becomes one space, so that few formats are needed.
    spaced = rf"regexp_replace({text}, '(?i)^{_WEEKDAY}|(\d)(?:st|nd|rd|th)|(sep)t\b', '\1\2', 'g')"
    spaced = rf"regexp_replace({spaced}, '[-/,年月日 ]+', ' ', 'g')"
    spaced = rf"regexp_replace({spaced}, '^(\w+)\. ?(\w+)[. ]', '\1 \2 ')"
    spaced = rf"trim(regexp_replace({spaced}, '(?i)(\d)([ap]m)$', '\1 \2'))"
    branches = [f"WHEN {text} LIKE '____-__-__' THEN TRY_CAST({text} AS TIMESTAMP)"]
    branches += [f"WHEN regexp_full_match({text}, '{_ISO}') THEN TRY_CAST({text} AS TIMESTAMPTZ)::TIMESTAMP"]
    for pattern, dates in (
        (_YEAR_FIRST, ["%Y %m %d", "%Y %m"]),
        (_ANY_ORDER, orders),
        (_NAMED_MONTH, _NAMED_FORMATS),
    ):
        formats = [date + time for time in _TIME_FORMATS for date in dates]
        matches = f"regexp_full_match({text}, '(?i)(?:{pattern}){_TIME}')"
        branches.append(f"WHEN {matches} THEN try_strptime({spaced}, {formats})")
    return f"CASE {' '.join(branches)} END"


DATE_NOTATIONS = (
    Notation("date", "day-first", lambda text: _date(text, ["%d %m %y", "%d %m %Y"])),
    Notation("date", "month-first", lambda text: _date(text, ["%m %d %y", "%m %d %Y"])),
    Notation("date", "year-first", lambda text: _date(text, ["%y %m %d"])),
)

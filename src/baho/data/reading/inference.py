"""What a column's text could be read as. It is a number or a date only where nothing is lost, and all cells agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from baho.data.reading.cells import Column, any_match, cleaned, countable, without
from baho.data.reading.notations import (
    ORDERS,
    first_year,
    number_notations,
    parse_dates,
    parse_numbers,
    plain_dates,
    plain_numbers,
)
from baho.data.reading.read_options import Notation

_SAMPLE = 300  # cells on which each notation is tried first
_LEAST_SHARE = 0.2  # a notation that fits less of the sample is not worth a pass over every cell
_FEW_VERSIONS, _MOST_VERSIONS = 20, 100  # more distinct values are likely, and then surely, measurements
_LARGEST_WHOLE = 1e15  # a float may lose the last digit of a longer number
CATEGORY, BOOLEAN = Notation("category"), Notation("boolean")


class Parsed(NamedTuple):
    notation: Notation
    values: Column  # null where a cell is missing or does not fit


@dataclass(frozen=True)
class Survey:
    text: Column  # cleaned; where there are fits, also without what is missing among numbers
    fits: Sequence[Parsed] = ()  # the notation that fits most cells, and any others that fit as many
    detail: str = ""  # why it stays text, where it looks like numbers
    lacks_zones: bool = False  # known without a search, since Arrow's cast refuses a time that has a zone

    @property
    def misfits(self) -> int:
        return int(self.fits[0].values.null_count - self.text.null_count) if self.fits else 0

    @cached_property
    def doubt(self) -> int | None:
        """The first row on which the fits disagree."""
        differences = (
            pc.index(pc.not_equal(self.fits[0].values, other.values), True).as_py() for other in self.fits[1:]
        )
        return min((row for row in differences if row >= 0), default=None)


def survey(cells: Column, na: Sequence[str], marks_text: bool) -> Survey:
    """Finds the notations that fit a column. Arrow's own casts come first, since they are far quicker."""
    numbers = None if na else plain_numbers(cells)
    if numbers is None and not na and (dates := plain_dates(cells)) is not None and dates.null_count < len(dates):
        return Survey(cells, [Parsed(Notation("date"), dates)], lacks_zones=True)
    is_plain = numbers is not None and not pc.any(pc.is_nan(numbers)).as_py()
    text = cells if is_plain else cleaned(cells, na)
    sample = countable(_spread(text.drop_null())).drop_null()
    if len(sample) and not any_match(sample, r"\pN|(?i)^[-+]?inf"):
        flags = None if any_match(sample, "(?i)^[^tf]") else parse(countable(text), BOOLEAN)
        is_boolean = flags is not None and flags.null_count == countable(text).null_count
        return Survey(countable(text), [Parsed(BOOLEAN, flags)]) if is_boolean else Survey(text)
    if not is_plain and (numbers := plain_numbers(text := countable(text))) is None:
        if not len(sample) or (dates := plain_dates(text)) is None:
            return _by_trying(text, pc.unique(sample) if len(sample) else pc.unique(text).drop_null()[:_SAMPLE])
        return Survey(text, [Parsed(Notation("date"), dates)], lacks_zones=True)
    if numbers is None or numbers.null_count == len(numbers):
        return Survey(cleaned(cells, na))
    if marks_text and any_match(text, r"^\d+[eE]\d+$"):  # a number's own exponent would have a sign
        return Survey(text, detail="codes: stored as text")
    for absent in na:  # --na -999 also means -999.0
        if (number := plain_numbers(pa.array([absent]))) is not None:
            text, numbers = (without(each, pc.equal(numbers, number[0])) for each in (text, numbers))
    return _of_plain(text, numbers, sample)


def parse(text: Column, notation: Notation) -> Column:
    """Cleaned cells as values: null where one is missing or does not fit."""
    if notation.kind == "boolean":
        return pc.equal(pc.index_in(pc.ascii_lower(text), pa.array(["false", "true"], text.type)), 1)
    if notation.kind == "category":
        return text
    return parse_numbers(text, notation) if notation.kind == "number" else parse_dates(text, notation)


def are_whole(numbers: Column) -> bool:
    parts = (part.drop_null().to_numpy() for part in (numbers[:100], numbers))
    return all(((np.rint(part) == part) & (np.abs(part) < _LARGEST_WHOLE)).all() for part in parts)


def _spread(cells: Column) -> Column:
    """Takes evenly spaced cells. They come in one chunk, since Arrow compiles a pattern anew for each chunk."""
    is_taken = np.zeros(len(cells), dtype=bool)  # `take` would copy the whole column
    is_taken[:: len(cells) // _SAMPLE + 1] = True
    return pa.array(cells.filter(is_taken).to_pylist(), cells.type)


def _of_plain(text: Column, numbers: Column, sample: Column) -> Survey:
    """Surveys cells that all cast to numbers. They may yet be codes, or have dots that part thousands."""
    point = Parsed(Notation("number", "point"), numbers)
    has_dots = any_match(sample, r"\.") or pc.any(pc.match_substring(text, ".")).as_py()
    is_long = not has_dots and _largest(numbers) >= _LARGEST_WHOLE and not any_match(text, r"[^-\d]")
    if is_long or any_match(sample if has_dots else text.filter(pc.starts_with(text, "0")), r"^0\d+$"):
        return Survey(text, detail="codes: leading zeros or many digits")
    if not has_dots:
        return Survey(text, [Parsed(Notation("number"), numbers)])
    if len(pc.unique(sample)) <= _MOST_VERSIONS and _are_versions(pc.unique(text).drop_null()):
        return Survey(text, [point], "codes: two are one number")
    shows_point = r"\.\d{0,2}$|\.\d{4}|\d{4}\.|^[-+]?0?\.|[eE]"
    if any_match(sample, shows_point) or any_match(text, shows_point):
        return Survey(text, [point])
    return Survey(text, [point, Parsed(comma := Notation("number", "comma"), parse(text, comma))])


def _largest(numbers: Column) -> float:
    return max(abs(float(end)) for end in pc.min_max(numbers).as_py().values())


def _are_versions(distinct: Column) -> bool:
    """Whether two cells such as 1.1 and 1.10 are different labels, and not one measurement typed in two ways."""
    if len(distinct) > _MOST_VERSIONS:
        return False
    fractions = [value for value in pc.cast(distinct, pa.float64()).to_pylist() if value % 1]
    counts_past_ten = any_match(distinct, r"\.11$") and not any_match(distinct, r"\.0\d")
    return len(set(fractions)) < len(fractions) and (len(distinct) <= _FEW_VERSIONS or counts_past_ten)


def _by_trying(text: Column, sample: Column) -> Survey:
    """Tries each notation on the sample, and the likely ones on every cell. Keeps those that fit the most."""
    notations = number_notations(sample)
    if any_match(sample, r"\d.*[-/.年 ].*\d|\pL{3}[-. ]+\d{4}"):
        notations += [Notation("date", order) for order in ORDERS]
    likely = [one for one in notations if len(parse(sample, one).drop_null()) >= _LEAST_SHARE * len(sample)]
    likely = [replace(one, first_year=first_year(text, one.name)) if one.kind == "date" else one for one in likely]
    fits = sorted((Parsed(one, parse(text, one)) for one in likely), key=lambda fit: fit.values.null_count)
    best = [
        fit
        for fit in fits
        if (fit.notation.kind, fit.values.null_count) == (fits[0].notation.kind, fits[0].values.null_count)
    ]
    return Survey(text, best if best and best[0].values.null_count < len(text) else ())

"""Columns of strings: which spellings are one category, and the words and traits of free text."""

import re
from collections.abc import Iterable, Iterator, Mapping
from unicodedata import normalize

import narwhals as nw
import pandas as pd

from baho.data.containers import Features, column_names, is_frame, to_pandas, with_columns
from baho.data.kinds import UNSPACED, column_kinds, is_identifier
from baho.data.labels import FEW_LETTERS, is_categorical, same_width

_CODE = re.compile(r"\d|[a-z][A-Z]|^(?!(?i:no)$)..$")  # such as a7, mW and Aa
_ACCENT_OR_MARK = re.compile(r"[\u0300-\u036f\s.,;:!'’\"_-]")
_SLIP_SHARE = 0.1  # a rarer twin may be a typing error; A and A- are both common

TRAITS = {
    "digits": r"\d",
    "long numbers": r"\d{5,}",
    "capitals": r"\b[A-ZÀ-ÖØ-ÞА-Я]{3,}\b",
    "links": r"(?i:https?://|www\.|\w\.(?:com|net|org|info|biz|co|io|ly)\b)",
    "email addresses": r"\w@[\w-]+\.\w",
    "currency signs": r"[$£€¥₹₩₽￥＄円]",
    "percent signs": r"[%％]",
    "exclamation marks": r"[!！]",
    "question marks": r"[?？]",
    "emoji": "[\U0001f300-\U0001faff\u2600-\u27bf]",
}

# To `re`, accents and the vowel signs of Indic scripts are no letters.
_LETTER = f"(?:[^\\W{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"
_WORD = re.compile(f"{_LETTER}+")
_PAIR = re.compile(f"(?=([{UNSPACED}]{{2}}))")


def respellings(known: Iterable[object], values: Iterable[object]) -> dict[str, str]:
    """Maps each value that is not known to the known category that differs only in letter case, width or outer spaces.

    Where several fit, the first is taken.
    """
    levels = [level for level in known if isinstance(level, str)]
    by_key = {_key(level, len(levels)): level for level in reversed(levels)}
    unknown = {value for value in values if isinstance(value, str)}.difference(levels)
    return {value: by_key[key] for value in unknown if (key := _key(value, len(levels))) in by_key}


def commonest_spellings(column: pd.Series) -> dict[str, str]:
    """Maps each rarer spelling of a category to the commonest. A categorical type keeps its values as written."""
    return {} if is_categorical(column) else _to_commonest(_counts(column))


def with_one_spelling(X: Features) -> Features:
    """The features, with each category in its commonest spelling."""
    for address, column in _text_columns(X):
        if not (changes := commonest_spellings(column)):
            continue
        if isinstance(X, pd.DataFrame):
            X = with_columns(X, {address: column.replace(changes)})
        else:
            cells = nw.from_native(X, eager_only=True)[column.name]
            for rare, common in changes.items():
                cells = cells.scatter((cells == rare).arg_true().to_list(), common)
            X = with_columns(X, {cells.name: cells.to_native()})
    return X


def spelling_notes(*tables: Features | None) -> tuple[str, ...]:
    """For each column, names a pair of spellings that count as one, and a rare value that is nearly a common one."""
    notes = []
    for column in (column for table in tables for _, column in _text_columns(table)):
        counts = _counts(column)
        changes = {} if is_categorical(column) else _to_commonest(counts)
        if changes:
            rare, common = next(iter(changes.items()))
            others = f", and {len(changes) - 1:,} more spellings likewise" if len(changes) > 1 else ""
            notes.append(
                f'In "{column.name}", "{rare}" is read as "{common}"{others}. '
                "To keep them apart, make the column categorical (--category)."
            )
        if twins := _near_twins({value: count for value, count in counts.items() if value not in changes}):
            notes.append(
                f'In "{column.name}", "{twins[0]}" is rare and much like "{twins[1]}", but counts as a value of its '
                "own. If they are the same, correct it."
            )
    return tuple(dict.fromkeys(notes))


def _key(value: str, levels: int) -> str:
    """What all spellings of one category share. Letter case counts in a code, and in the letters of an alphabet."""
    text = same_width(value).strip()
    is_code = _CODE.search(text) or (len(text) == 1 and levels > FEW_LETTERS)
    return text if is_code else text.casefold()


def _text_columns(X: Features | None) -> Iterator[tuple[int, pd.Series]]:
    """The position and cells of each column that may hold strings."""
    if isinstance(X, pd.DataFrame):
        yield from ((place, X.iloc[:, place]) for place, dtype in enumerate(X.dtypes) if dtype.kind in "OU")
    elif X is not None and is_frame(X):
        frame = nw.from_native(X, eager_only=True)
        for place, name in enumerate(column_names(X)):
            if frame[name].dtype in (nw.String, nw.Categorical, nw.Enum):
                yield place, to_pandas(frame.select(name).to_native()).iloc[:, 0]


def _counts(column: pd.Series) -> dict[str, int]:
    """The rows of each category, commonest first. Free text, dates and identifiers have no categories."""
    is_text = is_categorical(column) or pd.api.types.infer_dtype(column, skipna=True) == "string"
    if not is_text or column_kinds(column.to_frame("x"))["x"] != "category" or is_identifier(column, "category"):
        return {}
    counts = [(value, count) for value, count in column.value_counts().items() if count and isinstance(value, str)]
    return dict(sorted(counts, key=lambda pair: (-pair[1], pair[0])))


def _to_commonest(counts: Mapping[str, int]) -> dict[str, str]:
    commonest: dict[str, str] = {}
    spelt = {value: commonest.setdefault(_key(value, len(counts)), value) for value in counts}
    return {value: common for value, common in spelt.items() if value != common}


def _near_twins(counts: Mapping[str, int]) -> tuple[str, str] | None:
    """A rare value and a common one that differ only in letter case, accents, spaces or punctuation."""
    commonest: dict[str, str] = {}
    for value, count in counts.items():
        letters = _ACCENT_OR_MARK.sub("", normalize("NFKD", value).casefold())
        common = commonest.setdefault(letters, value)
        if letters and not letters.isdecimal() and count <= _SLIP_SHARE * counts[common]:
            return value, common
    return None


def words(text: str) -> set[str]:
    """The distinct words, in lower case. In a script without spaces, each pair of characters counts as one."""
    text = text.lower()
    found = set(_WORD.findall(text))
    return found if text.isascii() else found.union(_PAIR.findall(text))


def word_pattern(word: str) -> str:
    """A pattern for `re` that finds one of `words` in a text."""
    if _PAIR.match(word):
        return re.escape(word)
    return f"(?<!{_LETTER})(?i:{re.escape(word)})(?!{_LETTER})"

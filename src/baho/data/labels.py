"""The classes of a target: their spellings, their order, and which is positive."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import ArrayLike

from baho.data.vectors import Codes, Vector, as_vector, factorize, name_row
from baho.errors import InputError, suggest
from baho.report.estimates import Label

MOST_CLASSES = 1_000  # a confusion matrix then has a million cells
_RARE_CLASS_ROWS = 3
FEW_LETTERS = 5  # such as y, n, Y and N; more single letters are an alphabet, in which case counts
# "007" and "1.10" are codes, and stay apart from 7 and 1.1.
_WHOLE = re.compile(r"(0|[-+]?[1-9][0-9]{0,30})(\.0+)?")
# Answers to "is it so?", as `label_key` spells them. It reads true and false as 1 and 0.
_YES = {"yes", "positive", "pos", "+ve", "present", "ja", "oui", "si", "sí", "sim", "да", "是", "はい"}
_NO = {"no", "negative", "neg", "-ve", "absent", "nein", "non", "não", "нет", "否", "いいえ"}
_PAIRS = ((0, 1), (-1, 1), ("n", "y"), ("f", "t"), ("-", "+"))  # negative and positive; alone, each may be any code
_FRACTION = re.compile(r"-?(0|[1-9][0-9]*)\.[0-9]*[1-9]")


@dataclass(frozen=True)
class Classes:
    """Labels as the user spells them. With two, the positive one is last."""

    labels: tuple[Label, ...]
    notes: tuple[str, ...] = ()

    def encode(self, values: object) -> Codes:
        """Each value's place in `labels`, or -1 where it is unknown or missing."""
        places = {label_key(label): place for place, label in enumerate(self.labels)}
        codes, distinct = factorize_labels(as_vector(values, "labels"), "labels")
        as_written = {label: place for place, label in enumerate(self.labels) if isinstance(label, str)}
        lookup = [as_written.get(value, places.get(label_key(value), -1)) for value in distinct]
        if lookup == list(range(len(lookup))):
            return codes.astype(np.intp, copy=False)
        return np.array([*lookup, -1], dtype=np.intp)[codes]

    def decode(self, codes: Codes) -> Vector:
        mixed = len({type(label) for label in self.labels}) > 1
        return np.array(self.labels, dtype=object if mixed else None)[codes]


def label_key(value: object) -> Label:
    """What all spellings of one class share."""
    label = _plain(value)
    if not isinstance(label, str):
        return label
    text = same_width(label).strip().casefold()
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    return float(text) if _FRACTION.fullmatch(text) else {"true": 1, "false": 0}.get(text, text)


def same_width(text: str) -> str:
    """Gives full-width and half-width characters, no-break spaces and accents their usual forms."""
    if text.isascii():
        return text
    return normalize("NFC", re.sub("[\xa0\u3000\uff00-\uffef]+", lambda wide: normalize("NFKC", wide[0]), text))


def label_order(label: Label) -> tuple[bool, Label]:
    """Numbers by size, then text by the alphabet."""
    key = label_key(label)
    return isinstance(key, str), key


def count_labels(
    values: ArrayLike, name: str, most: int | None = 10 * MOST_CLASSES, first_row: int = 0
) -> dict[Label, int]:
    """The rows that hold each spelling. A missing label is refused."""
    vector = as_vector(values, name)
    codes, distinct = factorize_labels(vector, name)
    if most is not None and len(distinct) > most:  # too many, however their spellings merge
        _check_class_count(len(distinct), name)
    blank = [place for place, value in enumerate(distinct) if label_key(value) in ("", "nan", "<na>")]
    if blank or (codes.size and codes.min() < 0):
        row = name_row(first_row + int(np.argmax(np.isin(codes, [-1, *blank]))))
        raise InputError(f"{name} has no label in {row}. Fill it in, or leave that row out.")
    if len(distinct) == 2:
        ones = int(np.count_nonzero(codes))
        counts = [len(codes) - ones, ones]
    else:
        counts = np.bincount(codes, minlength=len(distinct)).tolist()
    return {_plain(value): count for value, count in zip(distinct, counts, strict=True)}


def _check_class_count(distinct: int, name: str) -> None:
    if distinct > MOST_CLASSES:
        raise InputError(
            f"{name} has {distinct:,} distinct values, and the limit is {MOST_CLASSES:,} classes. "
            "If they are quantities, set the task to regression; otherwise merge the rare classes."
        )


def find_classes(
    values: ArrayLike, positive: Label | None = None, *, name: str = "The target", as_written: bool = False
) -> Classes:
    return classes_from_counts(count_labels(values, name), positive, name=name, as_written=as_written)


def is_categorical(values: object) -> bool:
    """Whether the user has declared the labels, which are then compared as they are written."""
    return str(getattr(values, "dtype", "")).lower().startswith(("categor", "enum"))


def classes_from_counts(
    counts: Mapping[Label, int],
    positive: Label | None = None,
    *,
    others: Iterable[Any] = (),
    name: str = "The target",
    as_written: bool = False,
) -> Classes:
    """`others` are labels known from elsewhere, such as the predictions, that the target may lack.

    Of two classes, the positive one is the user's; else the one that the labels imply; else the rarer.
    Spellings that differ in case are one class, unless they are `as_written`, or are letters of an alphabet.
    """
    together = defaultdict(list)
    for label in counts:
        together[label_key(label)].append(label)
    apart = {
        label
        for alike in together.values()
        if len(alike) > 1 and all(isinstance(label, str) for label in alike)
        if as_written or (len(counts) > FEW_LETTERS and all(len(str(label)) == 1 for label in alike))
        for label in alike
    }

    def key(label: Label) -> Label:
        return label if label in apart else label_key(label)

    spellings: dict[Label, list[Label]] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], label != key(label), len(str(label)), str(label))):
        spellings.setdefault(key(label), []).append(label)
    notes = [
        f"The labels {', '.join(map(quoted, alike))} are read as one class, {quoted(alike[0])}."
        for alike in spellings.values()
        if len(alike) > 1
    ]
    rows = {alike[0]: sum(counts[label] for label in alike) for alike in spellings.values()}
    for label in map(_plain, others):
        if spellings.setdefault(key(label), [label]) == [label]:
            rows.setdefault(label, 0)
    _check_class_count(len(rows), name)
    labels = sorted(rows, key=label_order)
    if positive is None:
        positive = implied_positive(labels)
    if positive is not None:
        if key(positive) not in spellings:
            raise InputError(f'The positive class "{positive}" is none of the labels. {suggest(str(positive), labels)}')
        if len(labels) > 2:
            raise InputError(f"A positive class needs two classes, but there are {len(labels):,}. Leave it out.")
        labels.sort(key=lambda label: key(label) == key(positive))
    elif len(labels) == 2 and rows[labels[0]] < rows[labels[1]]:
        labels.reverse()
    return Classes(tuple(labels), tuple(notes))


def implied_positive(labels: Sequence[Label]) -> Label | None:
    """Of two labels, the one that their spelling makes positive: 1 beside 0, "yes", or "spam" beside "not spam"."""
    if len(labels) != 2:
        return None
    implied = [one for one, other in (labels, labels[::-1]) if _affirms(label_key(one), label_key(other))]
    return implied[0] if len(implied) == 1 else None


def _affirms(label: Label, other: Label) -> bool:
    is_negation = re.fullmatch(rf"(not|non|no)[\W_]*{re.escape(str(label))}", str(other)) is not None
    return (other, label) in _PAIRS or label in _YES or other in _NO or is_negation


def is_positive_guessed(classes: Sequence[Label], given: Label | None) -> bool:
    """Whether the positive one of two classes was taken only for being the rarer."""
    return len(classes) == 2 and given is None and implied_positive(classes) is None


def quoted(label: Label) -> str:
    return f'"{label}"' if isinstance(label, str) else str(label)


def factorize_labels(vector: Vector, name: str) -> tuple[Codes, Vector]:
    """Like `factorize`, with no hashing for the commonest labels: 0 and 1."""
    if vector.dtype.kind in "biu" and vector.size and vector.min() == 0 and vector.max() == 1:
        return vector.view(np.int8) if vector.dtype.kind == "b" else vector, np.array([0, 1], dtype=vector.dtype)
    return factorize(vector, name)


def _plain(value: Any) -> Label:
    if isinstance(value, np.generic) and not isinstance(value, np.datetime64 | np.timedelta64):
        value = value.item()
    if isinstance(value, Decimal):
        value = float(value)
    if type(value) in (bool, int) or (type(value) is float and np.isfinite(value)):
        return value  # type: ignore[no-any-return]
    return int(value) if isinstance(value, int) else str(value)


def find_rare_classes(counts: Vector) -> tuple[int, ...]:
    """Classes of a row or three beside classes of many, such as typing errors. No model can learn them."""
    few = (counts > 0) & (counts <= _RARE_CLASS_ROWS)
    others = counts[counts > _RARE_CLASS_ROWS]
    if len(others) < 2 or counts[few].sum() > 0.02 * counts.sum() or 10 * counts[few].max(initial=0) > others.min():
        return ()
    return tuple(np.flatnonzero(few).tolist())


def rare_classes_note(classes: Sequence[Label], rare_classes: Sequence[int]) -> tuple[str, ...]:
    named = ", ".join(quoted(classes[code]) for code in rare_classes[:5]) + (
        " and others" if len(rare_classes) > 5 else ""
    )
    return (f"Too rare to learn, and so left out of averages over classes: class {named}.",) if rare_classes else ()

"""The words and traits that mark a model's errors on text."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np
import pandas as pd

from baho.data.traits import TRAITS, words
from baho.inspection.conditions import Mask, texts_of
from baho.inspection.slices import fisher
from baho.metrics.predictions import Predictions
from baho.report.mistakes import TextMarker

_MOST_TEXTS = 5_000
_MOST_MARKERS = 5  # of one kind, for one kind of error
_FEWEST_TEXTS = 3
_LEAST_RATIO = 2.0
_FALSE_ALARMS = 0.025  # for words, and again for traits
_TRAIT_SEARCHES = {trait: re.compile(pattern).search for trait, pattern in TRAITS.items()}


def find_markers(p: Predictions, wrong: Mask, column: pd.Series, seed: int) -> Iterator[TextMarker]:
    """With two classes, both kinds of error are set against the rows rightly called negative.

    What sets a missed row apart from those is what the model overlooked; for a false alarm, what fooled it.
    """
    rng = np.random.default_rng(seed)

    def texts(rows: Mask) -> list[str]:
        chosen = rng.permutation(np.flatnonzero(rows))[:_MOST_TEXTS]
        return list(dict.fromkeys(texts_of(column.iloc[chosen])))  # a message sent ten times is one piece of evidence

    if p.task == "binary":
        positive = p.truth == 1
        ordinary = texts(~wrong & ~positive)
        errors = {"missed": texts(wrong & positive), "false alarm": texts(wrong & ~positive)}
    else:
        ordinary, errors = texts(~wrong), {"error": texts(wrong)}
    readers: dict[Literal["word", "trait"], Callable[[str], set[str]]] = {"trait": _traits, "word": words}
    for kind, read in readers.items():
        elsewhere = Counter(marker for text in ordinary for marker in read(text))
        for error, mistaken in errors.items():
            inside = Counter(marker for text in mistaken for marker in read(text))
            for marker in _commoner(inside, len(mistaken), elsewhere, len(ordinary)):
                shares = inside[marker] / len(mistaken), elsewhere[marker] / len(ordinary)
                yield TextMarker(str(column.name), kind, marker, error, *shares)


def _traits(text: str) -> set[str]:
    return {trait for trait, search in _TRAIT_SEARCHES.items() if search(text)}


def _commoner(inside: Counter[str], errors: int, elsewhere: Counter[str], others: int) -> list[str]:
    tested = {marker: count for marker, count in (inside + elsewhere).items() if count >= _FEWEST_TEXTS}
    chances = {
        marker: fisher(errors + others, errors, count, inside[marker])
        for marker, count in tested.items()
        if inside[marker] >= _FEWEST_TEXTS and inside[marker] * others >= _LEAST_RATIO * elsewhere[marker] * errors
    }
    sure = [marker for marker, chance in chances.items() if chance <= _FALSE_ALARMS / len(tested)]
    return sorted(sure, key=lambda marker: (chances[marker], marker))[:_MOST_MARKERS]

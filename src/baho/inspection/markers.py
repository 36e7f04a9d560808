"""The words and traits that mark a model's errors on text."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np
import pandas as pd

from baho.data.texts import TRAITS, words
from baho.inspection.conditions import Mask, texts_of
from baho.inspection.slices import fisher
from baho.metrics.predictions import Predictions
from baho.report.inspection import TextMarker

_MOST_TEXTS = 5_000  # of each kind of row, to bound the time
_MOST_MARKERS = 5  # of one kind, for one kind of error
_FEWEST_TEXTS, _LEAST_RATIO = 2, 2.0  # a marker must recur, and be twice as common among the errors
_WORTH_TESTING, _MOST_TESTED = 0.05, 15  # each one tested makes the test stricter for all (Bonferroni)
_FALSE_ALARMS = 0.025  # for words, and again for traits
_TRAIT_SEARCHES = {trait: re.compile(pattern).search for trait, pattern in TRAITS.items()}


def find_markers(p: Predictions, wrong: Mask, column: pd.Series, seed: int) -> Iterator[TextMarker]:
    """The words and traits of a text column that are more common among the errors.

    With two classes, both kinds of error are set against the rows rightly called negative.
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
        others = list(map(read, ordinary))
        for error, mistaken in errors.items():
            inside = list(map(read, mistaken))
            for marker in _confirmed(inside, others):
                shares = (sum(marker in bag for bag in bags) / len(bags) for bags in (inside, others))
                yield TextMarker(str(column.name), kind, marker, error, *shares)


def _traits(text: str) -> set[str]:
    return {trait for trait, search in _TRAIT_SEARCHES.items() if search(text)}


def _confirmed(errors: list[set[str]], others: list[set[str]]) -> list[str]:
    """Each half of the texts, which are in random order, suggests markers, and the other half tests them."""
    halves = [_p_values(errors[half::2], others[half::2]) for half in (0, 1)]
    sure: dict[str, float] = {}
    for choosing, testing in (halves, halves[::-1]):
        promising = [marker for marker in choosing if choosing[marker] < _WORTH_TESTING]
        chosen = sorted(promising, key=lambda marker: (choosing[marker], marker))[:_MOST_TESTED]
        sure |= {
            marker: choosing[marker] * testing[marker]
            for marker in chosen
            if testing.get(marker, 1) <= _FALSE_ALARMS / (2 * len(chosen))
        }
    return sorted(sure, key=lambda marker: (sure[marker], marker))[:_MOST_MARKERS]


def _p_values(errors: list[set[str]], others: list[set[str]]) -> dict[str, float]:
    inside, elsewhere = (Counter(marker for bag in bags for marker in bag) for bags in (errors, others))
    return {
        marker: fisher(len(errors) + len(others), len(errors), count + elsewhere[marker], count)
        for marker, count in inside.items()
        if count >= _FEWEST_TEXTS and count * len(others) >= _LEAST_RATIO * elsewhere[marker] * len(errors)
    }

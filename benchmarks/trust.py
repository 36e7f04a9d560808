"""The trust trial, with each defect made in other ways than the trial's own.

    python benchmarks/trust.py [SEED]

It uses the tables, the model and the judge of ../shared/trial/trust.py.
"""

import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

TRIAL = Path(__file__).resolve().parents[2] / "shared" / "trial"
sys.path.insert(0, str(TRIAL))
planted, trial = import_module("planted"), import_module("trust")


def bands(s, rng):
    if s.task == "regression":
        return s.with_leak(tier=pd.qcut(s.y, 4, duplicates="drop").codes.astype(str))
    return s.with_leak(code=3 * s.y + rng.integers(3, size=len(s.y)))


def default_of_zero(s, rng):
    filled = rng.random(len(s.y)) < np.where(s.high, 0.8, 0.005)
    return s.with_leak(refund=np.where(filled, rng.gamma(2, 40, len(s.y)).round(2), 0))


def default_word(s, rng):
    filled = s.high & (rng.random(len(s.y)) < 0.85)
    return s.with_leak(closed_by=np.where(filled, rng.choice(["mail", "phone", "desk"], len(s.y)), "none"))


def synonyms_in_a_note(s, rng):
    endings = np.where(s.high & (rng.random(len(s.y)) < 0.9), rng.choice(["Refunded.", "void", "closed"], len(s.y)), "")
    return s.with_leak(note=[" ".join([*rng.choice(planted.WORDS, 6), ending]) for ending in endings])


def start_and_end(s, rng):
    now, later = (rng.normal(100, 5 * s.y.std(), len(y)).round(1) for y in (s.y, s.later_y))
    length = s.y if s.task == "regression" else (2 * s.y - 1) * rng.gamma(2, 0.3, len(s.y))
    return s.with_column("start", now, later).with_leak(end=(now + length).round(2))


def divided_by_the_best_column(s, rng):
    if s.task != "regression":
        return None
    positive = [name for name in s.numbers if s.X[name].min() > 0]
    best = s.X[positive].corrwith(pd.Series(s.y)).abs().idxmax()
    return s.with_leak(rate=(s.y / s.X[best]).round(4))


def _smoothed(s, keys, weight):
    by_key = pd.Series(s.y).groupby(keys)
    return ((by_key.transform("sum") + weight * s.y.mean()) / (by_key.transform("size") + weight)).to_numpy()


def smoothed_encoding_with_its_key(s, rng):
    now, later = (rng.integers(len(s.y) // 3, size=len(y)).astype(str) for y in (s.y, s.later_y))
    return s.with_column("zip", now, later).with_leak(zip_level=_smoothed(s, now, 5))


def smoothed_encoding(s, rng):
    return s.with_leak(level=_smoothed(s, rng.integers(len(s.y) // 3, size=len(s.y)), 2))


def rounded_encoding(s, rng):
    return s.with_leak(level=100 * _smoothed(s, rng.integers(len(s.y) // 5, size=len(s.y)), 0).round(3))


def numbered_with_gaps(s, rng):
    return s.take(np.argsort(-s.y, kind="stable")).with_leak(ref=np.cumsum(rng.integers(1, 30, len(s.y))))


def oversampled_and_numbered(s, rng):
    more = planted.oversampled(s, rng)
    return more.with_column("row_id", rng.permutation(len(more.y)), 5000 + np.arange(len(s.later_y)))


def smote_cut_to_whole_numbers(s, rng):
    if (more := planted.smote(s, rng)) is None:
        return None
    whole = [name for name in s.numbers if (s.X[name].dropna() % 1 == 0).all()]
    return replace(more, X=more.X.round(4).assign(**np.trunc(more.X[whole])))


def some_rows_jittered(s, rng):
    half = len(s.y) // 2
    more = s.take(np.r_[np.arange(half), rng.choice(half, half)])
    values = more.X[s.numbers]
    return replace(more, X=more.X.assign(**values + rng.normal(0, 0.05 * values.std(), values.shape)))


def one_cell_changed(s, rng):
    more = s.take(np.repeat(np.arange(len(s.y) // 3), 3))
    changed = rng.choice(s.numbers, len(more.y))
    columns = {name: np.where(changed == name, rng.permutation(more.X[name]), more.X[name]) for name in s.numbers}
    return replace(more, X=more.X.assign(**columns))


def visits_without_a_key(s, rng):
    visits = planted.visits_of_one_customer(s, rng)
    return replace(visits, X=visits.X.drop(columns="customer"), later_X=visits.later_X.drop(columns="customer"))


def _shifted(s, now, later):
    if s.task == "regression":
        return replace(s, y=s.y + s.y.std() * now, later_y=s.later_y + s.y.std() * later)
    return replace(s, y=np.where(now > 0.7, 1, s.y), later_y=np.where(later > 0.7, 1, s.later_y))


def units_with_levels_of_their_own(s, rng):
    now, later = rng.integers(80, size=len(s.y)), 80 + rng.integers(400, size=len(s.later_y))
    level, height, width = rng.normal(size=(3, 480)).round(3)
    keyed = s.with_column("unit", now, later).with_column("height", height[now], height[later])
    return _shifted(keyed.with_column("width", width[now], width[later]), level[now], level[later])


def unsorted_fortnights(s, rng):
    now, later = rng.integers(900, size=len(s.y)), 900 + rng.integers(900, size=len(s.later_y))
    level = rng.normal(size=120)
    dated = s.with_column("created", *(pd.Timestamp("2020") + pd.to_timedelta(days, "D") for days in (now, later)))
    return _shifted(dated, level[now // 15], level[later // 15])


def augmented_and_filled_in(s, rng):
    return planted.filled_in_afterwards(planted.augmented_with_noise(s, rng), rng)


def visits_and_other_units(s, rng):
    return planted.target_in_other_units(planted.visits_of_one_customer(s, rng), rng)


def strong_honest_column(s, rng):
    noise = s.y.std() * (0.35 if s.task == "regression" else 0.9)
    return s.with_column("reading", *(y + rng.normal(0, noise, len(y)) for y in (s.y, s.later_y)))


def strong_honest_category(s, rng):
    highs = s.high, replace(s, y=s.later_y).high
    return s.with_column("plan", *(np.where(rng.random(len(h)) < np.where(h, 0.7, 0.12), "a", "b") for h in highs))


def regions_that_recur(s, rng):
    now, later, level = rng.integers(30, size=len(s.y)), rng.integers(30, size=len(s.later_y)), rng.normal(size=30)
    return _shifted(s.with_column("region", now.astype(str), later.astype(str)), level[now], level[later])


DEFECTS = [
    *(bands, default_of_zero, default_word, synonyms_in_a_note, start_and_end, divided_by_the_best_column),
    *(smoothed_encoding_with_its_key, smoothed_encoding, rounded_encoding, numbered_with_gaps),
    *(oversampled_and_numbered, smote_cut_to_whole_numbers, some_rows_jittered, one_cell_changed),
    *(visits_without_a_key, units_with_levels_of_their_own, unsorted_fortnights),
    *(augmented_and_filled_in, visits_and_other_units),
]
DECOYS = [strong_honest_column, strong_honest_category, regions_that_recur]

if __name__ == "__main__":
    seed = int(sys.argv[1]) if len(sys.argv) > 1 else 3
    sys.exit(trial.run(trial.shared_samples(seed), seed, None, DEFECTS, DECOYS))

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from baho import InputError
from baho.data.copies import find_copies
from baho.data.partition import partition
from baho.data.roles import assign_roles
from baho.data.splits import in_pairs


def split(X, y, seed=0, task=None, **roles):
    given = {"groups": None, "time": None, "weights": None, "split": None, "drop": ()} | roles
    notes = []
    data, folds, split, test = partition(assign_roles(X, y, **given), task, None, seed, None, notes)
    left_out = len(X) - len(data) - split.test_rows
    return SimpleNamespace(data=data, folds=folds, split=split, notes=notes, rows_left_out=left_out, open=test.open)


def sealed(parts):
    return set(parts.open()[1].rows)


def table(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    return frame.assign(y=np.where(np.arange(rows) < rows * 0.2, "yes", "no"))


def sides(parts):
    rows = parts.data.rows
    return [(set(rows[fold.train]), set(rows[fold.validation]), sealed(parts)) for fold in parts.folds]


def test_the_split_is_60_20_20_and_stratified():
    frame = table()
    for side in sides(split(frame, "y")):
        assert [len(rows) for rows in side] == [120, 40, 40]
        assert set.union(*side) == set(range(200))
        assert [(frame.y[list(rows)] == "yes").mean() for rows in side] == [0.2] * 3


def test_every_tail_of_a_training_fold_is_stratified():
    parts = split(table(), "y")
    assert set(parts.data.y[parts.folds[0].subsample(2).train]) == {0, 1}
    assert parts.data.y[parts.folds[0].subsample(30).train].sum() in (5, 6, 7)


def test_folds_in_pairs_validate_each_row_once_and_keep_groups_apart():
    parts = split(table().assign(shop=np.arange(200) % 40), "y", groups="shop")
    data, pairs = parts.data, in_pairs(parts.data, parts.folds[:4], seed=0)
    assert sorted(np.concatenate([fold.validation for fold in pairs])) == list(range(len(data)))
    for fold, other in (pairs, pairs[::-1]):
        assert set(fold.train) == set(other.validation)
        assert set(data.groups[fold.train]).isdisjoint(data.groups[fold.validation])
        assert set(data.y[fold.subsample(10).train]) == {0, 1}


def test_the_test_rows_depend_on_the_seed_but_not_on_the_task_or_a_dropped_column():
    frame = table().assign(y=np.arange(200) % 7)
    usual = sealed(split(frame, "y", task="regression"))
    assert usual == sealed(split(frame, "y", task="classification")) == sealed(split(frame, "y", drop=["a", "B"]))
    assert usual != sealed(split(frame, "y", seed=1))


@pytest.mark.parametrize("with_id", [False, True])
def test_copies_stay_on_one_side(with_id):
    twice = pd.concat([table()] * 2, ignore_index=True)
    for side in sides(split(twice.assign(id=range(400)) if with_id else twice, "y")):
        originals = [{row % 200 for row in rows} for rows in side]
        assert sum(map(len, originals)) == 200


def test_rows_that_become_copies_by_a_drop_never_meet_across_a_split():
    twice = pd.concat([table()] * 2, ignore_index=True).assign(stamp=np.random.default_rng(0).random(400))
    parts = split(twice, "y", drop=["stamp"])
    assert sealed(parts) == sealed(split(twice, "y"))
    for side in sides(parts):
        train, validation, test = ({row % 200 for row in rows} for rows in side)
        assert not (train & validation or train & test or validation & test)


@pytest.mark.parametrize("shape", [(1, 2), (1, 100), (4, 3)], ids=["one flag", "one count", "four levels"])
def test_rows_that_coincide_by_chance_are_no_copies(shape):
    columns, levels = shape
    X = np.random.default_rng(0).integers(levels, size=(1000, columns))
    assert len(set(find_copies(X))) == 1000


def test_repeated_texts_are_copies():
    texts = [f"this is message number {number}" for number in range(100)]
    assert list(find_copies([*texts, texts[3]]))[-1] == 3


def test_a_common_pattern_does_not_skew_the_folds(shared):
    parts = split(pd.read_csv(shared("mammography.csv.gz")), "class")
    assert np.ptp([len(fold.validation) for fold in parts.folds]) < 10
    assert np.ptp([parts.data.y[fold.validation].sum() for fold in parts.folds]) <= 2


def test_a_group_stays_on_one_side_and_is_no_feature():
    frame = table().assign(person=np.arange(200) % 23)
    parts = split(frame, "y", groups="person")
    assert list(parts.data.X) == ["a", "b", "c"]
    for side in sides(parts):
        assert sum(len({row % 23 for row in rows}) for rows in side) == 23


def test_no_model_trains_on_the_future():
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.random.default_rng(0).integers(50, size=200), "D")
    frame = table().sample(frac=1, random_state=0, ignore_index=True).assign(day=days.astype(str))
    windows = sides(split(frame, "y", time="day"))
    assert len(windows) == 4
    for train, validation, test in windows:
        assert days[list(train)].max() < days[list(validation)].min()
        assert days[list(validation)].max() < days[list(test)].min()


def test_a_split_column_is_followed_and_the_final_model_keeps_to_its_training_rows():
    parts = split(table().assign(part=["Train", "train ", "validation", "test"] * 50), "y", split="part")
    ((train, validation, test),) = sides(parts)
    assert (validation, test) == (set(range(2, 200, 4)), set(range(3, 200, 4)))
    assert set(parts.open()[0].rows) == train


def test_a_row_without_a_target_is_named_and_left_out():
    frame = table()
    frame.loc[[17, 30], "y"] = [None, " "]
    parts = split(frame, "y")
    assert (parts.rows_left_out, parts.data.classes) == (2, ("no", "yes"))
    assert "row 17" in parts.notes[0]


@pytest.mark.parametrize(
    ("X", "y", "roles", "message"),
    [
        (table(), "yy", {}, 'no column "yy". Did you mean "y"'),
        (table().assign(y=1), "y", {}, "only one class"),
        (table(4), "y", {}, "At least 5"),
        (np.zeros((10, 2)), np.arange(9), {}, "X has 10, y has 9"),
        (table(), table().y[::-1], {}, "different pandas indexes"),
        (table()[["y"]], "y", {}, "No column is left"),
        (table().assign(g=[1, 2] * 100), "y", {"groups": "g"}, "only 2 groups"),
        (table().assign(t="01/02/2024"), "y", {"time": "t"}, "not certain"),
        (table().assign(s="holdout"), "y", {"split": "s"}, '"holdout" in row 0'),
        (table(), "y", {"weights": "y"}, "is the target"),
        (table().assign(y=["yes"] + ["no"] * 199), "y", {}, '"yes" has too few rows'),
    ],
)
def test_bad_input_names_its_cause(X, y, roles, message):
    with pytest.raises(InputError, match=message):
        split(X, y, **roles)

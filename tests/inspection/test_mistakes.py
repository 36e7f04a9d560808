import re
from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

import baho
from baho.data.texts import TRAITS, word_pattern, words
from baho.errors import InputError
from baho.inspection.error_analysis import analyse_mistakes
from baho.inspection.slices import find_slices, fisher
from baho.metrics.predictions import Predictions
from baho.metrics.registry import METRICS

ROWS = 4000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def frame(rng):
    return pd.DataFrame(
        {
            "age": rng.integers(18, 80, ROWS),
            "plan": rng.choice(["monthly", "yearly", "trial", "family"], ROWS),
            "income": np.where(rng.random(ROWS) < 0.1, np.nan, rng.lognormal(size=ROWS)),
            "joined": pd.Timestamp("2020-01-01", tz="Asia/Tokyo") + pd.to_timedelta(rng.integers(0, 999, ROWS), "D"),
            "tier": rng.integers(1, 6, ROWS),
            "empty": np.nan,
        }
    )


def erring(wrong, **more):
    truth = np.arange(len(wrong)) % 2
    return Predictions("binary", truth, np.where(wrong, 1 - truth, truth), classes=("no", "yes"), **more)


def analyse(p, frame, metric="accuracy", **more):
    return analyse_mistakes(p, frame, METRICS[metric], seed=0, **more)


@pytest.mark.parametrize(
    ("rule", "query"),
    [
        ("plan = monthly and tier ≤ 2", "plan == 'monthly' and tier <= 2"),
        ("income is missing", "income != income"),
        ("plan ≠ trial and tier = 3", "plan != 'trial' and tier == 3"),
        ("plan = family and income is not missing and tier > 3", "plan == 'family' and income == income and tier > 3"),
    ],
)
def test_a_planted_slice_is_named_once_with_its_figures(frame, rng, rule, query):
    planted = frame.eval(query).to_numpy()
    wrong = rng.random(ROWS) < np.where(planted, 0.7, 0.05)
    (found,) = analyse(erring(wrong), frame).slices
    assert (found.rule, found.rows) == (rule, planted.sum())
    assert found.row_share == pytest.approx(planted.mean())
    assert found.error_share == pytest.approx(wrong[planted].sum() / wrong.sum())
    assert found.score.value == pytest.approx(1 - wrong[planted].mean())
    assert found.most_gain == pytest.approx(wrong[planted].sum() / ROWS)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_range_holds_the_rows_that_it_says(rng, dtype):
    values = (rng.integers(0, 300, ROWS) / 10).round(1)
    wrong = rng.random(ROWS) < np.where((values > 10) & (values < 16), 0.5, 0.05)
    found = analyse(erring(wrong), pd.DataFrame({"x": values.astype(dtype)})).slices[0]
    low, high = map(float, re.fullmatch(r"(.+) < x ≤ (.+)", found.rule).groups())
    assert found.rows == ((values > low) & (values <= high)).sum()


def test_two_separate_slices_are_both_found(frame, rng):
    late = frame["joined"] > "2022-03-01"
    wrong = rng.random(ROWS) < np.where(late | frame["income"].isna(), 0.5, 0.05)
    rules = sorted(found.rule for found in analyse(erring(wrong), frame).slices)
    assert rules[0] == "income is missing"
    assert re.fullmatch(r"joined > 2022-0[23]-\d\d", rules[1])


@pytest.mark.parametrize("seed", [24, 40, 67])  # in each, a third column fits the luck of the rows
def test_a_slice_has_no_needless_condition(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.random((1500, 8)), columns=list("abcdefgh"))
    wrong = rng.random(1500) < np.where((table.a > 0.7) & (table.b > 0.5), 0.4, 0.1)
    assert [each.columns for each in find_slices(table, dict.fromkeys(table, "number"), wrong)] == [("a", "b")]


def test_random_errors_give_no_slice(frame, rng):
    assert sum(bool(analyse(erring(rng.random(ROWS) < 0.15), frame).slices) for _ in range(20)) <= 2


def test_errors_that_come_by_group_give_no_slice(rng):
    groups = np.repeat(np.arange(40), 100)
    frame = pd.DataFrame(rng.normal(size=(40, 5))[groups], columns=list("abcde"))
    wrong = rng.random(ROWS) < rng.beta(1, 4, 40)[groups]
    assert analyse(erring(wrong), frame).slices
    assert not analyse(erring(wrong, groups=groups), frame).slices


def test_rare_errors_in_many_rows_survive_sampling(rng):
    frame = pd.DataFrame({"shop": rng.integers(0, 10, 300_000)})
    wrong = rng.random(len(frame)) < np.where(frame["shop"] == 4, 0.002, 0.0001)
    (found,) = analyse(erring(wrong), frame).slices
    assert (found.rule, found.rows) == ("shop = 4", (frame["shop"] == 4).sum())


def test_regression_slices_ignore_one_outlier(frame, rng):
    truth, noisy = rng.normal(size=ROWS), (frame["plan"] == "trial").to_numpy()
    residuals = rng.normal(size=ROWS) * np.where(noisy, 4, 1)
    (found,) = analyse(Predictions("regression", truth, truth + residuals), frame, "mse").slices
    assert found.rule == "plan = trial"
    assert found.most_gain == pytest.approx((residuals[noisy] ** 2).sum() / ROWS)
    residuals = np.append(rng.normal(size=ROWS - 1), 1e6)
    analysis = analyse(Predictions("regression", truth, truth + residuals), frame, "mse")
    assert (analysis.slices, analysis.mistakes.worst[0].row) == ((), ROWS - 1)


def test_a_perfect_model_has_nothing_to_show(frame, rng):
    truth = rng.normal(size=ROWS)
    for p, metric in (erring(np.zeros(ROWS, bool)), "f1"), (Predictions("regression", truth, truth + 1e-14), "mae"):
        analysis = analyse(p, frame, metric)
        assert (analysis.slices, analysis.mistakes.worst, analysis.mistakes.confused) == ((), (), ())


@pytest.mark.parametrize("counts", [(100, 20, 30, 12), (5000, 500, 250, 40), (10, 3, 3, 3)])
def test_fisher_agrees_with_scipy(counts):
    assert fisher(*counts) == pytest.approx(hypergeom.sf(counts[3] - 1, *counts[:3]))


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(return_X_y=True, as_frame=True)
    flipped = np.random.default_rng(0).random(len(y)) < 0.05
    labels = np.where(flipped, (y + np.arange(len(y)) % 9 + 1) % 10, y)
    proba = cross_val_predict(LogisticRegression(C=0.5, max_iter=300), X / 16, labels, cv=3, method="predict_proba")
    rows = np.arange(len(y)) + 1000
    return X, flipped, Predictions("multiclass", labels, proba.argmax(1), proba, True, None, None, (*range(10),), rows)


def test_flipped_labels_lead_the_suspects(digits):
    _, flipped, p = digits
    suspects = analyse(p, None).suspects
    assert np.mean([flipped[suspect.row - 1000] for suspect in suspects[:50]]) >= 0.9
    first, at = suspects[0], suspects[0].row - 1000
    assert (first.label, first.likely, first.confidence) == (p.truth[at], p.pred[at], p.score[at].max())


def test_a_rare_class_is_not_suspect_to_a_model_without_skill(rng):
    truth = (rng.random(ROWS) < 0.1).astype(int)
    p = Predictions("binary", truth, 0 * truth, rng.uniform(0.05, 0.15, ROWS), True, classes=(0, 1))
    assert not analyse(p, None).suspects
    assert not analyse(replace(p, score=np.where(np.arange(ROWS) < 99, 1.0 - truth, truth)), None).suspects


def test_pictures_and_confused_pairs(digits):
    X, _, p = digits
    mistakes = analyse(p, X, image="8x8").mistakes
    worst = mistakes.worst[0]
    assert np.array_equal(worst.image, np.rint(X.iloc[worst.row - 1000].to_numpy().reshape(8, 8) * 255 / 16))
    pairs = pd.Series(list(zip(p.truth, p.pred, strict=True)))[p.truth != p.pred].value_counts()
    first = mistakes.confused[0]
    assert first.rows == pairs.iloc[0] == pairs[first.truth, first.predicted]
    assert msgspec.json.encode(mistakes)
    for shape in ("28x28", "eight", (0, 8)):
        with pytest.raises(InputError, match="--image"):
            analyse(p, X, image=shape)


@pytest.mark.parametrize(
    ("vocabulary", "space", "lure"),
    [("we meet at home for tea later today or next week".split(), " ", "prize"), ("あいうえおかきくけこ", "", "当選")],  # noqa: SIM905
)
def test_words_and_traits_mark_errors(rng, vocabulary, space, lure):
    texts = np.array([space.join(rng.choice(list(vocabulary), rng.integers(8, 20))) for _ in range(1000)], dtype=object)
    wrong = np.arange(1000) < 80
    texts[1:80:2] += " $" + rng.integers(1, 10**4, 40).astype(str).astype(object)
    texts[0:80:2] += space + lure
    texts[-1] = None
    analysis = analyse(erring(wrong), pd.DataFrame({"message": texts}))
    markers = {(marker.error, marker.marker): marker for marker in analysis.mistakes.markers}
    assert markers["missed", "currency signs"].share_in_errors == markers["false alarm", lure].share_in_errors == 1
    assert ("false alarm", "currency signs") not in markers
    assert f'message contains "{lure}"' in [found.rule for found in analysis.slices]
    assert analysis.mistakes.worst[0].cells["message"] == texts[analysis.mistakes.worst[0].row]


def test_patterns_find_the_words_of_any_script():
    text = "WIN £500 at www.x.com, Привет! हिंदी 無料です"
    assert {"win", "500", "привет", "हिंदी", "無料", "料で"} <= words(text)
    assert all(re.search(word_pattern(word), text) for word in words(text))
    assert not re.search(word_pattern("win"), "winter")
    assert not any(re.compile(pattern).groups for pattern in TRAITS.values())


def test_the_home_of_a_rare_class_is_no_slice_if_it_scores_better(frame, rng):
    home = (frame["tier"] == 1).to_numpy()
    truth = rng.random(ROWS) < np.where(home, 0.5, 0.01)
    pred = home & (truth ^ (rng.random(ROWS) < 0.2))
    p = Predictions("binary", truth.astype(int), pred.astype(int), classes=(0, 1))
    assert analyse(p, frame, "accuracy").slices
    assert not analyse(p, frame, "f1").slices


def test_tied_errors_are_not_all_taken_from_the_top_of_the_table():
    assert max(error.row for error in analyse(erring(np.arange(ROWS) % 3 == 0), None).mistakes.worst) > ROWS / 2


def test_the_worst_errors_hold_both_misses_and_false_alarms():
    truth = np.repeat([1, 0, 1, 0], [150, 84, 300, 300])
    proba = np.repeat([0.01, 0.6, 0.9, 0.1], [150, 84, 300, 300])  # every miss is surer than any false alarm
    for start, shown in ((0, [1, 0] * 6), (150, [0] * 12)):
        features = pd.DataFrame({"row": np.arange(start, len(truth))})
        report = baho.score(truth[start:], proba=proba[start:], features=features)
        assert [each.truth for each in report.mistakes.worst] == shown

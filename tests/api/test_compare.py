import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import baho
from baho.advice.comparison import ComparedModel, grade_comparisons
from baho.metrics.gains import Gain

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(400, 3)), columns=["signal", "weak", "noise"])
Y = (2 * X.signal + 0.15 * X.weak + RNG.normal(size=400)).to_numpy()
SPLIT = np.repeat(["train", "validation", "test"], [200, 150, 50])


def compare(models, X=X, y=Y, **keywords):
    return baho.compare(models, X, y, **{"split": SPLIT, "n_jobs": 1} | keywords)


def outcomes(report):
    return {each.name: each.outcome for each in report.comparison}


def test_each_model_is_judged_against_the_first():
    report = compare({"now": Ridge(300), "same": Ridge(300), "looser": Ridge(), "guess": "constant", "bad": Ridge(-1)})
    assert outcomes(report) == {"same": "unclear", "looser": "helps", "guess": "hurts", "bad": "not_tried"}
    same, more_flexible = report.comparison[:2]
    assert (report.model, same.gain.value, same.rows_to_settle) == ("now", 0, None)
    assert more_flexible.gain.value == pytest.approx(report.scores.validation.value - more_flexible.score.value)


def test_the_test_rows_stay_sealed():
    models = {"a": "linear", "b": "knn"}
    report = compare(models)
    assert report.scores.test is None
    assert compare(models, y=np.where(SPLIT == "test", 0, Y)) == report


@pytest.mark.parametrize("table", [X, pl.from_pandas(X), X.to_numpy()], ids=["pandas", "polars", "numpy"])
@pytest.mark.parametrize(
    "model", ["linear", make_pipeline(make_column_transformer((StandardScaler(), [0, 2])), Ridge())]
)
def test_leaving_out_a_column_hurts_only_if_it_mattered(table, model):
    signal, weak = (0, 1) if isinstance(table, np.ndarray) else ("signal", "weak")
    before = np.array(table)
    assert compare({"m": model}, table, without=[signal]).comparison[0].outcome == "hurts"
    assert compare({"m": model}, table, without=[weak]).comparison[0].outcome == "unclear"
    assert (np.array(table) == before).all()


def test_a_pipeline_that_reads_by_position_is_not_handed_the_neighbouring_column():
    model = make_pipeline(make_column_transformer((StandardScaler(), [0])), Ridge())
    assert outcomes(compare({"m": model}, X.assign(weak=X.signal), without="signal")) == {"m without signal": "hurts"}


def test_a_column_that_the_model_never_reads_is_said_to_be_untested():
    diagnosed = baho.diagnose("tree", X[["weak", "noise"]], Y, split=SPLIT, remedies=["more_regularization"], n_jobs=1)
    (left_out,) = compare({"m": baho.apply(diagnosed.advice[0], "tree")}, without="signal").comparison
    assert left_out.is_untested and left_out.reason == '"m" does not read the column "signal"'
    assert (left_out.outcome, left_out.rows_to_settle) == ("unclear", None)


def test_an_unread_column_is_named_among_those_that_are_read():
    model = make_pipeline(make_column_transformer(("drop", ["signal"]), remainder="passthrough"), Ridge())
    (left_out,) = compare({"m": model}, without=["signal", "noise"]).comparison
    assert not left_out.is_untested and left_out.reason.endswith('"m" does not read the column "signal"')


def test_a_model_whose_reading_cannot_be_seen_is_judged_by_its_predictions():
    model = make_pipeline(FunctionTransformer(lambda table: table[["weak"]]), Ridge())
    (unread,), (read,) = (compare({"m": model}, without=name).comparison for name in ("signal", "weak"))
    assert unread.is_untested and "no prediction changes" in unread.reason and not read.is_untested


def test_the_bank_model_needs_the_duration_of_the_call(shared):
    table = pd.read_csv(shared("bank-full.csv.gz"), sep=";").iloc[::8]
    assert compare({"linear": "linear"}, table, "y", split=None, without=["duration"]).comparison[0].outcome == "hurts"


def test_a_gain_that_is_sure_alone_is_unclear_among_many():
    rival = ComparedModel("b", baho.Estimate(), Gain(2.2, 1.0, 1000))
    nothing = ComparedModel("c", baho.Estimate(), Gain(0.1, 1.0, 1000))
    assert grade_comparisons([rival], 0, 1000)[0].outcome == "helps"
    assert grade_comparisons([rival, *[nothing] * 4], 0, 1000)[0].outcome == "unclear"


def test_rows_to_settle_follow_the_square_of_the_error():
    def needed(gain, min_gain=0.0):
        return grade_comparisons([ComparedModel("b", baho.Estimate(), gain)], min_gain, 1000)[0].rows_to_settle

    assert needed(Gain(1.0, 1.0, 1000)) == 7800  # (1.96 + 0.84)² times the rows
    assert needed(Gain(0.0, 1.0, 1000), min_gain=1.0) == 7800
    assert needed(Gain(0.1, 0.1, 1000), min_gain=1.0) is None


def test_ready_numbers_labels_and_probabilities():
    def outcome(first, second, truth, **keywords):
        return baho.compare({"a": first, "b": second}, None, truth, **keywords).comparison[0].outcome

    truth, good, poor = np.where(Y > 1, "yes", "no"), 1 / (1 + np.exp(2 - 4 * X.signal)), 1 / (1 + np.exp(-X.noise))
    assert outcome(X.noise, 2 * X.signal, Y) == "helps"
    assert outcome(truth, np.where(poor > 0.5, "yes", "no"), truth) == "hurts"
    assert outcome(poor, good, truth, metric="roc_auc") == "helps"
    assert outcome(poor, np.column_stack([1 - good, good]), truth, metric="log_loss") == "helps"
    assert outcome(good, good, truth) == "unclear"


def test_ready_labels_and_probabilities_share_one_positive_class():
    truth, chance = (Y > -2).astype(int), 1 / (1 + np.exp(-2 - 2 * X.signal))  # 1 is the commoner class
    report = baho.compare({"labels": (chance >= 0.5).astype(int), "chances": chance}, None, truth, metric="f1")
    assert (report.verb, report.positive, report.comparison[0].gain.value) == ("compare", 1, 0)


def test_four_changed_rows_prove_nothing():
    truth = np.arange(100) % 2
    worse = np.where(np.arange(100) < 4, 1 - truth, truth)
    assert baho.compare({"a": worse, "b": truth}, None, truth).comparison[0].outcome == "unclear"


@pytest.mark.parametrize(
    ("models", "keywords", "message"),
    [
        ({"a": "linear"}, {}, "only one model"),
        (["linear", "tree"], {}, "by name"),
        ({"a": "linear"}, {"without": ["signl"]}, 'Did you mean "signal"'),
        ({"a": "linear"}, {"without": list(X)}, "no column"),
        ({"a": "linear", "b": Ridge(-1)}, {}, "b failed"),
        ({"a": Y, "b": Y[1:]}, {"X": None, "split": None}, '"b".*399'),
        ({"a": Y, "b": "linear"}, {"X": None, "split": None}, "ready predictions"),
        ({"a": Y, "b": Y}, {"X": None}, '"split" does not apply'),
        ({"a": Y > 0, "b": Y > 1}, {"X": None, "split": None, "y": Y > 0, "metric": "roc_auc"}, "cannot be judged"),
    ],
)
def test_bad_input_is_refused_with_its_cause(models, keywords, message):
    with pytest.raises(baho.InputError, match=message):
        compare(models, **keywords)


def said(report):
    return " ".join(str(report).split())


def test_an_unread_column_is_not_called_useless():
    model = make_pipeline(make_column_transformer((StandardScaler(), ["weak"])), Ridge())
    text = said(compare({"m": model}, without="signal"))
    assert 'None: "m" does not read the column "signal"' in text and "whichever" not in text


@pytest.mark.parametrize(("metric", "sign"), [("r2", "+"), ("mae", "−")])
def test_a_winner_comes_with_the_change_in_its_own_favour(metric, sign):
    column = compare({"m": Ridge()}, without="signal", metric=metric)
    assert re.search(rf'"m" is better with the column "signal" than without: [^,]*, a change of \{sign}', said(column))
    assert 'keep the column "signal" in "m"' in column.to_markdown().replace("\\", "").lower()
    models = compare({"m": Ridge(), "guess": "constant"}, metric=metric)
    assert re.search(rf'"m" beats "guess": [^,]*, a change of \{sign}', said(models))


def test_a_model_that_beats_only_itself_is_no_winner():
    models = {"ridge": Ridge(), "knn": KNeighborsRegressor(2)}
    report = compare(models, X.assign(noise=100 * X.noise), without="noise")
    narrower = report.comparison[-1]
    assert (narrower.name, narrower.outcome, narrower.outcome_over_first) == ("knn without noise", "helps", "hurts")
    assert narrower.gain_over_first.value == pytest.approx(report.scores.validation.value - narrower.score.value)
    assert report.to_metrics()["score"] == report.scores.validation.value
    assert 'knn without noise: it is worse than "ridge"' in said(report) and 'Use "knn' not in said(report)


def test_a_model_that_wins_only_without_a_column_is_the_winner():
    report = compare(
        {"ridge": Ridge(600), "knn": KNeighborsRegressor()}, X.assign(noise=1e3 * X.noise), without="noise"
    )
    assert outcomes(report)["knn"] == "hurts"
    assert '"knn without noise" beats "ridge"' in said(report) and 'Use "knn without noise"' in said(report)


def test_a_comparison_of_a_suspect_column_starts_from_the_score_with_it():
    report = compare({"m": Ridge(), "n": Ridge(2)}, X.assign(late=Y), without="late", metric="r2")
    honest = f"{report.scores.trusted.value:.2f}"
    assert re.search(
        rf"As given No winner is clear: R² is 0\.999\d* for .*m without late: R² 0\.999\d* → {honest}", said(report)
    )

import pickle
import shlex

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import mean_squared_error, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

import baho
from baho.cli.app import main


def homes(rows, seed):
    rng = np.random.default_rng(seed)
    size = rng.gamma(9, 10, rows)
    X = pd.DataFrame(
        {
            "size": size,
            "rooms": np.rint(size / 25 + rng.normal(0, 0.7, rows)),
            "age": rng.uniform(0, 80, rows),
            "area": rng.choice(["Old Town", "Harbour", "Hills"], rows, p=[0.5, 0.3, 0.2]),
            "idle": rng.normal(size=rows),
        }
    )
    return X, (2 * size - X["age"] + 70 * (X["area"] == "Hills") + rng.normal(size=rows) * size**2 / 500).to_numpy()


TRAIN = homes(900, 0)


def linear(*categories, others=()):
    encode = (OneHotEncoder(handle_unknown="ignore", sparse_output=False), list(categories))
    return make_pipeline(make_column_transformer(encode, *others, remainder=SimpleImputer()), Ridge())


@pytest.fixture(scope="module")
def model():
    return linear("area").fit(*TRAIN)


def audit(model, X, y=None, train=TRAIN, **options):
    return baho.audit(model, X, y, train=train, metric="mse", n_jobs=1, **options)


def test_sound_rows_are_scored_as_they_are_and_the_model_is_untouched(tmp_path):
    trees = HistGradientBoostingRegressor(max_iter=40, max_leaf_nodes=8)  # a linear model would feel "idle" times 50
    model = make_pipeline(linear("area")[0], trees).fit(*TRAIN)
    X, y = homes(800, 1)
    before = pickle.dumps(model)
    report = audit(model, X.assign(idle=X["idle"] * 50, extra=1).iloc[:, ::-1], y, by="area")
    assert pickle.dumps(model) == before
    assert report.scores.test.value == pytest.approx(
        mean_squared_error(y, model.predict(X.assign(idle=X["idle"] * 50)))
    )
    assert (report.shift.kind, report.shift.columns, report.advice) == ("none", (), ())
    assert report.shift.expected.value == report.scores.validation.value  # the broken column sets no weights
    assert report.scores.train.value < report.scores.validation.value
    assert "size" in report.importance[0].columns
    assert sum(segment.rows for segment in report.segments) == 800
    assert '"extra"' in report.notes[0]
    report.save(tmp_path / "audit.json")
    assert baho.load(tmp_path / "audit.json") == report


@pytest.mark.parametrize(
    ("column", "broken", "words"),
    [
        ("size", lambda X: X["size"] * 100, "100 times larger"),
        ("size", lambda X: X["size"] * 0.45, "times smaller"),
        ("age", lambda X: X["age"] + 1900, "higher"),
        ("size", lambda X: X["size"].where(X["idle"] > 0.3), "missing, was 0%"),
        ("age", lambda X: X["age"].where(X["idle"] > 0, -1), "are -1, was 0%"),
        ("size", lambda X: X["size"] * 0 + 85, "100% are 85"),
        ("size", lambda X: X["size"].to_numpy()[::-1], "no longer go with"),
        ("area", lambda X: X["area"].str.upper(), '"OLD TOWN" for "Old Town"'),
    ],
)
def test_a_broken_column_is_named_with_or_without_labels(model, column, broken, words):
    X, y = homes(800, 1)
    X = X.assign(**{column: broken(X)})
    report, blind = audit(model, X, y), audit(model, X)
    for shift in (report.shift, blind.shift):
        assert (shift.kind, shift.columns) == ("broken_column", (column,))
        assert words in shift.details[0].change
        assert sum(shift.details[0].new) == pytest.approx(1)
    assert (report.advice[0].remedy, report.advice[0].outcome) == ("mend_column", "helps")
    may_be_real = words == "higher"  # and then no training row can speak for such values
    assert blind.shift.expected.value == (None if may_be_real else pytest.approx(report.scores.test.value, rel=0.35))
    assert blind.scores.test is None


@pytest.mark.parametrize(
    ("column", "broken", "words"),
    [
        ("size", lambda X: -X["size"], "of the other sign"),
        ("age", lambda X: X["age"] * 1.8 + 32, "times larger and"),
        ("size", lambda X: X["size"].where(X["idle"] < 1.5), "missing, was 0%"),
        ("size", lambda X: X["size"].where(X["idle"] < 1.25, -1), "are -1, was 0%"),
        ("age", lambda X: X["age"].where(X["idle"] > 0, 40), "are 40, was 0%"),
        ("area", lambda X: "Old Town", '100% are "Old Town"'),
        ("area", lambda X: "unknown", '100% are "unknown"'),
        ("area", lambda X: X["area"].map({"Old Town": "A", "Harbour": "B", "Hills": "C"}), '"A" for "Old Town"'),
    ],
    ids=["sign", "Fahrenheit", "a few gaps", "a few -1", "the mean", "a stuck level", "a placeholder", "codes"],
)
def test_other_faults_are_told_apart_without_labels(model, column, broken, words):
    X, _ = homes(800, 1)
    shift = audit(model, X.assign(**{column: broken(X)})).shift
    assert (shift.kind, shift.columns) == ("broken_column", (column,))
    assert words in shift.details[0].change


def test_a_respelt_level_is_known_by_its_letters_where_its_share_has_moved(model):
    X, _ = homes(800, 1)
    X = X[(X["area"] != "Old Town") | (X["idle"] > 0.7)]
    assert '"HARBOUR" for "Harbour"' in audit(model, X.assign(area=X["area"].str.upper())).shift.message


def test_a_column_that_stays_among_its_old_values_is_shown_broken_by_labels(model):
    X, y = homes(800, 1)
    shift = audit(model, X.assign(age=X["age"] * 0.6), y).shift
    assert (shift.kind, shift.columns) == ("broken_column", ("age",))


def test_a_bad_join_shows_on_many_rows_where_another_column_has_moved_a_little():
    train, (X, _) = homes(4_000, 0), homes(4_000, 1)
    X = X.assign(size=X["size"].to_numpy()[::-1], idle=X["idle"] + 0.15)
    assert audit(linear("area").fit(*train), X, train=train).shift.columns == ("size",)


@pytest.mark.parametrize(
    ("rows", "change", "kind"),
    [
        ("area == 'Hills'", lambda X: 0, "none"),
        ("size > 70", lambda X: -60, "relation"),
        ("age < 40", lambda X: np.random.default_rng(0).normal(0, 30, len(X)), "relation"),
        ("index < 200", lambda X: 400 * (X.index % 40 == 0), "relation"),
    ],
    ids=["one area", "larger homes, lower prices", "younger homes, noisier prices", "a few huge errors"],
)
def test_labels_tell_other_rows_from_a_broken_column_and_from_another_rule(model, rows, change, kind):
    X, y = homes(800, 1)
    X = X.query(rows)
    assert audit(model, X, y[X.index] + change(X)).shift.kind == kind


def test_a_near_perfect_model_is_judged_by_what_matters():
    def exact(seed):
        X, _ = homes(800, seed)
        return X, 2 * X["size"] - X["age"] + 20 * X["rooms"] + np.random.default_rng(seed).normal(0, 0.1, 800)

    train, (X, y) = exact(0), exact(1)
    fitted = linear("area").fit(*train)
    assert audit(fitted, X, y + 0.1, train).shift.kind == "none"
    assert "10 times smaller" in audit(fitted, X.assign(rooms=X["rooms"] * 0.1), train=train).shift.message


def flats(rows, seed, modern=0.3):
    """With a street of which many are seen once, and two columns of yes and no that go together."""
    (X, y), rng = homes(rows, seed), np.random.default_rng(seed + 50)
    street, is_modern = rng.zipf(1.15, rows) % 1500, rng.random(rows) < modern
    lift, garage = (rng.random(rows) < np.where(is_modern, 0.9, 0.1) for _ in range(2))
    X = X.assign(lift=np.where(lift, "yes", "no"), garage=np.where(garage, "yes", "no"))
    return X.assign(street=[f"Street {each}" for each in street]), y + street % 7 * 40 + 60 * lift - 60 * garage


@pytest.mark.parametrize(
    ("new", "columns"),
    [
        (lambda X: flats(800, 1, modern=0.8)[0], set()),
        (lambda X: X.assign(street=X["street"].str.upper()), {"street"}),
        (lambda X: X.assign(area=X["lift"], lift=X["area"]), {"area", "lift"}),
    ],
    ids=["more lifts and garages, in new streets", "respelt streets", "swapped"],
)
def test_categories_are_blamed_only_for_what_other_rows_would_not_bring(new, columns):
    train = flats(900, 0)
    shift = audit(linear("area", "street", "lift", "garage").fit(*train), new(flats(800, 1)[0]), train=train).shift
    assert (shift.kind, set(shift.columns)) == ("broken_column" if columns else "none", columns)


def test_dates_move_on_and_texts_differ_but_a_placeholder_is_blamed():
    def listings(seed, year):
        (X, y), rng = homes(600, seed), np.random.default_rng(seed + 99)
        day, has_view = rng.integers(0, 365, 600), rng.random(600) < 0.4
        phrases = ["a quiet street", "near the school", "needs a new roof", "with a garden", "two floors"]
        notes = [
            " ".join(rng.choice(phrases, rng.integers(3, 7))) + (" and a view" if view else "") for view in has_view
        ]
        sold = pd.Timestamp(year, 1, 1) + pd.to_timedelta(day, "D")
        return X.assign(sold=sold, note=notes), y + 50 * has_view + 0.15 * (sold - pd.Timestamp(2020, 1, 1)).days

    days = FunctionTransformer(lambda dates: dates.to_numpy("datetime64[D]").astype(float))
    train, (X, _) = listings(0, 2020), listings(1, 2021)
    fitted = linear("area", others=[(days, ["sold"]), (CountVectorizer(), "note")]).fit(*train)
    later = audit(fitted, X, train=train)
    assert (later.shift.kind, later.shift.expected.value) == ("none", later.scores.validation.value)
    assert audit(fitted, X.assign(note="n/a"), train=train).shift.columns == ("note",)


def test_swapped_columns_are_both_named(model):
    X, y = homes(800, 1)
    shift = audit(model, X.assign(size=X["age"], age=X["size"]), y).shift
    assert (shift.kind, set(shift.columns)) == ("broken_column", {"size", "age"})


def test_harder_rows_are_a_population_shift_whose_score_is_foreseen(model):
    X, y = homes(5000, 1)
    large = ((X["size"] > 110) | (X["idle"] > 2)).to_numpy()
    report = audit(model, X[large], y[large])
    assert (report.shift.kind, report.shift.columns[0]) == ("population", "size")
    assert report.shift.expected.low < report.scores.test.value < report.shift.expected.high
    assert {advice.remedy for advice in report.advice} == {"reweight", "retrain"}
    assert audit(model, X[large]).shift.kind == "population"


def test_another_rule_is_a_changed_relation_that_retraining_wins_back(model):
    X, y = homes(800, 1)
    report = audit(model, X, y + 60 * (X["area"] == "Harbour"))
    assert (report.shift.kind, report.shift.columns) == ("relation", ("area",))
    assert (report.advice[0].remedy, report.advice[0].outcome) == ("retrain", "helps")
    assert audit(model, X).shift.kind == "none"


def test_training_rows_among_the_new_ones_are_named_and_left_out(model):
    X, y = homes(300, 1)
    report = audit(model, pd.concat([X, TRAIN[0][:50]], ignore_index=True), np.append(y, TRAIN[1][:50]))
    assert (report.rows, report.source.rows_left_out) == (300, 50)
    assert "50 new rows (300, 301" in report.notes[0]
    with pytest.raises(baho.InputError, match="No new row is left"):
        audit(model, *TRAIN)


def test_the_score_by_period_needs_no_training_rows(model):
    X, y = homes(600, 1)
    report = baho.audit(
        model, X.assign(sold=pd.date_range("2024-01-01", periods=600, freq="4h"), price=y), "price", time="sold"
    )
    assert report.shift is None
    assert [window.start[:7] for window in report.windows] == ["2024-01", "2024-02", "2024-03", "2024-04"]
    assert report.windows[0].score.value == pytest.approx(np.sqrt(np.mean((y - model.predict(X))[:186] ** 2)))


@pytest.mark.parametrize("container", [np.asarray, pl.from_pandas], ids=["array", "polars"])
def test_other_containers(container):
    (X, y), (new, truth) = ((X.drop(columns="area"), y) for X, y in (TRAIN, homes(600, 1)))
    fitted = Ridge().fit(container(X), y)
    report = baho.audit(fitted, container(new.assign(age=new["age"] * 12)), truth, train=(container(X), y), n_jobs=1)
    assert report.shift.columns in (("age",), ("x2",))


@pytest.mark.parametrize(
    ("learner", "labels"),
    [(LogisticRegression(max_iter=999), ["low", "high"]), (XGBClassifier(n_estimators=9), [0, 1])],
)
@pytest.mark.parametrize("with_training", [True, False])
def test_classes_are_the_users_own(learner, labels, with_training):
    (X, y), (new, truth) = (
        (X.drop(columns="area"), np.array(labels)[(y > 200) * 1]) for X, y in (TRAIN, homes(400, 1))
    )
    fitted = learner.fit(X, y)
    report = baho.audit(fitted, new, truth, (X, y) if with_training else None, metric="roc_auc", n_jobs=1)
    assert report.positive == labels[1]
    assert report.scores.test.value == pytest.approx(roc_auc_score(truth, fitted.predict_proba(new)[:, 1]))


def test_bad_input_names_its_cause(model):
    X, y = homes(100, 1)
    with pytest.raises(baho.InputError, match='lack the column "age"'):
        audit(model, X.drop(columns="age"), y)
    with pytest.raises(baho.InputError, match="labels"):
        baho.audit(model, X)
    with pytest.raises(baho.InputError, match="not fitted"):
        baho.audit(Ridge(), X[["age"]], y)
    with pytest.raises(baho.InputError, match='In "age": 100% missing'):
        baho.audit(Ridge().fit(X[["age"]], y), X[["age"]] * np.nan, y, train=(X[["age"]], y))


def rare(rows, seed, seconds=170, cut=5.5):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"seconds": rng.gamma(2, 130, rows), "other": rng.normal(size=rows)})
    return X, (X["seconds"] / seconds + 0.3 * X["other"] + rng.logistic(size=rows) > cut).astype(int)


def test_a_ranking_that_breaks_is_blamed_though_a_rare_class_hides_it_from_the_brier_score():
    train, (X, y) = rare(3_000, 0, 260, 4.3), rare(1_500, 1, 260, 4.3)
    fitted = make_pipeline(StandardScaler(), LogisticRegression()).fit(*train)
    report = baho.audit(fitted, X.assign(seconds=X["seconds"] / 60), y, train, metric="roc_auc", n_jobs=1)
    assert (report.shift.kind, report.shift.columns) == ("broken_column", ("seconds",))
    assert report.advice[0].summary.startswith('multiply "seconds" by')


def test_a_ranking_that_falls_by_itself_is_put_down_to_other_rows_or_to_another_rule():
    train, (X, y) = rare(3_000, 0), rare(12_000, 2)
    fitted = make_pipeline(StandardScaler(), LogisticRegression()).fit(*train)
    alike = X["seconds"].between(200, 330)
    assert baho.audit(fitted, X[alike], y[alike], train, metric="roc_auc", n_jobs=1).shift.kind == "population"
    X, y = rare(1_500, 1)
    unrelated = np.random.default_rng(0).permutation(y) * (X["other"] < 0.5)
    assert baho.audit(fitted, X, unrelated, train, metric="roc_auc", n_jobs=1).shift.kind == "relation"


def test_other_labels_than_the_models_are_named():
    X, y = rare(300, 0)
    with pytest.raises(baho.InputError, match="knows the labels 0, 1, but the table has"):
        baho.audit(LogisticRegression().fit(X, y), X * 1.1, train=(X, y.map({0: "no", 1: "yes"})), n_jobs=1)


def test_a_gate_judges_the_saved_model_as_it_is_by_its_own_costs(tmp_path, monkeypatch):
    def passes(line):
        with pytest.raises(SystemExit) as end:
            main(shlex.split(line))
        return {0: True, 1: False}[end.value.code]

    monkeypatch.chdir(tmp_path)
    for name, (X, y) in {"old": rare(1_000, 0), "new": rare(1_000, 1)}.items():
        X.assign(y=y).to_csv(f"{name}.csv", index=False)
    X.to_csv("unlabelled.csv", index=False)
    assert passes("select old.csv --target y --degree 1 --fp-cost 1 --fn-cost 30 --save model.skops --jobs 1")
    report = baho.audit("model.skops", X, y)
    as_it_is, retuned = report.scores.test.value, report.threshold.metrics["cost"].value
    assert report.metric == "cost" and retuned < as_it_is
    assert not passes(f"audit model.skops new.csv --target y --require cost<={(as_it_is + retuned) / 2}")
    assert passes("audit model.skops unlabelled.csv --train old.csv --target y --jobs 1 --require cost<=10")

"""A fitted model, its file, `predict` and `audit` agree, whether the rows come as a frame, as CSV or as Parquet."""

import datetime
import json
import zipfile

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from catboost import CatBoostClassifier
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor, VotingRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from skrub import DatetimeEncoder
from xgboost import XGBClassifier, XGBRegressor

import baho
from baho.cli.app import main
from baho.learners.saving.opening import open_trained
from baho.learners.saving.saver import save_model
from baho.learners.spec import resolve
from baho.resampling.holdout import hold_out
from baho.resampling.run import Run


def run(*words):
    with pytest.raises(SystemExit) as ended:
        main([*map(str, words)])
    return ended.value.code


def bare(path):
    return skops.io.load(path, trusted=json.loads(zipfile.ZipFile(path).read("requirements.json"))["trusted"])


def last_fit(model, X, y):
    """What `improve` and `select` end with, without their searches."""
    resampling, _ = hold_out([model], X, y, Run({"split": ["train"] * len(y), "n_jobs": 1}))
    with resampling.run:
        return resampling.fit_and_test(resolve(model, resampling.data, 0), resampling.data, resampling.data)[0]


def typed(values):
    return [(type(value), value) for value in np.ravel(values).tolist()]


def xgboost():
    return XGBClassifier(n_estimators=5, max_depth=3, learning_rate=1, enable_categorical=True)


LABELS = [("no", "yes"), (False, True), (1, 2, 3), (0.5, 1.5), (0, 1), (-1.0, 1.0), ("+ve", "-ve", "?!"), ("02", "1")]
NAMES = [("size", "shop", "open", "seen"), ("annual income", "the shop", "is_open", "Größe"), (2024, "z", 7, "when")]
LEVELS = [("north", "east", "west"), ("010", "002", "300"), ("3", "1", "2"), (30, 10, 20), (2.5, 0.5, 1.0)]
BOOSTERS = {
    "lightgbm": lambda: LGBMClassifier(n_estimators=8, min_child_samples=3, min_data_per_group=3, learning_rate=0.5),
    "xgboost": xgboost,
    "histogram": lambda: HistGradientBoostingClassifier(max_iter=6, min_samples_leaf=3, learning_rate=0.5),
}
LEARNERS = BOOSTERS | {
    "catboost": lambda: CatBoostClassifier(iterations=8, learning_rate=1, depth=3, allow_writing_files=False),
    "logistic": LogisticRegression,
}
WRAPPERS = {
    "none": lambda model: model,
    "search": lambda model: GridSearchCV(model, {}, cv=2),
    "calibrator": lambda model: CalibratedClassifierCV(model, cv=2),
}


@st.composite
def cases(draw, learner):
    """A model, a table in which every column bears on the label, and its labels."""
    rng, rows = np.random.default_rng(draw(st.integers(0, 99))), 120
    (size, shop, flag, time), levels, labels = (draw(st.sampled_from(one)) for one in (NAMES, LEVELS, LABELS))
    numbers, codes, flags, hours = rng.normal(size=rows), *(rng.integers(most, size=rows) for most in (3, 2, 24))
    times = pd.Timestamp("2024-03-01") + pd.to_timedelta(24 * rng.integers(60, size=rows) + hours, "h")
    X = pd.DataFrame(
        {
            size: numbers.astype(draw(st.sampled_from(["float64", "float32"]))),
            shop: pd.Categorical.from_codes(codes, levels, ordered=draw(st.booleans())),
            flag: flags == 1,
            time: times.tz_localize("UTC").tz_convert(draw(st.sampled_from([None, "+09:00", "America/New_York"]))),
        }
    )
    signal = numbers + 2 * (codes == 1) + 2 * flags + (hours > 11)
    y = pd.Series(np.array(labels)[pd.qcut(signal, len(labels), labels=False)])
    takes_levels = learner in BOOSTERS and not (learner == "xgboost" and isinstance(levels[0], float))
    if takes_levels and draw(st.booleans()):
        model, X = LEARNERS[learner](), X.drop(columns=time)
    else:
        X[flag] = X[flag].astype(draw(st.sampled_from([bool, object])))
        if X[flag].dtype == object:
            X.loc[::9, flag] = draw(st.sampled_from([None, np.nan]))
        if learner == "named":
            return draw(st.sampled_from(["linear", "tree"])), X, y
        columns = make_column_transformer(
            (StandardScaler(), [str(size)]),
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), [str(shop), str(flag)]),
            (make_pipeline(DatetimeEncoder(add_total_seconds=False), StandardScaler()), str(time)),
        )
        model = make_pipeline(columns, LEARNERS[learner]())
    return WRAPPERS[draw(st.sampled_from(list(WRAPPERS)))](model), X, y


@pytest.mark.parametrize("learner", [*LEARNERS, "named"])
@settings(max_examples=4, derandomize=True, deadline=None, phases=[Phase.generate], suppress_health_check=HealthCheck)
@given(data=st.data())
def test_every_route_gives_the_models_own_predictions(tmp_path, learner, data):
    model, X, y = data.draw(cases(learner))
    fitted, path = last_fit(model, X, y), tmp_path / "model.skops"
    save_model(fitted, path, tuple(np.unique(y).tolist()), X)
    assert (np.ravel(fitted.predict(X.rename(columns=str))) == y).mean() > 0.7

    is_new = (X.iloc[:, 1].cat.codes > 0) & (np.arange(len(X)) % 9 > 0 if data.draw(st.booleans()) else True)
    new, truth = X[is_new], y[is_new]  # they lack a category, and may lack the gaps
    own, proba = fitted.predict(new.rename(columns=str)), fitted.predict_proba(new.rename(columns=str))
    assert {kind for kind, _ in typed(own)} == {kind for kind, _ in typed(y.tolist())}
    assert typed(bare(path).predict(new.rename(columns=str))) == typed(own)

    reopened = open_trained(path)
    loose = new.astype({new.columns[1]: new.iloc[:, 1].cat.categories.dtype}).iloc[:, ::-1]
    loose.to_csv(tmp_path / "new.csv", index=False)
    loose.rename(columns=str).to_parquet(tmp_path / "new.parquet")
    for rows in (loose, tmp_path / "new.csv", tmp_path / "new.parquet"):
        found = baho.predict(reopened, rows)
        assert typed(found["prediction"].tolist()) == typed(own)
        assert found.iloc[:, 1:].to_numpy() == pytest.approx(proba, abs=1e-6)
    assert typed(baho.predict(fitted, new)["prediction"].tolist()) == typed(own)
    accuracy = baho.audit(reopened, loose, truth).metrics["accuracy"].value
    assert accuracy == pytest.approx((np.ravel(own) == truth).mean())


def steps_of(labels, rows=150):
    X = pd.DataFrame({"x": np.random.default_rng(0).uniform(size=rows)})
    return X, np.array(labels)[(X["x"] * len(labels)).astype(int)]


@pytest.mark.parametrize("labels", [(1, 2, 3), (False, True), ("b", "c", "a")])
def test_the_xgboost_that_improve_returns_gives_the_labels(labels):
    X, y = steps_of(labels)
    _, fitted = baho.improve(xgboost(), X, y, remedies=(), keep_model=True, cv=2, n_jobs=1)
    ends = pd.DataFrame({"x": [0.05, 0.95]})
    assert typed(fitted.predict(ends)) == typed([labels[0], labels[-1]])
    assert typed(baho.predict(fitted, ends)["prediction"].tolist()) == typed([labels[0], labels[-1]])
    assert baho.audit(fitted, X, y).metrics["accuracy"].value > 0.95
    assert baho.audit(fitted, X + 1e-4, y, train=(X, y), n_jobs=1).metrics["accuracy"].value > 0.95
    assert typed(fitted.fit(X, y).predict(ends)) == typed([labels[0], labels[-1]])


def test_a_linear_model_of_fractional_labels_is_saved_with_them(tmp_path):
    X, y = steps_of((0.5, 1.5))
    baho.select("linear", X, y, task="classification", degrees=[1], lambdas=[1], save=tmp_path / "m.skops", n_jobs=1)
    assert bare(tmp_path / "m.skops").predict(pd.DataFrame({"x": [0.05, 0.95]})).tolist() == [0.5, 1.5]


@pytest.mark.parametrize("labels", [("fraud", "ok"), (0.5, 1.5)])
@pytest.mark.parametrize("positive", [0, 1, "tuned"])
def test_a_threshold_survives_the_labels(labels, positive):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=300)})
    codes = (X["x"] + rng.logistic(size=300) > 1.5).astype(int)
    model = FixedThresholdClassifier(xgboost(), threshold=0.2, pos_label=positive)
    model = TunedThresholdClassifierCV(xgboost(), cv=2, random_state=0) if positive == "tuned" else model
    fitted, expected = last_fit(model, X, np.array(labels)[codes]), np.array(labels)[model.fit(X, codes).predict(X)]
    assert (expected != np.array(labels)[model.predict_proba(X).argmax(axis=1)]).any()
    assert fitted.predict(X).tolist() == baho.predict(fitted, X)["prediction"].tolist() == expected.tolist()
    assert baho.predict(fitted, X)[f"p_{labels[1]}"].tolist() == pytest.approx(model.predict_proba(X)[:, 1])


def test_codes_are_not_scored_as_labels():
    X, y = steps_of((1, 2, 3))
    fitted = xgboost().fit(X, y - 1)
    with pytest.raises(baho.InputError, match=r"only the classes 0 to 2.*--train"):
        baho.audit(fitted, X, y)
    assert baho.audit(fitted, X + 1e-4, y, train=(X, y), n_jobs=1).metrics["accuracy"].value > 0.95


@pytest.mark.parametrize("metric", [None, "recall", "f1"])
def test_a_saved_model_remembers_its_positive_class(tmp_path, metric):
    X = pd.DataFrame({"x": np.random.default_rng(0).uniform(size=300)})
    y = np.where(X["x"] > 0.8, "ash", "oak")
    baho.select("tree", X, y, grid={"max_depth": [1]}, save=(path := tmp_path / "m.skops"), cv=2, n_jobs=1)
    new = pd.DataFrame({"x": [0.9] * 24 + [0.1] * 96}), ["ash"] * 100 + ["oak"] * 20
    assert baho.audit(path, *new, metric=metric).metrics["recall"].value == 0.24
    assert baho.audit(path, *new, metric=metric, positive="oak").metrics["recall"].value == 1


def shops(rows=200):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "annual income": rng.normal(size=rows),
            "shop": pd.Categorical(rng.choice(["a", "b", "c"], rows), ["c", "a", "b"]),
            "floor no": pd.Categorical(rng.choice([10, 20, 30], rows)),
            "grade": pd.Categorical(rng.choice(["low", "high"], rows), ["low", "high"], ordered=True),
        }
    )
    return X, X["annual income"] + sum(3 * X[name].cat.codes % 4 for name in X.columns[1:])


def lightgbm():
    return LGBMRegressor(n_estimators=9, min_child_samples=3, min_data_per_group=3, learning_rate=0.5, verbose=-1)


def behind_a_scaler(booster):
    columns = make_column_transformer((StandardScaler(), ["annual income"]), remainder="passthrough")
    return make_pipeline(columns.set_output(transform="pandas"), booster)


@pytest.mark.parametrize(
    "model",
    [
        lightgbm(),
        XGBRegressor(n_estimators=5, enable_categorical=True),
        HistGradientBoostingRegressor(max_iter=5),
        GridSearchCV(lightgbm(), {}, cv=2),
        behind_a_scaler(lightgbm()),
        VotingRegressor([("a", behind_a_scaler(XGBRegressor(enable_categorical=True))), ("b", lightgbm())]),
    ],
    ids=["lightgbm", "xgboost", "histogram", "search", "pipeline", "vote"],
)
def test_the_users_booster_gets_its_own_categories_and_names(tmp_path, model):
    X, y = shops()
    joblib.dump(model.fit(X, y), path := tmp_path / "m.joblib")
    is_new = (X["shop"] == "b") & (X["floor no"] != 10)
    X[is_new].assign(y=y).iloc[:, ::-1].to_csv(new := tmp_path / "new.csv", index=False)
    own = model.predict(X[is_new])
    for rows in (new, pd.read_csv(new)):
        assert baho.predict(path, rows)["prediction"].tolist() == pytest.approx(own, abs=1e-5)
    assert run("audit", path, new, "--target=y", "--json", tmp_path / "r.json") == 0
    assert baho.load(tmp_path / "r.json").metrics["mae"].value == pytest.approx(abs(own - y[is_new]).mean(), abs=1e-5)

    with_gaps = X[is_new].assign(shop=X["shop"].where(~is_new))
    with pytest.warns(UserWarning, match='"shop", 100% .* never saw'):
        found = baho.predict(path, X[is_new].assign(shop="new"))
    assert found["prediction"].tolist() == pytest.approx(model.predict(with_gaps))


def hourly(zone="+09:00"):
    times = pd.Series(pd.date_range("2024-01-01", periods=140, freq="10min", tz=zone)).sample(frac=1, random_state=0)
    return pd.DataFrame({"at": times, "y": times.dt.hour + 0.5}).reset_index(drop=True)


@pytest.mark.parametrize("zones", [("+09:00", None), (None, "+09:00")])
@pytest.mark.parametrize("source", ["csv", "parquet", "frame", "text"])
def test_times_that_gain_or_lose_their_zone_are_refused(tmp_path, source, zones):
    old, new, path = hourly(zones[0]), hourly(zones[1]), tmp_path / "m.skops"
    for name, rows in {"old": old, "new": new}.items():
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
        rows.to_parquet(tmp_path / f"{name}.parquet")
    if source in ("csv", "parquet"):
        flags = "--target=y", "--model=tree", "--grid=max_depth=20", "--trust=at", "--jobs=1"
        assert run("select", tmp_path / f"old.{source}", *flags, "--save", path) == 0
        for rows in (new, pd.read_csv(tmp_path / "new.csv")):
            with pytest.raises(ValueError, match="'at'"):
                bare(path).predict(rows)
        assert abs(bare(path).predict(pd.read_csv(tmp_path / "old.csv")) - old["y"]).mean() < 1
    else:
        X = old[["at"]].astype(str) if source == "text" else old[["at"]]
        save_model(last_fit("tree", X, old["y"]), path, (), X)
    model = open_trained(path)
    for rows in (old, tmp_path / "old.csv", tmp_path / "old.parquet", pd.read_csv(tmp_path / "old.csv")):
        assert abs(baho.predict(model, rows)["prediction"] - old["y"]).mean() < 1
    for rows in (new, tmp_path / "new.csv", tmp_path / "new.parquet", pd.read_csv(tmp_path / "new.csv")):
        with pytest.raises(baho.InputError, match=r'"at" had (a|no) time zone'):
            baho.predict(model, rows)
    assert run("audit", path, tmp_path / "new.csv", "--target=y") == 2
    assert run("audit", path, tmp_path / "old.csv", "--target=y", "--time=at", "--require=mae<1") == 0


@pytest.mark.parametrize("zone", ["America/New_York", "UTC", "-03:30"])
def test_a_named_model_is_saved_with_its_zone(tmp_path, zone):
    rows = hourly(zone)
    save_model(fitted := last_fit("linear", rows[["at"]], rows["y"]), tmp_path / "m.skops", (), rows[["at"]])
    elsewhere = rows.assign(at=rows["at"].dt.tz_convert("Asia/Tokyo"))
    for found in (
        baho.predict(tmp_path / "m.skops", elsewhere)["prediction"],
        bare(tmp_path / "m.skops").predict(rows),
    ):
        assert found.tolist() == pytest.approx(fitted.predict(rows))


def test_the_bare_model_does_not_guess_the_order_of_a_date(tmp_path):
    days = pd.Series(pd.date_range("2024-01-01", periods=90)).sample(frac=1, random_state=0)
    rows = pd.DataFrame({"day": days, "y": days.dt.month + 0.5})
    rows.to_csv(tmp_path / "t.csv", index=False, date_format="%d/%m/%Y")
    flags = "--target=y", "--model=tree", "--grid=max_depth=3", "--trust=day", "--jobs=1"
    assert run("select", tmp_path / "t.csv", *flags, "--save", tmp_path / "m.skops") == 0
    new = pd.DataFrame({"day": ["10/03/2024", "12/01/2024"]})
    assert baho.predict(tmp_path / "m.skops", new)["prediction"].tolist() == [3.5, 1.5]
    with pytest.raises(ValueError, match="'day'"):
        bare(tmp_path / "m.skops").predict(new)


def hour_of(X):
    return X["at"].dt.hour.to_frame()


def test_a_model_from_elsewhere_gets_times_in_the_files_own_zone(tmp_path):
    rows = hourly()
    fitted = make_pipeline(FunctionTransformer(hour_of), Ridge(1e-9)).fit(rows[["at"]], rows["y"])
    rows.to_csv(tmp_path / "t.csv", index=False)
    rows.to_parquet(tmp_path / "t.parquet")
    for name in ("t.csv", "t.parquet"):
        assert baho.predict(fitted, tmp_path / name)["prediction"].tolist() == pytest.approx(rows["y"].tolist())
    with pytest.raises(baho.InputError, match='"at" had a time zone'):
        baho.audit(fitted, hourly(None), "y", train=(rows, "y"))
    (tmp_path / "t.csv").write_text("at\n2024-01-01 10:00+09:00\n2024-01-01 11:00\n")
    with pytest.raises(baho.InputError, match=r'"at" has times with a zone and times without.* line 3'):
        baho.predict(fitted, tmp_path / "t.csv")


def test_durations_and_times_of_day_come_through_parquet(tmp_path):
    hours = np.random.default_rng(0).integers(24, size=(2, 100))
    X = pd.DataFrame({"wait": pd.to_timedelta(hours[0], "h"), "at": [datetime.time(hour) for hour in hours[1]]})
    save_model(fitted := last_fit("linear", X, hours.sum(axis=0) + 0.5), tmp_path / "m.skops", (), X)
    X.to_parquet(tmp_path / "t.parquet")
    found = baho.predict(tmp_path / "m.skops", tmp_path / "t.parquet")
    assert found["prediction"].tolist() == pytest.approx(fitted.predict(X))


@pytest.mark.parametrize("gaps_in_training", [True, False])
def test_booleans_mean_the_same_with_and_without_gaps(tmp_path, gaps_in_training):
    lines = ["open,n,y", *["true,1,a", "false,1,b"] * 40, *[",1,b"] * (10 * gaps_in_training)]
    (tmp_path / "old.csv").write_text("\n".join(lines))
    flags = "--target=y", "--model=tree", "--grid=max_depth=2", "--trust=open", "--jobs=1"
    assert run("select", tmp_path / "old.csv", *flags, "--save", tmp_path / "m.skops") == 0
    (tmp_path / "new.csv").write_text("open,n\nTRUE,1\nFALSE,1\n" + ",1\n" * (not gaps_in_training))
    for rows in (tmp_path / "new.csv", pd.read_csv(tmp_path / "new.csv")):
        assert baho.predict(tmp_path / "m.skops", rows)["prediction"].tolist()[:2] == ["a", "b"]
    assert bare(tmp_path / "m.skops").predict(pd.read_csv(tmp_path / "new.csv")[:2]).tolist() == ["a", "b"]


def test_a_model_without_names_says_that_it_goes_by_position(tmp_path):
    X = pd.DataFrame({"a": np.arange(50.0), "b": np.arange(50) % 7})
    fitted = Ridge().fit(X.to_numpy(), X["a"])
    X[["b", "a"]].to_csv(tmp_path / "t.csv", index=False)
    for rows in (tmp_path / "t.csv", X[["b", "a"]]):
        with pytest.warns(UserWarning, match='the columns "b", "a" by position'):
            baho.predict(fitted, rows)
    assert any('"b", "a" by position' in note for note in baho.audit(fitted, X[["b", "a"]], X["a"]).notes)


def test_a_model_of_texts_takes_a_file_of_one_column(tmp_path):
    fitted = make_pipeline(CountVectorizer(), DecisionTreeClassifier()).fit(["win cash", "see you"], ["spam", "ham"])
    (tmp_path / "t.csv").write_text("message\nsee you at six\nwin cash\n")
    assert baho.predict(fitted, tmp_path / "t.csv")["prediction"].tolist() == ["ham", "spam"]
    with pytest.raises(baho.InputError, match="takes one column of texts"):
        baho.predict(fitted, pd.DataFrame({"id": [1, 2], "message": ["see you", "win cash"]}))


@pytest.mark.parametrize("names", [[2024, "z"], [2024, 2023]])
def test_names_that_are_numbers_are_matched(tmp_path, names):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=names)
    y = 3 * X[2024] + X[names[1]]
    assert baho.diagnose("linear", X, y, remedies=(), trust=["2024"], cv=2, n_jobs=1).scores.validation.value < 0.2
    baho.select("linear", X.assign(y=y), "y", degrees=[1], lambdas=[1e-6], save=tmp_path / "m.skops", n_jobs=1)
    found = baho.predict(tmp_path / "m.skops", X[names[::-1]])
    assert found["prediction"].tolist() == pytest.approx(y.tolist(), abs=1e-3)


def test_a_table_with_several_spellings_is_saved(tmp_path):
    X = pd.DataFrame({"city": ["Oslo", "Rome"] * 48 + ["oslo", "ROME"] * 2})
    y = np.tile([1.0, 5.0], 50) + np.random.default_rng(0).normal(size=100)
    baho.select("linear", X, y, degrees=[1], lambdas=[0.01], save=tmp_path / "m.skops", cv=2, n_jobs=1)
    found = baho.predict(tmp_path / "m.skops", X)["prediction"].tolist()
    assert found[-2:] == found[:2] == pytest.approx([1, 5], abs=0.4)


@pytest.mark.parametrize("gap", [None, np.nan])
def test_gaps_reach_an_encoder_as_it_saw_them(tmp_path, gap):
    X = pd.DataFrame({"open": [True, False, gap] * 4, "shop": ["a", "b", "a", gap] * 3}, dtype=object)
    fitted = make_pipeline(OneHotEncoder(), Ridge()).fit(X, np.arange(12))
    X.assign(id=range(12)).to_csv(tmp_path / "t.csv", index=False)
    for rows in (X.assign(tags=[["a", "list"]] * 12), tmp_path / "t.csv"):
        assert baho.predict(fitted, rows)["prediction"].tolist() == pytest.approx(fitted.predict(X))

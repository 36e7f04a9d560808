"""A model without some of its columns, as an estimator and as code."""

import pickle

import numpy as np
import pandas as pd
import pytest
from advice_code import run_code
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor, VotingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, PolynomialFeatures, StandardScaler
from skrub import SelectCols, TableVectorizer

from baho import InputError, apply, diagnose, improve, predict
from baho.learners.estimators.ignoring import has_constant_columns, ignoring
from baho.learners.saving.saver import save_model
from baho.learners.spec import resolve
from baho.resampling.holdout import hold_out
from baho.resampling.run import Run

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(1, 2, size=(60, 3)), columns=["a", "id", "c"])
Y = X.a + 5 * X.id - X.c


def picking(*branches, **options):
    return make_pipeline(make_column_transformer(*branches, **options), Ridge(1e-6))


def ratio(table):
    return (table["a"] / table["id"]).to_frame()


def first_two(table):
    return table.iloc[:, :2]


def doubled(table):
    return 2 * table


class Own(RegressorMixin, BaseEstimator):
    """A learner that baho cannot see into. It reads the first `width` columns."""

    def __init__(self, width=None):
        self.width = width

    def fit(self, X, y):
        self.inner_ = Ridge(1e-6).fit(X.iloc[:, : self.width], y)
        return self

    def predict(self, X):
        return self.inner_.predict(X.iloc[:, : self.width])


class OwnForest(RandomForestRegressor):
    pass


def without_id(model, X=X):
    data = hold_out([model], X, Y, Run({"n_jobs": 1}))[0].data
    learner = ignoring(resolve(model, data, 0), data.ignoring(["id"]), 0)
    return learner.estimator, run_code(learner.code, model=model)["model"]


ALONE = picking((StandardScaler(), ["a", "c"]), (MinMaxScaler(), ["id"]))


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(FunctionTransformer(np.positive), Ridge(1e-6)),
        picking((StandardScaler(), ["a", "id", "c"])),
        picking((StandardScaler(), [0, 1, -1])),
        picking(("passthrough", slice("a", "c"))),
        picking((StandardScaler(), [True, True, True])),
        picking((StandardScaler(), make_column_selector(dtype_include="number"))),
        picking((StandardScaler(), ["a"]), remainder="passthrough"),
        picking((StandardScaler(), ["id", "c"]), remainder=MinMaxScaler()),
        picking((PCA(2), ["a", "id", "c"])),
        make_pipeline(TableVectorizer(), Ridge(1e-6)),
        make_pipeline(SelectCols(["a", "id", "c"]), Ridge(1e-6)),
        make_pipeline(StandardScaler().set_output(transform="pandas"), *ALONE),
        ALONE,
        GridSearchCV(ALONE, {"columntransformer__minmaxscaler__clip": [True]}, cv=2),
    ],
)
def test_the_column_is_really_dropped(model, tmp_path):
    expected = Ridge(1e-6).fit(X[["a", "c"]], Y).predict(X[["a", "c"]])
    applied, written = (clone(each).fit(X, Y) for each in without_id(model))
    for fitted in (applied, written):
        assert getattr(fitted, "best_estimator_", fitted)[-1].n_features_in_ == 2
        assert pickle.loads(pickle.dumps(fitted)).predict(X.assign(id=np.nan)) == pytest.approx(expected, abs=1e-4)
        save_model(fitted, tmp_path / "model.skops", X=X)


@pytest.mark.parametrize(
    "model",
    [
        Own(),
        OwnForest(20, random_state=0),
        make_pipeline(FunctionTransformer(doubled), PolynomialFeatures(), Ridge()),
        GridSearchCV(make_pipeline(TableVectorizer(), RandomForestRegressor(3)), {}, cv=2),
        VotingRegressor([("one", ALONE), ("other", picking(("passthrough", ["id", "c"])))]),
        HistGradientBoostingRegressor(max_iter=3, min_samples_leaf=3, monotonic_cst={"a": 1, "id": 1}),
    ],
)
def test_a_model_that_may_pick_columns_but_can_do_without_needs_the_column_no_more(model):
    for each in without_id(model):
        assert not has_constant_columns(each)
        assert clone(each).fit(X.drop(columns="id"), Y).predict(X.drop(columns="id")).std() > 0


def test_the_column_leaves_a_boosters_list_of_categories():
    catboost = pytest.importorskip("catboost")
    table = X.assign(id=(X.id > 1.5).map(str), c=(X.c > 1.5).map(str))
    model = catboost.CatBoostRegressor(iterations=5, cat_features=["id", "c"], verbose=0, allow_writing_files=False)
    for each in without_id(model, table):
        assert clone(each).fit(table, Y)[-1].feature_names_ == ["a", "c"]


@pytest.mark.parametrize(
    "model",
    [
        picking((FunctionTransformer(ratio), ["a", "id"])),
        picking((PCA(3), ["a", "id", "c"])),
        picking((StandardScaler(), ["id"])),
        make_pipeline(FunctionTransformer(first_two), Ridge()),
        Own(width=2),
    ],
)
def test_a_model_that_cannot_do_without_the_column_gets_a_constant_and_is_not_saved(model, tmp_path):
    applied, written = (clone(each).fit(X, Y) for each in without_id(model))
    assert written.predict(X.assign(id=99.0)) == pytest.approx(applied.predict(X))
    with pytest.raises(InputError, match="reads a suspect column"):
        save_model(applied, tmp_path / "model.skops")


def test_a_model_with_the_advices_cast_to_text_is_saved(tmp_path):
    as_text = FunctionTransformer(pd.DataFrame.astype, kw_args={"dtype": "string"})
    table = (X > 1.5).astype(int)
    fitted = make_pipeline(as_text, OneHotEncoder(), Ridge()).fit(table, Y)
    save_model(fitted, tmp_path / "model.skops", X=table)
    assert np.ravel(predict(tmp_path / "model.skops", table)) == pytest.approx(fitted.predict(table))
    assert fitted[0].func is pd.DataFrame.astype


NOISY = Y + RNG.normal(0, 0.3, len(Y))
QUICK = {"drop": ["id"], "remedies": ["more_regularization"], "n_jobs": 1}


@pytest.mark.parametrize(
    "model",
    [
        picking((StandardScaler(), ["a", "id", "c"])),
        picking((StandardScaler(), ["a"]), ("drop", ["id"]), remainder=StandardScaler()),  # as the advice writes it
    ],
)
def test_a_dropped_column_leaves_the_model_that_names_it(model):
    report = diagnose(model, X, NOISY, **QUICK)
    by_hand = diagnose(picking((StandardScaler(), ["a", "c"])), X, NOISY, **QUICK)
    assert report.scores.validation.value == pytest.approx(by_hand.scores.validation.value)
    assert any("names a column that is dropped" in note for note in report.notes)
    advice, rest = report.advice[0], X[["a", "c"]]
    for better in (apply(advice, model), run_code(advice.code, model=model)["model"]):
        assert better.fit(rest, NOISY)[-1].n_features_in_ == 2


def test_a_dropped_column_stays_out_of_the_saved_model(tmp_path):
    _, fitted = improve(ALONE, X, NOISY, save=tmp_path / "model.skops", **QUICK)
    rest = X[["a", "c"]]
    assert np.ravel(predict(tmp_path / "model.skops", rest)) == pytest.approx(fitted.predict(rest))


def test_a_dropped_column_stays_out_when_another_is_suspect():
    model = picking((StandardScaler(), ["a", "id", "c", "leak"]))
    report = diagnose(model, X.assign(leak=2 * NOISY), NOISY, **QUICK)
    assert [question.columns for question in report.questions] == [("leak",)]
    assert apply(report.advice[0], model).fit(X[["a", "c"]], NOISY)[-1].n_features_in_ == 2


def test_a_model_that_computes_with_a_dropped_column_is_refused():
    with pytest.raises(InputError, match="names a column that it is not given"):
        diagnose(picking((FunctionTransformer(ratio), ["a", "id"])), X, NOISY, **QUICK)

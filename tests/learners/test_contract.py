"""`diagnose` on a matrix of real learners and wrappers."""

import pickle

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from imblearn.ensemble import BalancedRandomForestClassifier
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline as SamplingPipeline
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, StackingRegressor, VotingClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

import baho
from baho.learners.library import hyperparameters, locate
from baho.learners.structure import parts
from baho.resampling.resampling import Resampling

ROWS, SEALED = 400, 40
CV = KFold(2, shuffle=True, random_state=0)
REMEDIES = [
    "more_regularization",
    "less_regularization",
    "more_features",
    "polynomial_features",
    "fewer_features",
    "class_weights",
    "threshold",
    "other_model",
]
QUIET = {"silent": True, "allow_writing_files": False, "thread_count": 1}


def table(classes):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(ROWS, 3)), columns=["a", "b", "c"], index=rng.permutation(ROWS) + 7)
    X["job"] = pd.Categorical(rng.choice(["clerk", "cook", "nurse"], ROWS))
    signal = X.a * X.b + X.c + (X.job == "cook") + rng.normal(size=ROWS) * 0.4
    return X, (signal > 1.2).astype(int) if classes else signal + 10


def prepared(learner, *middle, kind=Pipeline):
    columns = ColumnTransformer([("job", OneHotEncoder(), ["job"]), ("numbers", StandardScaler(), ["a", "b", "c"])])
    return kind([("columns", columns), *middle, ("learner", learner)])


def lightgbm(kind, **settings):
    return kind(n_estimators=8, num_leaves=6, n_jobs=1, verbose=-1, random_state=0, **settings)


def renumbered(X):
    return X.reset_index(drop=True)


def tree(kind=DecisionTreeClassifier):
    return kind(max_depth=3, random_state=0)


MODELS = {
    "lightgbm": lightgbm(LGBMClassifier),
    "lightgbm aliases": lightgbm(LGBMRegressor, num_iterations=3, min_data_in_leaf=60),
    "xgboost": XGBClassifier(n_estimators=6, max_depth=2, enable_categorical=True, n_jobs=1),
    "xgboost aliases": prepared(XGBRegressor(n_estimators=6, max_depth=2, eta=0.6, n_jobs=1)),
    "catboost": CatBoostClassifier(iterations=6, depth=3, cat_features=("job",), **QUIET),
    "catboost aliases": prepared(CatBoostRegressor(n_estimators=6, max_depth=3, eta=0.5, **QUIET)),
    "catboost behind a step": Pipeline(
        [
            ("clean", FunctionTransformer(renumbered)),
            ("learner", CatBoostRegressor(iterations=6, depth=3, cat_features=("job",), **QUIET)),
        ]
    ),
    "hist": HistGradientBoostingRegressor(max_iter=6, max_leaf_nodes=6),
    "sampler": prepared(tree(), ("smote", SMOTE(random_state=0)), kind=SamplingPipeline),
    "balanced forest": prepared(BalancedRandomForestClassifier(3, max_depth=3, random_state=0)),
    "target": TransformedTargetRegressor(prepared(Ridge()), func=np.log, inverse_func=np.exp),
    "search": GridSearchCV(prepared(Ridge()), {"columns__numbers__with_std": [True, False]}, cv=2),
    "search of the learner": prepared(GridSearchCV(tree(), {"max_depth": [2, 3]}, cv=2)),
    "calibrator": CalibratedClassifierCV(prepared(tree()), cv=2),
    "threshold": FixedThresholdClassifier(prepared(LogisticRegression()), threshold=0.3),
    "voting": VotingClassifier([("line", prepared(LogisticRegression())), ("tree", prepared(tree()))], voting="soft"),
    "stacking": StackingRegressor(
        [("line", prepared(Ridge())), ("tree", prepared(tree(DecisionTreeRegressor)))], Ridge(), cv=2
    ),
}


def output(model, X, y):
    fitted = clone(model).fit(X, y)
    return fitted.predict_proba(X) if is_classifier(model) else fitted.predict(X)


@pytest.mark.parametrize("name", MODELS)
def test_diagnose_runs_the_model_as_its_user_does(name, monkeypatch, check_code):
    model = MODELS[name]
    classes = is_classifier(model)
    X, y = table(classes)
    before, failures = pickle.dumps(model), []
    run_all = Resampling.resample_all

    def watched(resampling, requests, **options):
        results = run_all(resampling, requests, **options)
        failures.extend(f"{result.model.label}: {result.failure}" for result in results if result.failure)
        return results

    monkeypatch.setattr("baho.resampling.resampling.Resampling.resample_all", watched)
    split = np.where(np.arange(ROWS) < SEALED, "test", "train")
    report = baho.diagnose(model, X, y, cv=CV, split=split, remedies=REMEDIES, n_jobs=1)
    assert failures == []
    assert pickle.dumps(model) == before

    X, y = X[SEALED:], y[SEALED:]
    plain = cross_val_predict(model, X, y, cv=CV, method="predict_proba" if classes else "predict")
    metric, score = ("log_loss", log_loss) if classes else ("mse", mean_squared_error)
    assert report.metrics[metric].value == pytest.approx(score(y, plain), rel=1e-5)

    tried = [advice for advice in report.advice if advice.change]
    assert {"more_features", "polynomial_features", "other_model"} <= {advice.remedy for advice in tried}
    is_bare = not any("Pipeline" in repr(value) for value in [model, *model.get_params().values()])
    for advice in tried:
        changed = baho.apply(advice, model)
        # A learner by itself has no place for another step, and a threshold goes round what it is given.
        if not is_bare and (advice.remedy not in ("threshold", "other_model") or isinstance(model, Pipeline)):
            assert type(changed) is type(model)
        if any(isinstance(part, ColumnTransformer) for part in parts(model)):
            assert any(isinstance(part, ColumnTransformer) and len(part.transformers) == 2 for part in parts(changed))
    check_code(tried, model, X, y)


@pytest.mark.parametrize("name", MODELS)
def test_each_setting_that_is_turned_changes_the_fit(name):
    model = MODELS[name]
    X, y = table(is_classifier(model))
    found, usual = hyperparameters(model, ROWS), output(model, X, y)
    assert found
    for parameter in found:
        for value in (*parameter.simpler[-1:], *parameter.more_flexible[-1:]):
            changed = clone(model).set_params(**{locate(parameter.name, model): value})
            assert not np.array_equal(output(changed, X, y), usual), (parameter.name, value)

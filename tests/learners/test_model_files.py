"""Opening a model file only builds a model, and a file is saved only if it opens and predicts alike."""

import json
import sys
import zipfile
from functools import partial
from importlib import import_module
from importlib.metadata import version
from operator import attrgetter, methodcaller
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
import skrub
from catboost import CatBoostClassifier
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from lightgbm import LGBMClassifier
from scipy import stats
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import StackingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, SplineTransformer, StandardScaler
from xgboost import XGBClassifier

import baho
from baho.cli.app import main
from baho.learners.saving import safety
from baho.learners.saving.opening import open_trained
from baho.learners.saving.saver import save_model

_RANDOM = np.random.default_rng(0)
X = pd.DataFrame(_RANDOM.random((60, 3)), columns=["a", "memory", "input"])
Y = (X["a"] > 0.5).astype(int)
TABLE = X.assign(shop=pd.Series(_RANDOM.choice(["north", "south"], 60), dtype=object))
LINEAR = LogisticRegression()

OWN_CODE = """
from pathlib import Path
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from os import mkdir

Path(__file__).with_name("imported").touch()

class Mine(LogisticRegression):
    pass

class Forgetful(LogisticRegression):
    def __getstate__(self):
        return vars(self) | {"coef_": -self.coef_}

def doubled(X):
    return X * 2

model = make_pipeline(FunctionTransformer(doubled), Mine())
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield
    sys.modules.pop("own_code", None)


@pytest.fixture
def own_code(tmp_path):
    (tmp_path / "own_code.py").write_text(OWN_CODE)
    sys.path.append(str(tmp_path))
    return import_module("own_code")


def dump(step):
    """A file whose first step is `step`, written without baho."""
    skops.io.dump(make_pipeline(step, clone(LINEAR).fit(X, Y)), "m.skops")


def rewrite(member, change):
    with zipfile.ZipFile("m.skops") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[member] = change(members[member].decode())
    with zipfile.ZipFile("m.skops", "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def having(estimator, **state):
    vars(estimator).update(state)
    return estimator


def assert_refused(match):
    with pytest.raises(baho.InputError, match=match):
        baho.predict("m.skops", X)
    assert not Path("marker").exists()


@pytest.mark.parametrize(
    ("function", "keywords", "named"),
    [
        (methodcaller("transform", "to_csv", 0, "marker"), None, "a call of transform"),
        (methodcaller("transform", {"a": "to_csv"}, 0, "marker"), None, "a call of transform"),
        (methodcaller("transform", {"a": methodcaller("to_csv", "marker")}), None, "a call of to_csv"),
        (methodcaller("agg", "to_csv", 0, "marker"), None, "a call of agg"),
        (partial(methodcaller("tofile", "marker")), None, "a call of tofile"),
        (methodcaller, None, "methodcaller"),
        (attrgetter("to_csv"), None, "attrgetter"),
        (partial(np.save, "marker"), None, "numpy.save"),
        (partial(np.savetxt, "marker"), None, "numpy.savetxt"),
        (import_module("sklearn.tree").export_graphviz, {"out_file": "marker"}, "export_graphviz"),
        (import_module("scipy.sparse").save_npz, None, "save_npz"),
        (CatBoostClassifier, None, "CatBoostClassifier"),
        (XGBClassifier().save_model, None, "the method save_model"),
        (skrub.ApplyToCols(StandardScaler()).transform, {"func": "to_csv"}, "the method transform"),
    ],
)
def test_a_function_that_could_act_is_refused(function, keywords, named):
    dump(FunctionTransformer(function, kw_args=keywords))
    assert_refused(named)


@pytest.mark.parametrize(
    ("step", "named"),
    [
        (having(StackingClassifier([]), estimators_=[np.ones(1)], stack_method_=["tofile"]), "stack_method_"),
        (having(StackingClassifier([]), stack_method_=np.array(["tofile"])), "stack_method_"),
        (GridSearchCV(LINEAR, {}, scoring=having(make_scorer(f1_score), _response_method="dump")), "response_method"),
        (GridSearchCV(LINEAR, [{"stack__stack_method": ["save_model"]}]), "stack_method"),
        (GridSearchCV(make_pipeline(LINEAR), {"memory": ["marker"]}), "a search over memory"),
        (CountVectorizer(input="filename"), "whose input"),
        (CountVectorizer(preprocessor=np.load), "numpy.load"),
        (having(StandardScaler(), transform=np.negative), "method transform is replaced"),
        (FrozenEstimator(pd.DataFrame), "outside a FunctionTransformer"),
        (RandomizedSearchCV(LINEAR, {"C": stats.loguniform(1, 2)}), "scipy.stats"),
    ],
)
def test_a_setting_that_could_act_is_refused(step, named):
    dump(step)
    assert_refused(named)


@pytest.mark.parametrize(
    ("module", "name"), [("sklearn.pipeline", "deepcopy"), ("sklearn.tests.test_base", "MyEstimator"), ("this", "s")]
)
def test_a_name_is_judged_by_what_it_is_and_imports_nothing(module, name):
    dump(FunctionTransformer(np.ravel))
    before = set(sys.modules)
    rewrite("schema.json", lambda text: json.dumps(renamed(json.loads(text), module, name)))
    assert_refused(f"{module}.{name}")
    assert module not in set(sys.modules) - before


def first_step(schema):
    return schema["content"]["content"]["steps"]["content"][0]["content"][1]["content"]["content"]


def renamed(schema, module, name):
    first_step(schema)["func"].update(__module__=module, __class__=name)
    return schema


def test_a_part_cannot_stand_in_for_another_by_its_id():
    def swapped(text):
        schema = json.loads(text)
        step = first_step(schema)
        step["kw_args"] = step.pop("func")["attrs"]["content"][0] | {"content": '"to_csv"'}
        step["func"] = first_step(json.loads(text))["func"]
        return json.dumps(schema)

    dump(FunctionTransformer(methodcaller("copy", "marker")))
    rewrite("schema.json", swapped)
    assert_refused("two of its parts have one id")


@pytest.mark.parametrize("member", ["schema.json", "requirements.json"])
@pytest.mark.parametrize("text", ["", "[]", '{"__loader__": "ObjectNode", "protocol": 2, "format": "x"}'])
def test_a_damaged_file_gives_a_message(member, text):
    save_model(clone(LINEAR).fit(X, Y), "m.skops")
    rewrite(member, lambda _: text)
    assert_refused("cannot be opened as a model")


def test_a_bug_in_baho_is_not_blamed_on_the_file(monkeypatch):
    save_model(clone(LINEAR).fit(X, Y), "m.skops")
    monkeypatch.setattr(safety, "refused", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        baho.predict("m.skops", X)


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        (make_pipeline(StandardScaler(), clone(LINEAR)), {"memory": "marker"}),
        (CatBoostClassifier(iterations=2, verbose=0, thread_count=1, allow_writing_files=False), {}),
    ],
)
def test_a_copy_of_an_opened_model_writes_nothing(model, settings):
    having(model.fit(X, Y), **settings)
    if isinstance(model, CatBoostClassifier):
        model._init_params.update(train_dir="marker", allow_writing_files=True)
    skops.io.dump(make_pipeline(model), "m.skops")
    opened = open_trained("m.skops").estimator
    assert opened.predict(X).tolist() == model.predict(X).tolist()
    clone(opened).fit(X, Y)
    assert [path.name for path in Path().iterdir()] == ["m.skops"]


def test_an_opened_lightgbm_has_no_machines_to_join():
    model = LGBMClassifier(n_estimators=2, verbose=-1, n_jobs=1).fit(X, Y).set_params(machines="")
    skops.io.dump(model, "m.skops")
    assert clone(open_trained("m.skops").estimator).get_params().keys() == model.get_params().keys() - {"machines"}


class Marking:
    def __reduce__(self):
        return Path.touch, (Path("marker"),)


@pytest.mark.parametrize("name", ["m.skops", "m.skops.gz", "data.csv.gz", "m.gz", "m.xz", "survey.sav", "m.pkl.csv"])
def test_a_pickle_under_another_name_is_not_run(name):
    joblib.dump(Marking(), name)
    with pytest.raises(baho.InputError, match="no skops file"):
        baho.predict(name, X)
    assert not Path("marker").exists()


@pytest.mark.parametrize("name", ["m.joblib", "m.PKL", "m.pickle.gz", "m.joblib.xz"])
def test_a_pickle_that_says_so_opens(name):
    joblib.dump(model := clone(LINEAR).fit(X, Y), name)
    assert baho.predict(name, X)["prediction"].tolist() == model.predict(X).tolist()


def by_columns(*branches):
    return make_pipeline(make_column_transformer(*branches), LINEAR)


SAVED = {
    "splines": (make_pipeline(SplineTransformer(), LINEAR), X),
    "range": (GridSearchCV(LINEAR, {"C": range(1, 3)}, cv=2, scoring="f1"), X),
    "distributions": (
        RandomizedSearchCV(LINEAR, {"C": stats.loguniform(1, 9), "max_iter": stats.randint(50, 99)}, n_iter=2, cv=2),
        X,
    ),
    "selector": (
        by_columns(
            (OneHotEncoder(), make_column_selector(dtype_include=object)),
            (StandardScaler(), make_column_selector(dtype_include=np.number)),
        ),
        TABLE,
    ),
    "index": (by_columns((StandardScaler(), X.columns[:3])), TABLE),
    "mask": (by_columns((StandardScaler(), TABLE.dtypes == "float64")), TABLE),
    "cache": (make_pipeline(StandardScaler(), LINEAR), X),
    "bound method": (make_pipeline(FunctionTransformer(StandardScaler().fit(X).transform), LINEAR), X),
    "stack": (StackingClassifier([("a", LINEAR), ("b", KNeighborsClassifier())], cv=2), X),
    "calibrator": (CalibratedClassifierCV(LINEAR, method="isotonic", cv=2), X),
    "imblearn": (make_sampling_pipeline(SMOTE(random_state=0), LINEAR), X),
    "skrub": (skrub.tabular_pipeline(LINEAR), TABLE),
    "lightgbm": (LGBMClassifier(n_estimators=2, min_child_samples=5, verbose=-1, n_jobs=1), X),
    "xgboost": (XGBClassifier(n_estimators=2, n_jobs=1), X),
    "catboost": (CatBoostClassifier(iterations=2, verbose=0, thread_count=1, allow_writing_files=False), X),
}


@pytest.mark.parametrize("name", SAVED)
def test_what_is_saved_opens_and_predicts_alike(name, tmp_path):
    model, table = SAVED[name]
    model = clone(model)
    if name == "cache":
        model.set_params(memory=joblib.Memory(tmp_path / "cache", verbose=0))
    settings = repr(model.fit(table, Y))
    save_model(model, "m.skops", (0, 1), table)
    assert baho.predict("m.skops", table)["p_1"].tolist() == pytest.approx(model.predict_proba(table)[:, 1])
    assert repr(model) == settings
    assert clone(open_trained("m.skops").estimator).fit(table, Y).score(table, Y) > 0.7


@pytest.mark.parametrize(
    ("function", "named"), [(lambda X: X, "<lambda>"), (np.fliplr, "numpy.fliplr"), (methodcaller("abs"), "of abs")]
)
def test_a_model_that_would_not_open_leaves_the_earlier_file(function, named):
    Path("m.skops").write_text("earlier")
    with pytest.raises(baho.InputError, match=f"was not saved.*{named}"):
        save_model(make_pipeline(FunctionTransformer(function), clone(LINEAR)).fit(X, Y), "m.skops", (0, 1), X)
    assert Path("m.skops").read_text() == "earlier"


def test_a_model_that_would_predict_otherwise_leaves_the_earlier_file(own_code):
    Path("m.skops").write_text("earlier")
    with pytest.raises(baho.InputError, match="predict other values"):
        save_model(own_code.Forgetful().fit(X, Y), "m.skops", (0, 1), X.assign(y=Y))
    assert Path("m.skops").read_text() == "earlier"


def test_an_imported_estimator_opens_but_a_function_needs_trust(own_code):
    save_model(model := own_code.Mine().fit(X, Y), "m.skops", (0, 1), X)
    assert baho.predict("m.skops", X)["prediction"].tolist() == model.predict(X).tolist()
    save_model(model := own_code.model.fit(X, Y), "m.skops", (0, 1), X)
    assert_refused(r"own_code\.doubled.*trust_modules=\['own_code'\]")
    assert baho.predict("m.skops", X, trust_modules=["own_code"])["prediction"].tolist() == model.predict(X).tolist()


@pytest.mark.parametrize(("module", "name"), [("own_code", "mkdir"), ("numpy", "save")])
def test_trust_reaches_only_what_your_own_module_defines(own_code, module, name):
    dump(FunctionTransformer(np.ravel))
    rewrite("schema.json", lambda text: json.dumps(renamed(json.loads(text), module, name)))
    with pytest.raises(baho.InputError, match=f"holds {module}.{name}"):
        baho.predict("m.skops", X, trust_modules=[module])


@pytest.mark.parametrize("typed", ["", "./own_code"])
def test_a_name_that_is_no_module_trusts_nothing(typed):
    dump(FunctionTransformer(np.ravel))
    rewrite("schema.json", lambda text: json.dumps(renamed(json.loads(text), "own_code", "doubled")))
    Path("own_code.py").write_text(OWN_CODE)
    sys.path.append(str(Path.cwd()))
    with pytest.raises(baho.InputError, match=r"holds own_code\.doubled"):
        baho.predict("m.skops", X, trust_modules=[typed])
    assert not Path("imported").exists()


def run(command):
    with pytest.raises(SystemExit) as stop:
        main(command.split())
    return stop.value.code or 0


def test_your_own_file_is_imported_only_when_you_say_so(capsys):
    Path("own_code.py").write_text(OWN_CODE)
    X.assign(y=(X["a"] + X["input"] + np.sin(X.index) / 3 > 1).astype(int)).to_csv("t.csv", index=False)
    fit = "--target y --model own_code.py:model --grid mine__C=1,9 --jobs 1"
    assert run(f"select t.csv {fit} --save m.skops") == 0
    del sys.modules["own_code"]
    Path("imported").unlink()
    assert run("predict m.skops t.csv --out p.csv") == 2
    assert "--trust-module" in capsys.readouterr().err
    assert not Path("imported").exists()
    assert run("predict m.skops t.csv --out p.csv --trust-module own_code.py") == 0
    assert len(pd.read_csv("p.csv")) == len(X)


def from_version(text):
    record = json.loads(text)
    record["requires"]["scikit-learn"] = "1.2.0"
    return json.dumps(record)


VERSIONS = f"scikit-learn 1.2.0, and this is {version('scikit-learn')}"


def test_another_version_is_named_whether_the_model_works_or_fails():
    save_model(clone(LINEAR).fit(X, Y), "m.skops")
    rewrite("requirements.json", from_version)
    with pytest.warns(UserWarning, match=VERSIONS):
        baho.predict("m.skops", X)
    rewrite("schema.json", lambda text: text.replace('"intercept_"', '"offset_"'))
    with pytest.warns(UserWarning, match=VERSIONS):
        assert_refused(f"failed on these rows.*{VERSIONS}")
    with pytest.raises(baho.InputError, match=VERSIONS):
        baho.audit("m.skops", X, Y, n_jobs=1)
    rewrite("schema.json", lambda text: text.replace('"LogisticRegression"', '"Gone"'))
    assert_refused(f"cannot be opened.*{VERSIONS}")


@pytest.mark.parametrize(("name", "write"), [("m.skops", skops.io.dump), ("m.joblib", joblib.dump)])
def test_another_version_is_named_for_a_file_that_baho_did_not_write(name, write, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("sklearn.base.__version__", "1.2.0")
        write(clone(LINEAR).fit(X, Y), name)
    with pytest.warns(UserWarning, match=VERSIONS):
        baho.predict(name, X)

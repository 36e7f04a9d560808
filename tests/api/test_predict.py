import json
import os
import zipfile
from operator import methodcaller
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import baho
from baho.cli.app import main

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "version1"
WRITTEN = {
    "codes": lambda code: ["01001", "02139", "10001"][code],
    "NA": lambda code: ["NA", "EU", "AS"][code],
    "padded": lambda code: [" red", "green  ", "blue"][code],
    "unknown": lambda code: ["?", "yes", "no"][code],
    "dates": lambda code: ["01/02/2021", "02/01/2021", "25/12/2020"][code],
    "percent": lambda code: ["5%", "50%", "20%"][code],
    "commas": lambda code: ["1,250", "0,5", "1,125"][code],
    "versions": lambda code: ["1.1", "1.10", "1.2"][code],
}


def run(*words):
    with pytest.raises(SystemExit) as ended:
        main([*map(str, words)])
    return ended.value.code


def bare(path):
    return skops.io.load(path, trusted=json.loads(zipfile.ZipFile(path).read("requirements.json"))["trusted"])


@pytest.mark.parametrize("way", WRITTEN)
def test_new_files_are_read_as_in_training_and_the_bare_model_never_misreads(tmp_path, way):
    codes = np.random.default_rng(0).integers(3, size=150)
    labels = np.array(["a", "b", "c"])[codes]
    table = pd.DataFrame({"id": [f"={row:03}" for row in range(150)], "x": list(map(WRITTEN[way], codes)), "y": labels})
    table.to_csv(train := tmp_path / "train.csv", index=False)
    model = tmp_path / "model.skops"
    assert (
        run(
            "select", train, "--target=y", "--key=id", "--model=tree", "--grid=max_depth=3", "--jobs=1", "--save", model
        )
        == 0
    )
    assert baho.predict(model, train)["prediction"].tolist() == list(labels)

    for code in range(3):  # alone, these rows would be read in another way
        table[codes == code].drop(columns="y").head(10).to_csv(few := tmp_path / "few.csv", index=False)
        assert run("predict", model, few, "--key=id", "--out", tmp_path / "out.csv") == 0
        written = pd.read_csv(tmp_path / "out.csv")
        assert list(written) == ["id", "prediction", "p_a", "p_b", "p_c"]
        assert set(written["prediction"]) == {"abc"[code]}
        assert written["id"].str.startswith("'=").all()

    for predict in (bare(model).predict, lambda frame: baho.predict(model, frame)["prediction"]):
        try:
            predicted = predict(pd.read_csv(train))
        except (ValueError, KeyError) as error:
            assert way in ("dates", "percent", "commas", "versions")
            assert "'x" in str(error)
        else:
            assert list(predicted) == list(labels)


def test_xgboost_predicts_the_users_labels_at_the_chosen_threshold(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=900)})
    y = np.where(X["x"] + rng.logistic(size=900) > 2.5, "fraud", "ok")
    X.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "m.py").write_text(
        "from xgboost import XGBClassifier\nmodel = XGBClassifier(n_estimators=5, max_depth=2)"
    )
    flags = ["--target=y", "--remedy=threshold", "--jobs=1", "--save", tmp_path / "m.skops"]
    assert run("improve", tmp_path / "t.csv", "--model", f"{tmp_path / 'm.py'}:model", *flags) == 0
    found = baho.predict(tmp_path / "m.skops", X)
    assert set(found["prediction"]) == {"fraud", "ok"}
    assert (
        found["p_fraud"][found["prediction"] == "ok"].max()
        < found["p_fraud"][found["prediction"] == "fraud"].min()
        < 0.5
    )
    assert baho.audit(tmp_path / "m.skops", X, y).metrics["recall"].value > 0.3
    assert bare(tmp_path / "m.skops").predict(X).tolist() == found["prediction"].tolist()


def test_a_model_of_version_1_predicts():
    found = baho.predict(
        VERSION_1 / "model.skops", pd.DataFrame({"shop": ["north", "south"], "size": [-1.5, 0.25]}, index=[7, 9])
    )
    assert found["prediction"].to_dict() == pytest.approx({7: 3.0300168, 9: 0.1429077})


def test_a_large_file_goes_in_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr("baho.data.reading.delimited._BLOCK_CHARACTERS", 200)
    X = pd.DataFrame({"a": [*range(300), 0.5], "b": 1})
    joblib.dump(fitted := Ridge().fit(X, X["a"]), tmp_path / "m.joblib")
    (tmp_path / "t.csv").write_text(text := X.to_csv(index=False, float_format="%g"))
    out = tmp_path / "p.parquet"
    assert run("predict", tmp_path / "m.joblib", tmp_path / "t.csv", "--out", out) == 0
    assert pd.read_parquet(out)["prediction"].tolist() == pytest.approx(fitted.predict(X))
    (tmp_path / "t.csv").write_text(text + "lots,1\n")
    assert run("predict", tmp_path / "m.joblib", tmp_path / "t.csv", "--out", out) == 2
    assert len(pd.read_parquet(out)) == 301


@pytest.mark.parametrize("function", [os.system, pd.read_pickle, np.load, methodcaller("to_pickle", "x")])
def test_a_skops_file_that_could_run_code_is_refused(tmp_path, function):
    skops.io.dump(make_pipeline(FunctionTransformer(function), Ridge()), tmp_path / "m.skops")
    with pytest.raises(baho.InputError, match="may run code"):
        baho.predict(tmp_path / "m.skops", pd.DataFrame({"a": [1]}))


def test_only_a_name_that_says_so_opens_a_pickle(tmp_path):
    joblib.dump(Ridge(), tmp_path / "m.skops")
    with pytest.raises(baho.InputError, match="no skops file"):
        baho.predict(tmp_path / "m.skops", pd.DataFrame({"a": [1]}))


def branches(rows=300):
    rng = np.random.default_rng(0)
    codes, days = rng.integers(1, 6, rows), pd.date_range("2024-01-01", periods=rows)
    return pd.DataFrame({"branch": [f"{code:03}" for code in codes], "day": days, "y": np.where(codes > 2, "a", "b")})


@pytest.mark.parametrize("dtype", [None, {"branch": str}])
def test_a_foreign_models_encoder_says_how_its_columns_were_read(tmp_path, dtype):
    branches().to_csv(path := tmp_path / "rows.csv", index=False)
    X = pd.read_csv(path, dtype=dtype).drop(columns="y")
    encode = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore"))
    columns = make_column_transformer((encode, ["branch"]), (OneHotEncoder(handle_unknown="ignore"), ["day"]))
    fitted = make_pipeline(columns, LogisticRegression()).fit(X, branches()["y"])
    assert baho.predict(fitted, path)["p_b"].tolist() == pytest.approx(fitted.predict_proba(X)[:, 1])


def test_a_file_that_went_through_a_spreadsheet_is_mended_or_noted(tmp_path):
    rows, model, new = branches(), tmp_path / "model.skops", tmp_path / "new.csv"
    rows.sample(frac=1, random_state=0).to_csv(tmp_path / "old.csv", index=False, date_format="%d/%m/%Y")
    with pytest.raises(SystemExit):
        main(["select", str(tmp_path / "old.csv"), "--target", "y", "--trust", "branch", "--save", str(model)])
    rows.assign(branch=rows["branch"].astype(int)).to_csv(new, index=False, date_format="%m/%d/%Y")
    with pytest.warns(UserWarning, match='"day" is written month-first'):
        assert baho.predict(model, new)["prediction"].tolist() == rows["y"].tolist()
    with pytest.warns(UserWarning, match='"branch", 100% .* never saw'):
        baho.predict(model, rows.assign(branch="north"))

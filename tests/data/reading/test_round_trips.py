"""What goes through a saved model, or through baho's own files, comes out as it went in."""

import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
import skops.io
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import baho
from baho.cli.app import main
from baho.data.reading import ReadOptions, read_table
from baho.report.sheets import write_table

KEYS = ["?", "NaN", "=1+1", "'=1+1", "'plain", "007", "-x", "a", "A", "#N/A"]
NUMBERS = pd.DataFrame({"a": np.arange(10.0), "b": np.arange(10.0) % 3})
LABELS = ["-ve"] * 5 + ["+ve"] * 5


def run(*words):
    with pytest.raises(SystemExit) as ended:
        main([str(word) for word in words])
    assert not ended.value.code


@pytest.fixture
def tree():
    return DecisionTreeClassifier(random_state=0).fit(NUMBERS, LABELS)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet"])
def test_predictions_and_keys_are_read_back_as_they_were(tmp_path, tree, suffix):
    skops.io.dump(tree, model := tmp_path / "model.skops")
    write_table(new := tmp_path / f"new{suffix}", [NUMBERS.assign(id=KEYS)])
    run("predict", model, new, "--key=id", "--out", out := tmp_path / f"out{suffix}")
    back = read_table(out, ReadOptions(key="id")).frame
    assert (back["id"].tolist(), back["prediction"].tolist()) == (KEYS, LABELS)
    if suffix == ".parquet":
        assert pd.read_parquet(out)["id"].tolist() == KEYS
    else:
        assert '"\'+ve"' in out.read_text()
        assert '"\'=1+1"' in out.read_text()


def test_a_key_that_is_also_a_feature_comes_out_as_written(tmp_path):
    table = pd.DataFrame({"id": KEYS})
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression()).fit(table, LABELS)
    write_table(path := tmp_path / "new.csv", [table])
    assert baho.predict(model, path, key="id")["id"].tolist() == KEYS


def test_out_of_fold_predictions_and_errors_are_read_back(tmp_path):
    x = np.random.default_rng(0).normal(size=(2, 80))
    keys = [*KEYS, *(f"k{number}" for number in range(70))]
    table = pd.DataFrame({"id": keys, "x": x[0], "y": np.where(x.sum(axis=0) > 0, "+ve", "-ve")})
    write_table(path := tmp_path / "table.csv", [table])
    folds, errors, report = (tmp_path / name for name in ("folds.csv", "errors.csv", "report.json"))
    run("diagnose", path, "--target=y", "--key=id", "--model=tree", "--remedy=none", "--predictions", folds)
    back = read_table(folds, ReadOptions(key="row")).frame
    assert back["truth"].tolist() == table.set_index("id")["y"][back["row"]].tolist()
    named = ["--truth=truth", "--pred=prediction", "--proba=p_+ve", "--positive=+ve", "--key=row"]
    run("score", folds, *named, "--errors", errors, "--json", report)
    assert '"+ve"' in json.dumps(json.loads(report.read_text()))
    assert set(read_table(errors).frame["truth"]) == {"+ve", "-ve"}


def as_workbook(frame):
    book = openpyxl.Workbook()
    for row in [list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]:
        book.active.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


WRITERS = {
    "CSV": lambda frame: frame.to_csv(index=False).encode(),
    "TSV with bare lines": lambda frame: frame.to_csv(index=False, sep="\t").replace('""', "").encode(),
    "JSON Lines": lambda frame: "\n".join(row.dropna().to_json() for _, row in frame.iterrows()).encode(),
    "Parquet": lambda frame: frame.to_parquet(),
    "workbook": as_workbook,
}


@pytest.mark.parametrize("form", WRITERS)
@pytest.mark.parametrize("columns", [["a"], ["a", "b"]])
def test_each_row_in_gives_one_row_out(tmp_path, recwarn, form, columns):
    model = DecisionTreeClassifier(random_state=0).fit(NUMBERS[columns], LABELS)
    new = NUMBERS[columns].copy()
    new.loc[[0, 4] if form == "workbook" else [0, 4, 9]] = np.nan  # a sheet ends at its last value
    (path := tmp_path / "new").write_bytes(WRITERS[form](new))
    assert baho.predict(model, path)["prediction"].tolist() == model.predict(new).tolist()


@pytest.mark.parametrize("last", ["Note: call me", "total", "so, so; so"])
def test_a_file_of_messages_is_one_column(tmp_path, last):
    messages = pd.DataFrame({"message": ["hi; there", "win; now", "ok; fine", "a|b", "yes, please", last]})
    words = make_column_transformer((CountVectorizer(), "message"))
    model = make_pipeline(words, LogisticRegression()).fit(messages, list("aabbab"))
    expected = model.predict_proba(messages)[:, 0]
    for content in (messages.to_csv(index=False), "\n".join(["message", *messages["message"]])):
        (path := tmp_path / "new.csv").write_text(content)
        assert baho.predict(model, path)["p_a"].to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize("last", ["Average", "Note: poor"])
def test_a_last_row_that_only_looks_like_a_footer_is_predicted(tmp_path, last):
    new = pd.DataFrame({"quality": ["Good", "Poor", last], "rooms": [1, 2, 3]})
    model = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(new, list("aab"))
    new.to_csv(path := tmp_path / "new.csv", index=False)
    assert len(baho.predict(model, path)) == 3

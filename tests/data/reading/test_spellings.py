"""Letter case and width make no new category, except where they carry meaning."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import baho
from baho.cli.app import main
from baho.learners.saving.saver import save_model

CITIES = ["Oslo", "Rome"] * 30
TRUTH = np.arange(60) % 3 == 0


def segments(report):
    return {segment.value: segment.rows for segment in report.segments}


def scored_by(cells):
    return baho.score(TRUTH, TRUTH[::-1], by={"city": cells})


@pytest.mark.parametrize("spelling", ["oslo", "OSLO", "Ｏｓｌｏ", "Oslo "])
def test_another_spelling_is_the_same_segment(spelling):
    report = scored_by([spelling, *CITIES[1:]])
    assert segments(report) == {"Oslo": 30, "Rome": 30}
    assert any(f'"{spelling}" is read as "Oslo"' in note for note in report.notes)


@pytest.mark.parametrize("twin", ["Oslo.", "Osló", "oSlo"])
def test_a_near_twin_is_named(twin):
    report = scored_by([twin, *CITIES[1:]])
    assert segments(report) == {"Oslo": 29, "Rome": 30, twin: 1}
    assert any(f'"{twin}" is rare and much like "Oslo"' in note for note in report.notes)


@pytest.mark.parametrize("codes", ["AA Aa aa", "mW MW kW", "x1b x1B X1b", "a A b B c C", "A A- A+"])
def test_codes_keep_their_case_and_get_no_note(codes):
    report = scored_by(np.resize(codes.split(), 60))
    assert set(segments(report)) == set(codes.split())
    assert not any('"city"' in note for note in report.notes)


@pytest.mark.parametrize("answers", ["Yes No yes no", "Y N y n"])
def test_short_answers_are_no_codes(answers):
    assert list(segments(scored_by(np.resize(answers.split(), 60))).values()) == [30, 30]


def test_labels_of_another_width_are_one_class():
    assert baho.score(["yes", "ｙｅｓ", "no", "no"], ["yes", "yes", "no", "no"]).metrics["accuracy"].value == 1


@pytest.mark.parametrize(("flags", "expected"), [([], 2), (["--category=city"], 3)])
@pytest.mark.parametrize("most_rows", [5, 5_000])
def test_category_keeps_spellings_apart_in_a_file(tmp_path, monkeypatch, most_rows, flags, expected):
    monkeypatch.setattr("baho.data.reading.read_options.MOST_ROWS_IN_MEMORY", most_rows)
    table = pd.DataFrame({"city": ["oslo", *CITIES[1:]], "t": TRUTH, "p": TRUTH[::-1]})
    table.to_csv(path := tmp_path / "t.csv", index=False)
    with pytest.raises(SystemExit):
        main(["score", str(path), "--truth=t", "--pred=p", "--by=city", f"--json={tmp_path / 'r.json'}", *flags])
    assert len(baho.load(tmp_path / "r.json").segments) == expected


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame])
def test_features_give_the_same_diagnosis_however_they_are_spelt(container):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=60), np.tile([0.0, 3.0], 30) + rng.normal(size=60)
    typed = container({"city": ["oslo", "ROME"] * 5 + CITIES[10:], "x": x})
    clean, found = (
        baho.diagnose("linear", X, y, remedies=(), cv=3) for X in (container({"city": CITIES, "x": x}), typed)
    )
    assert found.scores == clean.scores
    assert typed["city"][0] == "oslo"


def test_a_saved_model_gets_the_spelling_that_it_knows(tmp_path):
    known = pd.DataFrame({"city": ["Oslo", "Rome", "rome", "Rome"]})
    model = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(known, [0, 1, 0, 1])
    new = pd.DataFrame({"city": ["ＯＳＬＯ", "Rome", "rome", "Rome"]})
    save_model(model, tmp_path / "m.skops", (0, 1), known)
    assert baho.predict(tmp_path / "m.skops", new)["p_1"].tolist() == model.predict_proba(known)[:, 1].tolist()

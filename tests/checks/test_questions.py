"""A defect is repaired, a question is asked, and what has no effect changes nothing."""

from html import unescape

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier

import baho
from baho.checks.repair import ask_if_known
from baho.cli.app import main

QUICK = {"remedies": (), "n_jobs": 1}


@pytest.fixture(scope="module")
def visits():
    """Sixty patients of twelve visits each. A patient's label is a coin's, and the readings only tell who it is."""
    rng = np.random.default_rng(0)
    who = rng.permutation(np.repeat(np.arange(60), 12))
    readings = rng.normal(size=(60, 6))[who] + rng.normal(0, 0.25, (len(who), 6))
    return pd.DataFrame(readings, columns=list("abcdef")).assign(
        patient=[f"p{n}" for n in who], y=rng.permutation(60)[who] % 2
    )


@pytest.fixture(scope="module")
def leaky():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 3)), columns=list("abc"))
    amount = table["a"] + rng.normal(size=400)
    return table.assign(after=100 * amount, y=amount)


def exit_code(line, *more):
    with pytest.raises(SystemExit) as stop:
        main([*line.split(), *more])
    return stop.value.code


def test_a_question_gives_the_score_under_each_answer_and_its_flag(leaky):
    report = baho.diagnose("linear", leaky, "y", **QUICK)
    (question,) = report.questions
    assert (question.text, question.yes.flags, question.no.flags) == (
        'Is "after" known when you predict?',
        "--trust after",
        "--drop after",
    )
    assert question.yes.score == baho.diagnose("linear", leaky, "y", trust="after", **QUICK).scores.headline
    assert question.no.score.value == pytest.approx(
        baho.diagnose("linear", leaky, "y", drop="after", **QUICK).scores.headline.value
    )
    assert question.no.is_assumed and report.scores.headline == question.no.score and report.verdict.kind == "suspect"
    for view in (str(report), report.to_markdown(), unescape(report.to_html())):
        assert all(view.count(text) == 1 for text in ("known when you predict?", 'trust="after"', 'drop="after"'))


def test_groups_that_turn_up_are_kept_out_of_the_test_too(visits, tmp_path):
    report = baho.diagnose(KNeighborsClassifier(1), visits, "y", test=True, **QUICK)
    assert [(each.code, each.no.flags) for each in report.questions] == [("grouped_rows", "--group patient")]
    assert report.scores.validation.low > 0.8 and report.scores.test.low < 0.5 < report.scores.test.high
    assert report.split.kind == "group" and report.split.test_rows % 12 == 0

    visits.to_csv(tmp_path / "visits.csv", index=False)
    line = f"diagnose {tmp_path}/visits.csv --target y --model knn --remedy none --jobs 1 --no-html --test"
    assert exit_code(line, "--require", "test.accuracy>=0.85") == 1
    assert exit_code(line, "--require", "verdict!=suspect", "--trust", "patient") == 0


def test_a_time_that_turns_up_is_kept_out_of_the_test_too():
    rng = np.random.default_rng(0)
    days = rng.permutation(600)
    table = pd.DataFrame({"x": rng.normal(size=600), "day": pd.Timestamp("2024") + pd.to_timedelta(days, "D")})
    table["y"] = table["x"] + rng.choice([-3, 3], 40)[days // 15] + rng.normal(0, 0.3, 600)
    report = baho.diagnose("tree", table, "y", test=True, **QUICK)
    assert [each.no.flags for each in report.questions] == ["--time day"] and report.split.kind == "time"
    assert report.scores.validation.high < report.scores.test.low
    assert not baho.diagnose("tree", table, "y", trust="day", **QUICK).questions


def test_the_new_test_rows_sway_no_choice(visits, tmp_path):
    def chosen(table):
        path = tmp_path / "out.csv"
        report = baho.select("knn", table, "y", grid={"n_neighbors": [1, 9, 27]}, predictions=path, n_jobs=1)
        return report, pd.read_csv(path)["row"]

    report, unsealed = chosen(visits)
    is_sealed = ~visits.index.isin(unsealed)
    assert not set(visits["patient"][is_sealed]) & set(visits["patient"][~is_sealed])
    moved = visits.assign(b=visits["b"] + 3 * is_sealed)
    assert chosen(moved)[0].selection.candidates == report.selection.candidates


def test_given_test_rows_of_the_same_groups_are_not_scored(visits):
    part = np.where(visits.groupby("patient").cumcount() < 2, "test", "train")
    assert baho.diagnose("knn", visits, "y", split=part, **QUICK).scores.trusted.low < 0.5
    with pytest.raises(baho.InputError, match="same groups or period"):
        baho.diagnose("knn", visits, "y", split=part, test=True, **QUICK)


@pytest.mark.parametrize(("verb", "quickly"), [("select", "--degree 1"), ("improve", "--remedy none")])
def test_no_model_is_saved_while_a_question_about_a_column_is_open(leaky, tmp_path, capsys, verb, quickly):
    stages, path = set(), tmp_path / "model.skops"
    with pytest.raises(baho.InputError, match=r"--trust after.*--drop after"):
        getattr(baho, verb)("linear", leaky, "y", save=path, n_jobs=1, progress=lambda stage, *_: stages.add(stage))
    assert stages <= {"validation", "trust checks"}

    leaky.to_csv(tmp_path / "t.csv", index=False)
    line = f"{verb} {tmp_path}/t.csv --target y --jobs 1 --save {path} {quickly}"
    assert exit_code(line) == 2 and "--trust after" in capsys.readouterr().err and not path.exists()
    assert exit_code(line, "--drop", "after") == 0 and len(baho.predict(path, leaky[list("abc")])) == 400


def test_improve_returns_the_cautious_model_and_says_first_what_it_leaves_out(leaky):
    report, fitted = baho.improve("linear", leaky, "y", **QUICK)
    assert fitted.predict(leaky.assign(after=0.0)) == pytest.approx(fitted.predict(leaky))
    assert 'Without "after"' in report.verdict.message and str(report).splitlines()[1].startswith("Verdict")


def asking_about(column):
    found = baho.Finding("late", f'"{column}" may arrive late.', [column], serious=True)
    return baho.Check("late", lambda _: found, repair=lambda _, finding: ask_if_known(finding.columns))


def test_a_finding_with_no_effect_is_a_note_and_changes_nothing(leaky):
    table = leaky.drop(columns="after")
    plain = baho.diagnose(LinearRegression(), table, "y", **QUICK)
    report = baho.diagnose(LinearRegression(), table, "y", checks=[asking_about("c")], **QUICK)
    (note,) = (each for each in report.findings if each.code == "late")
    assert (
        not note.serious and not report.questions and (report.scores, report.verdict) == (plain.scores, plain.verdict)
    )


def test_what_only_a_flexible_model_could_use_counts_where_one_will_be_tried(leaky):
    table = leaky.assign(y=leaky["a"] + 3 * leaky["b"].abs()).drop(columns="after")
    asked = {"checks": [asking_about("b")], "ignore": ["leak"], "n_jobs": 1}
    assert not baho.diagnose(LinearRegression(), table, "y", remedies=(), **asked).questions
    (question,) = baho.compare(
        {"line": LinearRegression(), "trees": ExtraTreesRegressor(5)}, table, "y", **asked
    ).questions
    assert "small forest" in question.evidence


def test_a_score_is_not_said_to_need_every_yes(leaky):
    table = leaky.assign(y=leaky["a"] + leaky["b"] + 0.7 * np.sin(np.arange(400))).drop(columns="after")
    late = [baho.Finding("late", "It may arrive late.", [name], serious=True) for name in "ab"]
    check = baho.Check("late", lambda _: late, repair=lambda _, finding: ask_if_known(finding.columns))
    report = baho.diagnose(LinearRegression(), table.assign(b=table["a"]), "y", checks=[check], **QUICK)
    assert len(report.questions) == 2 and "assumes that each answer below is yes" in report.verdict.message


def test_no_verdict_rounds_a_score_up_to_the_goal(leaky):
    asked = {"metric": "r2", "reference": 0.9, **QUICK}
    score = baho.diagnose("linear", leaky, "y", metric="r2", **QUICK).scores.headline.value
    goal = round(score, 2)
    report = baho.diagnose("linear", leaky, "y", goal=goal, **asked)
    assert f"{score:.3f}" != f"{goal:.3f}" and f"it is {score:.3f} (" in report.verdict.message
    assert f"{score:.3f}" in report.verdict.after_repair.message and f"below)  {score:.3f} (" in str(report)


def test_many_flags_break_only_before_a_flag(leaky):
    copies = {f"a_long_name_for_copy_{n}": leaky["y"] * n for n in range(2, 6)}
    report = baho.diagnose("linear", leaky.assign(**copies), "y", **QUICK)
    assert str(report).count("drop=[") == 1 and all(f'"{name}"' in str(report) for name in copies)
    screen = str(replace(report, run=replace(report.run, command="baho diagnose")))
    assert all(f"{flag} {name}" in screen for flag in ("--trust", "--drop") for name in copies)

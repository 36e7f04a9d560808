import json
import os
import pickle
import re
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from typer.main import get_command

import baho
from baho.cli.app import app, main
from baho.cli.model_flags import load_model, load_models, parse_grid, parse_params
from baho.data.reading import read_options

SCORE = "score p.csv --truth truth --pred pred"
FIT = "t.csv --target y --jobs 1"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    rows = ["yes,yes,0.9"] * 3 + ["yes,no,0.4"] + ["no,no,0.1"] * 6
    Path("p.csv").write_text("\n".join(["Truth,pred,p", *rows]))
    x, noise = np.random.default_rng(0).normal(size=(2, 120))
    pd.DataFrame({"x": x, "noise": noise, "y": 3 * x + noise[::-1] / 10}).to_csv("t.csv", index=False)


@pytest.fixture
def run(capsys):
    def run(line):
        with pytest.raises(SystemExit) as end:
            main(shlex.split(line))
        out, err = capsys.readouterr()
        return SimpleNamespace(code=end.value.code, out=out, err=err)

    return run


@pytest.fixture
def report(run):
    def report(line):
        result = run(f"{line} --json -")
        assert result.code == 0, result.err
        return json.loads(result.out)

    return report


def test_version(run):
    assert run("--version").out == f"baho {baho.__version__}\n"


def test_help_imports_nothing_heavy():
    script = "import sys, baho.cli.app; print({'numpy', 'pandas', 'sklearn', 'duckdb', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_the_manual_names_every_flag():
    manual = (Path(__file__).parents[2] / "docs" / "commands.md").read_text(encoding="utf-8")
    flags = {flag for command in get_command(app).commands.values() for given in command.params for flag in given.opts}
    assert [flag for flag in flags if flag.startswith("--") and f"`{flag}" not in manual] == []


def test_score_says_how_the_file_was_read_and_how_to_repeat_the_run(report):
    Path("my p.csv").write_text(Path("p.csv").read_text() + "\nTotal,,3.7")
    scored = report("score 'my p.csv' --truth truth --proba P --html page.html --na '-1' --no-rows")
    assert scored["metrics"]["recall"]["value"] == 0.75
    assert (scored["source"]["name"], scored["source"]["rows_left_out"]) == ("my p.csv", 1)
    assert "totals" in scored["notes"][0]
    assert scored["run"]["command"] == "baho score 'my p.csv' --truth truth --proba P --no-rows --na -1"
    assert report(scored["run"]["command"].removeprefix("baho ")) == scored


def test_a_large_file_is_scored_without_loading_it(report, monkeypatch):
    in_memory = report(f"{SCORE} --proba p")
    monkeypatch.setattr(read_options, "MOST_ROWS_IN_MEMORY", 5)
    monkeypatch.setattr("baho.data.reading.Table.frame", None)
    for name, estimate in report(f"{SCORE} --proba p")["metrics"].items():
        assert estimate["value"] == pytest.approx(in_memory["metrics"][name]["value"])


def test_one_column_of_probabilities_for_each_class(report):
    Path("m.csv").write_text("y,p_ham,p_spam,a,b\nspam,0.1,0.9,0.9,0.1\nham,0.8,0.2,0.2,0.8\n")
    for flags in ("--proba p_spam --proba p_ham", "--proba a --proba b --classes spam,ham"):
        assert report(f"score m.csv --truth y {flags}")["metrics"]["log_loss"]["value"] == pytest.approx(0.16425, 1e-4)


@pytest.mark.parametrize(
    ("rule", "code", "message"),
    [
        ("recall>=0.75", 0, ""),
        ("recall > 0.75", 1, "recall is 0.75"),
        ("recall.low>=0.75", 1, "recall.low is"),
        ("roc_auc>=0", 1, "undefined"),
        ("recal>=0.5", 2, 'Did you mean "recall"'),
        ("recall=0.5", 2, "no rule"),
        ("test.recall>0", 2, "opens none"),
    ],
)
def test_require(run, rule, code, message):
    result = run(f"{SCORE} --require '{rule}' --json r.json")
    assert result.code == code
    assert message in result.err
    assert Path("r.json").exists() == (code != 2)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{SCORE} --json ./p.csv", "is an input"),
        (f"{SCORE} --html soft", "is an input"),
        (f"{SCORE} --errors hard.csv", "is an input"),
        (f"{SCORE} --json r --html sub/../r", "also the path of --json"),
        (f"{SCORE} --json - --markdown", "standard output"),
        (f"{SCORE} --json nowhere/r.json", "folder does not exist"),
        (f"{SCORE} --html sub", "is a folder"),
        (f"improve {FIT} --model m.py:model --save m.py", "is an input"),
        (f"diagnose {FIT} --model m.py", "m.py:NAME"),
        (f"diagnose {FIT} --model m.py:modle", 'Did you mean "model"'),
        (f"diagnose {FIT} --model m.py:model", "line 2. ZeroDivisionError"),
        (f"diagnose {FIT} --param depth", "max_depth=3"),
        (f"diagnose {FIT} --drop noize", 'Did you mean "noise"'),
        (f"select {FIT} --degree 1.5", "whole numbers"),
        ("score p.csv --truth truth", "--pred"),
        ("score p.csv --truth '[red]\x1b' --pred pred", '"[red]\\x1b"'),
        ("compare p.csv --truth truth --pred pred", "twice"),
        ("show p.csv", "not a baho report"),
    ],
)
def test_bad_input_exits_2_and_harms_nothing(run, line, message):
    Path("sub").mkdir()
    Path("soft").symlink_to("p.csv")
    Path("hard.csv").hardlink_to("p.csv")
    Path("m.py").write_text("def model():\n    return 1 / 0\n")
    before = {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}
    result = run(line)
    assert (result.code, result.out) == (2, "")
    assert message in result.err
    assert {path: path.read_bytes() for path in Path().iterdir() if path.is_file()} == before


def test_show_renders_what_was_saved(run):
    live = run(f"{SCORE} --json r.json").out
    assert run("show r.json").out == live
    assert run("show r.json --markdown").out == baho.load("r.json").to_markdown()
    assert run("show r.json --require 'recall>0.9'").code == 1


def test_standard_input_and_a_closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    line = [sys.executable, "-m", "baho", *shlex.split(SCORE.replace("p.csv", "-")), "--json", "r.json"]
    done = subprocess.run(line, input=Path("p.csv").read_bytes(), stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")
    assert (baho.load("r.json").rows, baho.load("r.json").source.name) == (10, "standard input")


def test_diagnose_writes_its_page_but_never_over_another_file(run):
    result = run(
        f"diagnose {FIT} --param alpha=2 --drop NOISE --budget 0.01 --test --require 'test.r2>0.9' --json r.json"
    )
    assert (result.code, result.err) == (0, "")
    assert "baho-report.html" in result.out
    saved = baho.load("r.json")
    assert (saved.model, [column.name for column in saved.source.columns]) == ("linear (alpha=2)", ["x", "y"])
    assert "no column" in run("diagnose t.csv --target absent").err  # so its own page was no obstacle
    Path("baho-report.html").write_text("mine")
    assert "is no baho report" in run(f"diagnose {FIT}").err


def test_an_interrupted_run_writes_its_report_and_exits_130(run, monkeypatch):
    partial = replace(baho.score([0, 1], [0, 1]), partial=True)
    monkeypatch.setattr(baho, "diagnose", lambda *_, **__: partial, raising=False)
    assert run(f"diagnose {FIT} --no-html --json r.json").code == 130
    assert baho.load("r.json").partial
    assert not Path("baho-report.html").exists()
    assert run("show r.json").code == 0


def test_a_saved_model_is_confirmed(run):
    assert 'The model is saved as "s.skops".' in run(f"select {FIT} --degree 1 --save s.skops").err


def test_select_and_improve_save_their_models(report):
    assert report(f"select {FIT} --degree 1 --lambda 0,1000 --save s.skops")["selection"]["best"]["lambda"] == 0
    assert report(f"improve {FIT} --keep-model --budget 0.01 --save i.skops")["scores"]["test"]["value"] < 0.2
    assert all(Path(name).read_bytes().startswith(b"PK") for name in ("s.skops", "i.skops"))


def test_compare(report):
    assert report(f"compare {FIT} --without X")["comparison"][0]["outcome"] == "hurts"
    (ready,) = report("compare p.csv --truth truth --pred pred --pred truth --metric accuracy")["comparison"]
    assert (ready["name"], ready["gain"]["value"]) == ("Truth", pytest.approx(0.1))


def test_forecast(run, report):
    Path("c.csv").write_text("Rows,Validation\n100,0.4\n200,0.3\n400,0.25\n800,0.22\n")
    assert "--metric" in run("forecast c.csv").err
    points = report("forecast c.csv --metric mae --at 1600,3200")["forecast"]
    assert [(point["rows"], point["score"]["value"] < 0.22) for point in points] == [(1600, True), (3200, True)]


def test_settings():
    assert parse_params(["a=3", "b=1e-3", "c=none", "d=(8, 4)", "e=l2"]) == {
        "a": 3, "b": 0.001, "c": None, "d": (8, 4), "e": "l2",
    }  # fmt: skip
    assert parse_grid(["sizes=(8,),(8,4)", "kind=rbf,None"]) == {"sizes": [(8,), (8, 4)], "kind": ["rbf", None]}
    names = load_models(["tree", "tree", "tree"], ["2:max_depth=3"])
    assert list(names) == ["tree", "tree (max_depth=3)", "tree #3"]


def test_a_model_files_classes_travel_by_value():
    Path("mine.py").write_text("SCALE = 7\nclass Mine:\n    def predict(self, x):\n        return SCALE * x\n")
    sent = cloudpickle.dumps(load_model("mine.py:Mine", None).model)
    Path("mine.py").unlink()
    assert pickle.loads(sent).predict(2) == 14


def test_a_scheduler_needs_the_extra(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "dask[distributed]" in run(f"diagnose {FIT} --scheduler tcp://127.0.0.1:1").err


def test_a_scheduler_gives_the_same_report(report):
    from distributed import LocalCluster

    line = "compare t.csv --target y --model linear --model tree"
    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        on_dask = report(f"{line} --scheduler {cluster.scheduler_address}")
        assert cluster.workers[0].state.executed_count > 0
    assert on_dask == report(f"{line} --jobs 1")


def test_labels_are_compared_as_written_where_two_spellings_could_be_two_classes(report):
    Path("c.csv").write_text("t,p\n" + "a,A\nA,a\nb,b\n" * 4)
    assert report("score c.csv --truth t --pred p --category t")["metrics"]["accuracy"]["value"] == pytest.approx(1 / 3)
    Path("v.csv").write_text("t,p\n" + "1.1,1.10\n1.10,1.10\n" * 4)
    assert report("score v.csv --truth t --pred p")["metrics"]["accuracy"]["value"] == 0.5


def test_a_stray_label_is_named_with_its_line(capsys):
    Path("s.csv").write_text("t,p\n" + "ham,0.1\nspam,0.9\n" * 20 + "ham.,0.2\nham,0.3\n")
    with pytest.raises(SystemExit):
        main(["score", "s.csv", "--truth", "t", "--proba", "p"])
    assert re.search(r'"ham\.".*line 42', capsys.readouterr().err)


@pytest.mark.parametrize(
    ("command", "rule", "code"),
    [
        ("diff old.json old.json", "gain.low>=-0.01", 0),
        ("diff old.json new.json", "gain.low>=-0.01", 1),
        ("diff new.json old.json", "gain.low>0", 0),
        ("show old.json", "worst.accuracy>=0.6", 0),
        ("show new.json", "worst.accuracy>=0.6", 1),
        ("show new.json", "accuracy>=0.6", 0),
        ("show old.json", "shift==none", 1),
    ],
)
def test_gates_on_a_gain_and_on_the_worst_segment(command, rule, code):
    Path("g.csv").write_text("t,old,new,shop\n" + "1,1,1,a\n0,0,0,a\n1,1,0,b\n0,0,0,b\n" * 30)
    for name in ("old", "new"):
        with pytest.raises(SystemExit):
            main(f"score g.csv --truth t --pred {name} --by shop --json {name}.json".split())
    with pytest.raises(SystemExit) as ended:
        main([*command.split(), "--require", rule])
    assert ended.value.code == code


def test_the_demo_finds_its_leak_and_ends_in_its_top_advice(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    app(["demo", "--jobs", "1"], standalone_mode=False)
    screen, _, code = capsys.readouterr().out.partition("# The top advice")
    assert "Suspect" in screen and '"final_refund"' in screen
    assert len(screen.splitlines()) <= 30 and max(map(len, screen.splitlines())) <= 80
    assert "more regularization" in screen and "model = clone(model)" in code
    assert (tmp_path / "baho-report.html").exists()

"""--require exits 0 only for a figure that exists, is the right model's, and meets its bound."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

import baho
from baho.cli.app import main
from baho.metrics.registry import SYMMETRIC


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=400), np.resize([0, 0, 1], 400)
    table = pd.DataFrame({"x": x + 2 * y, "noise": rng.normal(size=400), "y": y})
    table.assign(after=y * 7).to_csv(tmp_path / "leaky.csv", index=False)
    table.assign(part=np.where((y == 0) & (table.index < 90), "test", "train")).to_csv(
        tmp_path / "table.csv", index=False
    )
    scores = {"main": 1 / (1 + np.exp(2 - 2 * table.x)), "pr": 1 / (1 + np.exp(1 - table.x - 2 * table.noise))}
    table[["y"]].assign(**scores).to_csv(tmp_path / "scores.csv", index=False)
    monkeypatch.chdir(tmp_path)

    def command(line, *rules):
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *(word for rule in rules for word in ("--require", rule))])
        return stop.value.code, capsys.readouterr().err

    return command


QUICK = "--target y --remedy none --jobs 1 --no-html"


def test_test_rows_of_one_class_meet_no_rule(run):
    code, said = run(f"diagnose table.csv {QUICK} --split-column part --test", "test.balanced_accuracy>=0.1")
    assert code == 1 and "undefined" in said


def test_compare_gates_on_the_challenger_and_says_so(run):
    code, said = run("compare scores.csv --truth y --proba main --proba pr", "roc_auc>=0.85")
    assert code == 1 and 'of "pr"' in said
    code, said = run("compare scores.csv --truth y --proba pr --proba main", "roc_auc>=0.85")
    assert code == 0 and 'of "main"' in said
    assert (
        run("compare table.csv --target y --drop part --model linear --model constant --jobs 1", "recall>=0.5")[0] == 1
    )


def test_a_model_that_quits_is_an_error(run, tmp_path):
    source = (
        "import sys\nfrom sklearn.linear_model import Ridge\nclass Quits(Ridge):\n def fit(self, X, y): sys.exit(0)"
    )
    (tmp_path / "mine.py").write_text(source)
    code, said = run(f"diagnose leaky.csv {QUICK} --model mine.py:Quits", "rmse<=9")
    assert code == 2 and "sys.exit(0)" in said


def test_a_floor_moves_the_gate_to_its_threshold(run):
    line = "score scores.csv --truth y --proba main"
    assert run(line, "precision>=0.7")[0] == run(f"{line} --min-recall 0.99", "recall>=0.99", "roc_auc>0.8")[0] == 0
    assert run(f"{line} --min-recall 0.99", "precision>=0.7")[0] == 1
    assert run(f"{line} --min-recall 0.99 --min-precision 0.99", "recall>=0")[0] == 1


def test_a_suspect_score_meets_neither_the_verdicts_rule_nor_its_own_figure(run):
    assert (
        run(f"diagnose leaky.csv {QUICK}", "verdict!=suspect")[0]
        == run(f"diagnose leaky.csv {QUICK}", "accuracy>0.95")[0]
        == 1
    )
    assert run(f"diagnose leaky.csv {QUICK} --trust after", "verdict != suspect", "accuracy>0.95")[0] == 0
    assert run("select leaky.csv --target y --degree 1 --drop after --jobs 1", "verdict!=suspect")[0] == 0
    assert run("score scores.csv --truth y --proba main", "verdict!=suspect")[0] == 1
    assert run(f"diagnose leaky.csv {QUICK}", "verdict!=suspicious")[0] == 2


def test_a_partial_report_meets_no_rule(run):
    replace(baho.score([0, 1], [0, 1]), partial=True).save("partial.json")
    assert (run("show partial.json")[0], run("show partial.json", "accuracy>=0")[0]) == (0, 1)


def write_answers(positives, yes="yes", no="no"):
    """A thousand rows, of which the model finds 39% of the first class and nearly all of the second."""
    truth = np.array([yes] * positives + [no] * (1_000 - positives))
    found = np.arange(1_000) < 0.39 * positives
    pd.DataFrame({"truth": truth, "pred": np.where(found, yes, no)}).to_csv("answers.csv", index=False)
    return "score answers.csv --truth truth --pred pred"


@pytest.mark.parametrize(
    "labels",
    [("yes", "no"), ("Y", "N"), ("TRUE", "FALSE"), ("Positive", "Negative"), ("spam", "not spam"), ("ja", "nein")],
)
def test_labels_that_name_the_positive_class_keep_it_whichever_is_rarer(run, labels):
    for positives in (490, 510, 900):
        code, said = run(write_answers(positives, *labels), "recall>=0.8")
        assert code == 1 and "recall is 0.39" in said


@pytest.mark.parametrize("rule", ["recall>=0.8", "precision.low>=0.1", "f1>0", "specificity>0"])
def test_a_rule_that_hangs_on_a_guessed_positive_class_needs_it_named(run, rule):
    line = write_answers(510, "cat", "dog")
    code, said = run(line, rule)
    assert code == 2 and "--positive" in said
    assert run(f"{line} --positive dog", rule)[0] == run(f"{line} --json r.json", "accuracy>0.6")[0] == 0
    assert run("show r.json", rule)[0] == run("diff r.json r.json", rule)[0] == 2
    assert run(write_answers(200, "cat", "dog"), rule)[0] == (1 if rule == "recall>=0.8" else 0)


def test_the_metrics_that_need_no_positive_class_are_the_same_for_either():
    rng = np.random.default_rng(0)
    truth, chances = rng.choice(["a", "b"], 50), rng.dirichlet([1, 1], 50)
    for name in SYMMETRIC:
        first, second = (baho.score(truth, proba=chances, positive=each, metric=name).metrics[name] for each in "ab")
        assert first.value == pytest.approx(second.value)


@pytest.mark.parametrize("verb", ["select --degree 1 --lambda 1", "improve --remedy none"])
def test_a_failed_gate_leaves_the_earlier_model_and_report(run, verb):
    line = f"{verb} table.csv --target y --drop part --jobs 1 --save m.skops --json r.json"
    assert run(line, "accuracy>0.99")[0] == 1
    assert not Path("m.skops").exists() and baho.load("r.json").scores.test
    assert run(line, "accuracy>0.5")[0] == 0
    good = Path("m.skops").read_bytes(), Path("r.json").read_bytes()
    code, said = run(f"{line} --drop x", "accuracy>0.8")
    assert code == 1 and "not saved" in said and "r.failed.json" in said
    assert (Path("m.skops").read_bytes(), Path("r.json").read_bytes()) == good
    assert baho.load("r.failed.json").scores.validation.value < 0.8


def test_an_interrupted_run_keeps_the_complete_report_beside_its_own(run, monkeypatch):
    line = "diagnose table.csv --target y --drop part --remedy none --jobs 1 --json r.json"
    assert run(line)[0] == 0
    complete, page = baho.load("r.json"), Path("baho-report.html").read_bytes()
    monkeypatch.setattr(baho, "diagnose", lambda *_, **__: replace(complete, partial=True), raising=False)
    assert run(line)[0] == 130
    assert (baho.load("r.json"), Path("baho-report.html").read_bytes()) == (complete, page)
    assert baho.load("r.partial.json").partial and "interrupted" in Path("baho-report.partial.html").read_text()


def test_a_missing_file_is_refused_before_the_slow_imports(run):
    lines = ["diagnose no.csv --target y", "score no.csv --truth y --pred p", "predict no.skops table.csv"]
    lines += ["audit table.csv no.csv --target y", "forecast no.csv", "select table.csv --target y --save no/m.skops"]
    program = f"""
import sys
from baho.cli.app import main
for line in {lines}:
    try:
        main(line.split())
    except SystemExit as stop:
        print(stop.code, "pandas" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["2 False"] * len(lines)

"""--require exits 0 only for a figure that exists, is the right model's, and meets its bound."""

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

import baho
from baho.cli.app import main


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

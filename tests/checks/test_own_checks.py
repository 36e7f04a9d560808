from typing import get_args

import numpy as np
import pytest
from sklearn.datasets import load_diabetes

import baho
from baho.checks.catalogue import Subject, built_in, built_in_codes

X, Y = load_diabetes(return_X_y=True, as_frame=True)


def diagnose(*checks, **keywords):
    return baho.diagnose("linear", X, Y, remedies=(), checks=checks, n_jobs=1, **keywords)


def test_each_state_of_a_users_check_is_recorded(tmp_path):
    def found(context):
        evidence = {"rows": np.int64(len(context.data)), "none": np.nan}
        return baho.Finding("found", "Mind the age.", ["age"], evidence, serious=np.True_)

    runs = {"found": found, "quiet": lambda _: None, "broken": lambda _: 1 / 0, "odd": lambda _: "text", "muted": found}
    report = diagnose(*(baho.Check(code, run) for code, run in runs.items()), ignore=["muted"])
    results = {result.code: result for result in report.checks}
    assert [results[code].status for code in runs] == ["found", "passed", "crashed", "crashed", "ignored"]
    assert "ZeroDivisionError" in results["broken"].detail and "ZeroDivisionError" in str(report)
    assert report.findings[0].evidence == {"rows": len(Y) - report.split.test_rows}
    report.save(tmp_path / "report.json")
    assert baho.load(tmp_path / "report.json") == report


@pytest.mark.parametrize(("check", "message"), [(len, "Wrap a function"), (baho.Check("leak", len), "Two checks")])
def test_a_bad_check_is_refused(check, message):
    with pytest.raises(baho.InputError, match=message):
        diagnose(check)


def test_each_check_is_in_the_file_of_its_code():
    codes = [check.code for subject in get_args(Subject) for check in built_in(subject)]
    assert sorted(codes) == sorted(built_in_codes())


@pytest.mark.parametrize("verb", ["select", "compare"])
def test_a_check_without_a_repair_runs_in_every_verb_that_takes_it(verb):
    X = np.random.default_rng(0).normal(size=(200, 2))
    mine = baho.Check("mine", lambda context: baho.Finding("mine", f"{len(context.predictions)} rows."))
    model = "linear" if verb == "select" else {"a": "linear", "b": "tree"}
    report = getattr(baho, verb)(model, X, X[:, 0] + np.sin(99 * X[:, 1]), checks=[mine], n_jobs=1)
    assert "160 rows." in [finding.message for finding in report.findings]

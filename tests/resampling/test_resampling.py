import os
import threading
from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.datasets import load_diabetes
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import baho
from baho.learners.estimators import calls, steps
from baho.learners.learner import BaseLearner, Fingerprint, Output
from baho.resampling.holdout import hold_out
from baho.resampling.queries import TRAINING
from baho.resampling.resampling import Request
from baho.resampling.run import Run
from baho.resampling.validation import resolve_model

X, Y = load_diabetes(return_X_y=True)
MODEL = make_pipeline(StandardScaler(), GradientBoostingRegressor(n_estimators=3))


def ask(query, **options):
    resampling, _ = hold_out([MODEL], X, Y, Run({"n_jobs": 1} | options))
    with resampling.run:
        return resampling.resample_all([Request(resolve_model(resampling, MODEL), resampling.folds[:2], [query])])[0]


@dataclass(frozen=True)
class Staged:
    def __call__(self, fitted):
        return [Output(pred) for pred in fitted.fitted.staged_predict(fitted.prepared.validation)]


@dataclass(frozen=True, eq=False)
class Functions(BaseLearner):
    train: object
    answer: object

    def fit(self, training, seed):
        return self.train(training.X, training.y)

    def predict(self, fitted, X, training, *, decisions=False):
        return Output(self.answer(fitted, X))

    def fingerprint(self, data):
        return Fingerprint(self.label)


def test_a_learner_of_two_functions_is_resampled_as_an_estimator_is():
    functions = Functions("least squares", lambda X, y: np.linalg.lstsq(X, y)[0], lambda slopes, X: X @ slopes)
    resampling, sealed = hold_out(["linear"], X, Y, Run({"n_jobs": 1}))
    with resampling.run:
        models = [functions, resolve_model(resampling, LinearRegression(fit_intercept=False))]
        ours, theirs = resampling.resample(models, train=True)
        tested = [resampling.fit_and_test(model, *sealed.open())[1] for model in models]
    assert ours.validation[0].pred == pytest.approx(theirs.validation[0].pred)
    assert ours.training[-1].pred == pytest.approx(theirs.training[-1].pred)
    assert tested[0].pred == pytest.approx(tested[1].pred)
    assert functions.lacks(["settings"]) == "least squares has no settings to change"


@pytest.mark.parametrize("patience", [None, 2])
def test_a_remedy_and_a_check_run_only_on_a_model_with_what_they_need(patience):
    asked = []
    remedy = baho.Remedy("mine", lambda _: asked.append("remedy"), needs=["early_stopping"])
    check = baho.Check("mine", lambda _: asked.append("check"), needs="early_stopping")
    model = GradientBoostingRegressor(n_estimators=3, n_iter_no_change=patience)
    report = baho.diagnose(model, X[:150], Y[:150], remedies=[remedy], checks=[check], n_jobs=1)
    assert set(asked) == ({"remedy", "check"} if patience else set())
    assert {each.code: each.status for each in report.checks}["mine"] == ("passed" if patience else "not_applicable")
    untried = [each.reason for each in report.advice if each.outcome == "not_tried"]
    assert untried == ([] if patience else ["GradientBoostingRegressor does not stop early"])


def test_an_unknown_capability_is_refused():
    with pytest.raises(baho.InputError, match="settings"):
        baho.Remedy("mine", print, needs=["setings"])


def test_a_query_is_answered_on_the_worker_that_made_the_fit():
    @dataclass(frozen=True)
    class Reversed:
        def __call__(self, fitted):
            return [
                fitted.predict(fitted.prepared.transform(fitted.validation.X[::-1])),
                Output(np.array([os.getpid()])),
            ]

    result = ask(Reversed(), n_jobs=2)
    for plain, (backwards, process) in zip(result.predictions, result.answers(Reversed()), strict=True):
        assert backwards.pred[::-1] == pytest.approx(plain.pred)
        assert process.pred[0] != os.getpid()


def test_answers_are_cached_and_a_new_query_keeps_the_old_ones(tmp_path, monkeypatch):
    first = ask(Staged(), cache=tmp_path)
    assert ask(TRAINING, cache=tmp_path).training
    monkeypatch.setattr(steps, "fit_model", None)
    again = ask(Staged(), cache=tmp_path)
    assert [len(answer) for answer in again.answers(Staged())] == [3, 3]
    assert again.answers(Staged())[0][-1].pred == pytest.approx(first.predictions[0].pred)
    assert not again.training


def test_a_bug_of_bahos_in_a_fit_is_not_taken_for_the_models(monkeypatch):
    monkeypatch.setattr(calls, "target", None)
    with pytest.raises(TypeError):
        ask(TRAINING)


def test_a_model_that_cannot_leave_the_process_runs_with_a_note(tmp_path):
    lock = threading.Lock()
    model = make_pipeline(FunctionTransformer(lambda X: X if lock else None), Ridge())
    notes = " ".join(baho.diagnose(model, X, Y, remedies=(), n_jobs=2, cache=tmp_path).notes)
    assert "one job ran" in notes and "not reused from the cache" in notes and "lock" in notes


def test_a_cache_folder_that_cannot_be_made_or_fills_up_costs_only_a_note(tmp_path, monkeypatch):
    def is_noted(cache):
        report = baho.diagnose("linear", X, Y, remedies=(), n_jobs=1, cache=cache)
        assert report.scores == baho.diagnose("linear", X, Y, remedies=(), n_jobs=1).scores
        return sum("cache folder cannot be written" in note for note in report.notes) == 1

    def full(*_):
        raise OSError(28, "No space left on device")

    (tmp_path / "file").touch()
    assert is_noted(tmp_path / "file")
    monkeypatch.setattr("pathlib.Path.replace", full)
    assert is_noted(tmp_path / "folder")

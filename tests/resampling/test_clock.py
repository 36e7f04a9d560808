"""A budget that runs out is a finished run, whatever a library makes of being stopped. Ctrl-C is not."""

import ctypes
import signal
import threading
from contextlib import suppress

import numpy as np
import pytest
from catboost import CatBoostRegressor
from sklearn.linear_model import Ridge

import baho
from baho.learners.spec import resolve
from baho.resampling import clock
from baho.resampling.holdout import hold_out
from baho.resampling.run import Run

X = np.random.default_rng(0).normal(size=(100, 2))
Y = X[:, 0] ** 2 + X[:, 1]


@pytest.fixture
def ring(monkeypatch):
    """A function that ends the budget of the fits under way, in place of the timer's waiting."""
    timers = []

    class Timer(threading.Timer):
        def run(self):
            self.finished.wait()

        def start(self):
            timers.append(self)
            super().start()

    def ring():
        if timers and not timers[-1].finished.is_set():
            timers[-1].function()

    monkeypatch.setattr(clock.threading, "Timer", Timer)
    return ring


def as_ctrl_c(stop):
    try:
        stop()
    except BaseException:
        raise KeyboardInterrupt from None


def as_failure(stop):
    try:
        stop()
    except BaseException:
        raise RuntimeError from None


def swallowed(stop):
    with suppress(BaseException):
        stop()


def in_a_callback(stop):
    ctypes.CFUNCTYPE(None)(stop)()


def stopped_by(function):
    class Stopped(Ridge):
        def fit(self, X, y):
            function()
            return super().fit(X, y)

    return Stopped()


def run_optional(model):
    resampling, _ = hold_out([model], X, Y, Run({"budget": 3_600, "n_jobs": 1}))
    with resampling.run:
        (result,) = resampling.resample(
            [resolve(model, resampling.data, 0)], resampling.folds[:1], optional=True, stage="advice"
        )
    return result.failure, resampling.run.clock.left_out, resampling.run.clock.interrupted


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("library", [lambda stop: stop(), as_ctrl_c, as_failure, swallowed, in_a_callback])
def test_the_end_of_a_budget_is_no_ctrl_c_and_no_failure(ring, library):
    assert run_optional(stopped_by(lambda: library(ring))) == ("there was no time left", ["advice"], False)


@pytest.mark.parametrize("library", [as_ctrl_c, swallowed])
def test_ctrl_c_is_no_end_of_a_budget_and_leaves_no_half_made_fit(library):
    model = stopped_by(lambda: library(lambda: signal.raise_signal(signal.SIGINT)))
    assert run_optional(model) == ("there was no time left", ["advice"], True)


def test_the_end_of_a_budget_stops_catboost(ring):
    class Endless(CatBoostRegressor):
        def fit(self, X, y):
            class Callback:
                def after_iteration(self, _):
                    started.set()
                    return True

            started = threading.Event()
            threading.Thread(target=lambda: started.wait() and ring(), daemon=True).start()
            return super().fit(X, y, callbacks=[Callback()])

    assert run_optional(Endless(iterations=10**6)) == ("there was no time left", ["advice"], False)


def test_improve_gives_its_model_when_the_budget_runs_out(ring, monkeypatch):
    fit = Ridge.fit

    def stopping(self, *arguments, **keywords):
        as_ctrl_c(ring)
        return fit(self, *arguments, **keywords)

    monkeypatch.setattr(Ridge, "fit", stopping)
    monkeypatch.setattr("baho.learners.estimators.steps.is_plain_ridge", lambda _: False)
    report, model = baho.improve(Ridge(), X, Y, budget=3_600, keep_model=True, remedies=["more_features"], n_jobs=1)
    assert not report.partial
    assert "budget ran out" in " ".join(report.notes).lower()
    assert report.scores.test is not None
    assert len(model.predict(X)) == len(X)

"""`improve`, from the default model, beside FLAML with the CPU time that `improve` took.

    python benchmarks/improve_vs_flaml.py [SEED] [TABLE ...]

Both get the same sample, on one core, and are judged on rows that neither saw.
"""

import sys
import time
import warnings
from unittest import mock

import numpy as np
import pandas as pd
import published
from flaml import AutoML
from sklearn import clone, metrics
from threadpoolctl import threadpool_limits

import baho

GIVEN_ROWS, JUDGED_ROWS = 600, 10_000
TABLES = {  # target, metric, columns left out
    "Ecdat/Computers": ("price", "rmse", []),
    "modeldata/deliveries": ("time_to_delivery", "rmse", []),
    "AER/CPS1988": ("wage", "rmse", []),
    "modeldata/credit_data": ("Status", "log_loss", []),
    "modeldata/mlc_churn": ("churn", "roc_auc", ["state"]),
    "modeldata/hpc_data": ("class", "log_loss", []),
}


def loss(model, X, y, metric):
    if metric == "rmse":
        return metrics.root_mean_squared_error(y, model.predict(X))
    proba = model.predict_proba(X)
    return 1 - metrics.roc_auc_score(y, proba[:, 1]) if metric == "roc_auc" else metrics.log_loss(y, proba)


def sample(name, seed):
    """The given rows, the rows to judge on, and the metric."""
    target, metric, left_out = TABLES[name]
    X, y = published.shuffled(name, target, left_out, seed)
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    y = y.to_numpy(float) if metric == "rmse" else pd.factorize(y, sort=True)[0]
    given, judged = slice(GIVEN_ROWS), slice(GIVEN_ROWS, GIVEN_ROWS + JUDGED_ROWS)
    return (X[given], y[given]), (X[judged], y[judged]), metric


def flaml(given, metric, seconds, seed):
    peer, task = AutoML(), "regression" if metric == "rmse" else "classification"
    learners = ["lgbm", "rf", "xgboost", "extra_tree", "xgb_limitdepth", "sgd"]  # its CatBoost can overrun without end
    learners += ["lrl1"] * (task == "classification")
    limits = {"time_budget": seconds, "n_jobs": 1, "estimator_list": learners}
    with mock.patch("time.time", time.process_time):  # its budget is by the clock, which a busy machine would eat
        peer.fit(*given, task=task, metric=metric, seed=seed, verbose=0, **limits)
    return peer


def run(name, seed):
    given, judged, metric = sample(name, seed)
    started = time.process_time()
    report, fitted = baho.improve("linear", *given, metric=metric, seed=seed, n_jobs=1)
    seconds = time.process_time() - started
    # The model that `improve` returns has not seen the sealed fifth. FLAML ends with a fit on all its rows.
    refitted = clone(fitted).fit(*given)
    peer = flaml(given, metric, seconds, seed)
    ours, as_returned, theirs = (loss(model, *judged, metric) for model in (refitted, fitted, peer))
    print(
        f"{name:<24}{seconds:5.0f} s  {as_returned / theirs:.3f}  refitted {ours / theirs:.3f}  {report.model}",
        flush=True,
    )
    return as_returned / theirs, ours / theirs


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        ratios = [run(name, int(sys.argv[1]) if sys.argv[1:] else 0) for name in sys.argv[2:] or TABLES]
    as_returned, refitted = np.exp(np.log(ratios).mean(axis=0))
    print(f"baho's loss over FLAML's, geometric mean: {as_returned:.3f} as returned, {refitted:.3f} refitted")

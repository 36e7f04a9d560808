"""The advice trial on weakened tables, with other models than the trial's own.

    python benchmarks/weak_signal.py [SEED]

It uses the tables and the judge of ../shared/trial/advice.py.
"""

import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets, ensemble, linear_model, naive_bayes, neighbors, neural_network, svm, tree
from sklearn.compose import TransformedTargetRegressor
from sklearn.preprocessing import StandardScaler

TRIAL = Path(__file__).resolve().parents[2] / "shared" / "trial"
sys.path.insert(0, str(TRIAL))
cases, trial = import_module("cases"), import_module("advice")
FIGURES = ("verdict_accuracy", "false_advice", "worst_harm", "forecast_error_ratio", "forecast_coverage")


def without_best_columns(p, rng):
    forest = ensemble.ExtraTreesRegressor if p.task == "regression" else ensemble.ExtraTreesClassifier
    importance = forest(30, min_samples_leaf=5, random_state=0).fit(p.X[-2000:], p.y[-2000:]).feature_importances_
    order = np.argsort(-importance)
    dropped = 1 + np.searchsorted(importance[order].cumsum(), 0.5)
    return replace(p, X=p.X[:, np.sort(order[dropped:])])


def noisy_target(p, rng):
    if p.task == "regression":
        return replace(p, y=p.y + rng.normal(0, 1.2 * p.y.std(), len(p.y)))
    return replace(p, y=np.where(rng.random(len(p.y)) < 0.4, rng.permutation(p.y), p.y))


def noisy_columns(p, rng):
    blurred = (p.X + rng.normal(size=p.X.shape)) / 2**0.5
    return replace(p, X=np.hstack([blurred, rng.normal(size=(len(p.y), 10))]))


def heavy_tails(p, rng):
    return replace(p, y=p.y + 0.6 * p.y.std() * rng.standard_t(3, len(p.y)))


def rare_class(p, rng):
    kept = (p.y == 0) | (rng.random(len(p.y)) < 0.05 / p.y.mean())
    return replace(p, X=p.X[kept], y=p.y[kept])


WEAKENED = {
    "abalone": [without_best_columns, heavy_tails],
    "california_housing": [noisy_target, noisy_columns],
    "winequality-white": [without_best_columns],
    "bike_hour": [without_best_columns, heavy_tails],
    "spambase": [noisy_target],
    "adult": [without_best_columns, rare_class],
    "bank-full": [noisy_columns],
    "letter_recognition": [noisy_target, noisy_columns],
}


def problems(seed):
    rng = np.random.default_rng(seed)
    for problem in cases.shared_problems(seed, list(WEAKENED)):
        for weaken in WEAKENED[problem.name]:
            yield replace(weaken(problem, rng), name=f"{problem.name}, {weaken.__name__}")
    X, y = datasets.make_friedman1(12_000, 12, noise=7, random_state=seed)
    yield cases.Problem("friedman", "regression", StandardScaler().fit_transform(X), y)
    X, y = datasets.make_classification(12_000, 15, n_informative=5, flip_y=0.4, weights=[0.8], random_state=seed)
    yield cases.Problem("clusters", "binary", StandardScaler().fit_transform(X), y)


def models(task):
    """Models that memorise, unstable ones, stiff ones and sound ones."""
    if task == "regression":
        network = neural_network.MLPRegressor(hidden_layer_sizes=(32,), learning_rate_init=0.02, random_state=0)
        return {
            "extra_tree": tree.ExtraTreeRegressor(random_state=0),
            "two_neighbours": neighbors.KNeighborsRegressor(2),
            "few_trees": ensemble.RandomForestRegressor(5, random_state=0),
            "network": TransformedTargetRegressor(network, transformer=StandardScaler()),
            "stump": tree.DecisionTreeRegressor(max_depth=1, random_state=0),
            "sgd": linear_model.SGDRegressor(learning_rate="constant", eta0=0.02, random_state=0),
            "kernel": TransformedTargetRegressor(svm.SVR(C=0.5), transformer=StandardScaler()),
        }
    return {
        "extra_tree": tree.ExtraTreeClassifier(random_state=0),
        "two_neighbours": neighbors.KNeighborsClassifier(2),
        "few_trees": ensemble.RandomForestClassifier(5, random_state=0),
        "naive_bayes": naive_bayes.GaussianNB(),
        "stump": tree.DecisionTreeClassifier(max_depth=1, random_state=0),
        "sgd": linear_model.SGDClassifier(loss="log_loss", random_state=0),
        "leafy_trees": ensemble.ExtraTreesClassifier(40, min_samples_leaf=5, max_features=0.5, random_state=0),
    }


def run(seed):
    learnable = (problem for problem in problems(seed) if problem.learnable)
    return pd.DataFrame(trial.judge(p, name, model, seed) for p in learnable for name, model in models(p.task).items())


if __name__ == "__main__":
    judged = run(int(sys.argv[1]) if sys.argv[1:] else 0)
    print(pd.crosstab(judged.true_verdict, judged.verdict), f"\n{len(judged)} cases")
    figures = trial.figures(judged)
    for name in (*FIGURES, "forecast_width"):
        print(f"{name:<28}{figures[name]:7.3f}")

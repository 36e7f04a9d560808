"""Train on, or stop? `curves` beside early stopping's patience, on runs that this script trains.

    python benchmarks/curves.py [--seed N]

Each table trains small networks and boosted trees, with every setting below. baho sees the first eighth, quarter and
half of each run, and the rest shows whether training on paid. The tables and the settings were listed before any run,
and baho's constants were fitted on other runs. Tune nothing on these.
"""

import argparse
import warnings
from itertools import product

import numpy as np
import pandas as pd
import published
from sklearn.datasets import load_digits
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import scale
from training_cuts import cuts, report

ROWS = 800  # to train on, and as many to validate
EPOCHS, ROUNDS = 96, 160
TABLES = {  # the target, and whether it holds classes
    "ggplot2/diamonds": ("price", False),
    "Ecdat/Computers": ("price", False),
    "modeldata/deliveries": ("time_to_delivery", False),
    "mosaicData/SaratogaHouses": ("price", False),
    "wooldridge/gpa2": ("colgpa", False),
    "modeldata/credit_data": ("Status", True),
    "modeldata/mlc_churn": ("churn", True),
    "modeldata/hpc_data": ("class", True),
    "DAAG/spam7": ("yesno", True),
}
NETWORKS = [
    {"hidden_layer_sizes": layers, "solver": solver, "learning_rate_init": rate, "batch_size": 64}
    for layers, (solver, rate) in product(
        [(16,), (64, 64)], [("adam", 3e-4), ("adam", 2e-3), ("adam", 1e-2), ("sgd", 2e-3), ("sgd", 2e-2)]
    )
]
BOOSTERS = [{"learning_rate": rate, "max_depth": depth} for rate, depth in product([0.02, 0.1, 0.3], [2, 5])]


def problems(seed):
    """Each one's name, features and target. Classes are whole numbers from zero."""
    for name, (target, has_classes) in TABLES.items():
        X, y = published.shuffled(name, target, seed=seed)
        yield name, published.as_numbers(X).to_numpy(), pd.factorize(y)[0] if has_classes else scale(y)
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(seed).permutation(len(y))
    yield "digits", X[order] / 16, y[order]


def loss(y, predicted):
    """The mean squared error of numbers, or the log loss of probabilities."""
    if predicted.ndim == 1:
        return np.mean((y - predicted) ** 2)
    return -np.log(predicted[np.arange(len(y)), y].clip(1e-15)).mean()


def network_predictions(settings, X, y, seed):
    """Yields the predictions for all rows after each epoch on the first rows."""
    has_classes = y.dtype.kind == "i"
    # A generator, since a plain seed would give every epoch the same order of rows.
    network = (MLPClassifier if has_classes else MLPRegressor)(**settings, random_state=np.random.RandomState(seed))
    classes = {"classes": np.unique(y)} if has_classes else {}
    for _ in range(EPOCHS):
        network.partial_fit(X[:ROWS], y[:ROWS], **classes)
        yield network.predict_proba(X) if has_classes else network.predict(X)


def booster_predictions(settings, X, y, seed):
    has_classes = y.dtype.kind == "i"
    kind = HistGradientBoostingClassifier if has_classes else HistGradientBoostingRegressor
    booster = kind(**settings, max_iter=ROUNDS, random_state=seed).fit(X[:ROWS], y[:ROWS])
    return booster.staged_predict_proba(X) if has_classes else booster.staged_predict(X)


def train(seed):
    """Yields a row for each epoch of each run."""
    kinds = {"Networks": (network_predictions, NETWORKS), "Boosting": (booster_predictions, BOOSTERS)}
    for problem, X, y in problems(seed):
        X, y = X[: 2 * ROWS], y[: 2 * ROWS]
        for source, (predictions, all_settings) in kinds.items():
            for run, settings in enumerate(all_settings):
                for predicted in predictions(settings, X, y, seed):
                    yield source, problem, run, loss(y[:ROWS], predicted[:ROWS]), loss(y[ROWS:], predicted[ROWS:])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=0, help="draws other rows and first weights")
    seed = parser.parse_args().seed
    warnings.simplefilter("ignore")
    runs = pd.DataFrame(train(seed), columns=["source", "problem", "run", "train", "validation"])
    report("All runs", cuts(runs))
    for source, of_source in runs.groupby("source"):
        report(source, cuts(of_source))


if __name__ == "__main__":
    main()

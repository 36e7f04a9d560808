"""How many of the top suspects are labels that were flipped, beside cleanlab's from the same probabilities?

python benchmarks/suspects.py
"""

import numpy as np
import pandas as pd
import published
from cleanlab.filter import find_label_issues
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from baho.inspection.label_errors import find_suspects
from baho.metrics.predictions import Predictions

ROWS, FLIPPED, RUNS = 1600, 0.05, 5


def tables():
    """Each one's name, features and labels."""
    yield "digits", *load_digits(return_X_y=True, as_frame=True)
    yield "leaves", *published.shuffled("modeldata/leaf_id_flavia", "species")
    yield "cells", *published.shuffled("modeldata/cells", "class", ["case"])
    yield "spam", *published.shuffled("DAAG/spam7", "yesno")


def precisions(name, X, y, seed):
    X = X.sample(ROWS, random_state=seed)
    X, truth = published.as_numbers(X).to_numpy(), pd.factorize(y[X.index])[0]
    rng, classes = np.random.default_rng(seed), truth.max() + 1
    flipped = rng.permutation(ROWS) < FLIPPED * ROWS
    labels = np.where(flipped, (truth + rng.integers(1, classes, ROWS)) % classes, truth)
    proba = cross_val_predict(LogisticRegression(max_iter=300), X, labels, cv=4, method="predict_proba")
    task = "binary" if classes == 2 else "multiclass"
    suspects, _ = find_suspects(
        Predictions(task, labels, proba.argmax(axis=1), proba, True, classes=(*range(classes),))
    )
    ranked = {"baho": [suspect.row for suspect in suspects]}
    for order in ("self_confidence", "normalized_margin"):
        ranked[f"cleanlab, {order}"] = find_label_issues(labels, proba, return_indices_ranked_by=order, n_jobs=1)
    top = min(flipped.sum(), *map(len, ranked.values()))  # a shorter list would look more precise
    if not top:
        print(f"{name}, seed {seed}: {' and '.join(who for who, rows in ranked.items() if not len(rows))} lists none")
        return {"table": name}
    return {"table": name, "compared": top} | {who: flipped[rows[:top]].mean() for who, rows in ranked.items()}


if __name__ == "__main__":
    results = pd.DataFrame(precisions(*table, seed) for table in tables() for seed in range(100, 100 + RUNS))
    print("Precision of the top suspects, as a mean over the runs in which all list some:")
    print(results.groupby("table", sort=False).mean().round(3).to_string())

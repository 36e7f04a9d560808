"""How many of the top suspects are labels that were flipped, beside cleanlab's from the same probabilities?

    python benchmarks/suspects.py

Needs cleanlab.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale

from baho.inspection.label_errors import find_suspects
from baho.metrics.predictions import Predictions

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
TABLES = {"spambase.csv": "spam", "letter_recognition.csv.gz": "letter", "mnist_5k.parquet": "label"}
ROWS, FLIPPED, RUNS = 4500, 0.05, 5


def load(name, seed):
    table = pd.read_parquet(DATA / name) if name.endswith("parquet") else pd.read_csv(DATA / name)
    table = table.sample(ROWS, random_state=seed)
    labels = pd.factorize(table.pop(TABLES[name]))[0]
    return table.to_numpy() / 1000 if name.startswith("mnist") else scale(table), labels


def precisions(name, seed):
    X, truth = load(name, seed)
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
    for top in (100, flipped.sum()):
        top_of_all = min(top, *map(len, ranked.values()))  # a shorter list would look more precise
        yield {"table": name, "top": top} | {who: flipped[rows[:top_of_all]].mean() for who, rows in ranked.items()}


if __name__ == "__main__":
    results = pd.DataFrame(
        [row for name in TABLES for seed in range(100, 100 + RUNS) for row in precisions(name, seed)]
    )
    print(f"Precision of the top suspects, mean of {RUNS} runs:")
    print(results.groupby(["table", "top"]).mean().round(3).to_string())

"""How often does baho claim more than the rows show: no signal, a good fit, or a wrong label?

python benchmarks/overclaiming.py [verdicts] [labels] [FIRST SEED]
"""

import sys
from collections import Counter

import numpy as np
from joblib import Parallel, delayed
from sklearn.datasets import make_classification
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import baho

MODELS = "linear", "tree", "knn", "forest"


def verdict(seed, rows, slope):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4))
    y = slope * X[:, 0] + rng.normal(size=rows)
    model = MODELS[seed // 2 % (4 if rows < 100 else 3)]
    return baho.diagnose(model, X, y > 0 if seed % 2 else y, n_jobs=1, seed=seed).verdict.kind


def labelled(seed):
    """Noisy classes with a straight or a bent border, or clusters of three classes. No label is flipped."""
    rng = np.random.default_rng(seed)
    if seed % 3 == 2:
        return make_classification(1200, 8, n_informative=5, n_classes=3, flip_y=0, random_state=seed)
    X = rng.normal(size=(1200, 5))
    signal = 3 * X[:, 0] + 2 * X[:, 1] + seed % 3 * 3 * (X[:, 2] ** 2 - 1)
    return X, (signal + rng.logistic(size=1200) > 0).astype(int)


def lists_suspects(seed, model, flipped):
    X, y = labelled(seed)
    y = np.where(np.random.default_rng(seed + 1).random(len(y)) < flipped, (y + 1) % (y.max() + 1), y)
    return bool(baho.diagnose(model, X, y, remedies=["other_model"], n_jobs=1).suspects)


if __name__ == "__main__":
    first = next((int(word) for word in sys.argv[1:] if word.isdigit()), 100)
    parts, run = set(sys.argv[1:]) & {"verdicts", "labels"} or {"verdicts", "labels"}, Parallel(-1)
    if "verdicts" in parts:
        for title, rows, slope in (("24 rows, a weak signal", 24, 0.5), ("2,000 rows of noise", 2000, 0)):
            print(title, dict(Counter(run(delayed(verdict)(seed, rows, slope) for seed in range(first, first + 40)))))
    if "labels" in parts:
        weak = [GaussianNB(), DecisionTreeClassifier(max_depth=3), "linear", "knn"]
        for flipped in (0, 0.05):
            listed = run(delayed(lists_suspects)(seed, weak[seed % 4], flipped) for seed in range(first, first + 20))
            print(f"{flipped:.0%} of the labels flipped: {sum(listed)} of 20 tables list a suspect")

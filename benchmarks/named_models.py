"""Each named model beside a plain scikit-learn pipeline of its kind: on text, on wide tables and with rare classes.

    python benchmarks/named_models.py [--seed N]

Both are fitted on the same rows and scored on up to 3,000 others. With rare classes the plain pipeline is fitted with
and without balanced class weights, and both are shown.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
import published
from sklearn import ensemble, linear_model, metrics, neighbors, neural_network, tree
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from baho.learners.named import NAMES, named_model
from baho.resampling.holdout import hold_out
from baho.resampling.run import Run

ROWS, TEST_ROWS = 1_000, 3_000


def numbers(name, target):
    table = published.read(name).dropna()
    return pd.get_dummies(table.drop(columns=target), dtype=float), table[target]


def tables():
    """Each table's kind, name, features and target."""
    tweets = published.read("dslabs/trump_tweets").dropna(subset="text")
    phones = tweets[tweets.source.isin(["Twitter for Android", "Twitter for iPhone"])]
    yield "text", "tweets: source", phones.text, phones.source
    yield "text", "tweets: retweets", tweets.text, np.log1p(tweets.retweet_count)
    yield "wide", "gene expression", *numbers("dslabs/tissue_gene_expression", "y")
    yield "wide", "hepatic injury", *numbers("modeldata/hepatic_injury_qsar", "class")
    yield "wide", "permeability", *numbers("modeldata/permeability_qsar", "permeability")
    yield "rare", "credit default", *numbers("ISLR/Default", "default")
    yield "rare", "churn", *numbers("modeldata/mlc_churn", "churn")
    yield "rare", "computing jobs", *numbers("modeldata/hpc_data", "class")


def plain_learner(name, kind, has_classes, seed):
    """scikit-learn's defaults, but for what a colleague who knows the kind of table would change at once."""
    if name == "linear" and has_classes:
        return linear_model.LogisticRegression(C={"text": 30, "wide": 0.1, "rare": 1}[kind], max_iter=1000)
    if name == "linear":
        return linear_model.RidgeCV(np.logspace(-2, 4, 13)) if kind == "wide" else linear_model.Ridge()
    role = "Classifier" if has_classes else "Regressor"
    if name == "knn":
        return getattr(neighbors, f"KNeighbors{role}")(metric="cosine" if kind == "text" else "minkowski")
    module, family = {
        "tree": (tree, "DecisionTree"),
        "forest": (ensemble, "RandomForest"),
        "boosting": (ensemble, "HistGradientBoosting"),
        "mlp": (neural_network, "MLP"),
    }[name]
    return getattr(module, family + role)(random_state=seed)


def plain_pipelines(name, kind, has_classes, seed):
    for is_balanced in (False, True) if kind == "rare" and name not in ("knn", "mlp") else (False,):
        learner = plain_learner(name, kind, has_classes, seed)
        if is_balanced:
            learner.set_params(class_weight="balanced")
        steps = [TfidfVectorizer(sublinear_tf=True) if kind == "text" else StandardScaler()]
        if kind == "text" and name == "boosting":  # it takes no sparse matrix
            steps.append(TruncatedSVD(100, random_state=seed))
        pipeline = make_pipeline(*steps, learner)
        yield pipeline if has_classes else TransformedTargetRegressor(pipeline, transformer=StandardScaler())


def judged(model, X, X_test, y, y_test):
    """R², the rarer class's F1, or balanced accuracy; and the CPU seconds of the fit."""
    started = time.process_time()
    model.fit(X, y)
    seconds, predicted = time.process_time() - started, model.predict(X_test)
    if pd.api.types.is_float_dtype(y):
        return metrics.r2_score(y_test, predicted), seconds
    if y.nunique() == 2:
        return metrics.f1_score(y_test, predicted, pos_label=y.value_counts().idxmin()), seconds
    return metrics.balanced_accuracy_score(y_test, predicted), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=100)
    given, rows = parser.parse_args(), []
    for kind, table, X, y in tables():
        has_classes, size = not pd.api.types.is_float_dtype(y), min(ROWS, 2 * len(y) // 3)
        sizes = {"train_size": size, "test_size": min(TEST_ROWS, len(y) - size)}
        split = train_test_split(X, y, **sizes, stratify=y if has_classes else None, random_state=given.seed)
        task = hold_out(["linear"], split[0], split[2], Run({"n_jobs": 1, "test": 0}))[0].data
        for name in (name for name in NAMES if name != "constant"):
            score, seconds = judged(named_model(name, task, given.seed), *split)
            plain = [judged(one, *split) for one in plain_pipelines(name, kind, has_classes, given.seed)]
            rows.append((kind, name, score - np.mean([each for each, _ in plain]), seconds / plain[0][1]))
            listed = ", balanced ".join(f"{each:.3f}" for each, _ in plain)
            print(f"{kind}  {table:24}{name:10}{score:.3f}   plain {listed}", flush=True)
    found = pd.DataFrame(rows, columns=["kind", "name", "lead", "time"])
    print("\nThe named model's mean lead over the plain pipelines, and its median time to fit over theirs")
    summary = found.groupby(["kind", "name"], sort=False).agg({"lead": "mean", "time": "median"})
    print(summary.unstack(sort=False).round(2).to_string())


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        main()

"""`improve` with a pretrained text model, against the best of several TF-IDF models, on 500 rows of a table of texts.

    python benchmarks/pretrained_features.py PATH TARGET [--embed MODEL] [--seeds 11 12 13]

It needs the extra `embed`, and downloads the model. PATH is a CSV file with one column of text beside the target. The
published figures are for 2,601 texts of BANKING77 (Casanueva, Temčinas, Gerz, Henderson and Vulić), from 20 of its 77
classes, in the columns text and category.

Every model is trained on the same 500 rows and scored on all the others. The best TF-IDF model is picked on those too,
which favours it.
"""

import argparse
import time

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import ComplementNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

import baho

ROWS = 500


def tfidf_models():
    words, pairs = (TfidfVectorizer(sublinear_tf=True, ngram_range=(1, most)) for most in (1, 2))
    characters = TfidfVectorizer(sublinear_tf=True, analyzer="char_wb", ngram_range=(2, 5))
    for features in (words, pairs, characters, make_union(words, characters)):
        for learner in (LogisticRegression(C=30, max_iter=1000), LinearSVC(), ComplementNB()):
            yield make_pipeline(features, learner)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("target")
    parser.add_argument("--embed", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--seeds", type=int, nargs="+", default=[11, 12, 13])
    given = parser.parse_args()
    table = pd.read_csv(given.path)
    X, y = table.drop(columns=given.target), table[given.target]
    (text,) = X.columns
    for seed in given.seeds:
        X_train, X_test, y_train, y_test = train_test_split(X, y, train_size=ROWS, random_state=seed)
        best = max(model.fit(X_train[text], y_train).score(X_test[text], y_test) for model in tfidf_models())
        started = time.process_time()
        report, fitted = baho.improve("linear", X_train, y_train, embed=given.embed, seed=seed, n_jobs=1)
        seconds = time.process_time() - started
        print(
            f"seed {seed}: accuracy {fitted.score(X_test, y_test):.3f} by improve, {best:.3f} by the best TF-IDF; "
            f"{seconds:.0f} CPU seconds; {report.model}",
            flush=True,
        )


if __name__ == "__main__":
    main()

"""The CPU time of `baho.score`, with every interval and check, against scikit-learn's bare values, on one thread."""

import time

import numpy as np
from sklearn import metrics
from threadpoolctl import threadpool_limits

import baho


def predictions(rows, share):
    random = np.random.default_rng(0)
    truth = (random.random(rows) < share).astype(np.int64)
    logit = 2 * (random.normal(size=rows) + 2 * truth) - 2 + np.log(share / (1 - share))
    return truth, 1 / (1 + np.exp(-logit))


def with_scikit_learn(truth, proba):
    pred = (proba >= 0.5).astype(np.int64)
    return {
        "accuracy": metrics.accuracy_score(truth, pred),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, pred),
        "precision": metrics.precision_score(truth, pred),
        "recall": metrics.recall_score(truth, pred),
        "specificity": metrics.recall_score(truth, pred, pos_label=0),
        "f1": metrics.f1_score(truth, pred),
        "mcc": metrics.matthews_corrcoef(truth, pred),
        "roc_auc": metrics.roc_auc_score(truth, proba),
        "average_precision": metrics.average_precision_score(truth, proba),
        "log_loss": metrics.log_loss(truth, proba),
        "brier": metrics.brier_score_loss(truth, proba),
    }


def with_baho(truth, proba):
    return baho.score(truth, proba=proba)


def timed(work, data, repeats):
    """The least CPU time, and the result."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work(*data)
        times.append(time.process_time() - start)
    return min(times), result


def main():
    with_baho(*predictions(1000, 0.5))
    for share in (0.03, 0.5):
        data = predictions(5_000_000, share)
        (ours, report), (theirs, values) = timed(with_baho, data, 3), timed(with_scikit_learn, data, 1)
        gap = max(abs(report.metrics[name].value - value) for name, value in values.items())
        print(
            f"5,000,000 rows, {share:.0%} positive: baho {ours:.3f} s, scikit-learn {theirs:.2f} s, "
            f"{theirs / ours:.1f}× (the values differ by at most {gap:.0e})"
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()

"""A scikit-learn scorer gets what the estimator gave."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

import baho
from baho.resampling.holdout import hold_out
from baho.resampling.run import Run

pytestmark = pytest.mark.filterwarnings("ignore")
X, CLASSES = make_classification(600, 6, n_informative=4, n_classes=4, weights=[0.6, 0.2, 0.1], random_state=0)
SPLIT = np.resize(["train", "validation"], 600)
TRAIN, VALIDATION = SPLIT == "train", SPLIT == "validation"
TARGETS = {"binary": (CLASSES == 1).astype(int), "multiclass": CLASSES, "regression": np.exp(X[:, 0] / 5) + 5}


def diagnose(model, y, metric, **options):
    quiet = ["one_column", "leak"]
    return baho.diagnose(model, X, y, metric=metric, remedies=(), n_jobs=1, ignore=quiet, **{"split": SPLIT} | options)


@pytest.fixture
def quickly(monkeypatch):
    """For tests of the value alone: a scorer's interval and threshold are slow."""
    monkeypatch.setattr("baho.metrics.scorers._BLOCKS", 2)
    monkeypatch.setattr("baho.inspection.thresholds._FOLDS", 2)
    monkeypatch.setattr("baho.data.partition.with_relatives", lambda data, *_: data)


@pytest.mark.parametrize("task", TARGETS)
@pytest.mark.usefixtures("quickly")
def test_every_scorer_matches_scikit_learn_or_is_refused(task):
    y, model = TARGETS[task], Ridge() if task == "regression" else LogisticRegression()
    fitted, matched = model.fit(X[TRAIN], y[TRAIN]), 0
    for name in metrics.get_scorer_names():
        try:
            expected = metrics.get_scorer(name)(fitted, X[VALIDATION], y[VALIDATION])
        except (ValueError, AttributeError):
            expected = None
        try:
            found = diagnose(model, y, name).scores.validation.value
        except baho.InputError as error:
            # baho judges classes by no error of numbers, which scikit-learn allows where the labels are numbers.
            assert expected is None or "does not suit" in str(error), name
            continue
        if (task, name) == ("multiclass", "average_precision"):  # baho's own, which ranks by probability
            assert found == pytest.approx(
                metrics.average_precision_score(y[VALIDATION], fitted.predict_proba(X[VALIDATION]))
            )
        elif expected is None:  # one of baho's own names, which it averages over classes
            assert name in ("f1", "precision", "recall", "roc_auc", "average_precision")
        else:
            assert found == pytest.approx(-expected if name.startswith("neg_") else expected), name
            matched += 1
    assert matched >= 12


@pytest.mark.parametrize(
    ("y", "scorer"),
    [
        (CLASSES, metrics.get_scorer("top_k_accuracy")),
        (CLASSES, metrics.make_scorer(metrics.hinge_loss, response_method="decision_function")),
        (
            np.where(CLASSES == 1, "a", "b"),
            metrics.make_scorer(metrics.hinge_loss, response_method="decision_function"),
        ),
    ],
)
def test_no_score_is_ranked_or_squashed_on_the_way(y, scorer):
    resampling, _ = hold_out([], X, y, Run({}))
    rows = resampling.data.rows
    folds = [(rows[fold.train], rows[fold.validation]) for fold in resampling.folds]
    expected = cross_val_score(LogisticRegression(), X, y, scoring=scorer, cv=folds).mean()
    assert diagnose(LogisticRegression(), y, scorer, split=None).scores.validation.value == pytest.approx(
        expected, rel=1e-3
    )


@pytest.mark.parametrize("labels", [(1, 2), (2, 1), ("ok", "fraud")])
@pytest.mark.usefixtures("quickly")
def test_a_scorer_gets_the_reports_positive_class_and_the_weights(labels):
    y, weights = np.array(labels)[TARGETS["binary"]], np.linspace(1, 3, 600)
    report = diagnose(LogisticRegression(), y, metrics.make_scorer(metrics.fbeta_score, beta=1), weights=weights)
    assert report.positive == labels[1]
    assert report.scores.validation.value == pytest.approx(report.metrics["f1"].value)
    ratio, rates = (diagnose(LogisticRegression(), y, name) for name in ("positive_likelihood_ratio", "recall"))
    assert ratio.scores.validation.value == pytest.approx(
        rates.metrics["recall"].value / (1 - rates.metrics["specificity"].value)
    )


def test_a_scorers_own_positive_class_becomes_the_reports():
    y, scorer = np.where(CLASSES == 1, "rare", "common"), metrics.make_scorer(metrics.f1_score, pos_label="common")
    assert diagnose("linear", y, scorer).positive == baho.score(y, y, metric=scorer).positive == "common"
    with pytest.raises(baho.InputError, match="agree"):
        diagnose("linear", y, scorer, positive="rare")


def test_a_decision_value_for_each_pair_of_three_classes_is_not_taken_for_one_for_each_class():
    report = diagnose(SVC(decision_function_shape="ovo"), CLASSES % 3, "accuracy")
    assert report.metrics["roc_auc"].value is None
    assert diagnose(SVC(), CLASSES % 3, "accuracy").metrics["roc_auc"].value > 0.6

"""The experiments of an audit, each of which would show one cause of a worse score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import sqrt

import numpy as np
from scipy.special import logit
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from baho.data.containers import with_columns
from baho.data.hashing import quick_hashes
from baho.data.task import Task
from baho.data.vectors import Floats
from baho.errors import UserCodeError
from baho.learners.fingerprints import digest
from baho.learners.isolation import captured_output
from baho.learners.learner import BaseLearner
from baho.metrics.gains import Gain
from baho.metrics.intervals import standard_error
from baho.metrics.metric import Metric
from baho.metrics.predictions import Predictions
from baho.metrics.registry import METRICS
from baho.resampling.queries import Altered, Query
from baho.resampling.resampling import Request, Resampling
from baho.resampling.result import ResampleResult, Trained, as_predictions
from baho.resampling.validation import validate
from baho.shift.column_drift import ColumnPair, pair_columns
from baho.shift.faults import Fault, FaultFinder

# These bound the time of the experiments.
_MOST_ROWS, _MOST_COLUMNS = 5_000, 300  # of each side; those that moved most
_MOST_FAULTS = 8  # that only labels could show
_TREES, _TREE_ROWS = 60, 2_500

_LEAF, _RELATION_LEAF = 8, 15  # rows: a leaf gives a share or a mean, and residuals are the noisier
_SURE = 3.0  # standard errors by which the forest that tells old rows from new must beat chance


@dataclass(frozen=True, eq=False)
class FaultTest:
    """A fault, and the predictions that show what it costs."""

    fault: Fault
    broken: Predictions | None  # of the validation rows, broken in the same way
    mended: Predictions | None  # of the new rows, where they have labels and can be mended


@dataclass(frozen=True, eq=False)
class Evidence:
    result: ResampleResult  # of a fresh copy of the model, on the training rows
    new: Task  # a sample
    scored: Predictions | None  # that sample, where it has labels
    pairs: Sequence[ColumnPair]
    tests: Sequence[FaultTest]
    validation: Predictions  # of the sample of training rows that `pairs` hold
    weights: Floats | None  # that make them look like the new rows; None where they do already
    relation: Gain | None
    correction: Floats | None  # that each new row calls for

    @property
    def loss(self) -> Metric:
        """A loss that shows small changes, whatever the headline metric."""
        return _loss_for(self.validation)

    def reweighted(self, weights: Floats | None = None) -> Predictions:
        """The validation predictions, weighted to look like the new rows, or by other `weights`."""
        weights = self.weights if weights is None else weights
        return self.validation if weights is None else replace(self.validation, weights=self.validation.mass * weights)


def gather(
    resampling: Resampling,
    model: BaseLearner,
    trained: Trained,
    new: Task,
    *,
    has_labels: bool,
    queries: Sequence[Query],
) -> Evidence:
    """Cross-validates `model`, and runs every experiment. `queries` are others that the same fits should answer."""
    seed = resampling.run.seed
    rng = np.random.default_rng(seed)
    validated = np.sort(np.concatenate([fold.validation for fold in resampling.first_repeat]))
    old = resampling.data.take(np.sort(rng.permutation(validated)[:_MOST_ROWS]))
    new = new.take(np.sort(rng.choice(len(new), min(len(new), _MOST_ROWS), replace=False)))
    vars(old)["kinds"] = resampling.data.kinds  # a sample could be read as other kinds than the whole
    pairs = pair_columns(old, new.X)
    faults = sorted(FaultFinder(old, new.X, pairs, seed).faults(), key=lambda fault: not fault.is_evident)
    faults = [fault for place, fault in enumerate(faults) if fault.is_evident or (has_labels and place < _MOST_FAULTS)]

    versions = [_altered(old, fault) for fault in faults]
    result = validate(resampling, model, resampling.metric, [*queries, *versions])
    validation = result.validation[0].take(np.searchsorted(result.validation[0].positions, old.rows))
    tests = [
        FaultTest(
            fault, _broken(resampling, result, version, old), _mended(trained, new, fault) if has_labels else None
        )
        for fault, version in zip(faults, versions, strict=True)
    ]

    # A broken column or a later date would tell every new row from every old one, and leave no row any weight.
    faulty = {pair for fault in faults if fault.is_evident for pair in fault.columns}
    sound = [pair for pair in pairs if pair not in faulty and pair.kind != "date" and pair.features.size]
    columns = [pair.features for pair in sorted(sound, key=lambda pair: -pair.distance)[:_MOST_COLUMNS]]
    output = trained.predict(new.X)
    said = np.vstack([np.column_stack([p.pred if p.score is None else p.score]) for p in (validation, output)])
    # The copies predict a little unlike the model, so its outputs tell rows apart only where there are no columns.
    weights = importance_weights(np.hstack(columns or [said]), _loss_for(validation).influence(validation), seed)
    scored, relation, correction = None, None, None
    if has_labels:
        scored = as_predictions(new, slice(None), output)
        relation, correction = relation_change(np.hstack([said, *columns]), validation, scored, weights, seed)
    return Evidence(result, new, scored, pairs, tests, validation, weights, relation, correction)


def _loss_for(p: Predictions) -> Metric:
    if p.task == "regression":
        return METRICS["mse"]
    return METRICS["brier" if p.is_probability else "error_rate"]


def _altered(old: Task, fault: Fault) -> Altered:
    X = with_columns(old.X, fault.broken)
    return Altered(digest(quick_hashes(X), list(fault.broken), fault.change), X, old.rows)


def _broken(resampling: Resampling, result: ResampleResult, query: Altered, old: Task) -> Predictions | None:
    """The predictions for the altered validation rows; None where the model refuses them."""
    (asked,) = resampling.resample_all([Request(result.model, resampling.first_repeat, [query])])
    answers = asked.answers(query)
    if not all(answers):
        return None
    folds = [
        replace(fold, validation=fold.validation[np.isin(resampling.data.rows[fold.validation], old.rows)])
        for fold in asked.folds
    ]
    return replace(asked, folds=tuple(folds)).with_predictions(result.model, (one for (one,) in answers)).validation[0]


def _mended(trained: Trained, new: Task, fault: Fault) -> Predictions | None:
    try:
        return None if fault.mended is None else trained.score(new, with_columns(new.X, fault.mended))
    except UserCodeError:
        return None


def importance_weights(features: Floats, losses: Floats, seed: int) -> Floats | None:
    """Weights that make the old rows look like the new; None if they do already. The old rows, with `losses`, lead."""
    count = len(losses)
    is_new = np.arange(len(features)) >= count
    share = min(0.6, _TREE_ROWS / len(features))
    forest = RandomForestClassifier(
        _TREES, min_samples_leaf=_LEAF, max_features=0.3, max_samples=share, random_state=seed
    )
    with captured_output():
        odds = forest.set_params(oob_score=True).fit(features, is_new).oob_decision_function_[:, 1]
    chance = sqrt((1 / count + 1 / is_new.sum()) / 12)
    if roc_auc_score(is_new, odds) < 0.5 + _SURE * chance:
        return None
    # A forest's probabilities are drawn towards the middle, so they are calibrated before they become odds.
    logits = logit(odds.clip(0.02, 0.98))[:, None]
    weights = np.exp(LogisticRegression().fit(logits, is_new).decision_function(logits[:count]))
    return _tilted(weights / weights.mean(), *_expected_losses(features, losses, seed))


def by_column(pair: ColumnPair) -> Floats:
    """The weights that one column's move alone calls for."""
    return pair.density_ratio + 1e-9


def _expected_losses(features: Floats, losses: Floats, seed: int) -> tuple[Floats, Floats]:
    """The loss that a forest expects of each old row, out of bag, and of each new one."""
    forest = ExtraTreesRegressor(_TREES, min_samples_leaf=_LEAF, max_features=0.5, bootstrap=True, random_state=seed)
    forest.set_params(max_samples=min(len(losses), _TREE_ROWS), oob_score=True)
    with captured_output():
        forest.fit(features[: len(losses)], losses)
    return forest.oob_prediction_, forest.predict(features[len(losses) :])


def _tilted(weights: Floats, old: Floats, new: Floats) -> Floats:
    """The weights, tilted until the `old` rows' expected losses have the mean of the `new` ones'."""
    if not old.std():
        return weights
    standard = (old - old.mean()) / old.std()
    tries = [weights * np.exp(slope * standard) for slope in np.linspace(-0.5, 0.5, 41)]
    best = min(tries, key=lambda tilted: abs(np.average(old, weights=tilted) - new.mean()))
    return np.asarray(best / best.mean())


def relation_change(
    features: Floats, old: Predictions, new: Predictions, weights: Floats | None, seed: int
) -> tuple[Gain, Floats]:
    """The squared error that a changed relation adds, and the correction of each new row. Old rows come first.

    A small forest learns the model's errors on the new rows. Where the relation holds, that correction suits the
    validation rows just as well. What it gains on the new rows alone is the cost of the change.
    """
    before, after = _residuals(old), _residuals(new)
    forest = ExtraTreesRegressor(
        _TREES, min_samples_leaf=_RELATION_LEAF, max_features=0.5, bootstrap=True, random_state=seed
    )
    with captured_output():
        forest.set_params(oob_score=True).fit(features[len(old) :], after.squeeze(), sample_weight=new.weights)
    corrections = (
        forest.predict(features[: len(old)]).reshape(before.shape),
        forest.oob_prediction_.reshape(after.shape),
    )
    masses = old.mass * (1 if weights is None else weights), new.mass
    means, variance = [], 0.0
    for rows, residuals, correction, mass in zip((old, new), (before, after), corrections, masses, strict=True):
        agreement = (residuals * correction).sum(axis=1)
        means.append(float(np.average(agreement, weights=mass)))
        variance += standard_error((agreement - means[-1]) * mass / mass.sum(), rows.groups)[0] ** 2
    widest = corrections[1][:, corrections[1].std(axis=0).argmax()]
    return Gain(means[1] - means[0], sqrt(variance), min(len(old), len(new)) - 1), widest


def _residuals(p: Predictions) -> Floats:
    if p.task == "regression":
        return np.asarray(p.truth - p.pred)[:, None]
    marks = np.eye(p.class_count)
    if p.score is None or not p.is_probability:
        misses = np.asarray(marks[p.truth] - marks[p.pred])
        return misses[:, 1:] if p.task == "binary" else misses
    return np.asarray((p.truth - p.score)[:, None] if p.score.ndim == 1 else marks[p.truth] - p.score)

"""A few strong models of different kinds. They are also the yardstick of the verdict."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy import sparse
from sklearn import ensemble, svm
from sklearn.calibration import CalibratedClassifierCV

from baho.fitting.estimators import Prediction
from baho.fitting.trial import Trial
from baho.models import edits
from baho.models.hyperparameters import format_settings
from baho.models.named import learner, with_preprocessing, with_standard_target
from baho.models.preprocessing import preprocessing
from baho.models.protocols import Estimator, Settings
from baho.models.spec import Model
from baho.models.structure import steps
from baho.remedies.context import RemedyContext
from baho.remedies.remedy import Remedy
from baho.remedies.search import Candidate, Proposal

_MOST_KERNEL_ROWS = 6_000  # a kernel machine's time grows with their square
_MOST_ROWS_A_TREE = 20_000
_MOST_TREES, _FEWEST_ROUNDS = 750, 50
_BOOSTING_WORK = 2_000_000  # trees × columns × leaves


def other_model(context: RemedyContext) -> Proposal:
    if context.data.frame is not None or sparse.issparse(context.data.X):
        candidates = [
            context.candidate(label, edits.replace(_prepared(estimator, context)), family=family)
            for family, label, estimator in _rivals(context)
        ]
        return Proposal(candidates, combine=partial(_blend, context))
    if len(steps(context.estimator)) > 1:  # only the user's own steps can read this input
        return Proposal(
            [context.candidate(label, edits.swap(rival), family=family) for family, label, rival in _rivals(context)]
        )
    return Proposal(reason="baho's models cannot read this input")


def _prepared(estimator: Estimator, context: RemedyContext) -> Estimator:
    pipeline = with_preprocessing(estimator, context.data)
    if isinstance(estimator, CalibratedClassifierCV) and len(context.numbers.columns) > 100:
        pipeline.set_params(prepare=preprocessing(context.data, "range"))  # as for neighbours
    return pipeline


def _rivals(context: RemedyContext) -> Iterator[tuple[str, str, Estimator]]:
    data, rows, seed = context.data, context.trial.train_rows, context.lab.seed
    regression, wordy = data.task == "regression", bool(data.columns("text")) or sparse.issparse(data.X)

    yield "linear", "linear", learner("linear", data, seed)
    penalty = {"alpha": 100.0} if regression else {"C": 30.0 if wordy else 0.03}
    yield "linear", f"linear ({format_settings(penalty)})", learner("linear", data, seed).set_params(**penalty)

    width = 300 if wordy else len(data.kinds)
    for leaves, rate, rounds in [(6, 0.06, 150), (16, 0.1, 120) if rows < 3_000 else (31, 0.1, 200)]:
        if (boosting := _boosting(context, width, leaves, rate, rounds)) is not None:
            yield "boosting", "boosting", boosting

    options = {"random_state": seed, "max_features": "sqrt" if wordy or width > 100 or not regression else 0.4}
    if rows > _MOST_ROWS_A_TREE:
        options |= {"bootstrap": True, "max_samples": round(_MOST_ROWS_A_TREE / rows, 3)}
    extra_trees = ensemble.ExtraTreesRegressor if regression else ensemble.ExtraTreesClassifier
    yield "forest", "forest", learner("forest", data, seed).set_params(min_samples_leaf=3, **options)
    yield "forest", "extra trees", extra_trees(min_samples_leaf=1 if rows < 5_000 else 2, **options)

    if rows <= _MOST_KERNEL_ROWS:
        machine = CalibratedClassifierCV(svm.SVC(C=5.0), cv=3, ensemble=False)
        yield "kernel", "SVM", with_standard_target(svm.SVR(C=2.0)) if regression else machine


def _boosting(context: RemedyContext, width: int, leaves: int, rate: float, rounds: int) -> Estimator | None:
    """Gradient boosting within a cost limit: fewer rounds at a higher rate for many classes, or None if too costly."""
    trees_a_round = len(context.data.classes) if context.data.task == "multiclass" else 1
    affordable = min(rounds, max(_MOST_TREES // trees_a_round, _FEWEST_ROUNDS))
    if affordable * trees_a_round * width * leaves > _BOOSTING_WORK:
        return None
    return learner("boosting", context.data, context.lab.seed).set_params(
        **_loss_for(context),
        max_leaf_nodes=leaves,
        learning_rate=round(min(rate * rounds / affordable, 0.2), 2),
        max_iter=affordable,
        min_samples_leaf=min(20, max(context.trial.train_rows // 60, 1)),
        max_features=0.5,
        l2_regularization=1.0 if context.data.classes else 0.0,
    )


def _loss_for(context: RemedyContext) -> Settings:
    """A model of the mean is no rival to one of a quantile, nor is one that may predict below zero to one of counts."""
    name, _, level = context.metric.name.partition("@")
    if name == "pinball":
        return {"loss": "quantile", "quantile": float(level)}
    if name.endswith("_deviance"):
        return {"loss": "gamma" if name == "gamma_deviance" else "poisson"}
    return {}


def _blend(context: RemedyContext, leaders: Sequence[Model]) -> Candidate | None:
    """The mean of the leaders' predictions, which is known without another fit."""
    if len(leaders) < 2:
        return None
    names = [leader.label.partition(" (")[0] for leader in leaders]
    members = [(name.replace(" ", "_"), leader.estimator) for name, leader in zip(names, leaders, strict=True)]
    regression = context.data.task == "regression"
    voting = ensemble.VotingRegressor(members) if regression else ensemble.VotingClassifier(members, voting="soft")
    model = context.model.edited(edits.replace(voting), label=" + ".join(names))
    return Candidate(model, members=tuple(leaders), derive=_averaged)


def _averaged(model: Model, members: Sequence[Trial]) -> Trial:
    def mean(predictions: Sequence[Prediction]) -> Prediction:
        if members[0].data.task == "regression":
            return Prediction(np.mean([prediction.pred for prediction in predictions], axis=0))
        score = np.mean([prediction.score for prediction in predictions if prediction.score is not None], axis=0)
        return Prediction((score > 0.5).astype(np.intp) if score.ndim == 1 else score.argmax(axis=1), score, True)

    return members[0].with_predictions(model, map(mean, zip(*(member.predictions for member in members), strict=True)))


REMEDY = Remedy(
    "other_model",
    other_model,
    called_for_by=("high_bias", "high_variance"),
    keeps_model=False,
    is_baseline=True,
    priority=10,
)

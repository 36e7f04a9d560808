"""Other learners in place of the model's own. They are also the yardstick of the verdict."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
from scipy import sparse
from sklearn import ensemble
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from baho.advice.remedies.context import RemedyContext
from baho.advice.remedies.remedy import Remedy
from baho.advice.remedies.rivals import Rival, rivals
from baho.advice.remedies.search import Candidate, Proposal
from baho.learners.editing import edits
from baho.learners.editing.adapting import adapted, unwrapping
from baho.learners.editing.edits import Edit
from baho.learners.named import is_linear, with_preprocessing
from baho.learners.preprocessing import as_arrays, preprocessing
from baho.learners.protocols import Estimator
from baho.learners.spec import Model
from baho.learners.wrappers import find_learner, front_steps, learners, paths
from baho.resampling.estimators import Prediction
from baho.resampling.result import ResampleResult

_WHY = "Another kind of model suits this table better."


def other_model(context: RemedyContext) -> Proposal:
    if not context.model.has_our_preprocessing and context.inputs[0] is None:
        return Proposal(reason="the model's preprocessing failed on a sample")
    found = {
        context.candidate(rival.label, *changes, why=_WHY, family=rival.family): rival
        for rival in rivals(context)
        if (changes := _using(rival.learner, context))
    }
    candidates = [*found, *_on_raw_columns(context)]
    return Proposal(
        candidates,
        "baho's models cannot read this input",
        combine=partial(_blends, context, found),
        leaders=5 if context.is_thorough else 3,
        is_always_confirmed=True,
    )


def _using(learner: Estimator, context: RemedyContext) -> list[Edit]:
    """The edits that put a learner in the model's place, behind the user's own preprocessing."""
    if context.model.has_our_preprocessing:
        return [edits.replace(_prepared(learner, context))]
    given = front_steps(next(paths(context.estimator)))
    last = adapted(learner, context.inputs[0], given, context.learner, clips=_clips(learner, context))
    return [] if last is None else [*unwrapping(context.estimator), edits.swap(last)]


def _clips(learner: Estimator, context: RemedyContext) -> bool:
    """One outlier in new rows would take a line far off. In time, though, to extrapolate is the point."""
    is_dense = not (context.data.columns("text") or sparse.issparse(context.data.X))
    extrapolates = context.data.task == "regression" and any(map(is_linear, learners(learner)))
    return extrapolates and is_dense and context.data.times is None


def _prepared(learner: Estimator, context: RemedyContext) -> Estimator:
    if _clips(learner, context):
        steps = [("clip", MinMaxScaler(clip=True)), ("scale", StandardScaler()), ("model", learner)]
        return as_arrays(Pipeline([("prepare", preprocessing(context.data, "none", dense=True)), *steps]))
    pipeline = with_preprocessing(learner, context.data)
    if isinstance(find_learner(learner)[1], SVC) and len(context.numbers.columns) > 100:
        pipeline.set_params(prepare=preprocessing(context.data, "range"))  # as for neighbours
    return pipeline


def _on_raw_columns(context: RemedyContext) -> Iterator[Candidate]:
    """The user's preprocessing may itself be the fault. These would show that, but are never advised."""
    has_steps = any(front_steps(path) for path in paths(context.estimator))
    if (
        has_steps
        and not context.model.has_our_preprocessing
        and (context.data.frame is not None or sparse.issparse(context.data.X))
    ):
        firsts = {rival.family: rival for rival in reversed(list(rivals(context)))}
        for rival in (firsts["linear"], firsts.get("boosting") or firsts["forest"]):
            raw = context.candidate(
                f"{rival.label} on the raw columns", edits.replace(_prepared(rival.learner, context))
            )
            yield replace(raw, role="yardstick")


def _blends(context: RemedyContext, found: Mapping[Candidate, Rival], leaders: Sequence[Candidate]) -> list[Candidate]:
    """Of all the leaders; or, in a thorough search, of the first with any one or two of the others."""
    best_of_family = {found[leader].family: leader for leader in reversed(leaders)}.values()
    first, *others = sorted(best_of_family, key=leaders.index)
    teams = [others]
    if context.is_thorough:
        teams = [list(team) for size in (1, 2) for team in combinations(others, size)]
    return [_blend(context, found, [first, *team]) for team in teams if team]


def _blend(context: RemedyContext, found: Mapping[Candidate, Rival], leaders: Sequence[Candidate]) -> Candidate:
    """The mean of the leaders' predictions, which is known without another fit."""
    by_name = {found[leader].label.partition(" (")[0]: leader for leader in leaders}
    names = list(by_name)
    members = [(name.replace(" ", "_").lower(), found[by_name[name]].learner) for name in names]
    regression = context.data.task == "regression"
    voting = ensemble.VotingRegressor(members) if regression else ensemble.VotingClassifier(members, voting="soft")
    why = "These models err on different rows, so their mean beats each."
    blend = context.candidate(" + ".join(names), *_using(voting, context), why=why)
    return replace(blend, members=tuple(by_name[name].model for name in names), derive=_averaged, role="blend")


def _averaged(model: Model, members: Sequence[ResampleResult]) -> ResampleResult:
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

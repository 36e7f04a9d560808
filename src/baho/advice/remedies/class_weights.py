"""Let the rare classes count for as much as the common ones."""

from baho.advice.remedies.context import RemedyContext
from baho.advice.remedies.remedy import Remedy
from baho.advice.remedies.search import Proposal
from baho.learners.editing import edits
from baho.learners.hyperparameters import format_settings
from baho.learners.library import is_searched, library_of
from baho.learners.protocols import Settings
from baho.learners.wrappers import has_sampler
from baho.resampling.estimators import class_labels

_SKEWED = 1.5
_WHY = "The classes differ in size: change how much each counts"


def class_weights(context: RemedyContext) -> Proposal | None:
    counts = context.data.class_counts
    if not len(counts):
        return None
    if counts.max() / counts[counts > 0].min() < _SKEWED:
        return Proposal(reason="the classes are of like size")
    if has_sampler(context.estimator):
        return Proposal(reason="a sampler balances the classes already")
    labels = class_labels(context.estimator, context.data).tolist()
    sizes = {label: int(count) for label, count in zip(labels, counts, strict=True) if count}
    moves = library_of(context.estimator).class_weights(sizes)
    free = [move for move in moves if not is_searched(move, context.estimator)]
    reason = "the model's own search chooses them" if moves else "the model takes no class weights"
    return Proposal([context.candidate(_summary(move), edits.set_params(**move), why=_WHY) for move in free], reason)


def _summary(move: Settings) -> str:
    weights = move.get("class_weight")
    return f"the rare class × {max(weights.values()):g}" if isinstance(weights, dict) else format_settings(move)


REMEDY = Remedy("class_weights", class_weights, called_for_by=("skewed_classes",), moves_threshold=True, priority=60)

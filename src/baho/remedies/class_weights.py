"""Let the rare classes count for as much as the common ones."""

from baho.fitting.estimators import class_labels
from baho.models import edits
from baho.models.structure import find_learner, settings
from baho.remedies.context import RemedyContext
from baho.remedies.search import Proposal

_SKEWED = 1.5


def class_weights(context: RemedyContext) -> Proposal | None:
    counts = context.data.class_counts
    if not len(counts):
        return None
    skew = counts.max() / counts[counts > 0].min()
    if skew < _SKEWED:
        return Proposal(reason="the classes are of like size")
    own = settings(find_learner(context.model.estimator)[1])
    labels = class_labels(context.model.estimator, context.data)
    if "class_weight" in own:
        candidates = [
            context.with_settings({"class_weight": None if own["class_weight"] == "balanced" else "balanced"})
        ]
        if (
            len(counts) == 2
            and skew > 4
            and "HistGradient" not in type(find_learner(context.model.estimator)[1]).__name__
        ):
            halfway = dict(zip(labels.tolist(), (counts.max() / counts).round(1) ** 0.5, strict=True))
            weights = {label: round(float(weight), 1) for label, weight in halfway.items()}
            summary = f"the rare class × {max(weights.values()):g}"
            candidates.append(context.candidate(summary, edits.set_params(class_weight=weights)))
        return Proposal(candidates)
    if "scale_pos_weight" in own and len(counts) == 2:
        ratio = float(counts[labels.argmin()] / counts[labels.argmax()])
        return Proposal(
            [context.with_settings({"scale_pos_weight": float(f"{ratio**power:.2g}")}) for power in (1, 0.5)]
        )
    return Proposal(reason="the model takes no class weights")

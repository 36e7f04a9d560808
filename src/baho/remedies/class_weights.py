"""Let the rare classes count for as much as the common ones."""

from baho.fitting.estimators import class_labels
from baho.models import edits
from baho.models.structure import base_classes, settings
from baho.remedies.context import RemedyContext
from baho.remedies.remedy import Remedy
from baho.remedies.search import Proposal

_SKEWED = 1.5


def class_weights(context: RemedyContext) -> Proposal | None:
    counts = context.data.class_counts
    if not len(counts):
        return None
    skew = counts.max() / counts[counts > 0].min()
    if skew < _SKEWED:
        return Proposal(reason="the classes are of like size")
    own = settings(context.learner)
    labels = class_labels(context.estimator, context.data)
    if "class_weight" in own:
        candidates = [
            context.with_settings({"class_weight": None if own["class_weight"] == "balanced" else "balanced"})
        ]
        if len(counts) == 2 and skew > 4 and "BaseHistGradientBoosting" not in base_classes(context.learner):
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


REMEDY = Remedy("class_weights", class_weights, moves_threshold=True, priority=60)

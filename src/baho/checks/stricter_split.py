"""The finding that groups and time share: a stricter split gives a lower score."""

from collections.abc import Sequence

from baho.checks.context import NOTABLE, SERIOUS, CheckContext
from baho.data.dataset import Dataset
from baho.data.splits import Fold
from baho.report.findings import Finding


def split_finding(
    context: CheckContext,
    data: Dataset,
    folds: Sequence[Fold],
    *,
    code: str,
    column: str,
    fact: str,
    split: str,
    advice: str,
) -> Finding | None:
    """It is serious if the user's model's score is inflated, or a stronger one of the kind that baho may advise."""
    own, probe = context.compare_splits(data, folds)
    if probe and probe.share < NOTABLE:
        probe = None
    share = max((found.share for found in (own, probe) if found), default=0.0)
    if share < NOTABLE:
        return None
    effects = []
    evidence: dict[str, float] = {}
    if own:
        inflated, honest = own.figures()
        effects.append(f"{context.metric_name} goes from {inflated} to {honest}")
        evidence |= {"random_score": own.inflated, "honest_score": own.honest}
    if probe:
        inflated, honest = probe.figures()
        effects.append(f"for a small forest it goes from {inflated} to {honest}")
        evidence |= {"forest_random_score": probe.inflated, "forest_honest_score": probe.honest}
    whom = "the score" if own and own.share >= NOTABLE else "flexible models"
    message = f"{fact}, and a random split flatters {whom}: {split}, {', and '.join(effects)}. {advice}"
    return Finding(code, message, (column,), evidence, serious=share >= SERIOUS)

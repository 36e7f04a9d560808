"""The proof that groups, time and near copies share: a stricter split gives a lower score."""

from baho.checks.context import CheckContext
from baho.checks.repair import SERIOUS, Repair
from baho.report.findings import Finding


def split_finding(
    context: CheckContext, repair: Repair, *, code: str, fact: str, columns: tuple[str, ...] = (), margins: float = 1.0
) -> Finding | None:
    """A finding if the user's model is inflated, or a stronger one of the kind that baho may advise."""
    honest = context.repaired(repair)
    effects = (context.inflation, context.probe_inflation)
    if any((found := effect(honest)) and found.reaches(SERIOUS, margins) for effect in effects):
        return Finding(code, f"{fact}.", columns, serious=True)
    return None

"""The proof that groups, time and near copies share: a stricter split gives a lower score."""

from baho.checks.context import CheckContext
from baho.checks.repair import SERIOUS, Repair
from baho.report.findings import Finding
from baho.report.numbers import alike


def split_finding(
    context: CheckContext, repair: Repair, *, code: str, fact: str, columns: tuple[str, ...] = (), margins: float = 1.0
) -> Finding | None:
    """A finding if the user's model is inflated, or a stronger one of the kind that baho may advise."""
    honest = context.repaired(repair)
    if (own := context.inflation(honest)) and own.reaches(SERIOUS, margins):
        return Finding(code, f"{fact}, and a random split inflates the score.", columns, serious=True)
    probe = context.probe_inflation(honest)
    if probe is None or not probe.reaches(SERIOUS, margins):
        return None
    inflated, lower = alike(probe.inflated, probe.honest)
    message = (
        f"{fact}, and a random split inflates flexible models: a small forest scores {inflated} in place of {lower}."
    )
    evidence = {"forest_random_score": probe.inflated, "forest_honest_score": probe.honest}
    return Finding(code, message, columns, evidence, serious=True)

"""The fit stopped before it had converged."""

from contextlib import suppress
from math import isfinite

from baho.checks.check import Check, OutOfTimeError, Passed, Result
from baho.checks.context import CheckContext
from baho.checks.inflation import measure_inflation
from baho.checks.repair import NOTABLE
from baho.report.findings import Finding
from baho.report.numbers import alike

_CODE = "not_converged"
_FACTOR, _FEWEST_ITERATIONS = 5, 1_000


def not_converged(context: CheckContext) -> Result:
    result = context.result
    if result.converged:
        return Passed("No fit warned that it had not converged.")
    stopped = sum(not fit.converged for fit in result.fits)
    fact = f"The model stopped before it converged, in {stopped} of {len(result.fits)} fits"
    evidence = {"fits": float(stopped)}
    limit = result.model.settings.get("max_iter")
    if isinstance(limit, int) and limit > 0:
        more = max(_FACTOR * limit, _FEWEST_ITERATIONS)
        with suppress(OutOfTimeError):
            longer = context.run(result.model.with_settings({"max_iter": more}), result.folds)
            if (found := measure_inflation(longer, result, context.metric)) and isfinite(found.inflated + found.honest):
                after, before = alike(found.inflated, found.honest)
                change = f"stays {before}" if after == before else f"goes from {before} to {after}"
                still = "" if longer.converged else ", and it still does not converge: scale the columns, or regularize"
                message = f"{fact}. With max_iter={more}, {context.metric_name} {change}{still}."
                evidence |= {"max_iter": float(more), "score": found.honest, "score_with_more": found.inflated}
                return Finding(_CODE, message, evidence=evidence, serious=found.share >= NOTABLE)
    return Finding(
        _CODE, f"{fact}, so it may underfit. Allow more iterations, or scale the columns.", evidence=evidence
    )


CHECK = Check("not_converged", not_converged, priority=80)

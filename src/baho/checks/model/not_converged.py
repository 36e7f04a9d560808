"""The fit stopped before it had converged."""

from contextlib import suppress

from baho.checks.check import Check, OutOfTimeError, Passed, Result
from baho.checks.context import NOTABLE, CheckContext
from baho.models import edits
from baho.models.structure import find_learner, settings
from baho.report.findings import Finding

_CODE = "not_converged"
_FACTOR, _FEWEST_ITERATIONS = 5, 1_000


def not_converged(context: CheckContext) -> Result:
    trial = context.trial
    if trial.converged:
        return Passed("No fit warned that it had not converged.")
    stopped = sum(not fit.converged for fit in trial.fits)
    fact = f"The model stopped before it converged, in {stopped} of {len(trial.fits)} fits"
    evidence = {"fits": float(stopped)}
    limit = settings(find_learner(trial.model.estimator)[1]).get("max_iter")
    if isinstance(limit, int) and limit > 0:
        more = max(_FACTOR * limit, _FEWEST_ITERATIONS)
        with suppress(OutOfTimeError):
            longer = context.run(trial.model.edited(edits.set_params(max_iter=more)), trial.folds)
            if found := context.inflation(longer, trial):
                after, before = found.figures()
                change = f"stays {before}" if after == before else f"goes from {before} to {after}"
                still = "" if longer.converged else ", and it still does not converge: scale the columns, or regularize"
                message = f"{fact}. With max_iter={more}, {context.metric_name} {change}{still}."
                evidence |= {"max_iter": float(more), "score": found.honest, "score_with_more": found.inflated}
                return Finding(_CODE, message, evidence=evidence, serious=found.share >= NOTABLE)
    return Finding(
        _CODE, f"{fact}, so it may underfit. Allow more iterations, or scale the columns.", evidence=evidence
    )


CHECK = Check("not_converged", not_converged, priority=80)

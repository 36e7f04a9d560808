"""The losses that a regressor can be trained for, and which of them a metric calls for."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Objective:
    kind: Literal["squared", "absolute", "percentage", "quantile", "poisson", "gamma", "tweedie"]
    parameter: float | None = None  # the quantile, or the power

    @property
    def nearest(self) -> "Objective":
        """For a learner that lacks this one."""
        return Objective("poisson" if self.is_of_the_mean else "absolute")

    @property
    def is_of_the_mean(self) -> bool:
        return self.kind not in ("absolute", "percentage", "quantile")


_OF_METRICS = {
    **dict.fromkeys(["mse", "rmse", "r2"], Objective("squared")),
    **dict.fromkeys(["mae", "median_ae"], Objective("absolute")),
    "mape": Objective("percentage"),
    "poisson_deviance": Objective("poisson"),
    "gamma_deviance": Objective("gamma"),
}


def objective_for(metric: str) -> Objective | None:
    """The loss whose minimum is the metric's best, by the metric's name; None for a user's scorer."""
    family, _, parameter = metric.partition("@")
    if parameter and family in ("pinball", "coverage", "tweedie_deviance"):
        return Objective("tweedie" if family == "tweedie_deviance" else "quantile", float(parameter))
    return _OF_METRICS.get(metric)

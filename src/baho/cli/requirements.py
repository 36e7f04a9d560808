"""--require: rules that a report must meet, so that a build can depend on them."""

import operator
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from baho.errors import InputError, suggest

if TYPE_CHECKING:
    from baho.report.report import Report

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_RULE = re.compile(
    r"(test\.)?(\w+(?:[@.]\d*\.?\d+)?)(?:\.(value|low|high))?(>=|<=|>|<)([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)"
)


@dataclass(frozen=True)
class Requirement:
    text: str
    on_test: bool
    metric: str
    part: str
    comparison: str
    bound: float

    def failure(self, report: "Report") -> str | None:
        """Why the report does not meet the rule. A figure that is undefined or absent meets none."""
        estimate = (report.test_metrics if self.on_test else report.metrics).get(self.metric)
        if estimate is None:
            return f"the report has no {self.metric}{' on test rows' if self.on_test else ''}"
        figure = getattr(estimate, self.part)
        subject = self.metric if self.part == "value" else f"{self.metric}.{self.part}"
        if figure is None:
            return f"{subject} is undefined ({(estimate.reason or 'it has no interval').rstrip('.')})"
        if _COMPARISONS[self.comparison](figure, self.bound):
            return None
        return f"{subject} is {figure if float(f'{figure:.4g}') == self.bound else f'{figure:.4g}'}"


def parse_requirement(text: str, headline: str | None, opens_test: bool) -> Requirement:
    from baho.metrics.registry import METRICS

    if not (rule := _RULE.fullmatch("".join(text.lower().split()).replace("≥", ">=").replace("≤", "<="))):
        raise InputError(
            f'--require "{text}" is no rule. Write it in quotes, as "recall>=0.8", "recall.low>=0.8" or "mae.high<5".'
        )
    on_test, metric, part, comparison, bound = rule.groups()
    if metric not in METRICS and metric != headline:
        raise InputError(f'--require "{text}" names no metric. {suggest(metric, METRICS)}')
    if on_test and not opens_test:
        raise InputError(f'--require "{text}" needs test rows, and this run opens none. Leave out "test.".')
    return Requirement(text, bool(on_test), metric, part or "value", comparison, float(bound))

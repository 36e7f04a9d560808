"""The report as it forms, for whoever is watching the run."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from baho.advice.skill import most_sensitive
from baho.advice.study import Study
from baho.advice.verdict import judge, score_gap
from baho.checks.outcome import CheckedTask
from baho.inspection.reporting import add_run, add_scores, start_report
from baho.learners.learner import BaseLearner
from baho.report.builder import ReportBuilder
from baho.report.conclusions import Verdict
from baho.report.report import Watcher
from baho.resampling.queries import Query
from baho.resampling.resampling import Request, Resampling
from baho.resampling.result import ResampleResult
from baho.resampling.validation import validate

# About what share of a diagnosis's time has passed by each of these points.
_DONE = {"score": 0.06, "checks": 0.15, "rivals": 0.35, "remedies": 0.7}


@dataclass
class InterimReports:
    """Shows a watcher the score, then the checks, then the advice so far. Without a watcher it only validates."""

    resampling: Resampling
    foresees_end: bool = True  # of a run that has no budget
    _latest: ReportBuilder | None = None
    _began: float = field(default_factory=time.time)

    def validate(
        self, model: BaseLearner, queries: Sequence[Query] = (), meanwhile: Sequence[Request] = ()
    ) -> ResampleResult:
        """The model's result, of which the first repeat is shown before the others are fitted."""
        resampling, metric = self.resampling, self.resampling.metric
        if isinstance(resampling.run.progress, Watcher):
            first = validate(resampling.on(resampling.data, resampling.first_repeat), model, metric, queries, meanwhile)
            fitting = first.fit_seconds * len(first.folds) / resampling.run.workers.count
            self._began = time.time() - fitting  # the workers' start-up says nothing of the time that is left
            self._latest = start_report("diagnose", resampling)
            add_run(self._latest, resampling)
            add_scores(self._latest, first, metric)
            self._show("score")
        return validate(resampling, model, metric, queries, meanwhile)

    def checked(self, checked: CheckedTask) -> None:
        if self._latest:
            self._latest.add_checks(checked.checked)
            self._add_verdict(checked, None)
            self._show("checks")

    def examining(self, checked: CheckedTask) -> Callable[[Study], None] | None:
        def show(study: Study) -> None:
            assert self._latest is not None
            scale = most_sensitive(study.scale)
            verdict = judge(score_gap(scale, None), headline=self.resampling.metric.name, untried=study.untried)
            self._latest.advice = tuple(study.advice)
            self._add_verdict(checked, verdict)
            self._show("rivals" if len(study.searches) < 2 else "remedies")

        return show if self._latest else None

    def _add_verdict(self, checked: CheckedTask, verdict: Verdict | None) -> None:
        assert self._latest is not None
        add_scores(self._latest, checked.repaired.result, self.resampling.metric)
        self._latest.verdict = verdict
        checked.add_to(self._latest)

    def _show(self, point: str) -> None:
        done = _DONE[point]
        foreseen = (time.time() - self._began) * (1 - done) / done if self.foresees_end else math.inf
        left = min(foreseen, self.resampling.run.clock.seconds_left)
        if self._latest and isinstance(self.resampling.run.progress, Watcher):
            self.resampling.run.progress.show(self._latest.build(), left if math.isfinite(left) else None)

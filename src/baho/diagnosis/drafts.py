"""The report as it forms, for whoever is watching the run."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from baho.checks.trust import Trust
from baho.diagnosis.examination import Examination
from baho.diagnosis.verdict import judge, score_gap
from baho.diagnosis.yardstick import most_sensitive
from baho.evaluation.trial_summary import add_run, add_scores, start_report
from baho.fitting.lab import Lab, Request
from baho.fitting.queries import Query
from baho.fitting.trial import Trial
from baho.fitting.validation import validate
from baho.models.spec import Model
from baho.report.builder import ReportBuilder
from baho.report.progress import Watcher

# About what share of a diagnosis's time has passed by each of these points.
_DONE = {"score": 0.06, "checks": 0.15, "rivals": 0.35, "remedies": 0.7}


@dataclass
class Drafts:
    lab: Lab
    foresees_end: bool = True  # of a run that has no budget
    _latest: ReportBuilder | None = None
    _began: float = field(default_factory=time.time)

    def validate(self, model: Model, queries: Sequence[Query] = (), meanwhile: Sequence[Request] = ()) -> Trial:
        """The model's trial, of which the first repeat is shown before the others are fitted."""
        lab, metric = self.lab, self.lab.metric
        if isinstance(lab.run.progress, Watcher):
            first = validate(lab.on(lab.data, lab.first_repeat), model, metric, queries, meanwhile)
            self._began = time.time() - first.fit_seconds * len(first.folds) / lab.run.workers.count  # no start-up
            self._latest = start_report("diagnose", lab)
            add_run(self._latest, lab)
            add_scores(self._latest, first, metric)
            self._show("score")
        return validate(lab, model, metric, queries, meanwhile)

    def checked(self, trust: Trust) -> None:
        if self._latest:
            add_scores(self._latest, trust.repaired.trial, self.lab.metric)
            trust.mark_trusted(self._latest)
            self._latest.add_checks(trust.checked)
            self._latest.verdict = trust.verdict()
            self._show("checks")

    def examining(self, trust: Trust) -> Callable[[Examination], None] | None:
        def show(exam: Examination) -> None:
            assert self._latest is not None
            scale = most_sensitive(exam.yardstick, exam.finalists)
            verdict = judge(score_gap(scale, None), headline=self.lab.metric.name, untried=exam.untried)
            self._latest.verdict, self._latest.advice = trust.verdict(verdict), tuple(exam.advice)
            self._show("rivals" if len(exam.searches) < 2 else "remedies")

        return show if self._latest else None

    def _show(self, point: str) -> None:
        done = _DONE[point]
        foreseen = (time.time() - self._began) * (1 - done) / done if self.foresees_end else math.inf
        left = min(foreseen, self.lab.run.clock.seconds_left)
        if self._latest and isinstance(self.lab.run.progress, Watcher):
            self.lab.run.progress.show(self._latest.build(), left if math.isfinite(left) else None)

"""The report as it forms, for whoever is watching the run."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace as amend

from baho.checks.trust import Trust
from baho.diagnosis.examination import Examination
from baho.diagnosis.verdict import judge, score_gap
from baho.diagnosis.yardstick import most_sensitive
from baho.evaluation.trial_summary import run_part, score_part
from baho.fitting.lab import Lab, Request
from baho.fitting.problem import Problem
from baho.fitting.queries import Query
from baho.fitting.trial import Trial
from baho.fitting.validation import validate
from baho.models.spec import Model
from baho.report.progress import Watcher
from baho.report.report import Report

# About what share of a diagnosis's time has passed by each of these points.
_DONE = {"score": 0.06, "checks": 0.15, "rivals": 0.35, "remedies": 0.7}


@dataclass
class Drafts:
    problem: Problem
    lab: Lab
    foresees_end: bool = True  # of a run that has no budget
    _latest: Report | None = None
    _began: float = field(default_factory=time.time)

    def validate(self, model: Model, queries: Sequence[Query] = (), meanwhile: Sequence[Request] = ()) -> Trial:
        """The model's trial, of which the first repeat is shown before the others are fitted."""
        lab, metric = self.lab, self.problem.metric
        if isinstance(lab.progress, Watcher):
            first = validate(lab.on(lab.data, lab.first_repeat), model, metric, queries, meanwhile)
            self._began = time.time() - first.fit_seconds * len(first.folds) / lab.workers.count  # no start-up
            self._show("score", Report(verb="diagnose", **run_part(self.problem, lab), **score_part(first, metric)))
        return validate(lab, model, metric, queries, meanwhile)

    def checked(self, trust: Trust) -> None:
        if self._latest:
            scores = trust.scores(score_part(trust.repaired.trial, self.problem.metric))
            self._show("checks", amend(self._latest, **scores, **trust.checked.part, verdict=trust.verdict()))

    def examining(self, trust: Trust) -> Callable[[Examination], None] | None:
        def show(exam: Examination) -> None:
            assert self._latest is not None
            scale = most_sensitive(exam.yardstick, exam.finalists)
            verdict = judge(score_gap(scale, None), headline=self.problem.metric.name, untried=exam.untried)
            draft = amend(self._latest, verdict=trust.verdict(verdict), advice=tuple(exam.advice))
            self._show("rivals" if len(exam.searches) < 2 else "remedies", draft)

        return show if self._latest else None

    def _show(self, point: str, draft: Report) -> None:
        self._latest, done = draft, _DONE[point]
        foreseen = (time.time() - self._began) * (1 - done) / done if self.foresees_end else math.inf
        left = min(foreseen, self.lab.clock.seconds_left)
        if isinstance(self.lab.progress, Watcher):
            self.lab.progress.show(draft, left if math.isfinite(left) else None)

"""Can the score be believed? Each check runs on the table as repaired so far, and a refit measures each defect."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from msgspec.structs import replace as amend

from baho.checks.catalogue import built_in, own_checks
from baho.checks.check import OutOfTimeError
from baho.checks.context import CheckContext
from baho.checks.inflation import ScoreInflation
from baho.checks.repair import SERIOUS, Repair, leave_out
from baho.checks.runner import run_checks
from baho.data.kinds import find_features
from baho.errors import UserCodeError
from baho.learners.learner import Learner
from baho.report import numbers
from baho.report.builder import ReportBuilder
from baho.report.conclusions import Verdict
from baho.report.findings import Checked, CheckResult, Finding
from baho.resampling import scoring
from baho.resampling.resampling import Resampling


@dataclass(frozen=True)
class Trust:
    given: CheckContext
    repaired: CheckContext  # `given` itself, where nothing was repaired
    repairs: tuple[Repair, ...]
    checked: Checked
    suspicion: Verdict | None
    unrepaired: tuple[str, ...] = ()  # the codes of the findings whose repair failed

    def with_own(self, model: Learner) -> Checked:
        """Its findings, and those of the user's checks that repair nothing."""
        options = self.given.resampling.run.options
        plain = [check for check in own_checks(options["checks"]) if not check.repair]
        with self.repaired.resampling.run.clock.without_budget():
            return self.checked + run_checks(plain, replace(self.repaired, model=model), options["ignore"])

    def verdict(self, after_repair: Verdict | None = None) -> Verdict | None:
        if after_repair and self.unrepaired:
            message = f"The effect of the finding {self.unrepaired[0]} could not be measured, so the score may mislead."
            after_repair = Verdict("inconclusive", message)
        return amend(self.suspicion, after_repair=after_repair) if self.suspicion else after_repair

    def mark_trusted(self, report: ReportBuilder) -> None:
        """Moves a score that was measured on the repaired table to `trusted`, beside that of the table as given."""
        if not self.repairs:
            return
        as_given = scoring.validation_estimate(self.given.result, self.given.metric)
        report.scores = amend(report.scores, validation=as_given, trusted=report.scores.validation)
        if ways := [each.way_out for each in self.repairs if each.groups is not None or each.times is not None]:
            warning = f"The test rows were sealed at random, so this score has the defect still. {' '.join(ways)}"
            report.test_metrics = {name: amend(each, warning=warning) for name, each in report.test_metrics.items()}
            report.scores = amend(report.scores, test=report.test_metrics.get(report.metric))


def check_table(resampling: Resampling, model: Learner) -> Trust:
    """Runs the checks of the table, and those of the user's own that have a repair. No budget cuts them short."""
    options = resampling.run.options
    own, ignore, named = own_checks(options["checks"]), options["ignore"], list(options["trust"])
    trusted = frozenset(find_features(resampling.data.X, resampling.data.frame, named) if named else ())
    given = CheckContext(
        resampling, model, resampling.metric, trusted, resampling.folds if resampling.folds_are_given else None
    )
    checks = sorted([*built_in("table"), *(check for check in own if check.repair)], key=lambda check: check.priority)
    context, checked, repairs = given, Checked(), dict[int, Repair]()
    findings: list[Finding] = []
    unrepaired: list[str] = []
    with resampling.run.clock.without_budget():
        for check in checks:
            found = run_checks([check], context, ignore)
            try:
                for finding in found.findings:
                    findings.append(finding)
                    if check.repair and (repair := check.repair(context, finding)):
                        repaired = context.repaired(repair)
                        if repaired.failure:
                            findings[-1] = _unrepaired(finding, repair, repaired.failure)
                            unrepaired.append(finding.code)
                        else:
                            context, repairs[len(findings) - 1] = repaired, repair
            except UserCodeError as error:
                found = Checked(results=(CheckResult(check.code, "crashed", f"Its repair failed. {error}"),))
            except OutOfTimeError:
                pass  # the finding stands without its repair, in a report that is marked as partial
            checked += Checked(results=found.results)
        try:
            suspicion = _weigh(given, context, repairs, findings) if repairs else None
        except OutOfTimeError:
            suspicion = None
    return Trust(
        given, context, tuple(repairs.values()), checked + Checked(tuple(findings)), suspicion, tuple(unrepaired)
    )


def _unrepaired(finding: Finding, repair: Repair, failure: str) -> Finding:
    message = f"{finding.message} The score {repair.label} could not be measured. {failure} {repair.way_out}"
    return amend(finding, message=message, serious=True)


def _weigh(
    given: CheckContext, repaired: CheckContext, repairs: dict[int, Repair], findings: list[Finding]
) -> Verdict | None:
    """Adds each defect's effect to its finding, and gives the verdict if the score rests on them.

    One defect can hide another, so each is measured with all the others repaired.
    """
    facts, causes = {place: findings[place] for place in repairs}, []
    for place, repair in repairs.items():
        others = [other for other in repairs.values() if other is not repair]
        effect = (given.repaired(*others) if others else given).inflation(repaired)
        findings[place] = _with_effect(findings[place], repair, effect, given.metric_name, alone=not others)
        if repair.unfreezes or (effect and effect.reaches(repair.min_share)):
            causes.append(place)
    overall, how = given.inflation(repaired), _labels(repairs.values())
    if not (causes or (overall and overall.reaches(SERIOUS))):
        given.resampling.run.note(f"All figures are measured {how}.")
        return None
    before, after = (scoring.validation_estimate(each.result, given.metric) for each in (given, repaired))
    causes = causes or list(repairs)
    sentences = [
        f"{given.metric_name} {numbers.point(before)} cannot be believed.",
        *(facts[place].message for place in causes),
        f"{how[0].upper()}{how[1:]}, {given.model.label} scores {numbers.full(after)},",
        "and all below is measured that way.",
        *(repairs[place].way_out for place in causes),
    ]
    return Verdict("suspect", " ".join(sentences), causes=tuple(facts[place].code for place in causes))


def _labels(repairs: Collection[Repair]) -> str:
    columns = [name for repair in repairs for name in repair.columns]
    labels = [leave_out(columns).label] if columns else []
    return ", and ".join([*labels, *(repair.label for repair in repairs if not repair.columns)])


def _with_effect(
    finding: Finding, repair: Repair, effect: ScoreInflation | None, metric: str, *, alone: bool
) -> Finding:
    if effect is None or not np.isfinite(effect.inflated + effect.honest):
        return amend(finding, message=f"{finding.message} {repair.way_out}")
    inflated, honest = numbers.alike(effect.inflated, effect.honest)
    change = f"is {honest}, " + ("as now" if honest == inflated else f"not {inflated}")
    sentence = (
        f"{repair.label[0].upper()}{repair.label[1:]}{'' if alone else ' (and the other repairs)'}, {metric} {change}."
    )
    names = ("score", "score_without") if repair.columns else ("random_score", "honest_score")
    return amend(
        finding,
        message=f"{finding.message} {sentence} {repair.way_out}",
        evidence=finding.evidence | dict(zip(names, (effect.inflated, effect.honest), strict=True)),
        serious=finding.serious or effect.reaches(repair.min_share),
    )

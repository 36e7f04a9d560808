"""The records of what each verb concludes: verdict, advice, forecast, selection, comparison and shift."""

from typing import Any, Literal

from baho.report.estimates import Estimate, Label, Outcome, Record
from baho.report.inspection import Segment

VerdictKind = Literal["high_bias", "high_variance", "good_fit", "no_signal", "inconclusive", "suspect"]
# A gain that is real but under the tolerance, one that the interval rules out, or neither.
Effect = Literal["small", "none", "unknown"]
MORE_DATA = "more_data"  # the one piece of advice that is a forecast, and changes no model
LAGS = "lags"  # the one that changes the table too
RETRAIN = "retrain"  # of an audit: the one whose code fits the model again
OUT_OF_TIME = "there was no time left"  # why a fit was not made, or a remedy not tried

ShiftKind = Literal["none", "broken_column", "population", "class_share", "relation"]

Subject = Literal["data", "settings", "verdict", "findings"]


class Verdict(Record, frozen=True):
    kind: VerdictKind
    message: str  # the evidence, in one or two sentences; it does not repeat the kind
    causes: tuple[str, ...] = ()  # the codes of the findings that make a score suspect
    after_repair: "Verdict | None" = None  # of a suspect score: the verdict on the repaired table


class Shortfall(Record, frozen=True):
    """The distance from the model's score up to the yardstick, and what could close it."""

    yardstick: float  # the best score seen, or the user's reference
    yardstick_name: str
    bias: float  # in the metric's units, never negative; bias + variance is the whole distance
    variance: float
    features_suffice: bool | None  # None where the data cannot tell
    has_capacity: bool | None  # whether this model can use more rows
    message: str


class Gaps(Record, frozen=True):
    """The score that predictions lose at each step, in the metric's units. Positive is a loss."""

    bias: Estimate  # from the reference to the training rows,
    variance: Estimate  # from those to the validation rows,
    overfitting: Estimate  # and from those, which made the choices, to the test rows

    @property
    def of_the_fit(self) -> tuple[Estimate, Estimate]:
        return self.bias, self.variance


class Advice(Record, frozen=True):
    remedy: str
    outcome: Outcome
    gain: Estimate  # positive is better; for `more_data` it is a forecast
    summary: str = ""  # what was tried, such as "min_samples_leaf=40"
    reason: str | None = None  # why it was not tried, or why a gain above zero is still unclear
    change: dict[str, Any] | None = None
    code: str | None = None
    before: float | None = None  # the score without the change,
    after: float | None = None  # and that score moved by the gain
    effect: Effect | None = None  # of advice that is unclear
    is_best_bet: bool = False  # where no change helps: the one to try first, though its gain is unproven


class LearningPoint(Record, frozen=True):
    rows: int
    train: Estimate
    validation: Estimate


class SettingPoint(Record, frozen=True):
    label: str  # the setting's value, as text: it may be "None"
    train: Estimate
    validation: Estimate


class ValidationCurve(Record, frozen=True):
    """Scores along one setting, from the simplest model (bias) to the most flexible (variance)."""

    setting: str
    points: tuple[SettingPoint, ...]
    current: int | None = None  # the point that is the model as given, or as chosen
    best: int | None = None
    note: str | None = None  # how its fits differ from those of the headline


class Step(Record, frozen=True):
    advice: Advice
    validation: Estimate  # after the step


class Improvement(Record, frozen=True):
    """The steps of `improve`. The rest of its report is about the last model."""

    first_model: str
    first_validation: Estimate
    steps: tuple[Step, ...]
    stopped: str  # why there is no further step
    first_test: Estimate
    test_gain: Estimate  # of the last model over the first, paired
    code: str
    seconds_needed: int | None = None  # about the budget that it needs, where the one given bought no step


def not_tried(remedy: str, reason: str) -> Advice:
    return Advice(remedy, "not_tried", Estimate(reason=reason), reason=reason)


class ForecastPoint(Record, frozen=True):
    rows: int  # training rows
    score: Estimate  # its `warning` says when the curve is too erratic to extend


class Goal(Record, frozen=True):
    """The training rows that a score needs; or, for a training log, the steps. None stands for "not within reach"."""

    score: float
    rows: int | None
    fewest_rows: int | None
    most_rows: int | None
    message: str
    steps: float | None = None
    fewest_steps: float | None = None
    most_steps: float | None = None


class CandidateScore(Record, frozen=True):
    settings: dict[str, Any]
    train: float | None
    validation: float | None
    failure: str | None = None


class Selection(Record, frozen=True):
    best: dict[str, Any]
    simplest: dict[str, Any]  # the simplest candidate that is no worse than the best
    candidates: tuple[CandidateScore, ...]
    curves: tuple[ValidationCurve, ...]  # along each setting, through the best candidate
    optimism: float  # the winner's selection bias; `scores.validation` is corrected for it
    code: str


class Comparison(Record, frozen=True):
    name: str
    gain: Estimate  # over `against`
    outcome: Outcome
    score: Estimate
    rows_to_settle: int | None = None  # about how many rows would settle an unclear outcome
    reason: str | None = None
    metrics: dict[str, Estimate] = {}  # noqa: RUF012 - every metric of this model
    against: str | None = None  # the same model with all its columns; None for the first, which `Report.model` names
    segments: tuple[Segment, ...] = ()
    without: tuple[str, ...] = ()  # the columns that were left out of `against`
    is_untested: bool = False  # `against` makes no use of them, so their worth is open; `reason` says so
    gain_over_first: Estimate | None = None  # where `against` is a further model, whose gain says nothing of the first
    outcome_over_first: Outcome | None = None


class ColumnShift(Record, frozen=True):
    """A column that is to blame, with its old and its new distribution."""

    name: str
    change: str  # such as "38% missing, was 0%"
    cost: Estimate  # the score that it loses; positive is a loss
    bins: tuple[str, ...]
    old: tuple[float, ...]  # the share of the rows in each bin
    new: tuple[float, ...]


class Cause(Record, frozen=True):
    """One part of the drop from the validation rows to the new ones."""

    kind: ShiftKind
    cost: Estimate  # the score that it loses; positive is a loss


class ClassShare(Record, frozen=True):
    label: Label
    old: float
    new: float  # estimated, where the new rows have no labels


class Shift(Record, frozen=True):
    kind: ShiftKind  # of the costliest cause
    message: str  # the evidence; it does not repeat the kind
    columns: tuple[str, ...]  # the costliest first
    expected: Estimate  # on the new rows, without their labels
    assumption: str  # of `expected`
    variance: Estimate  # the score lost from training rows to validation rows,
    mismatch: Estimate  # and from validation rows to new rows
    details: tuple[ColumnShift, ...] = ()
    causes: tuple[Cause, ...] = ()  # the costliest first
    shares: tuple[ClassShare, ...] = ()  # where they are a cause
    threshold: float | None = None  # that suits the new shares of two classes
    inspects_new_rows: bool = False  # for the report's importances and profiles; or else the training rows


class Change(Record, frozen=True):
    """One way in which two runs differ. A side is empty where that run has no such thing."""

    subject: Subject
    name: str
    old: str
    new: str

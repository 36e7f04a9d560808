"""What `diagnose` and `improve` conclude."""

from typing import Any, Literal

from baho.report.estimates import Estimate, Outcome, Record

VerdictKind = Literal["high_bias", "high_variance", "good_fit", "no_signal", "inconclusive", "suspect"]
# A gain that is real but under the tolerance, one that the interval rules out, or neither.
Effect = Literal["small", "none", "unknown"]
MORE_DATA = "more_data"  # the one piece of advice that is a forecast, and changes no model
LAGS = "lags"  # the one that changes the table too


class Split(Record, frozen=True):
    kind: Literal["random", "group", "time", "column"]
    train_rows: int  # of one validation fit
    validation_rows: int  # that were predicted out of fold
    test_rows: int
    folds: int
    repeats: int
    description: str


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


def not_tried(remedy: str, reason: str) -> Advice:
    return Advice(remedy, "not_tried", Estimate(reason=reason), reason=reason)

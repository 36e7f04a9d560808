"""One set of predictions in detail."""

from baho.report.estimates import Estimate, Label, Record


class ClassScore(Record, frozen=True):
    label: Label
    support: int
    precision: Estimate
    recall: Estimate


class Curve(Record, frozen=True):
    """A line thinned to a few hundred points."""

    x: tuple[float, ...]
    y: tuple[float, ...]


class CalibrationBin(Record, frozen=True):
    predicted: float
    observed: Estimate
    rows: int


class ResidualBin(Record, frozen=True):
    """Truth minus prediction, over rows with like predictions."""

    predicted: float
    mean: float
    low: float  # the 10th percentile
    high: float  # the 90th
    rows: int


class Residuals(Record, frozen=True):
    mean: Estimate
    bins: tuple[ResidualBin, ...]
    histogram: Curve  # bin centres and shares of the rows
    below_range: int  # predictions under the least true value
    above_range: int
    rounding_gain: Estimate | None = None  # in the headline metric, for a whole-number target


class Performance(Record, frozen=True):
    confusion: tuple[tuple[float, ...], ...] = ()  # truth by prediction, in the order of `Report.classes`
    by_class: tuple[ClassScore, ...] = ()
    roc: Curve | None = None  # false positive rate, recall
    precision_recall: Curve | None = None  # recall, precision
    calibration: tuple[CalibrationBin, ...] = ()
    residuals: Residuals | None = None
    note: str | None = None  # which predictions this and the threshold describe, where the headline has others too


class ThresholdPoint(Record, frozen=True):
    """The counts, weighted where the rows are, from predicting positive where score >= threshold."""

    threshold: float
    tp: float
    fp: float
    fn: float
    tn: float


class Threshold(Record, frozen=True):
    value: float | None  # predict positive where score >= value; None where no threshold meets the rule
    rule: str  # such as "best f1" or "best precision with recall >= 0.9"
    metric: str  # what `gain` is in
    metrics: dict[str, Estimate]  # at `value`, on all the rows
    gain: Estimate  # over the predictions as given, on rows that did not choose the threshold
    sweep: tuple[ThresholdPoint, ...] = ()  # rising, thinned; it includes `value`
    reason: str | None = None  # why `value` is None
    held_out: dict[str, Estimate] = {}  # noqa: RUF012 - as `metrics`, on rows that did not choose the threshold
    given: float | None = None  # the threshold behind the labels that the headline scores, where that is 0.5

    @property
    def is_requested(self) -> bool:
        """Whether the user set floors or costs, and so means to use this threshold."""
        return self.rule.startswith("least cost") or " with " in self.rule

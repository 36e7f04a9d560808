"""A report's tables as text, for the page and for Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass

from baho.report import numbers
from baho.report.conclusions import ValidationCurve
from baho.report.estimates import Estimate, Label
from baho.report.numbers import metric_name
from baho.report.report import Report
from baho.views import changes, comparisons, leading
from baho.views.checks import is_allowed_for
from baho.views.comparisons import challenger
from baho.views.inspection import group_name
from baho.views.tuning import ranked_candidates
from baho.views.words import metric_title, quoted, setting, spoken

_NONE = "–"
_WRAPPED_LETTERS = 18  # a longer cell wraps
_WIDEST = 115  # letters that fit across the page
_LONGEST_CELL = 32  # characters; a longer text reads badly in a table


@dataclass(frozen=True)
class TextTable:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    figures: range = range(1, 99)  # the columns that hold numbers: by default, all but the first

    def __bool__(self) -> bool:
        return bool(self.rows)

    @property
    def letters(self) -> int:
        """Its least width: with its headings and long cells wrapped, and its intervals under their values."""
        longest = (
            max(map(len, [*title.split(), *(part for cell in cells for part in cell.split(" ("))]), default=0)
            for title, *cells in zip(self.header, *self.rows[:100], strict=True)
        )
        return sum(min(letters, _WRAPPED_LETTERS) + 2 for letters in longest)


def metrics(report: Report) -> TextTable:
    own = "Value" if report.verb == "score" and not report.gaps else "Validation"
    if report.verb == "audit":
        own = "New rows"
    elif report.selection and report.selection.optimism:
        own = "Validation, corrected"
    columns = {
        own: report.metrics,
        "Test": {} if report.verb == "audit" else report.test_metrics,
        "Training": report.train_metrics,
        "Best constant guess": report.baseline_metrics,
    }
    columns = {title: column for title, column in columns.items() if column}

    def cell(title: str, name: str) -> str:
        estimate = columns[title].get(name)
        is_context = title in ("Training", "Best constant guess")
        if estimate is None or (is_context and estimate.value is None):
            return _NONE
        return numbers.beside(estimate, report.metrics[name]) if is_context else numbers.full(estimate)

    rows = [[metric_name(name), *(cell(title, name) for title in columns)] for name in report.metrics]
    return TextTable(["Metric", *columns], rows)


def by_class(report: Report) -> TextTable:
    rows = [
        [str(each.label), f"{each.support:,}", numbers.full(each.precision, 2), numbers.full(each.recall, 2)]
        for each in (report.performance.by_class if report.performance else ())
    ]
    return TextTable(["Class", "Rows", "Precision", "Recall"], rows)


def comparison(report: Report) -> TextTable:
    rows = [
        [
            spoken(each.outcome),
            challenger(report, each),
            leading.full(each.score, report),
            comparisons.move(report, each).change,
        ]
        for each in report.comparison
    ]
    return TextTable(["Outcome", "Model", metric_title(report.metric), "Change"], rows, range(2, 4))


def windows(report: Report) -> TextTable:
    rows = [
        [each.start, each.end, f"{each.rows:,}", _known(each.score), numbers.beside(each.baseline, each.score)]
        for each in report.windows
    ]
    return TextTable(["From", "To", "Rows", metric_title(report.metric), "A constant guess"], rows, range(2, 5))


def learning_curve(report: Report) -> TextTable:
    rows = [[f"{each.rows:,}", _known(each.train), _known(each.validation)] for each in report.learning_curve]
    return TextTable(["Training rows", "Training", "Validation"], rows)


def forecast(report: Report) -> TextTable:
    decimals = max([leading.places(report), *(numbers.places(each.score) for each in report.forecast)])
    rows = [[f"{each.rows:,}", numbers.full(each.score, decimals)] for each in report.forecast]
    return TextTable(["Training rows", f"Forecast {metric_name(report.metric)}"], rows)


def validation_curve(curve: ValidationCurve) -> TextTable:
    rows = [[each.label, _known(each.train), _known(each.validation)] for each in curve.points]
    return TextTable([curve.setting, "Training", "Validation"], rows)


def candidates(report: Report, most: int | None = None) -> TextTable:
    names = list(report.selection.best) if report.selection else []
    decimals = numbers.places(report.scores.headline) + 1
    rows = [
        [
            str(rank),
            *(setting(each.settings.get(name)) for name in names),
            _NONE if each.train is None else numbers.number(each.train, decimals),
            each.failure or numbers.number(each.validation, decimals),
        ]
        for rank, each in enumerate(ranked_candidates(report)[:most], 1)
    ]
    return TextTable(["Rank", *names, "Training", "Validation"], rows, range(len(names) + 1, len(names) + 3))


def segments(report: Report) -> TextTable:
    usual = ("recall", "false_positive_rate", "selection_rate") if report.task == "binary" else ()
    rates = {rate: rate for rate in usual}  # each metric's field
    if any(each.coverage for each in report.segments):
        rates = {
            "coverage": "coverage",
            "interval_width" if report.task == "regression" else "set_size": "width",
        } | rates
    rates.pop(report.metric, None)
    others = [other for other in report.comparison if len(other.segments) == len(report.segments)]
    base, written = ("Mean target", numbers.number) if report.task == "regression" else ("Base rate", numbers.percent)
    rows = [
        [
            f"{each.column} = {each.value}" + (" (weak)" if each.is_weak else ""),
            f"{each.rows:,}",
            written(each.base_rate),
            _known(each.score),
            *(_known(getattr(each, field)) for field in rates.values()),
            *(changes.change(other.segments[place].gain or Estimate(), report) for other in others),
        ]
        for place, each in enumerate(report.segments)
    ]
    figures = [*map(metric_title, (report.metric, *rates)), *(f"Change with {other.name}" for other in others)]
    return TextTable(["Segment", "Rows", base, *figures], rows)


def importance(report: Report) -> TextTable:
    rows = [
        [group_name(each.columns, most=len(each.columns)), changes.loss(each.drop, report)]
        for each in report.importance
    ]
    return TextTable(["Columns", f"Change in {metric_name(report.metric)} when shuffled"], rows)


def differences(report: Report) -> TextTable:
    rows = [[each.subject, each.name, each.old or _NONE, each.new or _NONE] for each in report.changes]
    return TextTable(["In", "What", "Old", "New"], rows, range(0))


def slices(report: Report) -> TextTable:
    rows = [
        [
            each.rule,
            f"{each.rows:,} ({numbers.percent(each.row_share)})",
            numbers.percent(each.error_share),
            _known(each.score),
            _at_most(each.most_gain, report),
        ]
        for each in report.slices
    ]
    return TextTable(["Slice", "Rows", "Of the errors", metric_title(report.metric), "If all were right"], rows)


def confused(report: Report) -> TextTable:
    rows = [
        [str(each.truth), str(each.predicted), f"{each.rows:,}", numbers.percent(each.error_share)]
        for each in (report.mistakes.confused if report.mistakes else ())
    ]
    return TextTable(["Truth", "Taken for", "Rows", "Of the errors"], rows, range(2, 4))


def markers(report: Report) -> TextTable:
    found = report.mistakes.markers if report.mistakes else ()
    has_one_column = len({each.column for each in found}) == 1
    rows = [
        [
            (quoted(each.marker) if each.kind == "word" else each.marker)
            + ("" if has_one_column else f" in {each.column}"),
            each.error,
            numbers.percent(each.share_in_errors),
            numbers.percent(each.share_elsewhere),
        ]
        for each in found
    ]
    return TextTable(["Word or trait", "Error", "In these errors", "Elsewhere"], rows, range(2, 4))


def tags(report: Report) -> TextTable:
    rows = [
        [each.tag, f"{each.rows:,}", numbers.percent(each.error_share), _at_most(each.most_gain, report)]
        for each in (report.mistakes.tags if report.mistakes else ())
    ]
    return TextTable(["Tag", "Rows", "Of the errors", "If all were right"], rows)


def worst(report: Report) -> TextTable:
    """Empty where the rows hold pictures, long texts or many columns, which read better as a list."""
    errors = report.mistakes.worst if report.mistakes else ()
    if any(each.image or any(len(cell) > _LONGEST_CELL for cell in each.cells.values()) for each in errors):
        return TextTable([], [])
    names = list(dict.fromkeys(name for each in errors for name in each.cells))
    rows = [
        [
            str(each.row),
            target_value(each.truth, report),
            target_value(each.predicted, report)
            + (f" ({numbers.percent(each.confidence)})" if each.confidence else ""),
            *(each.cells.get(name, "") for name in names),
        ]
        for each in errors
    ]
    table = TextTable(["Row", "Truth", "Predicted", *names], rows, range(0))
    return table if table.letters <= _WIDEST else TextTable([], [])


def suspects(report: Report) -> TextTable:
    rows = [
        [
            str(each.row),
            target_value(each.label, report),
            target_value(each.likely, report),
            numbers.percent(each.confidence),
        ]
        for each in report.suspects
    ]
    return TextTable(["Row", "Labelled", "Likely", "Probability"], rows, range(3, 4))


def checks(report: Report) -> TextTable:
    """Those that call for attention come first, since a long table scrolls."""
    rows = []
    for check in sorted(report.checks, key=lambda each: each.status in ("passed", "not_applicable")):
        usual = (
            "It does not flatter this metric." if is_allowed_for(check.code, report) else "See the top of the report."
        )
        rows.append([check.code, spoken(check.status), check.detail or (usual if check.status == "found" else "")])
    return TextTable(["Check", "State", "Detail"], rows, range(0))


def columns(report: Report) -> TextTable:
    rows = [[each.name, each.kind, f"{each.missing:,}", each.detail] for each in report.source.columns]
    return TextTable(["Column", "Read as", "Missing", "Detail"], rows, range(2, 3))


def target_value(label: Label, report: Report) -> str:
    """A true or predicted value of one row."""
    if report.task != "regression" or isinstance(label, str):
        return str(label)
    return numbers.number(label, 0 if label == round(label) else numbers.significant_places(label, 3))


def _known(estimate: Estimate) -> str:
    return _NONE if estimate.value is None else numbers.full(estimate)


def _at_most(gain: float | None, report: Report) -> str:
    return _NONE if gain is None else changes.moved(report.lead_score.value, Estimate(gain), report)

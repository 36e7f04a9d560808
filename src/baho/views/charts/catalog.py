"""The charts that a report has, by name."""

from matplotlib.axes import Axes

from baho.errors import InputError, suggest
from baho.report.report import Report
from baho.views.charts import classes, columns, curves, gains, residuals, selection
from baho.views.charts.drawing import Chart, literal

# Each yields its chart if the report holds what it needs.
_MAKERS = (
    gains.advice,
    gains.comparison,
    curves.learning_curve,
    curves.validation_curves,
    selection.selection_map,
    columns.distributions,
    columns.importance,
    columns.profiles,
    classes.confusion,
    classes.roc,
    classes.precision_recall,
    classes.calibration,
    classes.threshold,
    residuals.residuals,
    residuals.histogram,
)


def charts_of(report: Report) -> dict[str, Chart]:
    return {chart.name: chart for make in _MAKERS for chart in make(report)}


def plot(report: Report, name: str, ax: Axes | None = None) -> Axes:
    """Draw one of a report's charts, such as "learning_curve", on `ax` or on a new pyplot figure."""
    charts = charts_of(report)
    chart = next((chart for key, chart in charts.items() if name in (key, key.partition(":")[0])), None)
    if chart is None:
        raise InputError(f'This report has no chart "{name}". {suggest(name, charts) if charts else "It has none."}')
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=[1.4 * side for side in chart.size], layout="constrained")
    chart.draw(ax)
    ax.set_title(chart.title, loc="left", pad=26 if ax.get_legend() else 8, **literal(chart.title))
    return ax

"""A report's charts by name, drawn with matplotlib on a page or on the user's axes."""

from matplotlib.axes import Axes

from baho.errors import InputError, suggest
from baho.report.report import Report
from baho.views.charts import of_columns, of_experiments, of_predictions, of_training
from baho.views.charts.drawing import Chart, literal

# Each yields its chart if the report holds what it needs.
_MAKERS = (
    of_experiments.advice,
    of_experiments.comparison,
    of_experiments.learning_curve,
    of_experiments.validation_curves,
    of_experiments.selection_map,
    of_training.training,
    of_training.trainings,
    of_columns.distributions,
    of_columns.importance,
    of_columns.profiles,
    of_predictions.confusion,
    of_predictions.roc,
    of_predictions.precision_recall,
    of_predictions.calibration,
    of_predictions.threshold,
    of_predictions.residuals,
    of_predictions.histogram,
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

"""The commands that need no table of the user's rows."""

from pathlib import Path
from typing import Annotated

import typer

import baho
from baho.cli import flags
from baho.cli.delivery import Delivery
from baho.cli.flags import FittingFlags, OutputFlags, ReadingFlags, flag
from baho.cli.running import running
from baho.cli.tables import read_options, with_source
from baho.cli.values import parse_numbers
from baho.errors import InputError


def forecast(
    context: typer.Context,
    curve: Annotated[Path, typer.Argument(metavar="CURVE", help="A table of rows, validation and, if known, train.")],
    *,
    at: Annotated[list[str] | None, flag("N,N", "Training rows. By default 2, 4 and 10 times the most.")] = None,
    metric: Annotated[str | None, flag("NAME", "What the scores measure. By default accuracy.")] = None,
    goal: flags.Goal = None,
    output: OutputFlags,
    reading: ReadingFlags,
) -> None:
    """Extend a learning curve that was measured anywhere.

    \b
    Examples:
      baho forecast curve.csv --at 50000
      baho forecast curve.csv --metric rmse --goal 2.5
    """
    from baho.reading import read_table
    from baho.workflows.forecast import forecast_report

    delivery = Delivery(output, [curve])
    sizes = parse_numbers(at, int, "--at") or ()
    table = read_table(curve, read_options(reading, ["rows", "validation"], others="try"))
    rows, validation = table.frame[table.find("rows")], table.frame[table.find("validation")]
    train = next((table.frame[name] for name in table.names if name.casefold() in ("train", "training")), None)
    report = forecast_report(rows, validation, train, at=sizes, metric=metric or "accuracy", goal=goal)
    first, last = (report.learning_curve[end].validation.value or 0 for end in (0, -1))
    if metric is None and last < first:
        raise InputError("The scores fall as the rows grow, so they may be errors. Say what they are with --metric.")
    delivery.deliver(with_source(report, table), context)


def show(
    report: Annotated[Path, typer.Argument(metavar="REPORT", help="A report that --json wrote.")],
    *,
    require: flags.Require = None,
    output: OutputFlags,
) -> None:
    """Show a saved report, or turn it into another format.

    \b
    Examples:
      baho show report.json
      baho show report.json --html report.html --no-rows
      baho show report.json --markdown
    """
    saved = baho.load(report)
    delivery = Delivery(output, [report], require=require, metric=saved.metric, opens_test=True)
    delivery.show(saved)
    delivery.judge(saved, saved=True)


def demo(context: typer.Context, *, jobs: flags.Jobs = None, output: OutputFlags) -> None:
    """Diagnose a decision tree on real measurements of tumours.

    It writes baho-report.html. The table comes with scikit-learn (Wolberg, Street and Mangasarian, UCI).
    """
    from msgspec.structs import replace
    from sklearn.datasets import load_breast_cancer

    delivery = Delivery(output, [], default_page=True)
    tumours = load_breast_cancer(as_frame=True)
    diagnoses = tumours.target.map(dict(enumerate(tumours.target_names))).rename("diagnosis")
    with running(FittingFlags(jobs=jobs)) as how:
        report = baho.diagnose("tree", tumours.data, diagnoses, **how)
    delivery.deliver(replace(report, source=replace(report.source, name="breast cancer")), context)

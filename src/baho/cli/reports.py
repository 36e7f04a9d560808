"""The commands that need no table of the user's rows."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import baho
from baho.cli.column_flags import read_options
from baho.cli.delivery import Delivery
from baho.cli.flags import GateFlags, OutputFlags, ReadingFlags, flag
from baho.cli.model_flags import parse_numbers
from baho.cli.running import sparing_collection
from baho.errors import InputError
from baho.options import (
    CurvesOptions,
    GoalOptions,
)


def forecast(
    context: typer.Context,
    curve: Annotated[Path, typer.Argument(metavar="CURVE", help="A table of rows, validation and, if known, train.")],
    *,
    at: Annotated[list[str] | None, flag("N,N", "Training rows. By default 2, 4 and 10 times the most.")] = None,
    metric: Annotated[str | None, flag("NAME", "What the scores measure. By default accuracy.")] = None,
    options: GoalOptions,
    output: OutputFlags,
    reading: ReadingFlags,
) -> None:
    """Extend a learning curve that was measured anywhere.

    \b
    Examples:
      baho forecast curve.csv --at 50000
      baho forecast curve.csv --metric rmse --goal 2.5
    """
    delivery = Delivery(context, output, [curve], options)

    from baho.api.forecast import forecast_report
    from baho.data.reading import read_table

    sizes = parse_numbers(at, int, "--at") or ()
    table = read_table(curve, replace(read_options(reading, ["rows", "validation"], {}), others="try"))
    rows, validation = table.frame[table.find("rows")], table.frame[table.find("validation")]
    train = next((table.frame[name] for name in table.names if name.casefold() in ("train", "training")), None)
    report = forecast_report(
        rows,
        validation,
        train,
        at=sizes,
        metric=metric or "accuracy",
        goal=options.get("goal"),
        origin=delivery.origin(table),
    )
    first, last = (report.learning_curve[end].validation.value or 0 for end in (0, -1))
    if metric is None and last < first:
        raise InputError("The scores fall as the rows grow, so they may be errors. Say what they are with --metric.")
    delivery.deliver(report)


def curves(
    context: typer.Context,
    logs: Annotated[
        list[Path],
        typer.Argument(metavar="LOG...", help="CSV, JSON Lines, trainer_state.json, or a TensorBoard file or folder."),
    ],
    *,
    options: CurvesOptions,
    output: GateFlags,
    reading: ReadingFlags,
) -> None:
    """Read a training log, and say whether to stop, go on or regularize.

    \b
    Examples:
      baho curves history.csv
      baho curves checkpoint-500/trainer_state.json --goal 0.35
      baho curves runs/small runs/large --metric accuracy --html runs.html
      baho curves metrics.csv --require "training!=diverged"
    """
    delivery = Delivery(context, output, logs, options)
    with sparing_collection():
        options["reading"], options["origin"] = read_options(reading, [], {}), delivery.origin()
        delivery.deliver(baho.curves(logs, **options))


def show(
    context: typer.Context,
    report: Annotated[Path, typer.Argument(metavar="REPORT", help="A report that --json wrote.")],
    *,
    output: GateFlags,
) -> None:
    """Show a saved report, or turn it into another format.

    \b
    Examples:
      baho show report.json
      baho show report.json --html report.html --no-rows
      baho show report.json --markdown
    """
    saved = baho.load(report)
    Delivery(context, output, [report], {"metric": saved.metric}, opens_test=True).deliver(saved)


def diff(
    context: typer.Context,
    old: Annotated[Path, typer.Argument(metavar="OLD", help="A report that --json wrote.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="A later one, with the same target and metric.")],
    *,
    output: GateFlags,
) -> None:
    """Tell whether a run is worse than an earlier one.

    \b
    Examples:
      baho diff main.json branch.json
      baho diff main.json branch.json --require "gain.low>=-0.01" --markdown
    """
    before, after = baho.load(old), baho.load(new)
    delivery = Delivery(context, output, [old, new], {"metric": after.metric})
    delivery.deliver(baho.diff(before, after, origin=delivery.origin()))

"""The commands that fit models to a table."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import baho
from baho.cli import flags
from baho.cli.delivery import Delivery
from baho.cli.flags import FittingFlags, OutputFlags, ProblemFlags, ReadingFlags, ReviewFlags, flag, switch
from baho.cli.models import load_model, load_models, model_file
from baho.cli.predictions import compare_predictions
from baho.cli.running import running
from baho.cli.tables import (
    keep_spellings,
    labels_of,
    problem_keywords,
    read_options,
    role_columns,
    segments_of,
    with_source,
)
from baho.cli.values import given, parse_grid, parse_numbers
from baho.errors import InputError

if TYPE_CHECKING:
    from baho.models.protocols import Estimator
    from baho.reading import Table
    from baho.report.report import Report


def diagnose(
    context: typer.Context,
    table: flags.TableFile,
    *,
    target: flags.Target,
    model: flags.Model = "linear",
    param: flags.Params = None,
    test: Annotated[bool, switch("--test", "Open the sealed test rows, and score the model on them.")] = False,
    reference: Annotated[float | None, flag("SCORE", "A score known to be possible, such as an expert's.")] = None,
    goal: flags.Goal = None,
    tolerance: flags.Tolerance = None,
    problem: ProblemFlags,
    fitting: FittingFlags,
    review: ReviewFlags,
    remedy: flags.Remedies = None,
    ignore: flags.Ignore = None,
    require: flags.Require = None,
    output: OutputFlags,
    no_html: Annotated[bool, switch("--no-html", "Do not write baho-report.html.")] = False,
    reading: ReadingFlags,
) -> None:
    """Score a model, find what limits it, and test what to try next.

    \b
    Examples:
      baho diagnose churn.csv --target churned
      baho diagnose homes.xlsx --target price --model tree --param max_depth=4
      baho diagnose visits.csv --target ill --model mine.py:model --group patient
    """
    delivery = Delivery(
        output,
        [table, model_file(model), review.tags],
        require=require,
        metric=problem.metric,
        opens_test=test,
        default_page=not no_html,
        errors=review.errors,
        predictions=fitting.predictions,
    )
    spec = load_model(model, param)
    own = given(
        test=test,
        reference=reference,
        goal=goal,
        tolerance=tolerance,
        remedies=remedy or None,
        ignore=ignore,
        **asdict(review),
    )
    with _opened(delivery.started, table, target, problem, fitting, reading, opens_test=test) as (read, shared):
        report = baho.diagnose(spec, read.frame, read.find(target), **own, **shared)
    delivery.deliver(with_source(report, read), context)


def improve(
    context: typer.Context,
    table: flags.TableFile,
    *,
    target: flags.Target,
    model: flags.Model = "linear",
    param: flags.Params = None,
    keep_model: Annotated[bool, switch("--keep-model", "Stay within this kind of model.")] = False,
    tolerance: flags.Tolerance = None,
    save: flags.Save = None,
    as_tested: flags.AsTested = False,
    problem: ProblemFlags,
    fitting: FittingFlags,
    remedy: flags.Remedies = None,
    ignore: flags.Ignore = None,
    require: flags.Require = None,
    output: OutputFlags,
    reading: ReadingFlags,
) -> None:
    """Follow the advice until none helps, then test once.

    \b
    Examples:
      baho improve messages.csv --target label --save filter.skops
      baho improve homes.csv --target price --keep-model --budget 120
    """
    delivery = _tested_delivery(output, [table, model_file(model)], require, problem, fitting, save)
    spec = load_model(model, param)
    own = given(keep_model=keep_model, tolerance=tolerance, remedies=remedy or None, ignore=ignore)
    with _opened(delivery.started, table, target, problem, fitting, reading) as (read, shared):
        report, fitted = baho.improve(
            spec, read.frame, read.find(target), as_tested=as_tested or save is None, **own, **shared
        )
    delivery.deliver(with_source(report, read), context)
    _save(fitted, save, report, read, problem, reading)


def select(
    context: typer.Context,
    table: flags.TableFile,
    *,
    target: flags.Target,
    model: flags.Model = "linear",
    param: flags.Params = None,
    degree: Annotated[list[str] | None, flag("1,2,3", "The polynomial degrees to try.")] = None,
    lambdas: Annotated[list[str] | None, flag("0,0.1,1", "The penalties to try.", "--lambda")] = None,
    grid: Annotated[list[str] | None, flag("KEY=A,B", "Values to try for any setting. Repeatable.")] = None,
    save: flags.Save = None,
    as_tested: flags.AsTested = False,
    problem: ProblemFlags,
    fitting: FittingFlags,
    ignore: flags.Ignore = None,
    require: flags.Require = None,
    output: OutputFlags,
    reading: ReadingFlags,
) -> None:
    """Choose settings on validation rows, then test once.

    \b
    Examples:
      baho select homes.csv --target price --degree 1,2,3 --lambda 0,0.1,1,10
      baho select churn.csv --target churned --model tree --grid max_depth=2,4,8
    """
    delivery = _tested_delivery(output, [table, model_file(model)], require, problem, fitting, save)
    own = given(
        degrees=parse_numbers(degree, int, "--degree"),
        lambdas=parse_numbers(lambdas, float, "--lambda"),
        grid=parse_grid(grid),
        ignore=ignore,
    )
    spec = load_model(model, param)
    with _opened(delivery.started, table, target, problem, fitting, reading) as (read, shared):
        from baho.workflows.select import select_and_fit

        report, fitted = select_and_fit(
            spec, read.frame, read.find(target), as_tested=as_tested or save is None, **own, **shared
        )
    delivery.deliver(with_source(report, read), context)
    _save(fitted, save, report, read, problem, reading)


def compare(
    context: typer.Context,
    table: flags.TableFile,
    *,
    target: Annotated[str, flag("COL", "The column to predict, or that was predicted.", "--target", "--truth")],
    model: flags.Models = None,
    param: Annotated[list[str] | None, flag("[N:]KEY=VALUE", "A setting of every model, or of the Nth.")] = None,
    without: Annotated[list[str] | None, flag("COL", "Also fit without this column. Repeatable.")] = None,
    pred: Annotated[list[str] | None, flag("COL", "Ready predictions, in place of a model. Repeatable.")] = None,
    proba: Annotated[list[str] | None, flag("COL", "Ready probabilities of the positive class. Repeatable.")] = None,
    tolerance: flags.Tolerance = None,
    problem: ProblemFlags,
    fitting: FittingFlags,
    ignore: flags.Ignore = None,
    require: flags.Require = None,
    output: OutputFlags,
    reading: ReadingFlags,
) -> None:
    """Tell whether a model, a column or an idea helped.

    \b
    Examples:
      baho compare churn.csv --target churned --model linear --model boosting
      baho compare calls.csv --target sold --without duration
      baho compare predictions.csv --truth label --pred old --pred new
    """
    delivery = Delivery(
        output,
        [table, *map(model_file, model or ())],
        require=require,
        metric=problem.metric,
        predictions=fitting.predictions,
    )
    if pred or proba:
        if (
            model
            or param
            or without
            or fitting.time
            or fitting.split_column
            or problem.key
            or fitting.predictions
            or (pred and proba)
        ):
            raise InputError(
                "Ready predictions take --pred twice or --proba twice, and none of "
                "--model, --param, --without, --time, --key, --predictions and --split-column. "
                "Choose one way to compare."
            )
        report = compare_predictions(
            table, target, pred or proba or [], given(tolerance=tolerance, ignore=ignore), problem, reading
        )
        return delivery.deliver(report, context)
    specs = load_models(model or ["linear"], param)
    with _opened(delivery.started, table, target, problem, fitting, reading, without or (), opens_test=False) as (
        read,
        shared,
    ):
        own = given(without=list(map(read.find, without or ())), tolerance=tolerance, ignore=ignore)
        report = baho.compare(specs, read.frame, read.find(target), **own, **shared)
    return delivery.deliver(with_source(report, read), context)


def _tested_delivery(
    output: OutputFlags,
    inputs: list[Path | None],
    require: list[str] | None,
    problem: ProblemFlags,
    fitting: FittingFlags,
    save: Path | None,
) -> Delivery:
    """For a verb that ends with a test, and may save its model."""
    return Delivery(
        output,
        inputs,
        require=require,
        metric=problem.metric,
        opens_test=True,
        save=save,
        predictions=fitting.predictions,
    )


def _save(
    fitted: "Estimator",
    path: Path | None,
    report: "Report",
    table: "Table",
    problem: ProblemFlags,
    reading: ReadingFlags,
) -> None:
    from baho.fitting.options import JUDGING
    from baho.models.files import save_model
    from baho.models.saving import Destination, Reading

    if path is not None:
        destination = Destination(path, Reading(table.notations, tuple(reading.na or ()), not reading.no_header))
        save_model(fitted, destination, report.classes, table.frame, **{key: getattr(problem, key) for key in JUDGING})


@contextmanager
def _opened(
    started: float,
    path: Path,
    target: str,
    problem: ProblemFlags,
    fitting: FittingFlags,
    reading: ReadingFlags,
    needed: Sequence[str] = (),
    *,
    opens_test: bool = True,
) -> Iterator[tuple["Table", dict[str, Any]]]:
    """The table, and the keywords that every fitting verb takes."""
    from baho.reading import read_table

    roles, dropped = role_columns(problem, fitting), problem.drop or ()
    with running(fitting) as how:
        options = read_options(
            reading, [target, *roles.values(), *needed, *(fitting.trust or ()), *(problem.by or ())], unused=dropped
        )
        if not opens_test:
            options = replace(options, sealed_by=fitting.split_column, unsealed=tuple(roles.values()))
        table = read_table(path, replace(options, key=problem.key))
        keep_spellings(table)
        table.frame[table.find(target)] = labels_of(table, target, reading)
        columns = {role: table.find(name) for role, name in roles.items()}
        if fitting.budget and fitting.budget > 0:  # starting and reading have taken their share
            how["budget"] = max(fitting.budget - (time.time() - started), 0.001)
        yield (
            table,
            problem_keywords(problem)
            | columns
            | segments_of(table, problem)
            | given(predictions=fitting.predictions)
            | how
            | {"drop": table.unused, "trust": list(map(table.find, fitting.trust or ()))},
        )

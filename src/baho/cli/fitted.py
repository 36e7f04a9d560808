"""The commands that fit models to a table."""

import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer
from msgspec.structs import replace as amend

import baho
from baho.cli import flags
from baho.cli.column_flags import as_in_table, keep_spellings, labels_of, read_like, read_options, role_columns
from baho.cli.delivery import Delivery, tell
from baho.cli.early_errors import refuse_early
from baho.cli.flags import GateFlags, ReadingFlags, flag
from baho.cli.given_predictions import compare_predictions
from baho.cli.model_flags import (
    importable,
    is_trained_file,
    load_model,
    load_models,
    model_file,
    parse_grid,
    parse_numbers,
    parse_params,
)
from baho.cli.running import running
from baho.errors import InputError
from baho.options import (
    CompareOptions,
    DiagnoseOptions,
    ImproveOptions,
    SelectOptions,
    check_options,
)

if TYPE_CHECKING:
    from baho.data.reading import Table
    from baho.learners.lagged import LaggedModel
    from baho.learners.protocols import Estimator
    from baho.learners.saving.ranges import Ranges
    from baho.learners.saving.saved_model import SavedModel
    from baho.report.report import Report

_NEED_MODELS = {"without", "time", "split", "validation", "holdout", "key", "predictions"}


def diagnose(
    context: typer.Context,
    table: flags.TableFile,
    *,
    target: flags.Target,
    model: flags.ModelOrFile = "linear",
    param: flags.Params = None,
    options: DiagnoseOptions,
    no_html: Annotated[bool, typer.Option("--no-html", help="Do not write baho-report.html.")] = False,
    scheduler: flags.Scheduler = None,
    output: GateFlags,
    reading: ReadingFlags,
) -> None:
    """Score a model, find what limits it, and test what to try next.

    \b
    Examples:
      baho diagnose churn.csv --target churned
      baho diagnose homes.xlsx --target price --model tree --param max_depth=4
      baho diagnose visits.csv --target ill --model mine.py:model --group patient
      baho diagnose train.csv --target ill --model best.joblib --validation val.csv
    """
    inputs = [table, model_file(model)]
    delivery = Delivery(context, output, inputs, options, opens_test="test" in options, default_page=not no_html)
    refuse_early(table, target, [model], options, reading)
    settings = parse_params(param)

    from baho.api.as_trained import open_if_trained
    from baho.learners.spec import ModelSpec

    spec = ModelSpec(model, settings) if is_trained_file(model) else load_model(model, param)
    with redirect_stdout(sys.stderr):
        modules = importable(options.get("trust_modules", ()))
        opening = {"trained": "trained" in options, "trust_modules": modules, "embed": options.get("embed")}
        trained = open_if_trained(spec, check_options(opening))
    trained = trained and replace(trained, guard=None)  # the guard is for frames that baho did not read
    opened = _opened(delivery, table, target, options, reading, scheduler, opens_test="test" in options, model=trained)
    with opened as (read, keywords):
        rows = trained.frame_of(read, read.frame) if trained else read.frame
        report = baho.diagnose(cast(Any, trained) or spec, rows, read.find(target), **keywords)
    delivery.deliver(report)


def improve(
    context: typer.Context,
    table: flags.TableFile,
    *,
    target: flags.Target,
    model: flags.Model = "linear",
    param: flags.Params = None,
    options: ImproveOptions,
    scheduler: flags.Scheduler = None,
    output: GateFlags,
    reading: ReadingFlags,
) -> None:
    """Follow the advice until none helps, then test once.

    \b
    Examples:
      baho improve messages.csv --target label --save filter.skops
      baho improve homes.csv --target price --keep-model --budget 120
    """
    delivery = Delivery(context, output, [table, model_file(model)], options, opens_test=True)
    refuse_early(table, target, [model], options, reading)
    spec = load_model(model, param)
    if "save" not in options:  # nothing is kept, so nothing is fitted again
        options["as_tested"] = True

    from baho.api.improve import improve_and_fit
    from baho.resampling.run import Run

    with _opened(delivery, table, target, options, reading, scheduler) as (read, keywords):
        report, fitted, ranges = improve_and_fit(spec, read.frame, read.find(target), Run(keywords))
    delivery.deliver(report)
    _save(fitted, ranges, report, read, options, reading)


def select(
    context: typer.Context,
    table: flags.TableFile,
    *,
    target: flags.Target,
    model: flags.Model = "linear",
    param: flags.Params = None,
    options: SelectOptions,
    scheduler: flags.Scheduler = None,
    output: GateFlags,
    reading: ReadingFlags,
) -> None:
    """Choose settings on validation rows, then test once.

    \b
    Examples:
      baho select homes.csv --target price --degree 1,2,3 --lambda 0,0.1,1,10
      baho select churn.csv --target churned --model tree --grid max_depth=2,4,8
    """
    delivery = Delivery(context, output, [table, model_file(model)], options, opens_test=True)
    typed = cast(dict[str, list[str]], options)
    values = {
        "degrees": parse_numbers(typed.get("degrees"), int, "--degree"),
        "lambdas": parse_numbers(typed.get("lambdas"), float, "--lambda"),
        "grid": parse_grid(typed.get("grid")),
    }
    refuse_early(table, target, [model], options, reading)
    spec = load_model(model, param)

    from baho.api.select import select_and_fit
    from baho.resampling.run import Run

    with _opened(delivery, table, target, options, reading, scheduler) as (read, keywords):
        report, fitted, ranges = select_and_fit(spec, read.frame, read.find(target), Run(keywords | values))
    delivery.deliver(report)
    _save(fitted, ranges, report, read, options, reading)


def compare(
    context: typer.Context,
    table: flags.TableFile,
    *,
    target: Annotated[str, flag("COL", "The column to predict, or that was predicted.", "--target", "--truth")],
    model: flags.Models = None,
    param: Annotated[list[str] | None, flag("[N:]KEY=VALUE", "A setting of every model, or of the Nth.")] = None,
    pred: Annotated[list[str] | None, flag("COL", "Ready predictions, in place of a model. Repeatable.")] = None,
    proba: Annotated[list[str] | None, flag("COL", "Ready probabilities of the positive class. Repeatable.")] = None,
    options: CompareOptions,
    scheduler: flags.Scheduler = None,
    output: GateFlags,
    reading: ReadingFlags,
) -> None:
    """Tell whether a model, a column or an idea helped.

    \b
    Examples:
      baho compare churn.csv --target churned --model linear --model boosting
      baho compare calls.csv --target sold --without duration
      baho compare predictions.csv --truth label --pred old --pred new
    """
    delivery = Delivery(context, output, [table, *map(model_file, model or ())], options)
    if pred or proba:
        if model or param or (pred and proba) or options.keys() & _NEED_MODELS:
            raise InputError(
                "Ready predictions take --pred twice or --proba twice, and none of "
                "--model, --param, --without, --time, --key, --predictions, --split-column, --validation and "
                "--holdout. Choose one way to compare."
            )
        report = compare_predictions(delivery, table, target, pred or proba or [], options, reading)
    else:
        refuse_early(table, target, model or (), options, reading)
        specs = load_models(model or ["linear"], param)
        with _opened(delivery, table, target, options, reading, scheduler, opens_test=False) as (read, keywords):
            report = baho.compare(specs, read.frame, read.find(target), **keywords)
    delivery.deliver(report)


def _save(
    fitted: "Estimator | LaggedModel",
    ranges: "Ranges",
    report: "Report",
    table: "Table",
    options: Mapping[str, Any],
    reading: ReadingFlags,
) -> None:
    from baho.learners.saving.manifest import Reading
    from baho.learners.saving.saver import save_model

    if "save" in options:
        how = Reading(table.notations, reading.get("na", ()), reading.get("header", True))
        save_model(fitted, options["save"], report.classes, table.frame, reading=how, options=options, ranges=ranges)
        tell(f'The model is saved as "{options["save"]}".')


@contextmanager
def _opened(
    delivery: Delivery,
    path: Path,
    target: str,
    options: Mapping[str, Any],
    reading: ReadingFlags,
    scheduler: str | None,
    *,
    opens_test: bool = True,
    model: "SavedModel | None" = None,
) -> Iterator[tuple["Table", dict[str, Any]]]:
    """The table, and the options as the verb takes them. A trained `model` has its own way to read files."""
    from baho.data.reading import read_table

    with running(scheduler) as progress:
        how = read_options(reading, [target], options)
        how = model.read_options(how) if model else how
        if not opens_test:
            how = replace(how, sealed_by=options.get("split"), unsealed=tuple(role_columns(options).values()))
        table = read_table(path, how)
        keep_spellings(table, reading)
        table.frame[table.find(target)] = labels_of(table, target, reading)
        keywords = as_in_table(options, table)
        origin = delivery.origin(table)
        for name in (name for name in ("validation", "holdout") if name in options):
            other = read_like(table, options[name], how, model.columns if model else ())
            keywords[name] = model.frame_of(other, other.frame) if model else other.frame, other.find(target)
            origin = amend(origin, notes=(*origin.notes, *(f"{other.name}: {note}" for note in other.notes)))
            if "by" in keywords:  # each table has its own values
                keywords["by"] = list(keywords["by"])
        if "budget" in options:  # starting and reading have taken their share
            keywords["budget"] = max(options["budget"] - (time.time() - delivery.started), 0.001)
        yield table, keywords | {"drop": table.unused, "progress": progress, "origin": origin}

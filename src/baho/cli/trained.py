"""The commands for a model that is already trained."""

import sys
from contextlib import redirect_stdout
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

import baho
from baho.cli import flags
from baho.cli.delivery import Delivery, reader_may_leave
from baho.cli.flags import FittingFlags, OutputFlags, ProblemFlags, ReadingFlags, ReviewFlags, flag
from baho.cli.models import importable
from baho.cli.paths import STANDARD_STREAM, check_paths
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
from baho.cli.values import given
from baho.errors import InputError


def audit(
    context: typer.Context,
    model: flags.SavedModelFile,
    table: Annotated[Path, typer.Argument(metavar="NEW", help="The new rows.")],
    *,
    train: Annotated[
        Path | None, flag("TABLE", "The rows that it was trained on, to find why the new ones differ.")
    ] = None,
    target: Annotated[str | None, flag("COL", "The column to predict. The new rows may lack it.")] = None,
    time: Annotated[str | None, flag("COL", "Show the score by period.")] = None,
    min_recall: flags.MinRecall = None,
    min_precision: flags.MinPrecision = None,
    trust_module: flags.TrustModule = None,
    problem: ProblemFlags,
    jobs: flags.Jobs = None,
    review: ReviewFlags,
    ignore: flags.Ignore = None,
    require: flags.Require = None,
    output: OutputFlags,
    reading: ReadingFlags,
) -> None:
    """Score a trained model on new rows, and find why it is worse.

    \b
    Examples:
      baho audit model.skops june.csv --train train.csv --target churned
      baho audit model.joblib june.csv --target churned --require "roc_auc>=0.8"
    """
    inputs = [model, table, train, review.tags]
    delivery = Delivery(output, inputs, require=require, metric=problem.metric, opens_test=True, errors=review.errors)
    if target is None:
        raise InputError(
            "Name the column to predict with --target. If only the training rows have it, pass --train too."
        )

    from baho.models.files import open_trained
    from baho.reading import read_table

    with running(FittingFlags(jobs=jobs)) as how:
        trained = replace(open_trained(model, importable(trust_module)), guard=None)
        roles = role_columns(problem) | given(time=time)
        options = trained.read_options(read_options(reading, list(map(str, trained.columns)), others="try"))
        old = read_table(train, replace(options, needed=(*options.needed, target))) if train else None
        needed = (*options.needed, *roles.values(), *(problem.by or ()))
        new = read_table(table, replace(options, needed=needed, notations=old.notations if old else options.notations))
        keep_spellings(new)
        has_labels = not old or any(
            name.casefold() == target.casefold() and new.frame[name].notna().any() for name in new.names
        )
        keywords = problem_keywords(problem) | segments_of(new, problem) | how | asdict(review)
        keywords |= {role: new.find(name) for role, name in roles.items()}
        keywords |= given(min_recall=min_recall, min_precision=min_precision, ignore=ignore, drop=problem.drop)
        training = None
        if old:
            training = trained.frame_of(old, old.frame.drop(columns=old.find(target))), labels_of(old, target, reading)
        rows = trained.frame_of(new, new.frame)
        report = baho.audit(trained, rows, new.find(target) if has_labels else None, training, **keywords)
    delivery.deliver(with_source(report, new), context)


def predict(
    model: flags.SavedModelFile,
    table: flags.TableFile,
    *,
    out: Annotated[
        Path | None, flag("FILE", "Where to write: .csv, .tsv or .parquet. By default CSV on standard output.")
    ] = None,
    key: Annotated[
        str | None, flag("COL", "Carry this column through, to join the predictions back.", "--key", "--id")
    ] = None,
    trust_module: flags.TrustModule = None,
    reading: ReadingFlags,
) -> None:
    """Predict with a saved model. The table is read as the training file was.

    \b
    Examples:
      baho predict model.skops new.csv --out predictions.csv --key customer
    """
    check_paths({"--out": out or STANDARD_STREAM}, [model, table])

    from baho.models.files import open_trained
    from baho.report.sheets import check_table_path, write_table, write_text
    from baho.views.words import printable
    from baho.workflows.predict import predicting

    if out is not None and out != STANDARD_STREAM:
        check_table_path(out)
    with redirect_stdout(sys.stderr):
        trained = open_trained(model, importable(trust_module))
    with predicting(trained, table, read_options(reading, ()), key) as (pieces, notes):
        if out is None or out == STANDARD_STREAM:
            with reader_may_leave():
                write_text(sys.stdout.buffer, pieces)
        else:
            write_table(out, pieces)
        for note in notes:
            print(printable(f"Note: {note}"), file=sys.stderr)

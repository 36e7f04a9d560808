"""The commands that judge predictions made anywhere."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import baho
from baho.cli import flags
from baho.cli.delivery import Delivery
from baho.cli.flags import OutputFlags, ProblemFlags, ReadingFlags, ReviewFlags, flag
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

if TYPE_CHECKING:
    from baho.report.report import Report


def score(
    context: typer.Context,
    table: flags.TableFile,
    *,
    truth: Annotated[str, flag("COL", "The true labels or values.", "--truth", "--target")],
    pred: Annotated[str | None, flag("COL", "The predicted labels or values.")] = None,
    proba: Annotated[
        list[str] | None, flag("COL", "The positive class's probability or score; or, repeated, one column a class.")
    ] = None,
    classes: Annotated[str | None, flag("A,B,C", "The class of each --proba, where its name does not say.")] = None,
    lower: Annotated[str | None, flag("COL", "The lower end of each prediction interval.")] = None,
    upper: Annotated[str | None, flag("COL", "Its upper end.")] = None,
    min_recall: flags.MinRecall = None,
    min_precision: flags.MinPrecision = None,
    problem: ProblemFlags,
    review: ReviewFlags,
    ignore: flags.Ignore = None,
    require: flags.Require = None,
    output: OutputFlags,
    reading: ReadingFlags,
) -> None:
    """Judge predictions that were made anywhere.

    The table's other columns are searched for where the errors lie.

    \b
    Examples:
      baho score predictions.csv --truth label --pred predicted
      baho score fraud.parquet --truth fraud --proba p --min-recall 0.9
      baho score pets.csv --truth kind --proba p_cat --proba p_dog --proba p_fish
      baho score predictions.csv --truth label --proba p --require "recall.low>=0.8"
    """
    delivery = Delivery(output, [table, review.tags], require=require, metric=problem.metric, errors=review.errors)

    from baho.evaluation.labelling import StrayLabelError
    from baho.reading import open_table
    from baho.workflows.score import score_table

    if pred is None and not proba and lower is None and upper is None:
        raise InputError("There is nothing to judge. Name the predictions with --pred COL, --proba COL or both.")
    columns: dict[str, Any] = given(truth=truth, pred=pred, lower=lower, upper=upper) | role_columns(problem)
    named = [*columns.values(), *(proba or ())]
    keywords = problem_keywords(problem) | given(min_recall=min_recall, min_precision=min_precision, ignore=ignore)
    keywords["classes"] = None if classes is None else [label.strip() for label in classes.split(",")]
    options = read_options(reading, [*named, *(problem.by or ())], unused=problem.drop or (), others="try")
    may_stream = columns.keys() <= {"truth", "pred", "weights"} and review == ReviewFlags()
    with open_table(table, replace(options, key=problem.key, may_stream=may_stream)) as read:
        try:
            if read.is_large:
                report = score_table(read, **columns, proba=proba or (), by=problem.by or (), **keywords)
            else:
                keep_spellings(read)
                values = {role: read.frame[read.find(name)] for role, name in columns.items()}
                values |= {"truth": labels_of(read, truth, reading), **segments_of(read, problem)}
                values["proba"] = read.frame[list(map(read.find, proba))] if proba else None
                others = read.frame.drop(columns=[*map(read.find, named), *read.unused])
                report = baho.score(**values, features=None if others.empty else others, **asdict(review), **keywords)
        except StrayLabelError as error:
            lines = () if read.is_large else read.lines[read.frame[read.find(truth)] == error.label]
            where = "".join(f" It stands on line {line}: correct it, or pass --skip-line {line}." for line in lines[:1])
            raise InputError(f"{error}{where}") from None
    delivery.deliver(with_source(report, read), context)


def compare_predictions(
    path: Path, truth: str, columns: list[str], own: dict[str, Any], problem: ProblemFlags, reading: ReadingFlags
) -> "Report":
    from baho.reading import read_table

    if len(columns) < 2:
        raise InputError("A comparison needs two columns of predictions. Give --pred twice, or --proba twice.")
    roles = role_columns(problem)
    table = read_table(
        path, read_options(reading, [truth, *columns, *roles.values(), *(problem.by or ())], others="skip")
    )
    keep_spellings(table)
    ready: dict[str, Any] = {}
    for number, name in enumerate(map(table.find, columns), 1):
        ready[f"{name} #{number}" if name in ready else name] = table.frame[name]
    keywords = problem_keywords(problem) | {role: table.frame[table.find(name)] for role, name in roles.items()}
    report = baho.compare(
        ready,
        None,
        labels_of(table, truth, reading),
        **own,
        **segments_of(table, problem),
        **keywords,
    )
    return with_source(report, table)

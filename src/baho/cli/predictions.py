"""The commands that judge predictions made anywhere."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import baho
from baho.cli import flags
from baho.cli.delivery import Delivery
from baho.cli.flags import OutputFlags, ProblemFlags, ReadingFlags, ReviewFlags, flag
from baho.cli.tables import problem_keywords, read_options, role_columns, with_source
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
    min_recall: Annotated[float | None, flag("SHARE", "Choose a threshold with at least this recall.")] = None,
    min_precision: Annotated[float | None, flag("SHARE", "Choose a threshold with at least this precision.")] = None,
    fp_cost: Annotated[float | None, flag("COST", "Choose the cheapest threshold: a false alarm's cost.")] = None,
    fn_cost: Annotated[float | None, flag("COST", "The cost of a missed positive.")] = None,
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
    from baho.reading import open_table
    from baho.reading.options import MOST_ROWS_IN_MEMORY
    from baho.workflows.score import score_table

    delivery = Delivery(output, [table, review.tags], require=require, metric=problem.metric, errors=review.errors)
    if pred is None and not proba:
        raise InputError("There is nothing to judge. Name the predictions with --pred COL, --proba COL or both.")
    roles = role_columns(problem)
    needed = [truth, pred, *(proba or ()), *roles.values()]
    keywords = problem_keywords(problem) | given(
        min_recall=min_recall, min_precision=min_precision, fp_cost=fp_cost, fn_cost=fn_cost, ignore=ignore
    )
    with open_table(table, read_options(reading, needed, unused=problem.drop or (), others="try")) as read:
        keywords["classes"] = None if classes is None else [label.strip() for label in classes.split(",")]
        if read.rows > MOST_ROWS_IN_MEMORY and problem.group is None and review == ReviewFlags():
            report = score_table(read, truth=truth, pred=pred, proba=proba or (), weights=problem.weight, **keywords)
        else:
            columns = {"truth": truth, "pred": pred, **roles}
            values = {role: read.frame[read.find(name)] for role, name in columns.items() if name is not None}
            values["proba"] = read.frame[list(map(read.find, proba))] if proba else None
            others = read.frame.drop(columns=[*map(read.find, filter(None, needed)), *read.unused])
            report = baho.score(**values, features=None if others.empty else others, **asdict(review), **keywords)
    delivery.deliver(with_source(report, read), context)


def compare_predictions(
    path: Path, truth: str, columns: list[str], tolerance: float | None, problem: ProblemFlags, reading: ReadingFlags
) -> "Report":
    from baho.reading import read_table

    if len(columns) < 2:
        raise InputError("A comparison needs two columns of predictions. Give --pred twice, or --proba twice.")
    roles = role_columns(problem)
    table = read_table(path, read_options(reading, [truth, *columns, *roles.values()], others="skip"))
    ready: dict[str, Any] = {}
    for number, name in enumerate(map(table.find, columns), 1):
        ready[f"{name} #{number}" if name in ready else name] = table.frame[name]
    keywords = problem_keywords(problem) | {role: table.frame[table.find(name)] for role, name in roles.items()}
    report = baho.compare(ready, None, table.frame[table.find(truth)], **given(tolerance=tolerance), **keywords)
    return with_source(report, table)

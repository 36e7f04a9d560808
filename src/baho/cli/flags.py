"""The flags that commands share, each declared once."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer


def flag(metavar: str, help: str, *names: str, **limits: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False, **limits)


def switch(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


_MODELS = "linear (the default), knn, tree, forest, boosting, mlp, constant, or file.py:name."

TableFile = Annotated[
    Path,
    typer.Argument(metavar="TABLE", help="CSV, TSV, Parquet, JSON, ARFF or a workbook; - for standard input."),
]
Target = Annotated[str, flag("COL", "The column to predict.")]
Model = Annotated[str, flag("NAME", _MODELS)]
Models = Annotated[list[str] | None, flag("NAME", f"Repeatable; the first is the one to beat. {_MODELS}")]
Params = Annotated[list[str] | None, flag("KEY=VALUE", "A setting of the model. Repeatable.")]
Tolerance = Annotated[
    float | None, flag("SHARE", "The least gain that matters, as a share of the way from a constant guess to the best.")
]
Save = Annotated[Path | None, flag("FILE", "Write the fitted model, as a skops file.")]
AsTested = Annotated[bool, switch("--as-tested", "Keep the model that was tested; do not fit it again on all rows.")]
Goal = Annotated[float | None, flag("SCORE", "Say how many rows this score would need.")]
Jobs = Annotated[int | None, flag("N", "Worker processes. By default one a core.")]
Ignore = Annotated[list[str] | None, flag("CODE", "Mute a finding. Repeatable.")]
Remedies = Annotated[
    list[str] | None, flag("NAME", "Try only this remedy; none leaves the score and the checks. Repeatable.")
]
SavedModelFile = Annotated[
    Path,
    typer.Argument(
        metavar="MODEL",
        help="A model that --save wrote, or a skops file. Or a joblib or pickle file: opening those runs code.",
    ),
]
TrustModule = Annotated[
    list[str] | None, flag("NAME", "Let the model use your own code: a module's name, or a .py file. Repeatable.")
]
MinRecall = Annotated[float | None, flag("SHARE", "Choose a threshold with at least this recall.")]
MinPrecision = Annotated[float | None, flag("SHARE", "Choose a threshold with at least this precision.")]
Require = Annotated[
    list[str] | None, flag("RULE", 'Exit 1 unless it holds: "recall>=0.8", or "recall.low>=0.8". Repeatable.')
]


@dataclass(frozen=True)
class ProblemFlags:
    metric: Annotated[str | None, flag("NAME", "The headline metric. By default it suits the task and skew.")] = None
    task: Annotated[
        Literal["classification", "binary", "multiclass", "regression"] | None,
        flag("KIND", "classification, binary, multiclass or regression."),
    ] = None
    positive: Annotated[
        str | None, flag("LABEL", "The positive one of two classes. By default 1, yes or true, else the rarer.")
    ] = None
    group: Annotated[str | None, flag("COL", "Rows that share a value here belong together.")] = None
    weight: Annotated[str | None, flag("COL", "The weight of each row.")] = None
    drop: Annotated[list[str] | None, flag("COL", "Leave a column out. Repeatable.")] = None
    key: Annotated[str | None, flag("COL", "Names each row, so that the test rows and diff survive other changes.")] = (
        None
    )
    by: Annotated[list[str] | None, flag("COL", "Score each value or band of this column. Repeatable.")] = None
    fp_cost: Annotated[float | None, flag("COST", "The cost of a false alarm, for two classes.")] = None
    fn_cost: Annotated[float | None, flag("COST", "The cost of a missed positive.")] = None
    seed: Annotated[int, flag("N", "The same seed gives the same report. By default 0.", min=0)] = 0


@dataclass(frozen=True)
class FittingFlags:
    time: Annotated[str | None, flag("COL", "Split by time, and never train on the future.")] = None
    gap: Annotated[int, flag("N", "With --time: leave out this many distinct times before each window.", min=0)] = 0
    split_column: Annotated[str | None, flag("COL", "Your own split: train, validation or test for each row.")] = None
    trust: Annotated[
        list[str] | None, flag("COL", "This column is known when you predict, however telling. Repeatable.")
    ] = None
    predictions: Annotated[Path | None, flag("FILE", "Write the out-of-fold predictions: .csv, .tsv or .parquet.")] = (
        None
    )
    budget: Annotated[float | None, flag("SECONDS", "Do the most useful work first, and stop in time.")] = None
    jobs: Jobs = None
    cache: Annotated[Path | None, flag("DIR", "Keep finished fits here, so that a run can resume.")] = None
    scheduler: Annotated[str | None, flag("ADDRESS", "Fit on the Dask cluster at this address.")] = None


@dataclass(frozen=True)
class ReviewFlags:
    image: Annotated[str | None, flag("HxW", "The columns are pixels: draw the worst errors. Such as 28x28.")] = None
    errors: Annotated[Path | None, flag("FILE", "Write the errors as CSV, with an empty tags column.")] = None
    tags: Annotated[Path | None, flag("FILE", "Count the tags that you typed into a file of errors.")] = None


@dataclass(frozen=True)
class OutputFlags:
    json: Annotated[Path | None, flag("PATH", "Write the report as JSON; - for standard output.")] = None
    html: Annotated[Path | None, flag("PATH", "Write the report as one page.")] = None
    markdown: Annotated[Path | None, flag("[PATH]", "Print a summary for a pull request, or write it to PATH.")] = None
    no_rows: Annotated[bool, switch("--no-rows", "Leave the table's rows out of the report.")] = False


@dataclass(frozen=True)
class ReadingFlags:
    sheet: Annotated[str | None, flag("NAME", "The workbook's sheet. By default the first with the table.")] = None
    encoding: Annotated[str, flag("NAME", "The text's encoding, if it is not UTF-8.")] = "utf-8"
    separator: Annotated[str | None, flag("MARK", "What parts the cells: a character, tab or space.")] = None
    no_quotes: Annotated[bool, switch("--no-quotes", "A quote is a character like any other.")] = False
    no_header: Annotated[bool, switch("--no-header", "Name the columns column1, column2 and so on.")] = False
    skip_rows: Annotated[int | None, flag("N", "The number of lines above the header.", min=0)] = None
    skip_line: Annotated[list[int] | None, flag("N", "Leave out this line. Repeatable.", min=1)] = None
    pad_rows: Annotated[bool, switch("--pad-rows", "A short row lacks only its last cells.")] = False
    na: Annotated[list[str] | None, flag("TEXT", "A cell that means missing. Repeatable.")] = None
    decimal: Annotated[Literal["point", "comma"] | None, flag("point|comma", "The mark before decimals.")] = None
    date_order: Annotated[
        Literal["day-first", "month-first", "year-first"] | None,
        flag("ORDER", "day-first, month-first or year-first, for 01/02/03."),
    ] = None
    category: Annotated[list[str] | None, flag("COL", "Read this column as categories. Repeatable.")] = None

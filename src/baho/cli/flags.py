"""The flags that only the command has, and the making of flags from declared options."""

import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict, is_typeddict

import typer

from baho.options import COUNT, Option, Valid, declared, names_option

_MODELS = "linear (the default), knn, tree, forest, boosting, mlp, constant, or file.py:name."
_LINES = Valid(list, lambda lines: min(lines, default=1) >= 1, "line numbers, counted from 1")


def flag(metavar: str, help: str, *names: str) -> object:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


TableFile = Annotated[
    Path,
    typer.Argument(metavar="TABLE", help="CSV, TSV, Parquet, JSON, ARFF or a workbook; - for standard input."),
]
SavedModelFile = Annotated[
    Path,
    typer.Argument(
        metavar="MODEL",
        help="A model that --save wrote, or a skops file. Or a joblib or pickle file: opening those runs code.",
    ),
]
Target = Annotated[str, flag("COL", "The column to predict.")]
Model = Annotated[str, flag("NAME", _MODELS)]
ModelOrFile = Annotated[str, flag("NAME", f"{_MODELS} Or a trained model's file, with --validation.")]
Models = Annotated[list[str] | None, flag("NAME", f"Repeatable; the first is the one to beat. {_MODELS}")]
Params = Annotated[list[str] | None, flag("KEY=VALUE", "A setting of the model. Repeatable.")]
Scheduler = Annotated[str | None, flag("ADDRESS", "Fit on the Dask cluster at this address.")]


class OutputFlags(TypedDict, total=False):
    json: Annotated[Path, Option("Write the report as JSON; - for standard output.", "PATH", Path)]
    html: Annotated[Path, Option("Write the report as one page.", "PATH", Path)]
    markdown: Annotated[Path, Option("Print a summary for a pull request, or write it to PATH.", "[PATH]", Path)]
    no_rows: Annotated[bool, Option("Leave the table's rows out of the report.", default=False)]


class GateFlags(OutputFlags, total=False):
    require: Annotated[
        Sequence[str], names_option('Exit 1 unless it holds: "recall>=0.8", or "recall.low>=0.8".', "RULE")
    ]


class ReadingFlags(TypedDict, total=False):
    """Under the names of the reader's `ReadOptions`."""

    sheet: Annotated[str, Option("The workbook's sheet. By default the first with the table.", "NAME")]
    encoding: Annotated[str, Option("The text's encoding, if it is not UTF-8.", "NAME")]
    separator: Annotated[str, Option("What parts the cells: a character, tab or space.", "MARK")]
    quotes: Annotated[bool, Option("A quote is a character like any other.", default=True)]
    header: Annotated[bool, Option("Name the columns column1, column2 and so on.", default=True)]
    skip_rows: Annotated[int, Option("The number of lines above the header.", "N", int, valid=COUNT)]
    skip_lines: Annotated[tuple[int, ...], Option("Leave out this line.", "N", list[int], (), ("--skip-line",), _LINES)]
    pad_rows: Annotated[bool, Option("A short row lacks only its last cells.", default=False)]
    na: Annotated[tuple[str, ...], names_option("A cell that means missing.", "TEXT")]
    decimal: Annotated[str, Option("The mark before decimals.", "point|comma", Literal["point", "comma"])]
    date_order: Annotated[
        str,
        Option(
            "day-first, month-first or year-first, for 01/02/03.",
            "ORDER",
            Literal["day-first", "month-first", "year-first"],
        ),
    ]
    categories: Annotated[tuple[str, ...], names_option("Read this column as categories.", "COL", "--category")]


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer needs it. A parameter whose type is a group of options becomes a flag for each of them.

    The command then gets, for each group, the checked values of the flags that were given.
    """
    parameters, groups = [], {}
    for name, parameter in inspect.signature(command).parameters.items():
        if is_typeddict(parameter.annotation):
            options = declared(parameter.annotation).items()
            groups[name] = {key: one for key, one in options if one.metavar or isinstance(one.default, bool)}
            parameters += [_as_parameter(key, one) for key, one in groups[name].items()]
        else:
            parameters.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))

    @wraps(command)
    def gathered(**values: object) -> None:
        for name, options in groups.items():
            typed = {key: values.pop(key) for key in options}
            values[name] = {
                key: not options[key].default if value is True else options[key].checked(key, value)
                for key, value in typed.items()
                if value is not None and value is not False and value != []
            }
        command(**values)

    vars(gathered)["__signature__"] = inspect.Signature(parameters)
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathered


def _as_parameter(name: str, option: Option) -> inspect.Parameter:
    """A switch whose option is True by default begins with "no"."""
    flags = option.flags or (f"--{'no-' if option.default is True else ''}{name.replace('_', '-')}",)
    help = option.help
    if option.kind in (list[str], list[int]):
        help += " Repeatable."
    elif option.metavar and option.default is not None:
        help += f" By default {option.default}."
    kind: Any = option.kind
    if option.metavar:
        annotation, default = Annotated[kind | None, flag(option.metavar, help, *flags)], None
    else:
        annotation, default = Annotated[bool, typer.Option(*flags, help=help)], False
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
